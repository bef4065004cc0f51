"""Small real tables that ship with the package."""

from pathlib import Path

import pandas as pd

from pynnet.arguments import choice

_HERE = Path(__file__).parent
# A wheel carries the tables inside the package; a checkout has them beside it.
_FOLDER = _HERE / "bundled" if (_HERE / "bundled").is_dir() else _HERE.parent / "data"

# R's factors, where their levels are not in alphabetical order.
_LEVELS = {
    "insurance": {
        "Group": ["<1l", "1-1.5l", "1.5-2l", ">2l"],
        "Age": ["<25", "25-29", "30-35", ">35"],
    },
    "fgl": {"type": ["WinF", "WinNF", "Veh", "Con", "Tabl", "Head"]},
    "housing": {
        "Sat": ["Low", "Medium", "High"],
        "Infl": ["Low", "Medium", "High"],
        "Type": ["Tower", "Apartment", "Atrium", "Terrace"],
        "Cont": ["Low", "High"],
    },
}


def names() -> list[str]:
    """List the tables that `load` knows.

    Returns
    -------
    list of str
    """
    return sorted(path.stem for path in _FOLDER.glob("*.csv"))


def load(name: str) -> pd.DataFrame:
    """Read one of the bundled tables.

    Parameters
    ----------
    name : str
        One of `names()`, such as ``"ozone"`` or ``"penguins"``. Sources and terms are in
        the README beside the files.

    Returns
    -------
    pandas.DataFrame
        A fresh copy, with factor levels in R's order.
    """
    table = pd.read_csv(_FOLDER / f"{choice('name', name, names())}.csv")
    for column, levels in _LEVELS.get(name, {}).items():
        table[column] = pd.Categorical(table[column], levels)
    return table
