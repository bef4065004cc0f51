"""The questions about a formula's terms that still have a meaning beside hidden units.

Hidden units can build I(x^2) from x, and x:z from x and z. So a variable is tested with all the
terms that hold it, and a product against a network that cannot bring its variables together.
"""

from typing import NamedTuple

from pynnet.data.design import Design


class Question(NamedTuple):
    """What a test denies the network."""

    own: tuple[str, ...]  # the terms that stand for the effect in question
    blind: tuple[tuple[str, ...], ...]  # for each set of hidden units, the terms it may not read

    @property
    def is_interaction(self) -> bool:
        """Whether the variables stay in the model, but apart."""
        return len(self.blind) > 1


def single_terms(design: Design) -> dict[str, Question]:
    """Ask about each term, given all the others."""
    return {label: Question((label,), ((label,),)) for label in design.terms}


def variables_and_products(design: Design) -> dict[str, Question]:
    """Ask about each variable, under its first term's label, and then about each product."""
    holds = design.term_variables
    terms_of = {
        name: tuple(label for label in holds if name in holds[label])
        for names in holds.values()
        for name in names
    }
    # Variables that only ever appear together are one variable.
    parts = {label: list(dict.fromkeys(terms_of[name] for name in holds[label])) for label in holds}
    questions = {}
    for terms in dict.fromkeys(terms_of.values()):
        own = tuple(label for label in terms if len(parts[label]) == 1)
        name = own[0] if own else next(name for name in terms_of if terms_of[name] == terms)
        questions[name] = Question(own or terms, (terms,))
    for label, blind in parts.items():
        own = tuple(other for other in parts if set(parts[other]) == set(blind))
        separable = all(any(len(parts[term]) == 1 for term in terms) for terms in blind)
        if len(blind) > 1 and separable and label == own[0]:
            questions[label] = Question(own, tuple(blind))
    return questions
