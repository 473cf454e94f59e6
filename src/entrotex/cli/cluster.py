"""The `--scheduler` option, which moves a command's work to a Dask cluster."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from entrotex import __version__
from entrotex.cli.sections import Section
from entrotex.errors import InputError

CONNECT_SECONDS = 3
RECONNECT_SECONDS = 10
FIRST_WORKER_SECONDS = 30

scheduler = Section.MACHINE.option(
    "--scheduler",
    metavar="ADDRESS",
    help="Run on the Dask cluster at this address, such as tcp://head-node:8786. "
    "Its workers must see the files at the same paths.",
)


@contextmanager
def connected(address: str | None) -> Iterator[None]:
    """Make a client of the scheduler at `address` the active one. None stays on this machine."""
    if address is None:
        yield
        return
    # Without an address, Dask would start a cluster of its own.
    if not address.strip():
        raise InputError("--scheduler is empty; give an address such as tcp://head-node:8786")

    import asyncio
    from concurrent.futures import CancelledError

    from distributed import Client, KilledWorker

    try:
        # A client would wait for ever at a port that accepts and stays silent, like a dashboard's.
        asyncio.run(asyncio.wait_for(_greet(address), CONNECT_SECONDS))
        client = Client(address, timeout=RECONNECT_SECONDS)
    except Exception as error:  # whatever else listens there may answer anything
        raise InputError(
            f"no Dask scheduler answers at {address}; check that it runs, and that the address "
            "reads like tcp://head-node:8786"
        ) from error
    with client:
        _check_workers(client, address)
        try:
            yield
        except KilledWorker as error:
            raise InputError(
                f"workers of {address} keep dying on the same task; give them more memory"
            ) from error
        except CancelledError as error:
            raise InputError(f"the scheduler at {address} went away before the end") from error


async def _greet(address: str) -> None:
    from distributed import Security, connect

    connection = await connect(address, **Security().get_connection_args("client"))
    await connection.close()


def _check_workers(client: Any, address: str) -> None:
    try:
        client.wait_for_workers(1, timeout=FIRST_WORKER_SECONDS)
    except TimeoutError as error:
        raise InputError(
            f"the scheduler at {address} has no workers; start one: dask worker {address}"
        ) from error

    # A local function travels as code, so it also runs where entrotex is missing.
    def installed() -> str | None:
        try:
            import entrotex
        except ImportError:
            return None
        return entrotex.__version__

    versions = {
        address: client.run_on_scheduler(installed),
        **client.run(installed, on_error="ignore"),
    }
    for machine, version in versions.items():
        if version != __version__:
            raise InputError(
                f"{machine} has {f'entrotex {version}' if version else 'no entrotex'}; "
                f"install entrotex {__version__} on the scheduler and on every worker"
            )
