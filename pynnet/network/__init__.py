"""The network itself: its shape, its criterion and their derivatives, on arrays."""
