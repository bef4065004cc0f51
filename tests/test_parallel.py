import os
import threading
import time

import joblib
import numpy as np
import pytest
from distributed import Client, LocalCluster
from numpy.testing import assert_array_equal
from threadpoolctl import threadpool_info

import pynnet as pn
from pynnet.arrays import frozen
from pynnet.blas import single_blas_thread
from pynnet.parallel import job_count, run, spare_threads


@pytest.fixture(scope="module")
def client():
    address = {"host": "127.0.0.1", "protocol": "tcp://", "dashboard_address": None}
    quiet = {"scheduler_kwargs": {"dashboard": False, "dashboard_address": "127.0.0.1:0"}}
    with (
        LocalCluster(
            n_workers=2, threads_per_worker=1, silence_logs=50, **address, **quiet
        ) as local,
        Client(local, set_as_default=False) as client,
    ):
        yield client


def everything(ozone):
    squash = lambda v: np.log1p(v)  # noqa: E731, F841  (the formula calls it)
    formula, spread = "O3 ~ scale(temp) + squash(ibh)", {"seed": 1, "n_jobs": 2}
    fit = pn.nnet(formula, ozone, 2, decay=0.1, standardize=True, **spread)
    return [
        fit.solutions.wts,
        pn.avnnet(formula, ozone, 2, decay=0.1, standardize=True, bag=True, **spread).wts,
        pn.bootstrap(fit, 120, **spread).predict(ozone[:3], interval="confidence"),
        pn.compare(fit, folds=4, **spread).table,
        pn.tune(formula, ozone, [1, 2], [0.1, 1], folds=3, **spread).table,
    ]


@pytest.mark.parametrize("backend", ["dask", "loky", "multiprocessing"])
def test_worker_processes_give_identical_results(backend, ozone, request):
    options = {"client": request.getfixturevalue("client")} if backend == "dask" else {}
    with joblib.parallel_config(backend=backend, **options):
        spread = everything(ozone)
    for theirs, ours in zip(spread, everything(ozone), strict=True):
        assert_array_equal(theirs, ours)


def test_a_preference_for_processes_is_honoured():
    def where(shared, k):
        return os.getpid()

    with joblib.parallel_config(prefer="processes", n_jobs=2):
        assert os.getpid() not in run(where, None, range(4))
    assert set(run(where, None, range(4), n_jobs=2)) == {os.getpid()}


@pytest.mark.parametrize("backend", ["threading", "loky"])
def test_a_call_inside_the_users_own_worker_takes_one_core(backend):
    def counts():
        return job_count(None), spare_threads(), job_count(2)

    found = joblib.Parallel(2, backend=backend)(joblib.delayed(counts)() for _ in range(2))
    assert found == [(1, 1, 2)] * 2


def test_data_is_sent_once_and_stays_read_only(client, tmp_path):
    log = tmp_path / "unpacked"

    def note(values):
        with log.open("a") as file:
            file.write(f"{os.getpid()}\n")
        return values

    class Noted:
        def __reduce__(self):
            return note, (frozen(np.arange(2_000_000.0)),)

    def task(values, k):
        time.sleep(0.03)
        return values[k], values.flags.writeable, os.getpid()

    with joblib.parallel_config(backend="dask", client=client):
        values, writeable, workers = zip(*run(task, Noted(), range(40)), strict=True)
    assert values == tuple(range(40)) and not any(writeable)
    assert os.getpid() not in workers
    assert sorted(map(int, log.read_text().split())) == sorted(set(workers))


def test_a_tasks_error_reaches_the_caller(client):
    def fail(shared, k):
        raise pn.PynnetError("no good")

    with (
        joblib.parallel_config(backend="dask", client=client),
        pytest.raises(pn.PynnetError, match="no good"),
    ):
        run(fail, None, range(4))


def test_a_worker_that_dies_midway_changes_nothing(client, ozone, tmp_path):
    home, calls, died = os.getpid(), [], tmp_path / "died"

    def fatal(v):
        calls.append(1)
        if os.getpid() != home and len(calls) > 5 and not died.exists():
            died.touch()
            os._exit(1)
        return v

    fit = pn.nnet("O3 ~ scale(fatal(temp))", ozone, 2, decay=0.1, seed=1)
    expected = pn.cross_validate(fit, 20, seed=1)
    calls.clear()
    with joblib.parallel_config(backend="dask", client=client):
        result = pn.cross_validate(fit, 20, seed=1)
    assert died.exists()
    assert result.predictions.equals(expected.predictions)


def test_blas_is_held_from_any_thread_and_let_go_by_another():
    def counts():
        return {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}

    def hold():
        with single_blas_thread:
            seen.append(counts())
            entered.set()
            leave.wait()

    with single_blas_thread:
        pass
    before, seen, entered, leave = counts(), [], threading.Event(), threading.Event()
    thread = threading.Thread(target=hold)
    thread.start()
    entered.wait()
    with single_blas_thread:
        leave.set()
        thread.join()
        seen.append(counts())
    if not before:
        pytest.skip("This BLAS, such as Apple's Accelerate, has no thread limit to set")
    assert seen == [{1}, {1}] and counts() == before


def test_one_job_stays_on_this_thread_inside_tasks_too(client):
    def where(shared, k):
        return os.getpid(), threading.get_ident()

    with joblib.parallel_config(backend="dask", client=client):
        found = run(lambda *_: run(where, None, range(2)), None, range(2), n_jobs=1)
    assert found == [[where(None, 0)] * 2] * 2
