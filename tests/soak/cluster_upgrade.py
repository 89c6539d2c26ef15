"""Runs a cluster with an earlier binary and earlier brokers, and upgrades it by the steps in CHANGELOG.md."""

import json
import os
import tarfile
from pathlib import Path
from unittest import mock

from support.cluster import SLOW, Cluster, Node, nats_binary
from support.command_line import CommandLine
from support.exporter import Answer
from support.ledgers import NoticeLedger
from support.waiting import now_ms, wait_until

from . import upgrade
from .upgrade import DAY, WRITES, Samples

# Made while two nodes are down, so that of some partitions only the brokers have it.
LAST_WRITE = (DAY, 20_000)
# The parts of the state that do not end with time. Nodes call each other too slowly under a clock that is set back.
LASTING = [*upgrade.DEFINITIONS, "metadata", "tokens", "pushed"]


def new_cluster(home: Path, notices: NoticeLedger, **options) -> Cluster:
    """Its nodes serve as a Subject for the functions of upgrade.py."""
    cluster = Cluster(home, notices.config(), notices.files(), **options)
    for _ in range(3):
        node = cluster.new_node()
        node.notices, node.seconds_behind = notices, 0
    return cluster


def stop_all(processes: list) -> None:
    for process in processes:
        if process.running():
            assert process.stop() == 0, process.log()


def write_cluster(home: Path, earlier: Path) -> None:
    """Ends with step 2, and with the brokers stopped. Leaves expected.json beside the folders."""
    samples = Samples(now_ms())
    brokers = os.environ.get("TOCSIN_EARLIER_NATS_BINARY") or nats_binary()
    binaries = mock.patch.dict(os.environ, TOCSIN_BINARY=str(earlier), TOCSIN_NATS_BINARY=brokers)
    with binaries, NoticeLedger() as notices, new_cluster(home, notices) as cluster:
        cluster.start()
        last = cluster.leader()
        upgrade.write_store(last, samples)
        upgrade.write_alerting(last)
        upgrade.write_since_format_2(last)
        state = upgrade.read_state(last)
        tocsin, nats = cluster.status(last)["nodes"][0]["version"], cluster.brokers[0].get("/varz").json()["version"]
        CommandLine(last.url)("backup", home / "backup", env={"TOCSIN_TOKEN": last.token})
        killed, stopped = cluster.but(last)
        killed.kill()
        stop_all([stopped])
        samples.write(last, *LAST_WRITE)
        stop_all([last])
        for broker in cluster.brokers:
            broker.stop()
            broker.popen = None  # NATS 2.9 exits with 1 after SIGTERM
    upgrade.write_expected(home, f"a cluster of {tocsin} on NATS {nats}", last, samples, state)


def records_in_old_logs(cluster: Cluster) -> list[int]:
    accounts = cluster.brokers[0].get("/jsz", params={"accounts": "true", "streams": "true"}).json()["account_details"]
    streams = [stream for account in accounts for stream in account.get("stream_detail", [])]
    return [stream["state"]["messages"] for stream in streams if "_partition_" in stream["name"]]


def check_cluster(home: Path, is_recent: bool) -> None:
    expected = json.loads((home / "expected.json").read_text())
    state = expected["state"] if is_recent else {name: expected["state"][name] for name in LASTING}
    samples = Samples(expected["began_ms"])
    for ago, step in [*WRITES, LAST_WRITE]:
        samples.expect(ago, step)

    def check(node: Node) -> None:
        samples.check(node)
        upgrade.assert_holds(upgrade.read_state(node, only=state), state, "state")

    flags = ["--storage.tsdb.retention.time=100y"]
    with NoticeLedger() as notices, new_cluster(home, notices, flags=flags) as cluster:
        hook, notices.receiver.pages["/hook"] = notices.receiver.pages["/hook"], Answer(status=503)
        for broker in cluster.brokers:
            broker.settings = {"jetstream": {"store_dir": str(broker.home / "data"), "sync_interval": "always"}}
        for node in cluster.nodes:
            node.token = expected["token"]
        cluster.start()
        CommandLine(cluster.nodes[0].url)("cluster", "status", env={"TOCSIN_TOKEN": expected["token"]})
        for node in cluster.nodes:
            check(node)

        # The old logs are emptied, so from here on a new disk is filled from the other owners.
        samples.write(cluster.nodes[0], ago=3 * DAY + 5000, step=600_000)
        wait_until(lambda: max(records_in_old_logs(cluster), default=0) <= 1, "the old logs to be emptied", SLOW)
        wiped = cluster.but(cluster.leader())[0]
        stop_all([wiped])
        wiped.data.rename(wiped.home / "lost")
        cluster.start()
        check(wiped)
        if is_recent:
            notices.receiver.pages["/hook"] = hook
            upgrade.check_notices(wiped, expected)
    print(f"{expected['about']}: read {len(samples):,} samples, {'the outbox, ' * is_recent}{', '.join(state)}")


def run(folder: Path, earlier: Path, save: Path | None = None) -> None:
    """`earlier` is a binary, or what `save` kept: the folders of the nodes and the brokers."""
    if earlier.name.endswith(".tar.xz"):
        with tarfile.open(earlier) as tar:
            tar.extractall(folder)
        check_cluster(folder, is_recent=False)
        return
    write_cluster(folder, earlier)
    if save:
        upgrade.save_folders(folder, sorted(str(path.relative_to(folder)) for path in folder.glob("*/data")), save)
    check_cluster(folder, is_recent=True)
