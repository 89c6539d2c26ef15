"""Writes that depend on earlier ones give a single node's numbers, whichever node takes them."""

import itertools
import json
import socket
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

import pytest

from support import remote_write
from support.cluster import SLOW, Cluster, Node
from support.exporter import Answer, Exporter, job
from support.ledgers import attempt, attempt_write
from support.process import free_address
from support.servers import Tocsin
from support.waiting import now_ms, wait_until

CONFIG = {"deduplication": {"replica_label": "replica", "failover_timeout": "1h"}}
START = now_ms() - 3_000_000
STEP = 10_000


@pytest.fixture(scope="module")
def exporter():
    with Exporter() as exporter:
        yield exporter


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    with Cluster(tmp_path_factory.mktemp("cluster"), CONFIG) as cluster:
        for _ in range(3):
            address = free_address()
            cluster.new_node([f"--emf.tcp.listen-address={address}"]).emf_address = address
        cluster.start()
        yield cluster


def otlp_deltas(step: int, run: str) -> dict:
    """A sum and two kinds of histogram, each for two hosts."""
    times = {"startTimeUnixNano": f"{START + step * STEP}000000", "timeUnixNano": f"{START + (step + 1) * STEP}000000"}

    def data(**fields) -> dict:
        hosts = [[{"key": "host", "value": {"stringValue": host}}] for host in "ab"]
        return {"aggregationTemporality": 1, "dataPoints": [times | fields | {"attributes": host} for host in hosts]}

    metrics = [
        {"name": f"{run}_tokens", "sum": data(asInt=10) | {"isMonotonic": True}},
        {"name": f"{run}_wait", "histogram": data(count=3, sum=2, explicitBounds=[1], bucketCounts=[2, 1])},
        {"name": f"{run}_size", "exponentialHistogram": data(count=2, sum=5, positive={"bucketCounts": [1, 1]})},
    ]
    return {"resourceMetrics": [{"scopeMetrics": [{"metrics": metrics}]}]}


def emf_event(step: int, run: str) -> str:
    directive = {"Namespace": "n", "Dimensions": [[]], "Metrics": [{"Name": f"{run}_latency"}]}
    about = {"Timestamp": START + step * STEP, "CloudWatchMetrics": [directive]}
    return json.dumps({"_aws": about, f"{run}_latency": [0.5, 2], "Buckets": [1]}) + "\n"


def scrape_of(replica: str, step: int, run: str) -> bytes:
    """Of a counter. The standby's clock is ahead, so that a mix of the two would seem to reset."""
    lag = 100 * (replica == "b")
    labels = {"__name__": f"{run}_steps_total", "replica": replica}
    return remote_write.encode_v1([(labels, [(START + step * STEP + lag, 1000 + 200 * step - lag)])])


def senders(run: str) -> list[list[Callable]]:
    """For each sender, its requests of one step. Each takes a server and the step, and says if it was stored."""

    def otlp(server: Tocsin, step: int) -> bool:
        return bool(attempt(server, "/v1/metrics", json=otlp_deltas(step, run)))

    def emf(server: Tocsin, step: int) -> bool:
        return bool(attempt(server, "/api/v1/import/emf", data=emf_event(step, run)))

    pair = [lambda server, step, name=name: attempt_write(server, scrape_of(name, step, run)) for name in "ab"]
    return [[otlp, otlp], [emf], pair]


def send_in_turns(servers: list[Tocsin], requests: list[Callable], steps: range) -> None:
    """As through a load balancer, with retries."""
    turns = itertools.cycle(servers)
    for step, request in itertools.product(steps, requests):
        wait_until(lambda: request(next(turns), step), "a write", SLOW)


def stored(server: Tocsin, run: str) -> list:
    return sorted(server.query(f'{{__name__=~"{run}_.*"}}[1h]'), key=lambda row: sorted(row["metric"].items()))


def send_lines(node: Node, steps: range, run: str) -> None:
    host, _, port = node.emf_address.partition(":")
    with socket.create_connection((host, int(port))) as connection:
        connection.sendall("".join(emf_event(step, run) for step in steps).encode())


def total(node: Node, expression: str) -> list[float]:
    reply = attempt(node, "/api/v1/query", data={"query": f"last_over_time({expression}[1h])"})
    return [float(row["value"][1]) for row in reply.json()["data"]["result"]] if reply else []


