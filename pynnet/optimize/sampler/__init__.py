"""Draws from a network's posterior, by Hamiltonian Monte Carlo within Gibbs sampling."""
