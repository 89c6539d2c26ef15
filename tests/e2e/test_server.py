"""The server as a process: flags, ports, guards, reloading and its own metrics."""

import http.client
import os
import queue
import re
import signal
import subprocess

import grpc
import pytest

from support import remote_write
from support.paths import ROOT, peer_binary, tocsin_binary
from support.process import free_address
from support.servers import Tocsin
from support.waiting import wait_until


def run(folder, *arguments: str) -> subprocess.CompletedProcess:
    return subprocess.run([tocsin_binary(), *arguments], cwd=folder, capture_output=True, text=True, timeout=60)


def refusal(folder, *flags: str) -> str:
    """What `serve` says as it refuses to start."""
    ports = [f"--web.listen-address={free_address()}", f"--grpc.listen-address={free_address()}"]
    given = {flag.partition("=")[0] for flag in flags}
    result = run(folder, "serve", *(port for port in ports if port.partition("=")[0] not in given), *flags)
    assert result.returncode == 1, result.stderr
    return result.stderr


def test_the_manual_has_every_flag_and_metric(tocsin, tmp_path):
    assert re.fullmatch(r"tocsin \d+\.\d+\.\d+\n", run(tmp_path, "--version").stdout)
    flags = set(re.findall(r"^  (--[\w.-]+)", run(tmp_path, "serve", "--help").stdout, re.MULTILINE))
    metrics = set(re.findall(r"^# TYPE (\w+)", tocsin.get("/metrics").text, re.MULTILINE))
    assert "--storage.tsdb.path" in flags and "tocsin_build_info" in metrics
    manual = "".join((ROOT / f"docs/{page}.md").read_text() for page in ("configuration", "operations", "cluster"))
    assert [name for name in flags | metrics if f"`{name}`" not in manual] == []


@pytest.mark.parametrize(
    "flag, cause",
    [
        # These addresses belong to no machine, so nothing could listen there.
        ("--web.listen-address=192.0.2.1:9480", "--allow-remote-access"),
        ("--grpc.listen-address=192.0.2.1:9481", "--allow-remote-access"),
        ("--web.listen-address=9480", "is not HOST:PORT"),
        ("--web.external-url=example.org", "--web.external-url must be like"),
        ("--storage.tsdb.retention.time=31", "--storage.tsdb.retention.time"),
        ("--storage.tsdb.retention=31d", "give --storage.tsdb.retention.time"),
        ("--storage.tsdb.retention.tim=31d", "Did you mean --storage.tsdb.retention.time?"),
        ("--storage.fsync=never", "periodic, always"),
        ("--query.max-memory=lots", "is not a size"),
        ("--query.max-concurrency=0", "from 1 to"),
        ("--config.file=absent.yml", "absent.yml"),
    ],
)
def test_a_bad_flag_is_refused_before_anything_is_stored(tmp_path, flag, cause):
    assert cause in refusal(tmp_path, flag)
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize(
    "text, cause",
    [
        ("packs: []\nscrape_configs: [{job_name: a, ec2_sd_configs: [{}]}]", "tocsin.yml:2: .*vmagent in front"),
        ("scrape_configs: []\npacks: [{name: gpus}]", "tocsin.yml:2: .*did you mean .gpu."),
        ("\nrule_file: []", "tocsin.yml:2: .*rule_files"),
    ],
)
def test_a_bad_configuration_is_refused_with_its_line(tmp_path, text, cause):
    (tmp_path / "tocsin.yml").write_text(text)
    assert re.search(cause, refusal(tmp_path))


def test_a_port_or_a_folder_in_use_is_refused(tocsin, tmp_path):
    for flag, address in [("--web.listen-address", tocsin.address), ("--grpc.listen-address", tocsin.grpc_address)]:
        assert f"{flag}: cannot listen on {address}: Address already in use" in refusal(tmp_path, f"{flag}={address}")
    assert str(tocsin.data) in refusal(tmp_path, f"--storage.tsdb.path={tocsin.data}")
    tocsin.import_text("a 1")
    assert tocsin.values("a") == [1]


def test_other_sites_and_names_are_refused_unless_configured(start):
    strict = start(Tocsin)
    flags = ["--web.external-url=https://tocsin.example.org/", r"--web.cors.origin=https://app\.example\.org"]
    configured = start(Tocsin, flags=flags)
    name, origin = {"Host": "tocsin.example.org"}, {"Origin": "https://app.example.org"}
    for headers, flag in [(name, "--web.external-url"), (origin, "--web.cors.origin")]:
        reply = strict.post("/api/v1/import/prometheus", data="a 1", headers=headers)
        assert reply.status_code == 403 and flag in reply.text
        assert configured.post("/api/v1/import/prometheus", data="a 1", headers=headers).status_code == 204
    assert (strict.values("a"), configured.values("a")) == ([], [1])

    asked = {"Access-Control-Request-Headers": "x-scope-orgid"}
    preflight = configured.request("OPTIONS", "/api/v1/query", headers=origin | asked)
    assert preflight.headers["Access-Control-Allow-Origin"] == "https://app.example.org"
    assert preflight.headers["Access-Control-Allow-Headers"] == "x-scope-orgid"
    link = {"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Mode": "navigate", "Sec-Fetch-Dest": "document"}
    assert "<title>Tocsin</title>" in strict.get("/", headers=link).text


