"""Whichever node is asked, the cluster is one server."""

import os
import secrets
import signal
import socket
import subprocess
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import pytest
import requests

from support.cluster import PARTITIONS, SLOW, LoadedCluster, alerts_on
from support.command_line import CommandLine
from support.exporter import Exporter, job
from support.kubernetes import pod
from support.mock_api_server import MockApiServer
from support.paths import ROOT, tocsin_binary
from support.process import free_address
from support.queries import SLOW_QUERY
from support.remote_write import Exemplar, Histogram
from support.rpc import JsonDoor, Refused
from support.waiting import now_ms, wait_until


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    with LoadedCluster(tmp_path_factory.mktemp("cluster")) as cluster:
        cluster.start()
        yield cluster


def same_everywhere(cluster, method: str, **request) -> dict:
    first, *others = [JsonDoor(node)(method, **request) for node in cluster.nodes]
    assert others == [first] * len(others)
    return first


def test_native_histograms_reach_reads_and_threshold_rules(cluster):
    now = now_ms()
    samples = [(now - 20_000, Histogram({3: 1})), (now - 10_000, Histogram({3: 5}))]
    cluster.nodes[0].write([({"__name__": "latency", "n": str(n)}, samples) for n in range(10)], "native")
    api = partial(JsonDoor(cluster.nodes[1]), workspace="native")
    [top] = api("MetricService/GetTop", metric="latency", group_by=["none"], order_by="count")["entries"]
    assert top["value"] == 40

    rule = {"alert": "Slow", "metric": "latency", "statistic": "max", "aggregate": "min", "op": ">", "threshold": 1}
    group = {"name": "g", "interval": "1s", "query_offset": "0s", "rules": [rule | {"period": "1h"}]}
    api("DefinitionService/Create", rule_group=group)
    [alert] = wait_until(lambda: api("AlertService/ListAlerts")["alerts"], "an alert", SLOW)
    assert alert["value"] == 8
    api("DefinitionService/Delete", kind="rule_group", name="g")


def test_exemplars_are_seen_and_deleted_through_every_node(cluster):
    now = now_ms()
    samples = {n: [(now, 1), (now, Exemplar({"trace_id": str(n)}, n))] for n in range(10)}
    cluster.nodes[0].write([({"__name__": "traced", "n": str(n)}, own) for n, own in samples.items()], "traces")

    def trace_ids(node, workspace: str = "traces") -> str:
        found = node.api("query_exemplars", workspace, query="traced")
        return "".join(one["labels"]["trace_id"] for series in found for one in series["exemplars"])

    assert [trace_ids(node) for node in cluster.nodes] == ["0123456789"] * 3
    assert trace_ids(cluster.nodes[1], "other") == ""
    cluster.nodes[1].post("/api/v1/admin/tsdb/delete_series", workspace="traces",
                          data={"match[]": 'traced{n=~"[0-4]"}'}).raise_for_status()
    assert [trace_ids(node) for node in cluster.nodes] == ["56789"] * 3


def test_a_query_is_listed_and_cancelled_through_another_node(cluster):
    asked, other = cluster.nodes[0], JsonDoor(cluster.nodes[1])
    with ThreadPoolExecutor() as pool:
        reply = pool.submit(asked.post, "/api/v1/query", data={"query": SLOW_QUERY}, workspace="slow")
        [query] = wait_until(lambda: other("QueryService/ListQueries", "slow")["running"], "the query", SLOW)
        assert cluster.named(query["node"]) is asked
        with pytest.raises(Refused, match="NOT_FOUND"):
            other("QueryService/CancelQuery", "other", id=query["id"])
        other("QueryService/CancelQuery", "slow", id=query["id"])
        assert reply.result().status_code == 499


def test_each_series_is_on_two_nodes_and_seen_through_all(cluster):
    def in_memory() -> list[int]:
        return [int(node["active_series"]) for node in cluster.status()["nodes"]]

    before = in_memory()
    for number, node in enumerate(cluster.nodes):
        node.import_text("\n".join(f'spread{{via="{number}", n="{n}"}} {n}' for n in range(400)))
        for reader in cluster.nodes:
            assert reader.values("count(spread)") == [400 * (number + 1)]
            assert reader.api("label/via/values") == [str(via) for via in range(number + 1)]
            assert len(reader.api("series", **{"match[]": 'spread{n="7"}'})) == number + 1
    wait_until(lambda: sum(in_memory()) >= sum(before) + 2400, "the second copies", SLOW)
    added = [now - then for now, then in zip(in_memory(), before)]
    assert sum(added) < 2600 and 400 < min(added) and max(added) < 1100, added


