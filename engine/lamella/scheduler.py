"""Runs work on a Dask cluster, through the same `Executor` interface as local threads."""

from collections.abc import Iterator
from concurrent.futures import Executor
from contextlib import contextmanager

from lamella.errors import InputError, requiring_extra

CONNECT_SECONDS = 15


@contextmanager
def executor_for(executor: Executor | None, scheduler: str | None) -> Iterator[Executor | None]:
    """The caller's executor, or one on the scheduler at that address. None means this machine's cores."""
    if scheduler is None:
        yield executor
        return
    if executor is not None:
        raise InputError("Give an executor or a scheduler's address, not both.")
    with requiring_extra("dask"):
        from distributed import Client

    try:
        client = Client(scheduler, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError):
        raise InputError(
            f"No Dask scheduler answers at {scheduler!r}. Start one with `dask scheduler`."
        ) from None
    with client:
        try:
            client.wait_for_workers(1, timeout=CONNECT_SECONDS)
        except TimeoutError:
            raise InputError(
                f"The scheduler has no workers. Start one with `dask worker {scheduler}`."
            ) from None
        yield client.get_executor(pure=False)  # A file may have changed since it was last read.
