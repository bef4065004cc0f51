"""Hold BLAS at one thread while it works out anything that users see."""

import threading
from functools import cache
from typing import Any

lazy from threadpoolctl import ThreadpoolController


class _SingleBlasThread:
    """Holds BLAS at one thread, since its thread count changes the last digits.

    Apple's Accelerate is left as it is: threadpoolctl has no way to limit it.
    """

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._holders: list[int] = []  # a thread's identity for each hold

    def __enter__(self) -> None:
        with self._lock:
            if threading.get_ident() not in self._holders:  # some BLAS keep a limit per thread
                limiter = _blas_controller().limit(limits=1, user_api="blas")
                if not self._holders:
                    self._limiter = limiter
                self._let_other_threads_set_limits()
            self._holders.append(threading.get_ident())

    def __exit__(self, *exception: object) -> None:
        with self._lock:
            self._holders.remove(threading.get_ident())
            if not self._holders:
                self._limiter.restore_original_limits()
                self._let_other_threads_set_limits()

    @staticmethod
    def _let_other_threads_set_limits() -> None:
        # Once a thread has set a limit, threadpoolctl ignores the others until it leaves a block.
        with _blas_controller().limit(limits=None):
            pass


single_blas_thread = _SingleBlasThread()


@cache
def _blas_controller() -> Any:
    import scipy.linalg  # noqa: F401  (loads SciPy's own BLAS, so the controller finds it)

    return ThreadpoolController()
