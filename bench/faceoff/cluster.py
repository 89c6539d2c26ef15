"""What three nodes and three brokers cost beside one server. All share this machine, and one node is called."""

import json
import statistics
import sys
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

from . import fleet, packs
from .measuring import QUERIES, Figures, Options, Table, percentile, send, time_query
from .profiles import PROFILES, QUERY_MEAN, agree, points
from .servers import PEERS, Program, Server, Tocsin, VictoriaMetrics, free_address

SIZE = 3
ROUND_GPUS = 1000
INGEST = "Ingest CPU, ns a sample"


class Broker(Program):
    name = "NATS"
    binary = PEERS.parent / "sbin/nats-server"
    ready_path = "/varz"

    def __init__(self, route: str, routes: Sequence[str]) -> None:
        super().__init__([f"--cluster={route}", f"--routes={','.join(routes)}"])
        self.client_address = free_address()
        settings = {"jetstream": {"store_dir": str(self.data), "sync_interval": "always"}}
        (self.home / "nats.conf").write_text(json.dumps(settings))

    def arguments(self) -> list[str]:
        return [
            f"--name={self.home.name}",
            "--addr=127.0.0.1",
            f"--port={self.client_address.partition(':')[2]}",
            f"--http_port={self.address.partition(':')[2]}",
            "--config=nats.conf",
            "--cluster_name=compare",
        ]


def is_at_rest(node: Tocsin) -> bool:
    """Whether it sees all nodes with equal shares, and two owners that serve each partition."""
    status = json.loads(node.must("POST", "/tocsin.v1.ClusterService/GetStatus", b"{}"))
    shares = [member["partitions"] for member in status["nodes"]]
    owners = [[owner["state"] for owner in partition["owners"]] for partition in status["partitions"]]
    return shares == shares[:1] * SIZE and all(states == ["serving"] * 2 for states in owners)


def start_cluster(stack: ExitStack) -> tuple[list[Tocsin], list[Broker]]:
    routes = [f"nats://{free_address()}" for _ in range(SIZE)]
    brokers = [stack.enter_context(Broker(route, routes)) for route in routes]
    urls = ",".join(f"nats://{broker.client_address}" for broker in brokers)
    nodes = [Tocsin([f"--cluster.nats-url={urls}", f"--cluster.node=node-{n}"]) for n in range(SIZE)]
    with ThreadPoolExecutor(SIZE) as pool:  # none is ready alone
        list(pool.map(stack.enter_context, nodes))
    deadline = time.monotonic() + 60
    while not all(map(is_at_rest, nodes)):
        if time.monotonic() > deadline:
            sys.exit("the cluster's partitions did not come to rest")
        time.sleep(0.5)
    return nodes, brokers


def ingest(servers: Sequence[Server], brokers: Sequence[Broker], load: fleet.Load, samples: int) -> Figures:
    """Includes putting the data into its long-term form."""

    def cpu(programs: Sequence[Program]) -> float:
        return sum(program.cpu_seconds() for program in programs) / samples * 1e9

    servers_before, brokers_before = cpu(servers), cpu(brokers)
    writes = send(servers[0], load)
    heap = sum(program.heap_bytes() for program in [*servers, *brokers])
    servers[0].settle()
    of_servers, of_brokers = cpu(servers) - servers_before, cpu(brokers) - brokers_before
    return {
        INGEST: of_servers + of_brokers,
        "Ingest CPU without the brokers, ns a sample": of_servers,
        "A write, median, ms": statistics.median(writes) * 1e3,
        "A write, P99, ms": percentile(writes, 0.99) * 1e3,
        "Heap of all processes after the last write, MB": heap / 1e6,
    }


def store(nodes: Sequence[Tocsin], brokers: Sequence[Broker], load: fleet.Load, samples: int) -> Figures:
    figures = ingest(nodes, brokers, load, samples)
    disk = sum(node.own_metric("tocsin_storage_disk_bytes") for node in nodes)
    return figures | {"Disk of the nodes, bytes a sample": disk / samples}


def time_queries(servers: Sequence[Tocsin], start_ms: int, span: int) -> list[Figures]:
    """The servers take turns at each query, so that a slow moment of the machine falls on all."""
    times: list[Figures] = [{} for _ in servers]
    for name, query in QUERIES.items():
        timed = [time_query(server, query, start_ms // 1000, span) for server in servers]
        first, *others = [points(server, reply) for server, (_, reply) in zip(servers, timed)]
        if not all(agree(first, other) for other in others):
            sys.exit(f"cluster: the answer to {name!r} differs from a single node's")
        for own, (took, _) in zip(times, timed):
            own[f"{name}, ms"] = took
    return [{QUERY_MEAN: statistics.geometric_mean(own.values())} | own for own in times]


def pack_round(nodes: Sequence[Tocsin], brokers: Sequence[Broker], seed: int) -> Figures:
    cpu, took, idle = packs.measure_round(nodes, brokers, ["gpu"], ROUND_GPUS, seed)
    name = f"A round of the `gpu` pack at {ROUND_GPUS:,} GPUs"
    return {f"{name}: CPU, ms": cpu * 1e3, f"{name}: time, ms": took * 1e3, "Idle CPU, ms a second": idle * 1e3}


def run(options: Options) -> Table:
    """The one server is a single Tocsin, but for the row that names VictoriaMetrics."""
    machines, scrapes = PROFILES["quick"]
    start_ms = fleet.midnight_ms()
    load = fleet.load(machines, scrapes, options.seed, start_ms)
    samples = machines * fleet.SERIES_PER_NODE * scrapes
    with ExitStack() as stack:
        nodes, brokers = start_cluster(stack)
        spread = store(nodes, brokers, load, samples)
        single: Figures = {}
        if VictoriaMetrics in options.servers:
            row = "Ingest CPU beside VictoriaMetrics, ns a sample"
            spread = {row: spread[INGEST]} | spread
            with VictoriaMetrics() as peer:
                single[row] = ingest([peer], [], load, samples)[INGEST]
        server = stack.enter_context(Tocsin())
        single |= store([server], [], load, samples)
        of_cluster, of_server = time_queries([nodes[0], server], start_ms, len(load[0]) * fleet.STEP_MS // 1000)
    with ExitStack() as stack:
        of_cluster |= pack_round(*start_cluster(stack), options.seed)
    with Tocsin() as server:
        of_server |= pack_round([server], [], options.seed)
    return {"Three nodes": spread | of_cluster, "One server": single | of_server}
