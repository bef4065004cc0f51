import signal
import threading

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
def ctrl_c_after():
    """Press Ctrl-C after some seconds, even in a shell's background job, which ignores it."""
    timers, handler = [], signal.signal(signal.SIGINT, signal.default_int_handler)

    def press(seconds):
        timers.append(threading.Timer(seconds, signal.raise_signal, [signal.SIGINT]))
        timers[-1].start()

    yield press
    for timer in timers:
        timer.cancel()
    signal.signal(signal.SIGINT, handler)


@pytest.fixture
def ozone():
    return pn.datasets.load("ozone")


@pytest.fixture
def penguins():
    return pn.datasets.load("penguins")


@pytest.fixture
def iris():
    return pn.datasets.load("iris")
