"""Partitions that move, under load. All the while it asks for sums that it knows, so a wrong answer fails a test."""

import random
import shutil
import time

import pytest

from support import remote_write
from support.cluster import PARTITIONS, SLOW, Cluster, LoadedCluster
from support.command_line import CommandLine
from support.ledgers import attempt_write
from support.waiting import now_ms, wait_until


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    with LoadedCluster(tmp_path_factory.mktemp("cluster")) as cluster:
        cluster.load.pauses["query"] = 0.1
        yield cluster


def wait_until_trimmed(cluster: LoadedCluster) -> None:
    """Until no log holds what has been written so far, which can then come only from a peer's checkpoint."""

    def records(end: str) -> list[int]:
        return [int(partition[end]) for partition in cluster.status()["partitions"]]

    written = records("last_record")
    assert all(written)
    wait_until(lambda: all(a > b for a, b in zip(records("first_record"), written)), "the logs to be trimmed", SLOW)


def shares(cluster: LoadedCluster) -> dict[str, int]:
    return {node["name"]: node["partitions"] for node in cluster.status()["nodes"]}


def test_a_node_is_added_and_another_removed(cluster):
    with cluster.under_load() as load:
        cluster.hold_alerts()
        cluster.nodes[0].flush()  # so that checkpoints hold both sealed and unsealed samples
        wait_until_trimmed(cluster)
        added = cluster.new_node()
        load.targets = list(cluster.nodes)
        cluster.start()
        assert list(shares(cluster).values()) == [2 * PARTITIONS // 4] * 4
        load.wait_for_progress()

        leaving = cluster.leader()
        CommandLine(added.url)("cluster", "remove", leaving.name)
        assert leaving.popen.wait(SLOW) == 0
        cluster.nodes.remove(leaving)
        cluster.wait_until_well()
        assert leaving.name not in shares(cluster)


def test_a_wiped_node_fills_from_its_peers(cluster):
    with cluster.under_load() as load:
        cluster.hold_alerts()
        wait_until_trimmed(cluster)
        wiped, other = cluster.owners(0)
        wiped.kill()
        shutil.rmtree(wiped.data)
        cluster.start()
        # Now its copy of that partition is the only one.
        other.kill()
        load.wait_for_progress()
        load.samples.check(wiped)


def test_a_log_is_kept_for_an_owner_that_is_away(cluster):
    with cluster.under_load() as load:
        away, other = cluster.owners(0)
        away.kill()

        def log(end: str) -> int:
            return int(cluster.status(other)["partitions"][0][end])

        missed = log("last_record") + 1
        time.sleep(11)  # two rounds of trimming
        assert log("first_record") <= missed <= log("last_record")

        # With its peer dead, it has only its own folder and the log to go by.
        other.kill()
        away.start()
        wait_until(lambda: away.get("/-/ready").ok, "it to be ready", SLOW)
        load.wait_for_progress()
        load.samples.check(away)


def test_a_node_that_is_away_is_replaced_early_rather_than_let_a_log_fill(tmp_path):
    with Cluster(tmp_path, log_size="6MB") as cluster:
        cluster.start()
        away = cluster.owners(0)[0]
        node = cluster.but(away)[0]
        away.kill()
        began = now_ms() - 1_000_000
        for batch in range(12):  # 12 MB that cannot be compressed
            times = range(began + 2500 * batch, began + 2500 * (batch + 1))
            series = [({"__name__": "noise", "n": str(n)}, [(t, random.random()) for t in times]) for n in range(40)]
            message = remote_write.encode_v1(series)
            wait_until(lambda: attempt_write(node, message), "room in the logs", SLOW)
        assert away.name not in [member["name"] for member in cluster.status(node)["nodes"]]
        cluster.start()
        for asked in cluster.nodes:
            assert asked.values("sum(count_over_time(noise[1h]))") == [12 * 2500 * 40]


def test_queries_rules_and_deletions_go_on_while_the_log_is_full(tmp_path):
    with LoadedCluster(tmp_path, slow_for="15s", log_size="2MB") as cluster:
        cluster.start(nodes=2)
        node = cluster.leader()
        (away,) = cluster.but(node)
        away.kill()
        pending = cluster.hold_alerts(slow=True)
        began = now_ms() - 1_000_000
        for stored in range(100):
            times = range(began + 2500 * stored, began + 2500 * (stored + 1))
            series = [({"__name__": "noise", "n": str(n)}, [(t, random.random()) for t in times]) for n in range(10)]
            if not attempt_write(node, remote_write.encode_v1(series)):
                break
        refusal = node.post("/api/v1/import/prometheus", data="refused 1")
        assert refusal.status_code == 503 and "the log is full" in refusal.text

        assert node.values("sum(count_over_time(noise[1h]))") == [stored * 2500 * 10]
        wait_until(lambda: all(map(cluster.notices.told, pending)), "the pending alerts to be told", SLOW)
        assert node.post("/api/v1/admin/tsdb/delete_series", params={"match[]": 'noise{n="0"}'}).status_code == 204
        cluster.start(nodes=2)
        wait_until(lambda: node.post("/api/v1/import/prometheus", data="taken 1").ok, "room in the log", SLOW)
        node.kill()
        assert away.values("sum(count_over_time(noise[1h]))") == [stored * 2500 * 9]
