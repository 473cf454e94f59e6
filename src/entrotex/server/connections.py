"""Listen on a port, and drop the connections that fall silent."""

import asyncio
import socket

from uvicorn.protocols.http.h11_impl import H11Protocol

from entrotex.errors import InputError


def listen(host: str, port: int) -> socket.socket:
    """A bound socket. The port 0 takes any that is free."""
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host.strip("[]"), port), family=family)
    except OSError as error:
        cause = (error.strerror or str(error)).partition(" (")[0]
        raise InputError(
            f"cannot listen on {host}:{port}: {cause}; choose another `port`"
        ) from None
    # Or an answer's body would wait 40 ms for the client to acknowledge its header.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


class TimedConnection(H11Protocol):
    """A client has `timeout_keep_alive` seconds to take its answer and send its next header.

    Uvicorn starts that timer only after an answer, and stops it at the next byte. A client that
    sends nothing, sends half a header or never reads would hold its place for ever.
    """

    _timer: asyncio.TimerHandle | None = None

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._start_timer()

    def on_response_complete(self) -> None:
        super().on_response_complete()
        self._start_timer()

    def connection_lost(self, exc: Exception | None) -> None:
        self._stop_timer()
        super().connection_lost(exc)

    def _start_timer(self) -> None:
        self._stop_timer()
        self._timer = self.loop.call_later(self.timeout_keep_alive, self._time_out)

    def _stop_timer(self) -> None:
        if self._timer:
            self._timer.cancel()

    def _time_out(self) -> None:
        is_answering = self.cycle and not self.cycle.response_complete
        if not is_answering or self.transport.get_write_buffer_size():
            self.transport.abort()
