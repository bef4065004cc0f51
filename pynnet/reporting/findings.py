"""What was found, in a few plain sentences."""

from collections.abc import Collection

import numpy as np

from pynnet.display import counted
from pynnet.evaluate.compare import Comparison
from pynnet.families.scorer import LABELS
from pynnet.interpret.importance import Importance
from pynnet.interpret.interactions import Interactions
from pynnet.interpret.term_tests import TermTests
from pynnet.models.fit import Fit
from pynnet.typeset import significant

_MOST_NAMED = 5


def prediction_text(fit: Fit, result: Comparison, name: str) -> str:
    """Say how well the fit, which is `name` in the comparison, predicts held-out rows."""
    loss, other = result.scorer.names
    own, null = (result.table.loc[model] for model in (name, "null"))
    response, ratio = fit.design.response.name, own[f"cv_{loss}"] / null[f"cv_{loss}"]
    if not predicts_anything(result, name):
        return (
            f"On rows that it has not seen, the model does not predict {response} clearly better "
            f"than one without predictors does ({_gap(loss, ratio)})."
        )
    if loss == "rmse":
        error, plain = (significant(row["cv_rmse"]) for row in (own, null))
        detail = f"Its typical error (RMSE) is {error}, against {plain} without predictors."
        share, what = 1 - ratio**2, "variance"
    elif other == "accuracy" and fit.lev:
        right, plain = (f"{row['cv_accuracy']:.0%}" for row in (own, null))
        detail = f"It classifies {right} correctly, against {plain} without predictors."
        share, what = 1 - ratio, "deviance"
    else:
        share, what, detail = 1 - ratio, "deviance" if loss == "deviance" else "log loss", ""
    percent = "over 99%" if share > 0.99 else "under 1%" if share < 0.01 else f"{share:.0%}"
    text = (
        f"On rows that it has not seen, the model explains {percent} of the {what} of {response}."
    )
    return f"{text} {detail}".strip()


def baselines_text(result: Comparison, name: str, shown: Collection[str]) -> str:
    """Say whether the fit beats the linear and additive models that are `shown`."""
    loss = result.scorer.names[0]
    scores, clauses = result.table[f"cv_{loss}"], []
    for other in ("linear", "additive"):
        if other in shown and other != name:
            size = _gap(loss, scores[name] / scores[other])
            clauses.append(f"{_verdict(result, name, other)} the {other} model ({size})")
    return f"It predicts {', and '.join(clauses)}." if clauses else ""


def predicts_anything(result: Comparison, name: str) -> bool:
    """Tell whether the fit is clearly better than one without predictors."""
    return _verdict(result, name, "null") == "better than"


def _gap(loss: str, ratio: float) -> str:
    if abs(ratio - 1) < 5e-4:
        return f"the same {LABELS[loss]}"
    return f"{LABELS[loss]} {abs(ratio - 1):.1%} {'higher' if ratio > 1 else 'lower'}"


def _verdict(result: Comparison, name: str, other: str) -> str:
    gap, error = result.difference(name, other).iloc[0]
    if abs(gap) <= 2 * error:
        return "about as well as"
    return "better than" if gap < 0 else "worse than"


def variables_text(fit: Fit, ranking: Importance, tests: TermTests | None, useful: bool) -> str:
    """Name the variables that tests find, or else those that a `useful` fit relies on most."""
    table = ranking.table.set_index("variable")["importance"]
    held = fit.design.term_variables
    ranked = [name for name in table.index if any(name in names for names in held.values())]
    if tests is None or tests.table.p_value.isna().all():
        relied = [name for name in ranked if table[name] > 0.05 * table[ranked].max() > 0]
        return f"It relies most on {_named(relied)}." if relied and useful else ""
    p_values = {
        name: min(
            (p for term, p in tests.table.p_value.items() if name in held.get(term, [term])),
            default=np.nan,
        )
        for name in ranked
    }
    found = [name for name in ranked if p_values[name] < 0.05]
    rest = [name for name in ranked if p_values[name] >= 0.05]
    if not found:
        return "No single variable clearly matters, given the others."
    text = f"The variables that matter, the most important first, are {_named(found)} (p < 0.05)."
    text = text if len(found) > 1 else f"The one variable that clearly matters is {found[0]}."
    if rest:
        text += f" Given the others, there is no clear sign of {_named(rest, 'or')}."
    return text


def interactions_text(result: Interactions, variables: int) -> str:
    """Name the pairs that interact, allowing for how many were tested of so many variables'."""
    table, possible = result.table.dropna(subset="p_value"), variables * (variables - 1) // 2
    clear = table[table.p_value * len(table) < 0.05]
    scope = f" Only {len(table):,} of the {possible:,} pairs were tested."
    scope = scope if len(table) < possible else ""
    if len(clear):
        pairs = [pair.replace(":", " with ", 1) for pair in clear.index]
        lacked = [pair for pair, size in zip(pairs, clear.strength, strict=True) if size < 1e-6]
        text = f"The data show interactions: {_named(pairs)} (p < 0.05, adjusted)."
        if lacked:
            text += f" The fit does not have {_named(lacked, 'or')}."
        return text + scope
    if result.overall["p_value"] < 0.05:
        return "The effects are not simply additive, though no one pair stands out." + scope
    return "There is no clear sign of an interaction." + scope if len(table) else ""


def _named(names: list[str], word: str = "and") -> str:
    if len(names) > _MOST_NAMED:
        names = [*names[:_MOST_NAMED], counted(len(names) - _MOST_NAMED, "other")]
    return f" {word} ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))
