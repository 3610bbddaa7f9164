"""Background work, once a second."""
import contextlib
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor


@contextlib.contextmanager
def each_second(step: Callable[[], None]) -> Iterator[None]:
    """Steps half-way between the agent's samples. If a step fails, leaving raises its error."""
    stopped = threading.Event()

    def repeat() -> None:
        while not stopped.wait(1 - (time.time() - 0.5) % 1):
            step()

    with ThreadPoolExecutor(1) as pool:
        outcome = pool.submit(repeat)
        try:
            yield
        finally:
            stopped.set()
    outcome.result()
