"""One R process, which holds the tables and times its own code."""

import json
import subprocess
import tempfile
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

_SETUP = """
suppressMessages({library(mgcv); library(nnet); library(jsonlite); library(splines)})
input <- file("stdin", "r")
while (length(line <- readLines(input, 1))) {
  code <- parse(text = fromJSON(line))
  started <- Sys.time()
  result <- eval(code)
  seconds <- as.numeric(Sys.time() - started, units = "secs")
  cat(toJSON(list(seconds, result), auto_unbox = TRUE, digits = NA), fill = TRUE)
  flush(stdout())
}
"""


@cache
def _process() -> Any:
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    return subprocess.Popen(["Rscript", "-e", _SETUP], text=True, **pipes)


def run(code: str) -> tuple[float, Any]:
    """Return the seconds that R took over `code`, and the value of its last expression."""
    print(json.dumps(code), file=_process().stdin, flush=True)
    seconds, answer = json.loads(_process().stdout.readline())
    return seconds, answer


def send(name: str, table: Any) -> None:
    """Give R a data frame, matrix or vector, exactly."""
    if isinstance(table, pd.DataFrame):
        run(f"{name} <- list(); 0")
        for column in table:
            values, place = table[column], f"{name}$`{column}`"
            numeric = pd.api.types.is_numeric_dtype(values)
            send(place, values if numeric else pd.Categorical(values).codes)
            if not numeric:
                levels = json.dumps(json.dumps(list(map(str, pd.Categorical(values).categories))))
                run(f"{place} <- factor({place}, labels = fromJSON({levels})); 0")
        run(f"{name} <- as.data.frame({name}); 0")
        return
    array = np.asarray(table, dtype=np.float64)
    with tempfile.TemporaryDirectory() as folder:
        array.ravel(order="F").tofile(path := Path(folder, "numbers"))
        numbers = f'readBin("{path.as_posix()}", "double", {array.size})'
        run(
            f"{name} <- "
            + (f"matrix({numbers}, {len(array)})" if array.ndim > 1 else numbers)
            + "; 0"
        )
