"""The CPU time of the gpu and kubernetes packs: of one round of their checks, and of a day's backtest."""

import json
import sys
import time
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from . import fleet, wire
from .measuring import Options, Table
from .servers import Program, Tocsin

PACKS = ("gpu", "kubernetes")
CARDS_PER_NODE = 8
ROUND_GPUS, BACKTEST_GPUS = 2000, 200
STEP_MS = 60_000
INTERVAL_SECONDS = 5
ROUNDS = 3


def kubernetes_series(node: int, scrapes: int) -> Iterator[tuple[wire.Labels, fleet.Values]]:
    """What kube-state-metrics and cAdvisor say of a node and of the pod that holds its cards."""
    job = f"train-{node // fleet.NODES_PER_JOB:04d}"
    host = {"cluster": "prod-a", "job": "kubernetes", "node": f"gpu-node-{node:05d}"}
    name = f"{job}-worker-{node % fleet.NODES_PER_JOB}"
    pod = host | {"namespace": f"team-{node // fleet.NODES_PER_JOB % 12}", "pod": name, "uid": f"uid-{node}"}
    container = pod | {"container": "trainer"}
    constants = [
        ("kube_pod_info", pod, 1.0),
        ("kube_pod_owner", pod | {"owner_kind": "PyTorchJob", "owner_name": job}, 1),
        ("kube_pod_container_status_restarts_total", container, 0),
        ("container_memory_working_set_bytes", container, 4e11),
    ]
    for phase in ("Pending", "Running", "Succeeded", "Failed", "Unknown"):
        constants.append(("kube_pod_status_phase", pod | {"phase": phase}, phase == "Running"))
    for condition in ("Ready", "MemoryPressure", "DiskPressure"):
        labels = host | {"condition": condition, "status": "true"}
        constants.append(("kube_node_status_condition", labels, condition == "Ready"))
    for resource, amount in {"cpu": 96, "memory": 1e12, "nvidia_com_gpu": CARDS_PER_NODE}.items():
        constants.append(("kube_node_status_allocatable", host | {"resource": resource}, amount * 1.25))
        for kind in ("requests", "limits"):
            constants.append((f"kube_pod_container_resource_{kind}", container | {"resource": resource}, amount))
    for metric, labels, value in constants:
        yield labels | {"__name__": metric}, np.full(scrapes, float(value))
    yield container | {"__name__": "container_cpu_usage_seconds_total"}, np.arange(scrapes) * STEP_MS / 20


def fill(server: Tocsin, gpus: int, scrapes: int, seed: int) -> int:
    """Writes the series that the packs read, up to now. Returns the time of the last scrape."""
    end = int(time.time() * 1000)
    sample = wire.series({}, [(end, 0.0)])[2:]
    samples = np.tile(np.frombuffer(sample, np.uint8), (scrapes, 1))
    for row in range(scrapes):
        samples[-1 - row, -6:] = np.frombuffer(wire.varint(end - row * STEP_MS), np.uint8)
    for node in range(gpus // CARDS_PER_NODE):
        exported = fleet.node_series(node, scrapes, np.random.default_rng([seed, node]))
        read = [(labels, values) for labels, values in exported if "UUID" in labels or labels.get("mode") == "idle"]
        entries = []
        for labels, values in [*read, *kubernetes_series(node, scrapes)]:
            samples[:, -15:-7] = values.astype("<f8").view(np.uint8).reshape(-1, 8)
            pairs = (wire.field(1, k.encode()) + wire.field(2, v.encode()) for k, v in sorted(labels.items()))
            entries.append(wire.field(1, b"".join(wire.field(1, pair) for pair in pairs) + samples.tobytes()))
        server.write(wire.request(entries))
    return end


class Round(NamedTuple):
    cpu_seconds: float  # of all the programs, beyond what they use when idle
    seconds: float  # that its checks last
    idle_cpu_share: float


def measure_round(
    nodes: Sequence[Tocsin], others: Sequence[Program], names: Sequence[str], gpus: int, seed: int
) -> Round:
    def cpu() -> float:
        return sum(program.cpu_seconds() for program in [*nodes, *others])

    before = cpu()
    time.sleep(INTERVAL_SECONDS)
    idle = (cpu() - before) / INTERVAL_SECONDS
    fill(nodes[0], gpus, 30, seed)
    packs = [{"name": name, "interval": f"{INTERVAL_SECONDS}s"} for name in names]
    for node in nodes:
        (node.home / "config.yml").write_text(json.dumps({"packs": packs}))
        node.must("POST", "/-/reload")
    groups = json.loads(nodes[0].must("GET", "/api/v1/rules"))["data"]["groups"]
    rules = sum(len(group["rules"]) for group in groups)
    checker = next(node for node in nodes if b"tocsin_rule_checks_total" in node.must("GET", "/metrics"))

    def after(rounds: int) -> tuple[float, float]:
        while checker.own_metric("tocsin_rule_checks_total") < rounds * rules:
            time.sleep(0.5)
        return cpu() - idle * time.monotonic(), checker.own_metric("tocsin_rule_check_seconds_total")

    # The first round makes the recorded series.
    first, last = after(1), after(1 + ROUNDS)
    if checker.own_metric("tocsin_rule_check_failures_total") > 0:
        sys.exit("Tocsin: rules of the packs failed")
    return Round((last[0] - first[0]) / ROUNDS, (last[1] - first[1]) / ROUNDS, idle)


def round_seconds(gpus: int, seed: int) -> float:
    with Tocsin() as server:
        return measure_round([server], [], PACKS, gpus, seed).cpu_seconds


def backtest_seconds(gpus: int, seed: int) -> float:
    day_ms = 86_400_000
    with Tocsin() as server:
        end = fill(server, gpus, day_ms // STEP_MS, seed)
        server.settle()
        cpu = -server.cpu_seconds()
        for name in PACKS:
            request = {
                "template_use": {"template": name},
                "recorded_by": [{"template": other} for other in PACKS if other != name],
                "start": str((end - day_ms) // 1000),
                "end": str(end // 1000),
            }
            headers = {"Content-Type": "application/json"}
            server.must("POST", "/tocsin.v1.InsightService/Backtest", json.dumps(request).encode(), headers)
        return cpu + server.cpu_seconds()


def run(options: Options) -> Table:
    figures = {
        f"CPU of a round at {ROUND_GPUS:,} GPUs, s": round_seconds(ROUND_GPUS, options.seed),
        f"CPU of a day's backtest at {BACKTEST_GPUS:,} GPUs, s": backtest_seconds(BACKTEST_GPUS, options.seed),
    }
    return {Tocsin.name: figures}
