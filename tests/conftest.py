import matplotlib
import pytest

import pynnet as pn

matplotlib.use("Agg")


@pytest.fixture(autouse=True)
def close_figures():
    yield
    from matplotlib import pyplot

    pyplot.close("all")


@pytest.fixture
def ozone():
    return pn.datasets.load("ozone")


@pytest.fixture
def penguins():
    return pn.datasets.load("penguins")


@pytest.fixture
def iris():
    return pn.datasets.load("iris")
