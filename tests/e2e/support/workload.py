"""A light, continuous load of writes, queries, rule changes and alerts, all of it accounted for."""

import contextlib
import random
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence

from .ledgers import NoticeLedger, RuleLedger, SampleLedger
from .servers import Tocsin
from .waiting import wait_until

# Seconds between the steps of each client.
PAUSES = {"write": 0.2, "query": 0.5, "rule": 2.0, "switch": 0.4}


class Workload:
    """Each request goes to a random one of `targets`, which a test may replace at any time."""

    def __init__(self, samples: SampleLedger, notices: NoticeLedger, **pauses: float) -> None:
        self.samples, self.notices, self.rules = samples, notices, RuleLedger()
        self.steps: dict[str, Callable[[Tocsin], object]] = {
            "write": samples.step, "query": samples.ask, "rule": self.rules.step, "switch": notices.step
        }
        self.pauses = PAUSES | pauses
        self.targets: Sequence[Tocsin] = []
        self._faults: list[Exception] = []

    @contextlib.contextmanager
    def running(self, targets: Sequence[Tocsin], only: Iterable[str] = PAUSES) -> Iterator[None]:
        """Runs the clients that are named. At its end no request is under way, and what they found wrong is raised."""
        self.targets = list(targets)
        stop = threading.Event()
        threads = [
            threading.Thread(target=self._repeat, args=(self.steps[name], self.pauses[name], stop), daemon=True)
            for name in only
        ]
        for thread in threads:
            thread.start()
        try:
            yield
        finally:
            stop.set()
            for thread in threads:
                thread.join()
            self.raise_faults()

    def _repeat(self, step: Callable[[Tocsin], object], pause: float, stop: threading.Event) -> None:
        try:
            while not stop.is_set():
                step(random.choice(self.targets))
                stop.wait(pause * random.uniform(0.5, 1.5))
        except Exception as fault:
            self._faults.append(fault)

    def raise_faults(self) -> None:
        if self._faults:
            raise self._faults.pop(0)

    def _counts(self) -> dict[str, int]:
        return {
            "writes": len(self.samples.acknowledged),
            "answers": self.samples.answers,
            "rule changes": len(self.rules),
            "notices": len(self.notices),
        }

    def wait_for_progress(self, timeout: float = 90) -> None:
        """Returns once every client has had new successes."""
        before = self._counts()

        def stuck() -> list[str]:
            self.raise_faults()
            return [name for name, count in self._counts().items() if count < before[name] + 2]

        try:
            wait_until(lambda: not stuck(), "progress", timeout)
        except AssertionError as error:
            raise AssertionError(f"{error}; without progress: {stuck()}") from error

    def check(self, servers: Sequence[Tocsin]) -> None:
        """Holds each server to all that was ever acknowledged. Call it while the load is not running."""
        self.notices.settle(servers[0])
        self.notices.check()
        for server in servers:
            self.samples.check(server)
            self.rules.check(server)
