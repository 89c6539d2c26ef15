"""Waiting for something to happen."""

import time
from collections.abc import Callable
from typing import TypeVar

T = TypeVar("T")


def now_ms() -> int:
    return int(time.time() * 1000)


def wait_until(probe: Callable[[], T], what: str, timeout: float = 30) -> T:
    """Returns the first true result of `probe`. `what` completes "timed out waiting for"."""
    deadline = time.monotonic() + timeout
    while not (result := probe()):
        assert time.monotonic() < deadline, f"timed out after {timeout} s waiting for {what}"
        time.sleep(0.05)
    return result