def test_a_query_sees_the_write_just_before_it_on_every_node(cluster):
    first = now_ms() - 1000
    for number in range(180):
        writer, reader = cluster.nodes[number % 3], cluster.nodes[number // 3 % 3]
        writer.import_text(f'fresh{{n="{number}"}} 1 {first}')
        assert reader.values("count(fresh)") == [number + 1], (writer.name, reader.name)


def test_a_node_has_every_route_and_rpc_of_a_single_server(cluster, tocsin):
    assert cluster.nodes[0].get("/endpoints").text == tocsin.get("/endpoints").text


def test_definitions_are_the_same_everywhere(cluster):
    doors = [JsonDoor(node) for node in cluster.nodes]
    group = {"name": "shared", "rules": [{"alert": "Shared", "expr": "a > 1"}]}
    created = doors[0]("DefinitionService/Create", "team", rule_group=group)
    doors[1]("DefinitionService/Create", "team", contact={"name": "on-call", "email": "on-call@example.org"})
    doors[2]("DefinitionService/Update", "team", rule_group=group | {"interval": "5m"}, version=created["version"])
    with pytest.raises(Refused, match="ABORTED"):
        doors[0]("DefinitionService/Update", "team", rule_group=group, version=created["version"])
    for kind, name in [("rule_group", "shared"), ("contact", "on-call")]:
        listed = same_everywhere(cluster, "DefinitionService/List", workspace="team", kind=kind)
        assert [definition["name"] for definition in listed["definitions"]] == [name]
    assert len(same_everywhere(cluster, "AccessService/ListChanges", workspace="team")["changes"]) == 3


def test_a_folder_is_reviewed_and_applied_through_any_node(cluster, tmp_path):
    for number, node in enumerate(cluster.nodes):
        cli = CommandLine(node.url, "applied")
        (tmp_path / f"{number}.yml").write_text(f"groups: [{{name: g{number}, rules: [{{alert: A, expr: a > 1}}]}}]")
        assert f"g{number}" in cli("apply", tmp_path, "--diff").out
        cli("apply", tmp_path)
        cli("report")
    listed = same_everywhere(cluster, "DefinitionService/List", workspace="applied", kind="rule_group")
    assert [definition["name"] for definition in listed["definitions"]] == ["g0", "g1", "g2"]


def test_rotas_and_their_calendars_are_the_same_everywhere(cluster):
    one, other, third = [partial(JsonDoor(node), workspace="rotas") for node in cluster.nodes]
    for name in ("primary", "secondary"):
        one("DefinitionService/Create", contact={"name": name, "webhook": "https://example.org/hook"})
    other("DefinitionService/Create", rota={"name": "r", "layers": [{"contacts": ["primary"], "start": "2020-01-06"}]})
    began = now_ms()
    third("DefinitionService/Create",
          rota_override={"rota": "r", "contact": "secondary", "start": "2020-01-06", "end": "2999-01-01"})
    [rota] = same_everywhere(cluster, "RotaService/ListShifts", workspace="rotas", start_ms=began - 1000)["rotas"]
    assert [shift["contact"] for shift in rota["shifts"]] == ["primary", "secondary"]
    url = same_everywhere(cluster, "RotaService/GetCalendar", workspace="rotas", rota="r")["url"]
    for node in cluster.nodes:
        assert "SUMMARY:secondary on call: r" in node.get(url.removeprefix("http://tocsin.example.org")).text


def test_a_steps_extremes_come_from_all_partitions(cluster):
    end = now_ms() // 600_000 * 600
    samples = [((end - 585 + 15 * n) * 1000, {10: 9, 20: 1}.get(n, 5)) for n in range(40)]
    cluster.nodes[0].write([({"__name__": "heat", "n": str(n)}, samples) for n in range(10)], "peaks")
    for node in cluster.nodes:
        for query, expected in [("heat", [["9", "1"]] * 10), ("sum(heat)", [["90", "10"]])]:
            found = node.api("query_range", "peaks", query=query, start=end, end=end, step="10m", extremes="15s")
            assert [[value for _, value in series["values"]] for series in found["result"]] == expected


def test_a_change_that_no_message_of_nats_holds_is_split(cluster):
    texts = {f"text{number}": secrets.token_urlsafe(75_000) for number in range(10)}
    group = {"name": "large", "rules": [{"alert": "Never", "expr": "never_written", "annotations": texts}]}
    JsonDoor(cluster.but(cluster.leader())[0])("DefinitionService/Create", workspace="large", rule_group=group)
    assert cluster.leader().stop() == 0
    cluster.start()
    for node in cluster.nodes:
        stored = JsonDoor(node)("DefinitionService/Get", workspace="large", kind="rule_group", name="large")
        assert stored["rule_group"]["rules"][0]["annotations"] == texts


def test_silences_acknowledgements_and_history_are_the_same_everywhere(cluster):
    switch = cluster.hold_alerts()[0]
    alert = alerts_on(cluster.nodes[0])[switch]["id"]
    # The receiver has a notice before the leader has recorded that.
    get_alert = partial(JsonDoor(cluster.nodes[0]), "AlertService/GetAlert", id=alert)
    wait_until(lambda: "told_at_ms" in get_alert()["recipients"][0], "the receipt", SLOW)
    one, other = map(JsonDoor, cluster.but(cluster.leader()))
    one("AlertService/Acknowledge", id=alert, by="on-call", comment="looking")
    request = {"matchers": [f'switch="{switch}"'], "duration": "1h", "comment": "known", "idempotency_key": "once"}
    silence = other("SilenceService/Create", **request)

    def check() -> None:
        assert same_everywhere(cluster, "SilenceService/Create", **request) == silence
        assert same_everywhere(cluster, "SilenceService/List")["silences"] == [silence]
        shown = same_everywhere(cluster, "AlertService/GetAlert", id=alert)
        assert (shown["acknowledgement"]["by"], shown["silenced_by"]) == ("on-call", [silence["id"]])
        history = same_everywhere(cluster, "AlertService/ListHistory", alert=alert, kinds=["firing", "acknowledged"])
        assert [event["kind"] for event in history["events"]] == ["acknowledged", "firing"]
        for node in cluster.nodes:
            assert [each["id"] for each in node.get("/api/v2/silences").json()] == [silence["id"]]

    check()
    leader = cluster.leader()
    assert leader.stop() == 0
    wait_until(lambda: cluster.leader(cluster.but(leader)[0]) is not leader, "another leader", SLOW)
    cluster.start()
    wait_until(lambda: all(map(alerts_on, cluster.nodes)), "the new leader to answer", SLOW)
    check()


def test_deleted_series_are_gone_from_every_copy(cluster):
    def write(node, moment: int) -> None:
        node.import_text("\n".join(f'doomed{{n="{n}", odd="{n % 2}"}} 1 {moment}' for n in range(100)))

    counted, now = "sum by (odd) (count_over_time(doomed[1h]))", now_ms()
    write(cluster.nodes[0], now - 3000)
    cluster.nodes[0].flush()
    write(cluster.nodes[0], now - 2000)
    reply = cluster.nodes[1].post("/api/v1/admin/tsdb/delete_series", params={"match[]": 'doomed{odd="1"}'})
    assert reply.status_code == 204, reply.text
    write(cluster.nodes[2], now - 1000)
    assert [node.values(counted) for node in cluster.nodes] == [[50, 150]] * 3

    cluster.nodes[0].kill()
    assert [node.values(counted) for node in cluster.nodes[1:]] == [[50, 150]] * 2
    cluster.start()
    assert cluster.nodes[0].values(counted) == [50, 150]


def configure(cluster, config: dict) -> None:
    for node in cluster.nodes:
        node.write_yaml(node.config_name, config)
        assert node.post("/-/reload").status_code == 200


def test_pods_are_shared_out_among_the_nodes(cluster):
    def shares() -> list[float]:
        return [node.own_metrics()['tocsin_scrape_targets{health="up"}'] for node in cluster.nodes]

    with Exporter() as exporter, MockApiServer() as api:
        exporter.pages["/pods"] = "in_pod 1"
        pods = [pod(f"pod-{number}", exporter.address) for number in range(30)]
        api.apply(*pods)
        sources = [{"role": "pod", "api_server": api.url}]
        named = [{"source_labels": ["__meta_kubernetes_pod_name"], "target_label": "instance"}]
        pods_job = job("pods", kubernetes_sd_configs=sources, relabel_configs=named)
        configure(cluster, cluster.config | {"scrape_configs": [pods_job]})
        wait_until(lambda: sum(shares()) == len(pods), "a scrape of every pod", SLOW)
        assert max(shares()) < len(pods)
        api.delete(*pods[1:])
        wait_until(lambda: cluster.nodes[0].values("count(in_pod)") == [1], "the others to go stale", SLOW)
        configure(cluster, cluster.config)


def test_each_target_is_scraped_by_one_node(cluster):
    names = [f"target-{number}" for number in range(12)]

    def scrapes(of_nodes) -> list[float]:
        return [node.own_metrics()["tocsin_scrapes_total"] for node in of_nodes]

    def wait_for_rounds(exporter: Exporter, rounds: int) -> Counter:
        exporter.requests.clear()
        wait_until(lambda: min(len(exporter.asked(f"/{name}")) for name in names) >= rounds, "scrapes", SLOW)
        return Counter(asked.path for asked in exporter.requests)

    with Exporter() as exporter:
        exporter.pages = {f"/{name}": "# TYPE scraped gauge\nscraped 1\n" for name in names}
        configure(cluster, cluster.config | {"scrape_configs": [job(name, exporter.address) for name in names]})
        wait_for_rounds(exporter, 2)
        began = now_ms()
        asked = wait_for_rounds(exporter, 5)
        assert max(asked.values()) <= (now_ms() - began) // 1000 + 2, asked
        assert sum(count > 0 for count in scrapes(cluster.nodes)) > 1
        assert cluster.nodes[0].values("count(scraped)") == [len(names)]
        for node in cluster.nodes:
            # A node leaves out a peer for ten seconds after a call to it has failed.
            wait_until(lambda: len(node.api("targets")["activeTargets"]) == len(names), "every target", SLOW)
            listed = [(target["scrapePool"], target["health"]) for target in node.api("targets")["activeTargets"]]
            assert listed == [(name, "up") for name in sorted(names)]
            assert len(node.api("targets/metadata", metric="scraped")) == len(names)
            assert len(node.api("targets/metadata", limit=5)) == 5

        _, busiest = max(zip(scrapes(cluster.nodes), cluster.nodes), key=lambda pair: pair[0])
        busiest.kill()
        wait_for_rounds(exporter, 2)
        busiest.write_yaml(busiest.config_name, cluster.config)
        busiest.start()
        wait_until(lambda: busiest.get("/-/ready").ok, "the node to be back", SLOW)
        configure(cluster, cluster.config)
    cluster.wait_until_well()


def test_the_command_line_shows_nodes_and_partitions(cluster, tocsin):
    cli = CommandLine(cluster.nodes[1].url)
    for shown in [cli("cluster", "status").out, cli("status").out]:
        assert all(node.name in shown for node in cluster.nodes), shown
    assert len(cli("cluster", "status", "--json").json()["partitions"]) == PARTITIONS
    assert not JsonDoor(tocsin)("ClusterService/GetStatus")["clustered"]


def free_ports(count: int) -> int:
    """The first of that many in a row."""
    while True:
        first = int(free_address().partition(":")[2])
        try:
            for port in range(first, first + count):
                with socket.socket() as probe:
                    probe.bind(("127.0.0.1", port))
            return first
        except OSError:
            continue


def test_the_script_starts_a_cluster_and_leaves_nothing_behind(tmp_path):
    port, said, scratch = free_ports(18), tmp_path / "said", tmp_path / "scratch"
    scratch.mkdir()
    env = os.environ | {"TOCSIN_BINARY": str(tocsin_binary()), "TOCSIN_PORT": str(port), "TMPDIR": str(scratch)}
    command = [ROOT / "scripts/cluster", f"--cluster.partitions={PARTITIONS}", "--cluster.log-size=256MB"]
    with said.open("w") as out, subprocess.Popen(command, cwd=tmp_path, env=env, stderr=out) as script:
        try:
            wait_until(lambda: "is ready" in said.read_text() or script.poll() is not None, "the script", SLOW)
            assert script.poll() is None, said.read_text()
            with requests.Session() as session:
                session.trust_env = False
                assert session.post(f"http://127.0.0.1:{port}/api/v1/import/prometheus", data="a 7").ok
                reply = session.get(f"http://127.0.0.1:{port + 4}/api/v1/query?query=a")
            assert reply.json()["data"]["result"][0]["value"][1] == "7"
        finally:
            script.send_signal(signal.SIGTERM)
    assert (script.returncode, list(scratch.iterdir())) == (0, [])
