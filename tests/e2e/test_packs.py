"""The built-in packs on a running server: real captures, the API, and the way to a notice."""

import re

import pytest
import yaml

from support.paths import ROOT, shared
from support.rpc import JsonDoor, Refused
from support.servers import Tocsin
from support.waiting import now_ms, wait_until

QUICK = {"interval": "1s", "query_offset": "0s"}


@pytest.fixture(scope="module")
def server(start_for_module):
    """Each test has a workspace of its own."""
    config = {
        "notifiers": {"api_receivers": {"allow_networks": ["127.0.0.1"]}},
        "route": {"group_wait": "0s", "group_interval": "1s"},
        "packs": [{"name": "tocsin", "workspace": "own", **QUICK}],
    }
    return start_for_module(Tocsin, config=config, flags=["--rules.grace=0s"])


@pytest.fixture
def api(server):
    return JsonDoor(server)


@pytest.fixture
def apply(api):
    """`apply(workspace, pack)` lasts until the end of the test."""
    applied = []

    def create(workspace, pack, **settings):
        api("DefinitionService/Create", workspace, template_use={"template": pack, **QUICK, **settings})
        applied.append((workspace, pack))

    yield create
    for workspace, pack in applied:
        api("DefinitionService/Delete", workspace, kind="template_use", name=pack)


def capture(name, labels="", age_ms=0):
    """A real scrape as of now, with the labels that a scraper would add."""
    lines = []
    for line in shared(f"data/exposition/{name}.prom").read_text().splitlines():
        if match := re.fullmatch(r"([\w:]+)(?:\{(.*)\})? (\S+)( \d+)?", line):
            inside = ",".join(filter(None, [match[2], labels]))
            lines.append(f"{match[1]}{{{inside}}} {match[3]} {now_ms() - age_ms}\n")
    return "".join(lines)


def by(server, workspace, query, label):
    return {row["metric"].get(label): float(row["value"][1]) for row in server.query(query, workspace=workspace)}


def checked_rules(server, workspace):
    """The rules once all have been checked, which none may have failed."""

    def rules():
        found = [rule for group in server.api("rules", workspace)["groups"] for rule in group["rules"]]
        return found if all(rule["health"] != "unknown" for rule in found) else None

    found = wait_until(rules, "a check of every rule")
    assert [(rule["name"], rule["lastError"]) for rule in found if rule["health"] != "ok"] == []
    return found


def test_real_gpu_captures_give_cards_and_no_alert(server, api, apply):
    server.import_text(capture("dcgm-exporter-t4", 'instance="t4:9400"'), "cards")
    for name in ("idle", "load", "mig-load"):
        server.import_text(capture(f"nvidia-smi-h100-{name}", f'instance="{name}"'), "cards")
    apply("cards", "gpu")
    rules = checked_rules(server, "cards")

    assert [rule["name"] for rule in rules if rule.get("alerts")] == []
    assert by(server, "cards", "card:gpu_utilization_percent", "node") == {"424773df46e0": 0, "idle": 0, "load": 100}
    assert by(server, "cards", "card:power_watts", "node")["load"] == 631.95
    assert by(server, "cards", "card:temperature_celsius", "model")["Tesla T4"] == 25
    memory = by(server, "cards", "card:gpu_memory_percent", "node")
    assert (memory["load"], memory["mig-load"]) == pytest.approx((24.44, 13.72), abs=0.01)
    # The T4 file is stitched from three cards, and its lines without labels are no card.
    assert by(server, "cards", "count by (model) (card:health_percent == 100)", "model") == {
        "Tesla T4": 2,
        "NVIDIA A10G": 1,
        "NVIDIA H100 80GB HBM3": 3,
    }
    [listed] = api("MetricService/ListMetrics", "cards", search="card:power_watts")["metrics"]
    assert (listed["unit"], listed["help"]) == ("watts", "Power drawn.")
    assert listed["dimensions"] == ["gpu", "model", "node", "uuid"]


def test_real_kubernetes_captures_count_a_container_once(server, apply):
    for name in ("cadvisor", "kube-state-metrics", "kube-apiserver", "kube-scheduler", "etcd"):
        server.import_text(capture(f"{name}-k8s-1.35", f'instance="{name}"'), "k8s")
    server.import_text(capture("node-exporter-linux", 'instance="datagen-1-35:9100"'), "k8s")
    # The cluster has no training job, so this label is made up.
    pod = 'namespace="scraper",pod="e2e-statefulset-0"'
    server.import_text(f'kube_pod_labels{{{pod},label_volcano_sh_job_name="pi"}} 1\n', "k8s")
    apply("k8s", "gpu")
    apply("k8s", "kubernetes")
    rules = checked_rules(server, "k8s")

    assert [rule["name"] for rule in rules if rule.get("state") == "firing"] == []
    [used] = server.values(f'container_memory_working_set_bytes{{{pod},container!=""}}', workspace="k8s")
    [limit] = server.values(f'kube_pod_container_resource_limits{{{pod},resource="memory"}}', workspace="k8s")
    share = pytest.approx(100 * used / limit)
    assert by(server, "k8s", "job:memory_percent", "training_job") == {"pi": share}
    assert by(server, "k8s", "pod:memory_percent", "node") == {"datagen-1-35": share}
    assert server.values(f'container:limit_used_percent{{{pod},resource="memory"}}', workspace="k8s") == [share]
    assert by(server, "k8s", "node:requested_percent", "resource").keys() == {"cpu", "memory"}


