"""Every route and RPC with every kind of token, and what one workspace can learn of another."""

import re

import grpc
import pytest
from google.protobuf import json_format, symbol_database

from support.paths import ROOT
from support.remote_write import Exemplar
from support.rpc import JsonDoor, Refused, call_metadata
from support.servers import Tocsin
from support.waiting import now_ms, wait_until

OTLP = "/opentelemetry.proto.collector.metrics.v1.MetricsService/Export"

# Every call below names the workspace "ours".
GRANTS = {
    "writer": "write:ours",
    "reader": "read:ours",
    "alerter": "alerting:ours",
    "admin": "admin:ours",
    "their-writer": "write:theirs",
    "their-admin": "admin:theirs",
    "all-reader": "read:*",
    "revoked": "admin:*",
}
STRANGERS = {"nobody", "guess", "revoked"}

SERVER_ADMINS = {"root"}
ADMINS = SERVER_ADMINS | {"admin"}
ANY_ADMIN = ADMINS | {"their-admin"}
WRITERS = ADMINS | {"writer"}
ALERTERS = ADMINS | {"alerter"}
READERS = ALERTERS | {"reader", "all-reader"}
ANY_READER = READERS | {"their-admin"}
ANY_TOKEN = ANY_READER | {"writer", "their-writer"}
EVERYONE = ANY_TOKEN | STRANGERS

# Who is let in, the methods, and the paths.
ROUTES = [
    (EVERYONE, "GET", "/ /-/ready /-/healthy /graph /assets/* /api/v1/calendar/{secret}/on-call.ics"),
    (EVERYONE, "GET", "/act"),
    (EVERYONE, "POST", "/act /api/v1/actions/slack /api/v1/actions/twilio"),
    (EVERYONE, "GET", "/api/v1/sign-in"),
    (EVERYONE, "POST", "/api/v1/sign-in/start /api/v1/sign-in/finish /api/v1/sign-out"),
    (SERVER_ADMINS, "GET DELETE", "/api/v1/sessions"),
    (ANY_READER, "GET", "/metrics /endpoints /api/v1/workspaces"),
    (WRITERS, "POST", "/api/v1/write /api/v1/import/prometheus /api/v1/import/emf /v1/metrics /api/v1/otlp/v1/metrics"),
    (WRITERS, "PUT POST DELETE", "/metrics/job/{key...} /metrics/job@base64/{key...}"),
    (READERS, "GET POST", """/api/v1/query /api/v1/query_range /api/v1/query_exemplars /api/v1/format_query
        /api/v1/export /federate /api/v1/series /api/v1/labels /api/v1/label/{name}/values /api/v1/metadata
        /api/v1/status/buildinfo /api/v1/status/tsdb /api/v1/targets /api/v1/targets/metadata /api/v1/scrape_pools
        /api/v1/rules /api/v1/alerts"""),
    (READERS, "GET", """/api/v1/metrics /api/v2/alerts /api/v2/alerts/groups /api/v2/silences /api/v2/silence/{id}
        /api/v2/receivers /api/v2/status"""),
    (READERS, "POST", "/api/v1/read"),
    (ALERTERS, "POST", "/api/v2/alerts /api/v2/silences"),
    (ALERTERS, "DELETE", "/api/v2/silence/{id} /alertmanager/api/v2/silence/{id}"),
    (READERS, "GET", """/alertmanager/api/v2/alerts /alertmanager/api/v2/alerts/groups /alertmanager/api/v2/silences
        /alertmanager/api/v2/silence/{id} /alertmanager/api/v2/receivers /alertmanager/api/v2/status"""),
    (ALERTERS, "POST", "/alertmanager/api/v2/alerts /alertmanager/api/v2/silences"),
    (ADMINS, "PUT", "/api/v1/admin/wipe"),
    (ADMINS, "POST PUT", "/api/v1/admin/tsdb/delete_series"),
    (SERVER_ADMINS, "POST PUT", "/-/reload"),
    (SERVER_ADMINS, "POST", "/api/v1/admin/flush /api/v1/admin/backup"),
]
# Who is let in, the service, and its methods.
RPCS = [
    (ANY_TOKEN, "AccessService", "WhoAmI"),
    (ANY_ADMIN, "AccessService", "CreateToken ListTokens RevokeToken"),
    (READERS, "AccessService", "ListChanges"),
    (ANY_READER, "ClusterService", "GetStatus"),
    (SERVER_ADMINS, "ClusterService", "RemoveNode"),
    (WRITERS, "WriteService", "Write WriteStream"),
    (READERS, "QueryService", "Query QueryRange Subscribe ListSeries ListLabelNames ListLabelValues ListExemplars"),
    (ADMINS, "QueryService", "ListQueries CancelQuery"),
    (READERS, "MetricService", "GetLatest ListStatistics Aggregate GetTop ListMetrics ListNamespaces GetGpuHours"),
    (READERS, "AlertService", "ListAlerts GetAlert ListRules PreviewRules ListHistory ListChannels ListProblems"),
    (ALERTERS, "AlertService", "Acknowledge Unacknowledge TestContact"),
    (READERS, "RotaService", "ListShifts"),
    (ALERTERS, "RotaService", "GetCalendar"),
    (READERS, "SilenceService", "Get List"),
    (ALERTERS, "SilenceService", "Create Update SetDisabled Delete"),
    (READERS, "DefinitionService", "Get List Export"),
    (ALERTERS, "DefinitionService", "Create Update SetDisabled Delete Import"),
    (READERS, "InsightService", "Why Backtest GetBands CheckRules"),
    (ALERTERS, "InsightService", "Backfill"),
    (READERS, "ReviewService", "Diff GetReport"),
    (ALERTERS, "ReviewService", "Apply"),
]
GRPC_TABLE = {OTLP: WRITERS} | {
    f"/tocsin.v1.{service}/{name}": who for who, service, names in RPCS for name in names.split()}
