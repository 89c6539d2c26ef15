"""What the ledgers of the end-to-end tests lack for a nemesis."""

import json
import math
import random
import time
from collections import Counter

from support import remote_write
from support.exporter import Answer, Asked
from support.ledgers import NoticeLedger, SampleLedger, attempt, attempt_write
from support.servers import Tocsin
from support.waiting import now_ms

REJECTION, HANG = "401", "hang"
RECEIVER_FAULTS = [REJECTION, "429", "500", HANG]
# Each partition computes its share of these.
AGGREGATES = {"count": len, "min": min, "max": max, "avg": lambda values: sum(values) / len(values), "sum": sum}


def answer(server: Tocsin, query: str, moment: int) -> list | None:
    """None if the server cannot answer now."""
    reply = attempt(server, "/api/v1/query", data={"query": query, "time": moment / 1000})
    return reply.json()["data"]["result"] if reply else None


class Samples(SampleLedger):
    def __init__(self) -> None:
        super().__init__(lifetime=5000, histograms=True)
        self.selections = self.aggregates = 0
        self.answers_of: Counter[Tocsin] = Counter()

    def series(self) -> int:
        return len({(lane, self._life(lane, moment)) for moment in self.acknowledged for lane in range(self.width)})

    def ask(self, server: Tocsin) -> None:
        """About the latest write, which a stale answer lacks, and about an earlier one."""
        for moment in [self.acknowledged[-1], random.choice(self.acknowledged)] if self.acknowledged else []:
            if random.random() < 0.5:
                self.select(server, moment)
            else:
                self.aggregate(server, moment, random.choice(list(AGGREGATES)))

    def select(self, server: Tocsin, moment: int) -> None:
        if (rows := answer(server, f"{self.name}[1ms]", moment)) is not None:
            found = sum(len(self._check_series(row)) for row in rows)
            assert found == self.width, f"{server.home.name} selected {found} of the {self.width} samples at {moment}"
            self.selections += 1
            self.answers_of[server] += 1

    def aggregate(self, server: Tocsin, moment: int, name: str) -> None:
        query = f"{name}(sum_over_time({self.name}[1ms]))"
        if (rows := answer(server, query, moment)) is not None:
            got = [float(row["value"][1]) for row in rows]
            wanted = AGGREGATES[name]([self._value(lane, moment) for lane in range(self.width)])
            right = len(got) == 1 and math.isclose(got[0], wanted, rel_tol=1e-12)
            assert right, f"{server.home.name} answered {query} at {moment} with {got}, not {wanted}"
            self.aggregates += 1
            self.answers_of[server] += 1


class Backlog:
    """Long series that differ only in their names, and so share a partition. A write is one of them."""

    LENGTH = 100_000

    def __init__(self, number: int) -> None:
        self.labels = {"backlog": str(number)}
        self.selector = f'{{backlog="{number}"}}'
        self.end = now_ms()
        self.acknowledged: list[str] = []
        samples = [(self.end - age, float(random.randrange(32))) for age in reversed(range(self.LENGTH))]
        self._sum = sum(value for _, value in samples)
        self._encoded = remote_write.sample_fields(samples, 1, remote_write.label_fields)

    def __len__(self) -> int:
        return len(self.acknowledged) * self.LENGTH

    def step(self, server: Tocsin) -> bool:
        name = f"backlog_{len(self.acknowledged)}"
        labels = remote_write.label_fields({"__name__": name} | self.labels)
        if stored := attempt_write(server, remote_write.bytes_field(1, labels + self._encoded)):
            self.acknowledged.append(name)
        return stored

    def check(self, server: Tocsin, deleted: bool = False) -> bool:
        """False if the server cannot answer now."""
        for function, each in [("count", self.LENGTH), ("sum", self._sum)]:
            terms = (f"{function}_over_time({name}{self.selector}[1h])" for name in self.acknowledged)
            query = " + ".join(f"sum({term} or vector(0))" for term in terms)
            if (rows := answer(server, query, self.end)) is None:
                return False
            got, wanted = float(rows[0]["value"][1]), 0 if deleted else each * len(self.acknowledged)
            assert got == wanted, f"{server.home.name} has a {function} of {got} for {self.selector}, not {wanted}"
        return True


