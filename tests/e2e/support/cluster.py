"""NATS brokers and Tocsin nodes on loopback."""

import contextlib
import json
import os
import shutil
import signal
from collections.abc import Iterator, Sequence
from pathlib import Path

import pytest
import requests

from .ledgers import NoticeLedger, SampleLedger, attempt, is_ready
from .paths import PEERS
from .process import Process, free_address
from .servers import Tocsin
from .waiting import wait_until
from .workload import Workload

PARTITIONS = 4
SLOW = 120  # seconds for anything whose time is not the matter of a test


def nats_binary() -> str:
    """TOCSIN_NATS_BINARY names another one than that in build/peers."""
    found = os.environ.get("TOCSIN_NATS_BINARY")
    found = found or shutil.which("nats-server", path=PEERS / "usr/sbin") or shutil.which("nats-server")
    if not found:
        pytest.fail(f"nats-server is neither in {PEERS}/usr/sbin nor on PATH: run scripts/test")
    return found


def free_address_on(host: str) -> str:
    return f"{host}:{free_address().partition(':')[2]}"


class Broker(Process):
    """`url` is its monitoring port. `settings` are added to its configuration."""

    ready_path = "/varz"

    def __init__(self, home: Path, host: str, settings: dict) -> None:
        super().__init__(home)
        self.client_address, self.route_address = free_address_on(host), free_address()
        self.settings = settings
        self.routes: list[str] = []

    def command(self) -> list[str]:
        config = {
            "server_name": self.home.name,
            "listen": self.client_address,
            "http": self.address,
            "jetstream": {"store_dir": str(self.home / "data")},
            "cluster": {"name": "test", "listen": self.route_address, "routes": self.routes},
        }
        return [nats_binary(), "-c", str(self.write_file("nats.conf", json.dumps(config | self.settings, indent=1)))]

    def streams(self) -> list[dict]:
        accounts = self.get("/jsz", params={"accounts": "true", "streams": "true"}).json().get("account_details", [])
        return [stream for account in accounts for stream in account.get("stream_detail", [])]

    def streams_led(self) -> int:
        return sum(stream.get("cluster", {}).get("leader") == self.home.name for stream in self.streams())


class Node(Tocsin):
    """`start` returns once it listens, since it cannot be ready alone."""

    def __init__(self, *args, **options) -> None:
        super().__init__(*args, **options)
        self.name = self.home.name
        self.wrapper: list[str] = []  # a command that executes the node's
        self.request_options: dict = {}  # for every request, such as `auth` or `verify`

    def command(self) -> list[str]:
        return [*self.wrapper, *super().command(), f"--cluster.node={self.name}"]

    def request(self, method: str, path: str, workspace: str | None = None, **options) -> requests.Response:
        return super().request(method, path, workspace, **self.request_options | options)

    def _ready(self) -> bool:
        self.assert_running()
        try:
            self.get(self.ready_path)
        except requests.ConnectionError:
            return False
        return True

    def assert_running(self) -> None:
        assert self.running(), f"{self.name} ended with {self.popen.returncode}:\n{self.log()[-4000:]}"

    def status(self) -> dict | None:
        """None while it cannot tell."""
        reply = attempt(self, "/tocsin.v1.ClusterService/GetStatus", json={})
        return reply.json() if reply else None