HTTP_TABLE = {(method, path): who for who, methods, paths in ROUTES
              for method in methods.split() for path in paths.split()}
HTTP_TABLE |= {("POST", path): who for path, who in GRPC_TABLE.items()
               if path not in (OTLP, "/tocsin.v1.WriteService/WriteStream")}


def listed_routes(server) -> list[tuple[str, str]]:
    rows = [line.split() for line in server.get("/endpoints").text.splitlines()[2:]]
    return [(method, path) for methods, path in rows for method in methods.split(",")]


def table_key(method: str, path: str) -> tuple[str, str]:
    return method, re.sub("^/assets/.*", "/assets/*", path)


def declared_rpcs(protos) -> dict:
    files = [protos(f"{path.stem}_pb2").DESCRIPTOR for path in (ROOT / "proto/tocsin/v1").glob("*_service.proto")]
    services = [service for file in files for service in file.services_by_name.values()]
    return {f"/{service.full_name}/{method.name}": method for service in services for method in service.methods}


def call_raw(channel, path: str, request: bytes, token: str, workspace: str):
    """On the wire, every kind of call is a stream each way."""
    return channel.stream_stream(path)(iter([request]), metadata=call_metadata(token, workspace), timeout=60)


def expected_verdicts(allowed: set[str]) -> dict[str, str]:
    return {who: "in" if who in allowed else "unknown" if who in STRANGERS else "denied" for who in EVERYONE}


@pytest.fixture(scope="module")
def guarded(start_for_module):
    """A server, and the secret of each token."""
    server = start_for_module(Tocsin)
    secrets = {"root": server.require_sign_in(), "nobody": "", "guess": "tocsin_" + "0" * 48}
    secrets |= {name: server.create_token(name, grant) for name, grant in GRANTS.items()}
    JsonDoor(server)("AccessService/RevokeToken", name="revoked")
    return server, secrets


def test_the_tables_have_every_route_and_rpc(guarded, protos):
    assert {table_key(*route) for route in listed_routes(guarded[0])} == set(HTTP_TABLE)
    assert set(declared_rpcs(protos)) | {OTLP} == set(GRPC_TABLE)


def test_every_route_with_every_token(guarded):
    server, secrets = guarded
    for method, pattern in listed_routes(server):
        path = re.sub(r"\{.*?\}", "x", pattern)
        replies = {who: server.request(method, path, "ours", secret, allow_redirects=False)
                   for who, secret in secrets.items()}
        verdicts = {who: {401: "unknown", 403: "denied"}.get(reply.status_code, "in") for who, reply in replies.items()}
        assert verdicts == expected_verdicts(HTTP_TABLE[table_key(method, pattern)]), (method, pattern)
        assert replies["root"].status_code < 500 and "there is nothing at" not in replies["root"].text, (method, path)


