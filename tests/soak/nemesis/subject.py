"""The cluster that a run is about, with every link between its processes in a proxy, and its load."""

import contextlib
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import TypeVar

import requests

from support.cluster import Cluster, Node
from support.ledgers import attempt
from support.waiting import wait_until
from support.workload import Workload

from .accounts import Deltas, Pages, Samples
from .network import ANYONE, Network

T = TypeVar("T")

# No wait is a test of speed. This only ends a run that is stuck.
PATIENCE = 240
LOG_SIZE = "28MB"


class Subject(Cluster):
    """Each node has a writer and a reader of its own, so that one that hangs does not hold up the others' load."""

    def __init__(self, home: Path) -> None:
        self.network, self.samples, self.deltas, self.pages = Network(), Samples(), Deltas(), Pages()
        self.load = Workload(self.samples, self.pages, rule=4, switch=0.7, delta=0.5)
        self.load.steps["delta"] = self.deltas.step
        self.counts: Counter[str] = Counter()
        self.failed = threading.Event()
        self._clients: dict[Node, tuple[Workload, contextlib.ExitStack]] = {}
        self._away: set[Node] = set()
        self._faults, self._before_faults, self._counting = 0, self.successes(), threading.Lock()
        # Without a grace period, a partial answer would resolve an alert at once.
        super().__init__(home, self.pages.config(), self.pages.files(), ["--rules.grace=0s"], log_size=LOG_SIZE)
        for broker in self.brokers:
            name = broker.home.name
            routes = [
                self.network.add((name, other.home.name), other.route_address)
                if other is not broker else broker.route_address
                for other in self.brokers
            ]
            # Brokers tell each other, and their clients, of addresses that would lead round the proxies.
            dead_end = self.network.add((ANYONE, f"gossip about {name}"), broker.route_address)
            self.network.cut(self.network.links[-1:])
            cluster = {"name": "test", "listen": broker.route_address, "advertise": dead_end, "no_advertise": True}
            broker.settings = {
                "cluster": cluster | {"routes": [f"nats://{route}" for route in routes]},
                "jetstream": {"store_dir": str(broker.home / "data"), "sync_interval": "always"},
            }

    def __exit__(self, *details: object) -> None:
        self.pages.close()
        super().__exit__(*details)

    def print_logs(self) -> None:
        """A run that fails keeps them."""

    def new_node(self, flags: Sequence[str] = ()) -> Node:
        node = super().new_node(flags)
        node.write_file(self.pages.url_file, self.pages.url_of(node.name))
        brokers = [self.network.add((node.name, each.home.name), each.client_address) for each in self.brokers]
        node.flags = [flag for flag in node.flags if not flag.startswith("--cluster.nats-url=")] + [
            "--cluster.nats-url=" + ",".join(f"nats://{address}" for address in brokers),
            "--cluster.advertise-address=" + self.network.add((ANYONE, node.name), node.grpc_address),
        ]
        return node

    def start_clients(self, node: Node) -> None:
        clients, running = Workload(self.samples, self.pages, write=0.4, query=0.5), contextlib.ExitStack()
        running.enter_context(clients.running([node], only=["write", "query"]))
        self._clients[node] = clients, running

    def stop_clients(self, node: Node) -> None:
        self._clients.pop(node)[1].close()

    def present(self) -> list[Node]:
        """The nodes that have no fault of their own."""
        return self.but(*self._away)

    def successes(self) -> Counter[str]:
        return Counter({
            "writes acknowledged": len(self.samples.acknowledged),
            "deltas acknowledged": len(self.deltas),
            "selectors answered": self.samples.selections,
            "aggregates answered": self.samples.aggregates,
        })

    @contextlib.contextmanager
    def during_fault(self) -> Iterator[None]:
        """Counts what the clients achieve while at least one such block runs."""
        with self._counting:
            if not self._faults:
                self._before_faults = self.successes()
            self._faults += 1
        yield
        with self._counting:
            self._faults -= 1
            if not self._faults:
                for what, count in (self.successes() - self._before_faults).items():
                    self.counts[f"{what} during faults"] += count

    @contextlib.contextmanager
    def away(self, *nodes: Node) -> Iterator[None]:
        """Meanwhile, rule changes, switches and deltas go through the other nodes."""
        self._away.update(nodes)
        self.load.targets = self.present()
        with self.during_fault():
            yield
        self._away.difference_update(nodes)
        self.load.targets = self.present()

    def raise_faults(self) -> None:
        """Raises what the clients have found wrong so far."""
        assert not self.failed.is_set(), "the run has failed"
        for load in [self.load, *(clients for clients, _ in self._clients.copy().values())]:
            load.raise_faults()
        self.pages.check_recoveries()

    def wait_for(self, probe: Callable[[], T], what: str, pause: float = 0.3) -> T:
        def calmly() -> T:
            self.raise_faults()
            if not (result := probe()):
                time.sleep(pause)
            return result

        return wait_until(calmly, what, PATIENCE)

    def rest(self, seconds: float) -> None:
        self.failed.wait(seconds)
        self.raise_faults()

    def members(self) -> dict[str, dict]:
        """As a node without a fault sees them; none while it cannot tell."""
        witness = self.present()[0]
        witness.assert_running()
        return {member["name"]: member for member in (witness.status() or {"nodes": []})["nodes"]}

    def seen_leader(self) -> Node | None:
        leaders = [name for name, member in self.members().items() if member["leader"] and member["live"]]
        return next((node for node in self.nodes if node.name in leaders), None)


class Patient:
    """A node as the ledgers' checks need it: it is asked until it answers, since an election can come at any time."""

    def __init__(self, subject: Subject, node: Node) -> None:
        self.subject, self.node, self.home = subject, node, node.home

    def post(self, path: str, **options) -> requests.Response:
        return self.subject.wait_for(lambda: attempt(self.node, path, **options), f"{self.node.name} to answer {path}")

    def query(self, expression: str, **params) -> list:
        return self.post("/api/v1/query", data={"query": expression} | params).json()["data"]["result"]