class Deltas:
    """One sender of an OTLP counter. Each delta is sent until it is acknowledged, and sometimes once more."""

    def __init__(self) -> None:
        self.totals: dict[int, int] = {}  # at the end of each delta that was acknowledged
        self.resent = 0
        self._start, self._end, self._total = now_ms(), 0, 0

    def __len__(self) -> int:
        return len(self.totals)

    def step(self, server: Tocsin) -> None:
        self.resent += self._end != 0
        self._end = self._end or max(now_ms(), self._start + 2)
        amount = 1 + self._end % 9
        point = {"startTimeUnixNano": f"{self._start}000000", "timeUnixNano": f"{self._end}000000", "asInt": amount}
        metric = {"name": "deltas", "sum": {"aggregationTemporality": 1, "isMonotonic": True, "dataPoints": [point]}}
        if not attempt(server, "/v1/metrics", json={"resourceMetrics": [{"scopeMetrics": [{"metrics": [metric]}]}]}):
            return
        self.totals[self._end] = self._total + amount
        self._check_at(server, [self._end])
        if random.random() < 0.9:
            self._start, self._end, self._total = self._end, 0, self._total + amount

    def check(self, server: Tocsin) -> bool:
        """False if the server cannot answer now. Must not run beside `step`."""
        return self._check_at(server, list(self.totals))

    def _check_at(self, server: Tocsin, moments: list[int]) -> bool:
        if (rows := answer(server, f"deltas_total[{moments[-1] - moments[0] + 1}ms]", moments[-1])) is None:
            return False
        stored = {round(seconds * 1000): float(text) for row in rows for seconds, text in row["values"]}
        for moment in moments:
            got, wanted = stored.get(moment), self.totals[moment]
            assert got == wanted, f"{server.home.name} has a total of {got} at {moment}, not {wanted}"
        return True


class Pages(NoticeLedger):
    """Its receiver can fail, and knows which node sent what. Each node needs `url_file` with its own `url_of`."""

    url_file = "hook-url"

    def __init__(self) -> None:
        super().__init__(groups=3)
        self.fault: str | None = None
        self.refused: Counter[str] = Counter()  # attempts, by fault
        self.attempts: Counter[str] = Counter()  # by node
        self.renewed = 0
        self._rejected: set[str] = set()  # idempotency keys
        self._turned_off_at: dict[str, float] = {}
        self._refreshed_at = 0.0

    def url_of(self, node: str) -> str:
        return f"http://{self.receiver.address}/hook?{node}"

    def config(self) -> dict:
        hook = {"url_file": self.url_file, "send_resolved": True}
        return super().config() | {"receivers": [{"name": "hook", "webhook_configs": [hook]}]}

    def _receive(self, asked: Asked) -> str | Answer:
        self.attempts[asked.path.partition("?")[2]] += 1
        key = asked.headers["Idempotency-Key"]
        if not (fault := self.fault):
            self._allow_renewal(asked, key)
            return super()._receive(asked)
        self.refused[fault] += 1
        if fault == REJECTION:
            self._rejected.add(key)
        while self.fault == HANG:
            time.sleep(0.1)
        return Answer(status=504 if fault == HANG else int(fault))

    def _allow_renewal(self, asked: Asked, key: str) -> None:
        """A rejection ends a notice, and a new one takes its place, even if an unrecorded attempt was accepted."""
        (alert,) = json.loads(asked.body)["alerts"]
        keys = self.keys.get((alert["labels"]["switch"], alert["status"]), [])
        if keys and keys[-1] != key and keys[-1] in self._rejected:
            keys.clear()
            self.renewed += 1

    def _set(self, server: Tocsin, switch: str, value: int) -> bool:
        if value == 0:
            self._turned_off_at.setdefault(switch, time.monotonic())
        return super()._set(server, switch, value)

    def step(self, server: Tocsin) -> None:
        """Also repeats the value of the switches that stay on, as a real sender would."""
        super().step(server)
        if time.monotonic() - self._refreshed_at > 20:
            if all(self._set(server, switch, 1) for switch in self._on.keys() - self._turned_off_at.keys()):
                self._refreshed_at = time.monotonic()

    def check_recoveries(self) -> None:
        """May run beside `step`."""
        for (switch, status), arrived in self.arrived.copy().items():
            true = status == "firing" or self._turned_off_at.get(switch, math.inf) < arrived
            assert true, f"{switch} was told as resolved while it was on: {self.alerts[switch, status]}"