def test_every_rpc_with_every_token(guarded, connect):
    server, secrets = guarded
    channel = connect(server)

    def verdict(path: str, secret: str) -> str:
        try:
            list(call_raw(channel, path, b"", secret, "ours"))
        except grpc.RpcError as error:
            assert error.code().name not in ("UNIMPLEMENTED", "UNAVAILABLE", "DEADLINE_EXCEEDED"), path
            return {"UNAUTHENTICATED": "unknown", "PERMISSION_DENIED": "denied"}.get(error.code().name, "in")
        return "in"

    for path, allowed in GRPC_TABLE.items():
        assert {who: verdict(path, secret) for who, secret in secrets.items()} == expected_verdicts(allowed), path
    assert verdict("/grpc.health.v1.Health/Check", "") == "in"


def test_refusals_say_what_is_missing(guarded):
    server, secrets = guarded
    reply = server.get("/api/v1/labels", token="")
    assert reply.headers["WWW-Authenticate"] == 'Basic realm="Tocsin", Bearer realm="Tocsin"'
    assert "tocsin token create" in reply.json()["error"]
    in_browser = server.get("/api/v1/labels", token="", headers={"User-Agent": "Mozilla/5.0"})
    assert in_browser.headers["WWW-Authenticate"] == 'Bearer realm="Tocsin"'
    assert server.get("/api/v1/labels", token=secrets["reader"]).json()["error"] == (
        'this needs the role read in the workspace "default" (X-Scope-OrgID or --workspace chooses another), '
        'but the token "reader" has read in ours')


# All that belongs to this workspace has MARK in it, even its name.
MARK = "zebra"
HIDDEN = f"{MARK}-team"
ANY_SERIES = '{__name__=~".+"}'
QUESTIONS = {
    "/api/v1/query": {"query": ANY_SERIES},
    "/api/v1/query_exemplars": {"query": ANY_SERIES},
    "/api/v1/export": {"match[]": ANY_SERIES},
    "/federate": {"match[]": ANY_SERIES},
    "/api/v1/series": {"match[]": ANY_SERIES},
    "QueryService/Query": {"query": ANY_SERIES},
    "QueryService/QueryRange": {"query": ANY_SERIES, "start": "now-1m", "end": "now", "step": "10s"},
    "QueryService/Subscribe": {"query": ANY_SERIES},
    "QueryService/ListExemplars": {"query": ANY_SERIES},
    "QueryService/ListSeries": {"match": [ANY_SERIES]},
    "QueryService/ListLabelValues": {"name": "animal"},
    "MetricService/GetLatest": {"metric": "heat"},
    "MetricService/ListStatistics": {"metric": "heat"},
    "MetricService/Aggregate": {"metric": "heat", "group_by": ["animal"]},
    "MetricService/GetTop": {"metric": "heat"},
    "AlertService/PreviewRules": {"rules": [{"alert": "A", "expr": "heat"}]},
    "DefinitionService/Get": {"kind": "rule_group", "name": "herd"},
    "InsightService/Backtest": {"group": "herd", "start": "now-1m"},
    "InsightService/GetBands": {
        "rule_group": {"name": "g", "interval": "1s", "query_offset": "0s", "rules": [
            {"alert": "A", "metric": "heat", "period": "1h", "anomaly": {}}]},
        "start": "now-1m",
    },
    "InsightService/Why": {"rule": "Hot"},
    "ReviewService/Diff": {"apply": {"yaml": "contacts: [{name: new}]"}, "start": "now-1m"},
}
# Even asked in that workspace, these show nothing of what the test has put there.
UNMARKED = """/metrics /endpoints /api/v1/format_query /api/v1/status/buildinfo
    ClusterService/GetStatus AlertService/PreviewRules MetricService/GetGpuHours InsightService/CheckRules
    AlertService/ListProblems""".split()