def test_a_bad_card_makes_one_notice_and_its_job_has_gpu_hours(server, api, apply, receiver):
    """The fleet is made up."""

    def scrape(bad):
        lines = []
        for card in range(32):
            labels = f'{{Hostname="n{card // 8}",gpu="{card % 8}",UUID="GPU-{card}",hpc_job="4711"}}'
            hit = bad and card == 19
            fields = {"XID_ERRORS": 79 if hit else 45 * bad, "GPU_TEMP": 95 if hit else 60, "GPU_UTIL": 0}
            lines += [f"DCGM_FI_DEV_{field}{labels} {value}\n" for field, value in fields.items()]
        server.import_text("".join(lines), "fleet")

    api("DefinitionService/Create", "fleet", contact={"name": "on-call", "webhook": receiver.url})
    api("DefinitionService/Create", "fleet", contact_group={"name": "team", "contacts": ["on-call"]})
    scrape(bad=False)
    apply("fleet", "gpu", notify=["team"], params={"hot_for": "1s"})
    checked_rules(server, "fleet")
    scrape(bad=True)
    [notice] = [request.json() for request in receiver.wait_for(1)]
    assert notice["groupLabels"] == {"training_job": "4711"}
    assert notice["alerts"][0]["annotations"]["summary"].startswith("XID 79 on card 3 of n2 (job 4711)")
    assert "reboot" in notice["alerts"][0]["annotations"]["action"]

    def withheld():
        return api("AlertService/ListHistory", "fleet", rule="GpuOverheating", kinds=["withheld"])["events"]

    assert "GpuXidCardLost" in wait_until(withheld, "the symptom to be withheld")[0]["detail"]
    assert len(receiver.requests) == 1

    [latest] = api("MetricService/GetLatest", "fleet", metric="job:health_percent")["values"]
    assert latest["value"] == 100 * 31 / 32
    [job] = api("MetricService/GetGpuHours", "fleet", zone="Asia/Tokyo")["jobs"]
    assert job["dimensions"] == {"training_job": "4711"}
    assert job["allocated_hours"] > 0 and job["idle_percent"] == pytest.approx(100)


def test_packs_are_read_only_templates_whose_rules_can_be_switched_off(server, api, apply):
    listed = {each["name"]: each for each in api("DefinitionService/List", kind="rule_template")["definitions"]}
    assert listed.keys() == {path.stem for path in (ROOT / "rules/packs").glob("*.yml")}
    assert listed["gpu"]["rule_template"]["params"]["hot_celsius"]["default"] == 85
    with pytest.raises(Refused, match="FAILED_PRECONDITION.*built-in pack"):
        api("DefinitionService/Delete", kind="rule_template", name="gpu")
    [use] = api("DefinitionService/List", "own", kind="template_use")["definitions"]
    assert (use["name"], use["template_use"]["template"]) == ("tocsin-pack", "tocsin")

    def switch(rule, disabled):
        api("DefinitionService/SetDisabled", "off", kind="template_use", name="tocsin", rule=rule, disabled=disabled)
        return [each["name"] for each in server.api("rules", "off")["groups"][0]["rules"]]

    apply("off", "tocsin")
    assert "TargetDown" not in switch("TargetDown", True)
    assert "TargetDown" in switch("TargetDown", False)
    with pytest.raises(Refused, match='did you mean "TargetDown"'):
        switch("TargetDwon", True)


def test_the_tocsin_pack_gets_every_series_that_it_reads(server):
    names = set(re.findall(r"\btocsin_\w+", (ROOT / "rules/packs/tocsin.yml").read_text()))
    names.remove("tocsin_backup_due_timestamp_seconds")  # only with a schedule, as in test_backup_bucket.py
    wait_until(lambda: server.values("tocsin_storage_writable", workspace="own") == [1], "Tocsin's own metrics")
    assert names <= set(server.api("label/__name__/values", "own"))
    assert server.query("tocsin_storage_writable") == []


def test_the_five_minute_start_tells_of_a_hot_card(start, receiver):
    """examples/gpu.yml with other ports and shorter waits, on the real captures. The heat is made up."""
    cool = shared("data/exposition/dcgm-exporter-t4.prom").read_text()
    pages = {
        "/dcgm": re.sub(r"(?m)^(DCGM_FI_DEV_GPU_TEMP\{.*\}) 25$", r"\1 93", cool),
        "/vllm": shared("data/exposition/vllm-qwen3-30b.prom").read_text(),
    }
    receiver.respond = lambda request: (200, pages.get(request.path, "{}"))
    config = yaml.safe_load((ROOT / "examples/gpu.yml").read_text()) | {"route": {"group_wait": "0s"}}
    config["contacts"][0]["webhook"] = f"{receiver.url}/hook"
    for job in config["scrape_configs"]:
        job["static_configs"] = [{"targets": [receiver.url.removeprefix("http://")]}]
        job |= {"scrape_interval": "1s", "metrics_path": f"/{job['job_name']}"}
    for pack in config["packs"]:
        pack |= QUICK | ({"params": {"hot_for": "0s"}} if pack["name"] == "gpu" else {})
    server = start(Tocsin, config=config)

    [alert] = receiver.wait_for(1, "/hook")[0].json()["alerts"]
    assert (alert["labels"]["alertname"], alert["labels"]["severity"]) == ("GpuOverheating", "critical")
    assert alert["annotations"]["summary"] == "Card 0 of 424773df46e0 is at 93 °C"
    wait_until(lambda: server.query("model:requests_running"), "the inference pack's series")
    checked_rules(server, "default")