def test_reloading_takes_a_good_file_and_survives_a_bad_one(tocsin):
    def set_rules(*expressions: str) -> None:
        rules = [{"alert": f"Rule{n}", "expr": text} for n, text in enumerate(expressions)]
        tocsin.write_yaml("rules.yml", {"groups": [{"name": "g", "rules": rules}]})

    def state() -> tuple[float, float]:
        metrics = tocsin.own_metrics()
        return metrics["tocsin_rules"], metrics["tocsin_config_last_reload_successful"]

    config = tocsin.write_yaml("tocsin.yml", {"rule_files": ["rules.yml"]})
    set_rules("a > 1")
    assert tocsin.post("/-/reload").status_code == 200
    assert state() == (1, 1)

    set_rules("a > 1", "b >")
    reply = tocsin.post("/-/reload")
    assert reply.status_code == 500 and re.search(r"rules\.yml:\d+: ", reply.text)
    assert state() == (1, 0)

    set_rules("a > 1", "b > 1")
    tocsin.popen.send_signal(signal.SIGHUP)
    wait_until(lambda: state() == (2, 1), "the reload")

    config.unlink()
    assert tocsin.post("/-/reload").status_code == 500
    assert state() == (2, 0)


def test_changed_files_are_reloaded_without_a_signal(start):
    server = start(Tocsin, config={"rule_files": ["rules/*.yml"]}, flags=["--config.auto-reload-interval=50ms"])
    server.write_yaml("rules/new.yml", {"groups": [{"name": "new", "rules": [{"record": "a", "expr": "1"}]}]})
    wait_until(lambda: server.api("rules")["groups"], "the new rule file")

    server.write_file("tocsin.yml", "rule_files: [")
    wait_until(lambda: "the running configuration stays" in server.log(), "the error")
    assert server.api("rules")["groups"]
    server.write_file("tocsin.yml", "{}")
    wait_until(lambda: not server.api("rules")["groups"], "the mended file")


def test_a_refused_write_starts_the_grace_period_anew(start):
    tocsin = start(Tocsin, flags=["--rules.grace=3s", "--web.read-timeout=1s"])
    wait_until(lambda: tocsin.own_metrics()["tocsin_rules_in_grace"] == 0, "the first grace period to end")
    stalled = http.client.HTTPConnection(tocsin.address)
    stalled.request("POST", "/api/v1/write", b"half", {"Content-Length": "8"})
    reply = stalled.getresponse()
    assert (reply.status, reply.headers["Retry-After"]) == (503, "1")
    metrics = tocsin.own_metrics()
    assert (metrics["tocsin_rules_in_grace"], metrics["tocsin_ingest_deferred_requests_total"]) == (1, 1)


def test_idle_connections_cost_no_thread(tocsin):
    def thread_count() -> int:
        return len(os.listdir(f"/proc/{tocsin.popen.pid}/task"))

    before = thread_count()
    clients = [http.client.HTTPConnection(tocsin.address) for _ in range(300)]
    for _ in range(2):
        for client in clients:
            client.request("GET", "/-/healthy")
            assert client.getresponse().read() == b"Tocsin is healthy.\n"
    assert tocsin.own_metrics()["tocsin_http_connections"] >= 300
    assert thread_count() < before + 20


@pytest.mark.parametrize("how", [signal.SIGTERM, signal.SIGINT])
def test_stops_cleanly_with_clients_connected(tocsin, connect, how):
    idle = http.client.HTTPConnection(tocsin.address)
    idle.connect()
    outgoing = queue.Queue()
    outgoing.put(b"")
    answers = connect(tocsin).stream_stream("/tocsin.v1.WriteService/WriteStream")(iter(outgoing.get, None))
    next(answers)
    assert tocsin.stop(how) == 0
    with pytest.raises(grpc.RpcError) as ended:
        next(answers)
    outgoing.put(None)
    assert ended.value.code() == grpc.StatusCode.UNAVAILABLE


def test_grpc_has_health_and_reflection(tocsin, connect):
    channel = connect(tocsin)
    serving = remote_write.number_field(1, 1)
    assert channel.unary_unary("/grpc.health.v1.Health/Check")(b"") == serving
    reflect = channel.stream_stream("/grpc.reflection.v1alpha.ServerReflection/ServerReflectionInfo")
    list_services, describe = remote_write.bytes_field(7, "*"), remote_write.bytes_field(4, "tocsin.v1.WriteService")
    services, description = reflect(iter([list_services, describe]))
    assert services.count(b"tocsin.v1.WriteService") == 1
    assert b"WriteStream" in description


def test_own_metrics_pass_promtool(tocsin):
    tocsin.import_text("a 1\nb 2")
    metrics = tocsin.own_metrics()
    assert all(name.startswith("tocsin_") for name in metrics)
    assert metrics["tocsin_storage_active_series"] == 2
    assert metrics['tocsin_http_requests_total{handler="/api/v1/import/prometheus",code="204"}'] == 1
    subprocess.run([peer_binary("promtool"), "check", "metrics"], input=tocsin.get("/metrics").content, check=True)


def test_the_link_of_an_alert_leads_to_its_query(tocsin):
    reply = tocsin.get("/graph", params={"g0.expr": "vector(1 + 2)", "g0.tab": "1"})
    assert reply.url.endswith("/#/explore?expr=vector%281%20%2B%202%29")
    assert "<title>Tocsin</title>" in reply.text


def test_a_crash_leaves_its_stack_in_the_log(tmp_path):
    server = Tocsin(tmp_path)
    server.start()
    assert server.stop(signal.SIGABRT) == -signal.SIGABRT
    assert "SIGABRT received" in server.log() and "tocsin::" in server.log()