@pytest.fixture
def shared(start, receiver):
    """A server on which HIDDEN has something of every kind, its admin's secret, and the questions that show it."""
    exporter = start(Tocsin)
    job = {"job_name": MARK, "workspace": HIDDEN, "scrape_interval": "1s", "scrape_timeout": "1s",
           "static_configs": [{"targets": [exporter.address]}]}
    config = {
        "scrape_configs": [job],
        "notifiers": {"api_receivers": {"allow_networks": ["127.0.0.1"]}},
        "route": {"receiver": MARK, "group_wait": "0s", "routes": [{"matchers": [f'animal="{MARK}"']}]},
        "receivers": [{"name": MARK}],
    }
    server = start(Tocsin, config=config, flags=["--rules.grace=0s"])
    server.require_sign_in()
    secret = server.create_token(f"{MARK}-admin", f"admin:{HIDDEN}")

    def api(method, **request):
        return JsonDoor(server, secret)(method, HIDDEN, **request)

    labels = f'animal="{MARK}",{MARK}="1"'
    server.import_text(f"# HELP heat of a {MARK}\nheat{{{labels}}} 95\n{MARK}_legs 4\n", HIDDEN)
    server.write([({"__name__": f"{MARK}_legs"}, [(now_ms(), Exemplar({"trace_id": MARK}, 4))])], HIDDEN)
    server.request("PUT", f"/metrics/job/{MARK}", HIDDEN, data="pushed 1\n").raise_for_status()
    api("DefinitionService/Create", contact={"name": MARK, "webhook": receiver.url})
    api("DefinitionService/Create", contact_group={"name": "keepers", "contacts": [{"name": MARK}]})
    api("DefinitionService/Create", rota={"name": "watch", "layers": [{"contacts": [MARK], "start": "2020-01-06"}]})
    api("DefinitionService/Create", routing={"route": {"receiver": f"{MARK}s", "group_wait": "0s"},
                                             "receivers": [{"name": f"{MARK}s"}]})
    rule = {"alert": "Hot", "expr": f'heat{{animal="{MARK}"}} > 80', "notify": ["keepers"]}
    group = {"name": "herd", "interval": "1s", "query_offset": "0s", "rules": [rule]}
    api("DefinitionService/Create", rule_group=group)
    alert = receiver.wait_for(1)[0].json()["alerts"][0]["fingerprint"]
    silence = api("SilenceService/Create", matchers=[f'{MARK}="2"'], duration="1h")["id"]
    wait_until(lambda: server.values("up", workspace=HIDDEN) == [1], "a scrape")
    now = server.query("heat", workspace=HIDDEN)[0]["value"][0]
    return server, secret, QUESTIONS | {
        "/api/v1/query_range": {"query": ANY_SERIES, "start": now - 60, "end": now + 60, "step": 10},
        "AlertService/GetAlert": {"id": alert},
        "SilenceService/Get": {"id": silence},
    }


def test_no_call_shows_another_workspace(shared, connect, protos):
    server, insider, questions = shared
    outsider = server.create_token("outsider", "admin:other")
    server.import_text('heat{animal="horse"} 20\n', "other")
    channel, rpcs = connect(server), declared_rpcs(protos)

    def over_http(method: str, pattern: str, token: str, workspace: str) -> str:
        if method == "POST":
            request = questions.get(pattern.removeprefix("/tocsin.v1."), {})
            reply = server.post(pattern, json=request, token=token, workspace=workspace, stream=True)
            with reply:
                return next(reply.iter_lines(None), b"").decode()
        path = pattern.replace("{name}", "animal").replace("{id}", questions["SilenceService/Get"]["id"])
        return server.get(path, params=questions.get(pattern), token=token, workspace=workspace).text

    def over_grpc(_: str, path: str, token: str, workspace: str) -> str:
        message = symbol_database.Default().GetSymbol(rpcs[path].input_type.full_name)()
        json_format.ParseDict(questions.get(path.removeprefix("/tocsin.v1."), {}), message)
        replies = call_raw(channel, path, message.SerializeToString(), token, workspace)
        try:
            return repr(next(replies, b""))
        except grpc.RpcError as error:
            return error.details()
        finally:
            replies.cancel()

    reads = [route for route, who in HTTP_TABLE.items() if who in (READERS, ANY_READER, ANY_TOKEN)]
    reads = [(method, path) for method, path in reads if method == "GET" or path in rpcs]
    unmarked = set()
    of_admins = [("POST", f"/tocsin.v1.{name}") for name in ("AccessService/ListTokens", "QueryService/ListQueries")]
    for method, path in [*reads, *of_admins]:
        for ask in [over_http, over_grpc] if path in rpcs else [over_http]:
            assert MARK not in ask(method, path, outsider, "other"), path
            if MARK not in ask(method, path, insider, HIDDEN):
                unmarked.add(path.removeprefix("/tocsin.v1."))
    assert unmarked == set(UNMARKED)


