"""Data that moves into a new cluster: from a single node's folder, and from a backup."""

import shutil
import time

from support.cluster import SLOW, Cluster, LoadedCluster, alerts_on
from support.command_line import CommandLine
from support.exporter import Answer
from support.object_store import ACCESS_KEY, SECRET_KEY, Minio
from support.rpc import JsonDoor
from support.servers import Tocsin
from support.waiting import wait_until

SILENCE = {"matchers": ['host="a1"'], "duration": "2h", "comment": "new fan"}


def silence_ids(server: Tocsin) -> list[str]:
    return [silence["id"] for silence in JsonDoor(server)("SilenceService/List")["silences"]]


def test_a_single_nodes_folder_moves_in(start, tmp_path):
    with LoadedCluster(tmp_path / "cluster") as cluster:
        load, notices = cluster.load, cluster.notices
        single = start(Tocsin, config=cluster.config, files=cluster.files)
        with load.running([single]):
            load.wait_for_progress()
            single.flush()
            load.wait_for_progress()
        single.import_text("# HELP fan_rpm How fast.\n# TYPE fan_rpm gauge\nfan_rpm 900", workspace="other")
        silence = JsonDoor(single)("SilenceService/Create", **SILENCE)
        told = notices.hold(single, notices.groups[0])
        wait_until(lambda: notices.told(told), "a notice", SLOW)
        hook, notices.receiver.pages["/hook"] = notices.receiver.pages["/hook"], Answer(status=503)
        waiting = notices.hold(single, notices.groups[0])
        wait_until(lambda: waiting in alerts_on(single) and "cannot deliver" in single.log(), "an attempt", SLOW)
        history = JsonDoor(single)("AlertService/ListHistory", alert=alerts_on(single)[told]["id"], kinds=["firing"])
        assert single.stop() == 0
        notices.receiver.pages["/hook"] = hook

        first = cluster.new_node(flags=["--cluster.adopt"])
        shutil.move(single.data, first.data)
        cluster.start_brokers()
        first.start()
        wait_until(lambda: "joined the cluster" in first.log(), "the first node to join", SLOW)
        with cluster.under_load():
            for node in cluster.nodes:
                assert node.values("fan_rpm", workspace="other") == [900]
                assert node.api("metadata", workspace="other")["fan_rpm"][0]["help"] == "How fast."
                assert silence_ids(node) == [silence["id"]]
                alert = alerts_on(node)[told]["id"]
                assert JsonDoor(node)("AlertService/ListHistory", alert=alert, kinds=["firing"]) == history
        assert (first.data / "adopted").is_dir()


def test_a_backup_taken_under_load_restores_into_a_new_cluster(tmp_path):
    backup = tmp_path / "backup"
    with LoadedCluster(tmp_path / "old") as old:
        old.start()
        silence = JsonDoor(old.nodes[0])("SilenceService/Create", **SILENCE)
        load, cli = old.load, CommandLine(old.nodes[1].url)
        with load.running(old.nodes):
            load.wait_for_progress()
            old.nodes[0].flush()
            cli("backup", backup)
            load.wait_for_progress()
        # The second backup adds to the first. Only samples arrive beside it, and those are not owed.
        owed = list(load.samples.acknowledged)
        with load.running(old.nodes, only=["write"]):
            cli("backup", backup)
        load.samples.acknowledged = owed

    with Cluster(tmp_path / "new") as new:
        first = new.new_node(flags=["--cluster.adopt"])
        cli("restore", backup, first.data)
        new.start_brokers()
        first.start()
        wait_until(lambda: "joined the cluster" in first.log(), "the first node to join", SLOW)
        new.start()
        for node in new.nodes:
            load.samples.check(node)
            load.rules.check(node)
            assert silence_ids(node) == [silence["id"]]


def test_scheduled_backups_go_on_after_the_leader_dies_and_restore(start, monkeypatch, tmp_path):
    minio, url, password = start(Minio), "s3://backups/tocsin", "a password of the test"
    minio.put("/backups")
    variables = {"AWS_ENDPOINT_URL": minio.url, "AWS_ACCESS_KEY_ID": ACCESS_KEY, "AWS_SECRET_ACCESS_KEY": SECRET_KEY,
                 "no_proxy": "*"}
    for name, value in variables.items():
        monkeypatch.setenv(name, value)

    def write_and_wait_for_a_backup(node: Tocsin, metric: str) -> None:
        node.import_text("".join(f'{metric}{{host="h{number}"}} {number}\n' for number in range(40)))
        written = time.time()
        wait_until(lambda: node.own_metrics().get("tocsin_backup_last_success_timestamp_seconds", 0) > written,
                   "a backup", SLOW)

    with Cluster(tmp_path / "old", {"backup": {"to": url, "password": password, "interval": "3s", "keep": 2}}) as old:
        old.start()
        first = old.leader()
        silence = JsonDoor(first)("SilenceService/Create", **SILENCE)
        write_and_wait_for_a_backup(first, "before")
        first.kill()
        survivor = old.but(first)[0]
        wait_until(lambda: old.leader(survivor) is not first, "another leader", SLOW)
        write_and_wait_for_a_backup(old.leader(survivor), "after")

    with Cluster(tmp_path / "new") as new:
        node = new.new_node(flags=["--cluster.adopt"])
        cli = CommandLine(node.url)
        cli.env |= variables | {"TOCSIN_BACKUP_PASSWORD": password}
        cli("restore", url, node.data)
        new.start_brokers()
        node.start()
        wait_until(lambda: "joined the cluster" in node.log(), "the first node to join", SLOW)
        new.start(nodes=2)
        for metric in ["before", "after"]:
            assert node.values(f"last_over_time({metric}[1h])") == list(range(40))
        assert silence_ids(node) == [silence["id"]]
