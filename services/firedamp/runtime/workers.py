"""Where the analysis computes: in this process, or on a Dask cluster.

Workers are sent arrays. They never see the store, or any login.
"""

from collections.abc import Iterator
from contextlib import contextmanager

from joblib import parallel_config

from firedamp.domain.errors import FiredampError

_PATIENCE_S = 10


@contextmanager
def computing_on(scheduler: str | None) -> Iterator[None]:
    """Within the block, this thread's joblib tasks go to the scheduler, if one is given."""
    if not scheduler:
        yield
        return
    try:
        from distributed import Client, Security
        from distributed.comm import get_address_host_port
    except ImportError:
        raise FiredampError("a scheduler needs Dask: pip install 'firedamp[dask]'") from None
    if scheduler.startswith("tls:") and not Security().tls_ca_file:
        raise FiredampError(f"{scheduler} needs certificates in Dask's distributed.comm.tls")
    try:
        get_address_host_port(scheduler)  # A client with a malformed address hangs at exit.
        client = Client(scheduler, timeout=_PATIENCE_S, set_as_default=False)
    except (OSError, ValueError) as error:
        raise FiredampError(f"cannot reach the Dask scheduler at {scheduler}: {error}") from None
    with client:
        try:
            client.wait_for_workers(1, timeout=6 * _PATIENCE_S)
        except TimeoutError:
            raise FiredampError(f"the Dask scheduler at {scheduler} has no workers") from None
        with parallel_config(backend="dask", client=client):
            yield
