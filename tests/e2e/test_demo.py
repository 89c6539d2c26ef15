"""`tocsin serve --demo`, and the Grafana dashboards on its fleet."""

import json
import re
import subprocess
import time
from pathlib import Path

import pytest

from support.paths import ROOT, tocsin_binary
from support.rpc import JsonDoor
from support.servers import Tocsin
from support.waiting import wait_until

DASHBOARDS = sorted((ROOT / "docker/grafana/dashboards").glob("*.json"))


@pytest.fixture(scope="module")
def demo(start_for_module):
    return start_for_module(Tocsin, flags=["--demo"])


def told(demo):
    """The labels of every firing alert in the inbox."""
    notices = demo.api("demo/inbox")["notices"]
    return [alert["labels"] for notice in notices for alert in notice["body"]["alerts"] if alert["status"] == "firing"]


@pytest.mark.parametrize("path", DASHBOARDS, ids=lambda path: path.stem)
def test_every_panel_and_variable_of_a_dashboard_has_history(demo, path):
    dashboard = json.loads(path.read_text())
    now = time.time()

    def with_all(query):
        return re.sub(r"\$\w+", ".*", query)

    for variable in dashboard["templating"]["list"][1:]:
        selector, label = re.fullmatch(r"label_values\((.*), (\w+)\)", variable["query"]).groups()
        assert demo.api(f"label/{label}/values", **{"match[]": with_all(selector)}), variable["query"]
    for panel in dashboard["panels"]:
        for target in panel["targets"]:
            rows = demo.query_range(with_all(target["expr"]), now - 7200, now - 3600, 600)
            assert any(value != "NaN" for row in rows for _, value in row["values"]), target["expr"]
            for label in re.findall(r"{{(\w+)}}", target["legendFormat"]):
                assert label in rows[0]["metric"], target


def test_the_fleet_says_that_it_is_simulated(demo):
    assert demo.query('{__name__=~"DCGM.*|vllm.*|training_.*|kube_.*", cluster!="simulated"}') == []
    assert demo.values('count(card:temperature_celsius{cluster="simulated"})') == [64]


def test_the_inbox_refuses_what_is_not_a_notice(demo):
    reply = demo.post("/api/v1/demo/inbox", data='{"alerts": [}')
    assert reply.status_code == 400 and "webhook" in reply.text


def test_the_incidents_reach_the_inbox_and_healthy_work_does_not(demo):
    incidents = [
        {"alertname": "GpuOverheating", "training_job": "llm-pretrain", "node": "sim-gpu-02", "gpu": "5"},
        {"alertname": "TrainingStraggler", "training_job": "llm-pretrain", "rank": "3"},
        {"alertname": "UnusualTraffic", "region": "east"},
        {"alertname": "TrainingHung", "training_job": "detector-finetune"},
        {"alertname": "InferenceFirstTokenSlow", "model_name": "chat-8b"},
    ]
    for incident in incidents:
        wait_until(lambda: any(incident.items() <= labels.items() for labels in told(demo)), incident, timeout=180)
    assert not [labels for labels in told(demo) if {"code-32b", "north", "west"} & set(labels.values())]
    assert [rule for group in demo.api("rules")["groups"] for rule in group["rules"] if rule["health"] == "err"] == []


def test_its_data_is_in_a_scratch_folder_that_goes_when_it_stops(demo):
    folder = Path(re.search(r"with its data in (\S+)", demo.log())[1]).parent
    assert folder.is_dir() and not demo.data.exists()
    assert demo.stop() == 0
    assert not folder.exists()


def test_it_can_be_stopped_while_it_makes_its_history(tmp_path):
    addresses = ["--web.listen-address=127.0.0.1:0", "--grpc.listen-address=127.0.0.1:0"]
    command = [tocsin_binary(), "serve", "--demo", *addresses]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, env={"TMPDIR": str(tmp_path)}) as demo:
        assert any("is starting" in line for line in demo.stderr)
        demo.terminate()
        assert "this is a demo" not in demo.stderr.read()
    assert demo.returncode == 0 and not list(tmp_path.iterdir())


def test_it_refuses_a_real_data_folder_and_an_ordinary_server_has_no_inbox(tocsin):
    command = [tocsin_binary(), "serve", "--demo", f"--storage.tsdb.path={tocsin.data}"]
    addresses = ["--web.listen-address=127.0.0.1:0", "--grpc.listen-address=127.0.0.1:0"]
    refusal = subprocess.run(command + addresses, capture_output=True, text=True, timeout=60)
    assert refusal.returncode == 1 and "excludes" in refusal.stderr
    assert tocsin.get("/api/v1/demo/inbox").status_code == 404


def test_with_tokens_the_inbox_takes_notices_and_shows_them_only_to_a_reader_of_every_workspace(start):
    demo = start(Tocsin, flags=["--demo"])

    def token(by: str | None, role: str, workspace: str) -> str:
        grants = [{"role": role, "workspace": workspace}]
        return JsonDoor(demo, by)("AccessService/CreateToken", name=f"{role}-{len(workspace)}", grants=grants)["secret"]

    admin = token(None, "admin", "*")
    assert demo.post("/api/v1/demo/inbox", json={"alerts": []}).ok
    readers = [None, token(admin, "read", "default"), token(admin, "read", "*")]
    assert [demo.get("/api/v1/demo/inbox", token=each).status_code for each in readers] == [401, 403, 200]
