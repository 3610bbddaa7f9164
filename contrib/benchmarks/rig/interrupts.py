"""Turns the first signal into KeyboardInterrupt, but never in the middle of making or removing."""
import contextlib
import signal
from collections.abc import Iterator

_holds = 0
_arrived = False
_raised = False


def _raise_if_due() -> None:
    global _raised
    if _arrived and not _raised and _holds == 0:
        _raised = True
        raise KeyboardInterrupt


def _on_signal(number: int, frame: object) -> None:
    global _arrived
    _arrived = True
    _raise_if_due()


def catch() -> None:
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, _on_signal)


@contextlib.contextmanager
def held() -> Iterator[None]:
    global _holds
    _holds += 1
    try:
        yield
    finally:
        _holds -= 1
    _raise_if_due()
