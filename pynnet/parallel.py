"""Run many tasks at once, with results that do not depend on how many run together.

joblib's configuration chooses the backend and the number of jobs. Threads are the default,
since the kernels release the GIL. They run on a plain executor, as joblib's polling would
take longer than a hundred small fits.
"""

import pickle
import sys
import threading
import weakref
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor, wait
from contextlib import closing, contextmanager
from functools import cache, partial
from numbers import Integral
from typing import Any

import joblib
import numpy as np
from joblib.parallel import ThreadingBackend, get_active_backend
lazy import dask
lazy from tqdm import tqdm

from pynnet.errors import PynnetError

_POLL = 0.1  # seconds
_PROGRESS_DELAY = 2.0  # seconds before a bar appears
_worker = threading.local()  # `stop` is set while a thread runs one of `run`'s tasks
_unpacked: dict[int, Any] = {}  # in a worker process, what each living parcel holds
_unpacking = threading.Lock()


def run[Task, Result](
    function: Callable[[Any, Task], Result],
    shared: Any,
    tasks: Sequence[Task],
    n_jobs: int | None = None,
    label: str | None = None,
) -> list[Result]:
    """Return ``[function(shared, task) for task in tasks]``, computed in parallel.

    `shared` travels to each worker process once. `function` must be importable. Calls made
    inside a task run serially. With a `label`, long runs show a progress bar.
    """
    if _in_worker():
        return [function(shared, task) for task in tasks]
    backend, jobs = _backend_and_jobs(n_jobs)
    results: Any
    if jobs == 1 or len(tasks) <= 1:
        results = (_alone(function, shared, task, jobs) for task in tasks)
    elif isinstance(backend, ThreadingBackend):
        results = _on_threads(function, shared, tasks, jobs)
    elif hasattr(backend, "client"):
        results = _on_dask(function, shared, tasks, backend)
    else:
        results = _on_backend(function, shared, tasks, backend, jobs)
    with closing(results):
        return list(with_progress(results, len(tasks), label))


def run_local[Task, Result](
    function: Callable[[Task], Result], tasks: Sequence[Task]
) -> Iterator[Result]:
    """Yield ``function(task)`` in order, using this process's threads whatever the backend."""
    threads = spare_threads() if len(tasks) > 1 else 1
    if threads == 1:
        return map(function, tasks)
    return _on_threads(lambda _, task: function(task), None, tasks, threads)


def alongside[Task, Result](
    function: Callable[[Task], Result], tasks: Iterable[Task], worthwhile: bool
) -> Generator[tuple[Task, Result]]:
    """Yield each task with its result, worked out on a spare thread while the next is made."""
    if not worthwhile or spare_threads() == 1:
        yield from ((task, function(task)) for task in tasks)
        return
    stop = threading.Event()
    waiting: list[tuple[Task, Future[Result]]] = []
    work = partial(_as_worker, lambda _, item: function(item), None)
    with ThreadPoolExecutor(1) as pool:
        try:
            for task in tasks:
                waiting.append((task, pool.submit(work, task, stop)))
                if len(waiting) > 1:
                    earlier, future = waiting.pop(0)
                    yield earlier, future.result()
            yield from ((task, future.result()) for task, future in waiting)
        finally:
            stop.set()


def job_count(n_jobs: int | None) -> int:
    """Return how many tasks `run` would have going at once."""
    return 1 if _in_worker() else _backend_and_jobs(n_jobs)[1]


def spare_threads() -> int:
    """Return how many threads the current task may use for its own rows."""
    if _in_worker():
        return 1
    return min(getattr(_worker, "threads", None) or job_count(None), _cores())


def check_interrupt() -> None:
    """End this task if its `run` was interrupted; only the main thread hears Ctrl-C."""
    if _in_worker() and _worker.stop.is_set():
        raise CancelledError


@cache
def _cores() -> int:
    return int(joblib.cpu_count())


def _in_worker() -> bool:
    return getattr(_worker, "stop", None) is not None


def _backend_and_jobs(n_jobs: int | None) -> tuple[Any, int]:
    if n_jobs is not None and (not isinstance(n_jobs, Integral) or n_jobs == 0):
        raise PynnetError(f"n_jobs must be a number of workers, or -1 for all, not {n_jobs!r}.")
    backend, configured = get_active_backend()
    with joblib.parallel_config() as settings:  # changes nothing, and shows the user's own
        if settings["prefer"] != "processes":
            backend = get_active_backend(prefer="threads")[0]
    if n_jobs == 1 or (n_jobs is None and getattr(_worker, "threads", None) == 1):
        return backend, 1  # Dask's backend would ignore it, and so would the calls inside a task
    # Inside a worker of the user's own joblib loop, the other cores are already taken.
    jobs = n_jobs or configured or (1 if backend.nesting_level else -1)
    if isinstance(backend, ThreadingBackend):
        return backend, jobs if jobs > 0 else max(_cores() + 1 + jobs, 1)
    return backend, backend.effective_n_jobs(jobs)