class Cluster:
    """Ends all its processes, and prints their logs, when its `with` block is left.

    Every node gets `config`, `files` and `flags`. `host` is where the brokers and the nodes' gRPC ports listen.
    """

    def __init__(
        self,
        home: Path,
        config: dict | None = None,
        files: dict | None = None,
        flags: Sequence[str] = (),
        host: str = "127.0.0.1",
        broker_settings: dict | None = None,
        log_size: str = "256MB",
    ) -> None:
        self.home, self.host, self.log_size = home, host, log_size
        self.config, self.files, self.flags = config, files, list(flags)
        self.brokers = [Broker(home / f"broker-{number}", host, broker_settings or {}) for number in range(3)]
        for broker in self.brokers:
            # Its own too: a new broker takes the size of the cluster from their number.
            broker.routes = [f"nats://{each.route_address}" for each in self.brokers]
        self.nodes: list[Node] = []  # those that belong to it, running or not
        self._all_nodes: list[Node] = []

    def __enter__(self) -> "Cluster":
        return self

    def __exit__(self, *_: object) -> None:
        started = [process for process in [*self._all_nodes, *self.brokers] if process.popen]
        ends = {process.home.name: process.popen.poll() for process in started}
        crashed = {name: end for name, end in ends.items() if end not in (None, 0, -signal.SIGKILL)}
        for process in started:
            if process.running():
                process.kill()
        self.print_logs()
        assert not crashed, f"these failed, with these exit statuses: {crashed}"

    def print_logs(self) -> None:
        for process in [*self._all_nodes, *self.brokers]:
            if process.popen:
                print(f"--- {process.home}/log ---\n{process.log()[-5000 if isinstance(process, Node) else -800:]}")

    def new_node(self, flags: Sequence[str] = ()) -> Node:
        """Not started yet."""
        shared = [
            "--cluster.nats-url=" + ",".join(f"nats://{broker.client_address}" for broker in self.brokers),
            f"--cluster.partitions={PARTITIONS}",
            f"--cluster.log-size={self.log_size}",
            "--web.external-url=http://tocsin.example.org",
        ]
        home = self.home / f"node-{len(self._all_nodes)}"
        node = Node(home, self.config, self.files, [*shared, *self.flags, *flags])
        node.grpc_address = free_address_on(self.host)
        self.nodes.append(node)
        self._all_nodes.append(node)
        return node

    def start(self, nodes: int = 3) -> None:
        """Makes nodes until there are that many, starts whatever is not running, and waits until all is well."""
        while len(self.nodes) < nodes:
            self.new_node()
        self.start_brokers()
        for node in self.nodes:
            if not node.running():
                node.start()
        self.wait_until_well()

    def start_brokers(self) -> None:
        for broker in self.brokers:
            if not broker.running():
                broker.start()

    def wait_until_well(self) -> None:
        """Until every node is ready, and sees all nodes, one leader and evenly spread partitions, all at rest."""
        trouble = None

        def well() -> bool:
            nonlocal trouble
            trouble = next(filter(None, map(self._trouble, self.nodes)), None)
            return not trouble

        try:
            wait_until(well, "the cluster to be well", SLOW)
        except AssertionError as error:
            raise AssertionError(f"{error}: {trouble}") from None

    def _trouble(self, node: Node) -> str | None:
        node.assert_running()
        if not is_ready(node) or not (status := node.status()):
            return f"{node.name} is not ready"
        members, shares = status["nodes"], [member["partitions"] for member in status["nodes"]]
        states = [[(o["state"], o["outgoing"]) for o in partition["owners"]] for partition in status["partitions"]]
        well = (
            {member["name"]: member["live"] for member in members} == {each.name: True for each in self.nodes}
            and sum(member["leader"] for member in members) == 1
            and states == [[("serving", False)] * 2] * PARTITIONS
            and max(shares) - min(shares) < 2
            and not status["problems"]
        )
        return None if well else f"{node.name} says {status}"

    def status(self, asked: Node | None = None) -> dict:
        return wait_until((asked or self.nodes[0]).status, "the cluster's status", SLOW)

    def named(self, name: str) -> Node:
        return next(node for node in self.nodes if node.name == name)

    def leader(self, asked: Node | None = None) -> Node:
        def leaders() -> list[str]:
            return [member["name"] for member in self.status(asked)["nodes"] if member["leader"]]

        return self.named(wait_until(leaders, "a leader", SLOW)[0])

    def owners(self, partition: int) -> list[Node]:
        return [self.named(owner["node"]) for owner in self.status()["partitions"][partition]["owners"]]

    def but(self, *left_out: Node) -> list[Node]:
        return [node for node in self.nodes if node not in left_out]


class LoadedCluster(Cluster):
    """A cluster with the rules and the receiver that its `load` needs. SlowSwitch is pending for `slow_for`."""

    def __init__(self, home: Path, slow_for: str = "1m", **options) -> None:
        self.notices = NoticeLedger(groups=6)
        self.load = Workload(SampleLedger(histograms=True), self.notices)
        # Without a grace period, a partial answer would resolve an alert at once.
        flags = ["--rules.grace=0s", *options.pop("flags", ())]
        super().__init__(home, self.notices.config(), self.notices.files(slow_for), flags, **options)

    def __exit__(self, *details: object) -> None:
        self.notices.close()
        super().__exit__(*details)

    @contextlib.contextmanager
    def under_load(self) -> Iterator[Workload]:
        """Starts what is not running, before and after the block, and then checks the ledgers on every node."""
        self.start()
        try:
            with self.load.running(self.nodes):
                self.load.wait_for_progress()
                yield self.load
                self.start()
                self.load.targets = list(self.nodes)
                self.load.wait_for_progress()
            self.load.check(self.nodes)
        except AssertionError:
            self.print_logs()
            raise

    def hold_alerts(self, slow: bool = False) -> list[str]:
        """Raises an alert in every rule group, and so on every node. Returns once they are told, or pending."""
        node = next(node for node in self.nodes if node.running())
        switches = [self.notices.hold(node, group, slow) for group in self.notices.groups]
        if slow:
            wait_until(lambda: set(switches) <= alerts_on(node).keys(), "pending alerts", SLOW)
        else:
            wait_until(lambda: all(map(self.notices.told, switches)), "the first notices", SLOW)
        return switches


def alerts_on(node: Tocsin) -> dict[str, dict]:
    """By switch; none while the node cannot tell."""
    reply = attempt(node, "/tocsin.v1.AlertService/ListAlerts", json={})
    return {alert["labels"]["switch"]: alert for alert in reply.json()["alerts"]} if reply else {}
