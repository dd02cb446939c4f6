"""Independent tasks, run in this process or on the workers that joblib has been given."""

from collections.abc import Callable, Iterable
from functools import cache
from typing import Any, TypeVar

from joblib import Parallel, delayed
from threadpoolctl import ThreadpoolController

Result = TypeVar("Result")


def run_each(task: Callable[..., Result], arguments: Iterable[tuple[Any, ...]]) -> list[Result]:
    """Call the task with each tuple of arguments, and return the results in order."""
    calls = [delayed(on_one_thread)(task, *each) for each in arguments]
    results: list[Result] = Parallel()(calls)
    return results


def on_one_thread(task: Callable[..., Result], *arguments: Any) -> Result:
    """Threads change the order of additions, and with it the last digits of a result."""
    with _thread_pools().limit(limits=1):
        return task(*arguments)


@cache
def _thread_pools() -> Any:
    import sklearn.cluster  # noqa: F401 - loads every library that has a pool

    return ThreadpoolController()