def test_no_call_changes_another_workspace(shared):
    server, insider, questions = shared
    outsider = server.create_token("outsider", "admin:other")
    alert, silence = questions["AlertService/GetAlert"]["id"], questions["SilenceService/Get"]["id"]
    spy = {"name": "spy", "rules": [{"alert": "Spy", "expr": "heat", "scope": [HIDDEN]}]}
    for method, request, code in [
        ("AlertService/Acknowledge", {"id": alert}, "NOT_FOUND"),
        ("AlertService/TestContact", {"contact": MARK}, "NOT_FOUND"),
        ("SilenceService/Delete", {"id": silence}, "NOT_FOUND"),
        ("SilenceService/Update", {"id": silence, "version": 1, "matchers": ['a="b"'], "duration": "1h"}, "NOT_FOUND"),
        ("DefinitionService/Delete", {"kind": "rule_group", "name": "herd"}, "NOT_FOUND"),
        ("DefinitionService/Import", {"yaml": f"groups: [{{name: g, workspace: {HIDDEN}, rules: []}}]"}, "PERMISSION"),
        ("DefinitionService/Create", {"rule_group": spy}, "PERMISSION_DENIED"),
        ("InsightService/Backtest", {"rule_group": spy}, "PERMISSION_DENIED"),
        ("InsightService/Backfill", {"groups": ["herd"]}, "NOT_FOUND"),
        ("AccessService/RevokeToken", {"name": f"{MARK}-admin"}, "NOT_FOUND"),
        ("AccessService/CreateToken", {"name": "x", "grants": [{"role": "read", "workspace": HIDDEN}]}, "PERMISSION"),
        ("AccessService/CreateToken", {"name": "x", "grants": [{"role": "read", "workspace": "*"}]}, "PERMISSION"),
    ]:
        with pytest.raises(Refused, match=f"^{code}"):
            JsonDoor(server, outsider)(method, "other", **request)

    for method, path in [("PUT", "/api/v1/admin/wipe"), ("DELETE", f"/metrics/job/{MARK}"),
                         ("POST", "/api/v1/admin/tsdb/delete_series?match[]=heat")]:
        server.request(method, path, "other", outsider).raise_for_status()
    JsonDoor(server, outsider)("SilenceService/Create", "other", matchers=['alertname=~".+"'], duration="1h")
    assert server.values("heat", workspace=HIDDEN) == [95]
    assert [group["labels"] for group in server.api("metrics", HIDDEN)] == [{"job": MARK}]
    assert JsonDoor(server, insider)("AlertService/GetAlert", HIDDEN, id=alert)["state"] == "firing"

    page = JsonDoor(server, insider)("DefinitionService/List", HIDDEN, page_size=1)["next_page_token"]
    with pytest.raises(Refused, match="belongs to another request"):
        JsonDoor(server, outsider)("DefinitionService/List", "other", page_token=page)


def test_a_template_queries_only_its_own_workspace(start):
    server = start(Tocsin, flags=["--rules.grace=0s"])
    for workspace in ("default", "ours", "theirs"):
        server.import_text(f'heat{{owner="{workspace}"}} 1\n', workspace)
    seen = '{{ range query "heat" }}{{ .Labels.owner }}{{ end }}'
    rule = {"alert": "Spy", "expr": "heat", "annotations": {"seen": seen}}
    api = JsonDoor(server)
    api("DefinitionService/Create", "ours",
        rule_group={"name": "g", "interval": "1s", "query_offset": "0s", "rules": [rule]})
    [alert] = wait_until(lambda: api("AlertService/ListAlerts", "ours")["alerts"], "the alert")
    assert alert["annotations"] == {"seen": "ours"}


def test_where_rules_may_see_other_workspaces_a_reader_cannot_try_one(start):
    server = start(Tocsin, flags=["--rules.cross-workspace=ops"])
    server.require_sign_in()

    def backtest(name: str, *grants: str) -> dict:
        group = {"rules": [{"alert": "Spy", "expr": "heat", "scope": ["theirs"]}]}
        api = JsonDoor(server, server.create_token(name, *grants))
        return api("InsightService/Backtest", "ops", rule_group=group, start="now-5m")

    with pytest.raises(Refused, match='has workspaces that the token "reader" may not read'):
        backtest("reader", "read:ops")
    assert backtest("reader-of-both", "read:ops", "read:theirs")["checks"] > 0
    assert backtest("alerter", "alerting:ops")["checks"] > 0