def test_deltas_events_and_replicas_give_a_single_nodes_samples(cluster, start):
    single = start(Tocsin, config=CONFIG)
    for servers, requests in itertools.product([[single], cluster.nodes], senders("calm")):
        send_in_turns(servers, requests, range(7))
    assert total(single, "calm_tokens_total") == [70, 70] and total(single, "calm_latency_count") == [14]
    assert single.values("count_over_time(calm_steps_total[1h])") == [7]
    assert stored(cluster.nodes[0], "calm") == stored(single, "calm")


def test_equal_events_all_count_and_a_refusal_reaches_its_sender(cluster):
    for node in cluster.nodes:
        assert node.post("/api/v1/import/emf", data=emf_event(0, "equal")).status_code == 204
        send_lines(node, range(1), "equal")
        refused = node.post("/api/v1/import/emf", data="{}\nnot JSON\n")
        assert refused.status_code == 400 and "line 2" in refused.text
        late = node.post("/v1/metrics", json=otlp_deltas(10**6, "future")).json()["partialSuccess"]
        assert late["rejectedDataPoints"] == "6"
    wait_until(lambda: total(node, "equal_latency_count") == [12], "every event", SLOW)


def test_a_replica_may_write_by_text_and_json_through_any_node(cluster):
    for step, (one, other) in enumerate(itertools.permutations(cluster.nodes, 2)):
        one.import_text(f'mixed{{cluster="c",replica="a"}} 1 {START + step * STEP}\nplain 1 {START + step * STEP}\n')
        labels = {"__name__": "mixed", "cluster": "c", "replica": "b"}
        series = {"labels": labels, "values": [100], "times_ms": [START + step * STEP + 5]}
        assert other.post("/tocsin.v1.WriteService/Write", json={"series": [series]}).ok
    assert [one.values(f"sum_over_time({name}[1h])") for name in ("mixed", "plain")] == [[6], [6]]


def test_they_do_so_across_the_death_of_the_leader(cluster, start):
    single, steps, leader = start(Tocsin, config=CONFIG), range(30), cluster.leader()
    survivor = cluster.but(leader)[0]
    for requests in senders("storm"):
        send_in_turns([single], requests, steps)
    with ThreadPoolExecutor() as pool:
        sending = [pool.submit(send_in_turns, cluster.nodes, requests, steps) for requests in senders("storm")]
        wait_until(lambda: total(survivor, "storm_tokens_total") > [50], "the first deltas", SLOW)
        leader.kill()
        send_lines(survivor, steps, "waiting")
        for sender in sending:
            sender.result()
    # The next leader knows what the last has counted.
    send_in_turns([survivor], senders("storm")[0], range(3))
    assert stored(survivor, "storm") == stored(single, "storm")
    wait_until(lambda: total(survivor, "waiting_latency_count") == [60], "the events that waited", SLOW)
    cluster.start()


def test_a_target_that_changes_hands_gets_its_stale_markers(cluster, exporter):
    """Each target changes while its owner is away: it loses a series, goes down, or leaves the configuration."""
    changes = {"shrinks": "kept 1\n", "fails": Answer(status=500), "leaves": "kept 1\nvanished 1\n"}
    names = [f"{change}-{number}" for change in changes for number in range(12)]

    def configure(nodes: list[Node], jobs: list[str]) -> None:
        scrapes = [job(name, exporter.address, honor_labels=name.endswith("1")) for name in jobs]
        for node in nodes:
            node.write_yaml("tocsin.yml", CONFIG | {"scrape_configs": scrapes})
            node.post("/-/reload").raise_for_status()

    def jobs_with(metric: str) -> set[str]:
        reply = attempt(others[0], "/api/v1/query", data={"query": metric})
        return {row["metric"]["job"] for row in reply.json()["data"]["result"]} if reply else {"unknown"}

    cluster.start()
    exporter.pages |= {f"/{name}": "kept 1\nvanished 1\n" for name in names}
    configure(cluster.nodes, names)
    owner = cluster.but(cluster.leader())[0]
    others = cluster.but(owner)
    wait_until(lambda: jobs_with("vanished") == set(names), "every target", SLOW)
    owner.kill()
    exporter.pages |= {f"/{name}": changes[name.partition("-")[0]] for name in names}
    staying = [name for name in names if not name.startswith("leaves")]
    configure(others, staying)
    wait_until(lambda: not jobs_with("vanished") and jobs_with("up") == set(staying), "the stale markers", SLOW)
    assert jobs_with("kept") == {name for name in names if name.startswith("shrinks")}