@contextmanager
def _task_setting(name: str, value: object) -> Iterator[None]:
    before = getattr(_worker, name, None)
    setattr(_worker, name, value)
    try:
        yield
    finally:
        setattr(_worker, name, before)


def _alone[Result](function: Callable[..., Result], shared: Any, task: Any, jobs: int) -> Result:
    with _task_setting("threads", min(jobs, spare_threads())):
        return function(shared, task)


def _as_worker[Result](
    function: Callable[..., Result], shared: Any, task: Any, stop: threading.Event
) -> Result:
    with _task_setting("stop", stop):
        return function(shared, task)


def _on_threads[Result](
    function: Callable[..., Result], shared: Any, tasks: Sequence[Any], jobs: int
) -> Iterator[Result]:
    stop = threading.Event()
    # A pool for each call: a lasting one hangs in a forked child.
    with ThreadPoolExecutor(jobs) as pool:
        try:
            futures = deque(pool.submit(_as_worker, function, shared, task, stop) for task in tasks)
            while futures:
                # An endless wait would miss a Ctrl-C that reached another thread.
                if wait([futures[0]], _POLL).done:
                    yield futures.popleft().result()
        finally:
            stop.set()
            pool.shutdown(cancel_futures=True)


def _on_backend[Result](
    function: Callable[..., Result], shared: Any, tasks: Sequence[Any], backend: Any, jobs: int
) -> Iterator[Result]:
    # joblib's processes share a large plain array through one file.
    parcel = _parcel(_packed(shared))
    calls = (joblib.delayed(_unpack_and_run)(task, function, parcel) for task in tasks)
    return_as = "generator" if backend.supports_return_generator else "list"
    yield from joblib.Parallel(n_jobs=jobs, return_as=return_as)(calls)


def _on_dask[Result](
    function: Callable[..., Result], shared: Any, tasks: Sequence[Any], backend: Any
) -> Iterator[Result]:
    """Use the backend's client directly.

    joblib would scatter the data, and a run is lost with the worker that holds scattered data.
    As the result of a task, it is sent once and the scheduler can always make it again.
    """
    client, options = backend.client, backend.submit_kwargs | {"pure": False}
    with dask.config.set({"distributed.admin.large-graph-warning-threshold": sys.maxsize}):
        parcel = client.submit(_parcel, _packed(shared), **options)
        # Dask would look inside a tuple or list for tasks of its own.
        sealed = [partial(_unpack_and_run, task) for task in tasks]
        futures = client.map(_open_task, sealed, function=function, parcel=parcel, **options)
    try:
        yield from (future.result() for future in futures)
    finally:
        client.cancel([*futures, parcel])


def _packed(shared: Any) -> bytes:
    """Pickle by cloudpickle, which takes a user's lambda and keeps arrays read-only."""
    return pickle.dumps(joblib.wrap_non_picklable_objects(shared, keep_wrapper=False))


def _parcel(packed: bytes) -> Any:
    return np.frombuffer(packed, np.uint8)


def _open_task[Result](sealed: Callable[..., Result], function: Any, parcel: Any) -> Result:
    return sealed(function, parcel)


def _unpack_and_run[Result](task: Any, function: Callable[..., Result], parcel: Any) -> Result:
    with _unpacking:
        if id(parcel) not in _unpacked:
            _unpacked[id(parcel)] = pickle.loads(parcel)
            weakref.finalize(parcel, _unpacked.pop, id(parcel))
    return _as_worker(function, _unpacked[id(parcel)], task, threading.Event())


def with_progress[Result](
    results: Iterable[Result], total: int, label: str | None
) -> Iterable[Result]:
    """Show a bar while a long run is read, at a terminal or in a notebook; not inside a task."""
    watched = "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())
    in_task = _in_worker() or getattr(_worker, "threads", None)
    if label is None or total < 2 or not watched or in_task:
        return results
    bar = "{desc}: {percentage:3.0f}%|{bar}| {elapsed}<{remaining}"
    return tqdm(results, label, total, leave=False, delay=_PROGRESS_DELAY, bar_format=bar)
