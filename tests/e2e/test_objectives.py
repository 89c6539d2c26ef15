"""Objectives through the API and the commands. The series are made up."""

import subprocess
import time

import pytest
import yaml

from support.paths import tocsin_binary
from support.rpc import JsonDoor
from support.servers import Tocsin

OBJECTIVE = {
    "objective": "works",
    "target_percent": 99.9,
    "good": 'asked_total{code="200"}',
    "total": "asked_total",
    "by": ["service"],
    "period": "20m",
    "fast_burn": {"alert": "ShopFails", "labels": {"team": "shop"}},
}
STEP = 600
DAY = 86_400


def write_month(server: Tocsin, end: int) -> float:
    """32 days with quiet nights, an outage before the window and one in it. Returns the share that fails in it."""
    good, bad = [(1000 * (end - 32 * DAY), 0)], [(1000 * (end - 32 * DAY), 0)]
    in_window = [0, 0]
    for second in range(end - 32 * DAY + STEP, end + 1, STEP):
        age = end - second
        asked = 6000 if age % DAY < DAY / 2 else 60
        failed = asked // 2 if age // 3600 in (31 * 24 + 2, 10 * 24 + 2) else 0
        good.append((1000 * second, good[-1][1] + asked - failed))
        bad.append((1000 * second, bad[-1][1] + failed))
        if age < 30 * DAY:
            in_window = [in_window[0] + failed, in_window[1] + asked]
    labels = {"__name__": "asked_total", "service": "shop"}
    server.write([(labels | {"code": "200"}, good), (labels | {"code": "500"}, bad)])
    return in_window[0] / in_window[1]


def test_an_objective_is_stored_backfilled_backtested_and_exported(start):
    server = start(Tocsin, flags=["--storage.tsdb.retention.time=40d"])
    door = JsonDoor(server)
    end = int(time.time()) - 3600
    failing = write_month(server, end)
    rules = [{"record": "first", "expr": "vector(1)"}, OBJECTIVE, {"alert": "Last", "expr": "first > 1"}]
    door("DefinitionService/Create", rule_group={"name": "shop", "interval": "10m", "rules": rules})

    places = {rule["name"]: rule["index"] for rule in door("AlertService/ListRules")["rules"]}
    assert [places[name] for name in ("first", "objective:burn", "ShopFails", "Last")] == [0, 1, 1, 2]
    [exported] = yaml.safe_load(door("DefinitionService/Export", kind="rule_group")["yaml"])["groups"]
    assert exported["rules"][1] == OBJECTIVE

    span = {"start": str(end - 20 * DAY), "end": str(end)}
    tested = door("InsightService/Backtest", group="shop", **span)["rules"]
    fired = {rule["name"]: rule["times_fired"] for rule in tested}
    assert fired == {"ShopFails": 1, "ObjectiveBurnsSlowly": 1, "Last": 0}

    assert door("InsightService/Backfill", start=str(end - 32 * DAY), end=str(end))["failed_checks"] == "0"
    [left] = server.values("last_over_time(objective:budget_remaining_percent[20m])", time=end)
    assert left == pytest.approx(100 * (1 - failing / 0.001), abs=0.5)

    door("DefinitionService/SetDisabled", kind="rule_group", name="shop", rule="works", disabled=True)
    enabled = {rule["name"] for rule in door("AlertService/ListRules")["rules"] if rule["state"] != "disabled"}
    assert enabled == {"first", "Last"}


def test_the_budget_is_worked_out_every_five_minutes_and_recorded_at_every_check(tmp_path):
    objective = {"objective": "o", "target_percent": 50, "bad": "job:bad:rate", "total": "job:total:rate"}
    (tmp_path / "rules.yml").write_text(yaml.safe_dump({"groups": [{"name": "g", "rules": [objective]}]}))
    name = "objective:budget_remaining_percent"
    budget = f"round(sum({name} and timestamp({name}) == time()))"
    test = {
        "input_series": [
            {"series": "job:total:rate", "values": "1x9"},
            {"series": "job:bad:rate", "values": "0 1 1 1 0x5"},
        ],
        "promql_expr_test": [
            {"expr": budget, "eval_time": minute, "exp_samples": [{"labels": "{}", "value": left}]}
            for minute, left in (("4m", 100), ("5m", 0), ("9m", 0))
        ],
    }
    (tmp_path / "test.yml").write_text(yaml.safe_dump({"rule_files": ["rules.yml"], "tests": [test]}))
    for command in (["check", "rules", "--lint-fatal", "rules.yml"], ["test", "rules", "test.yml"]):
        result = subprocess.run([tocsin_binary(), *command], cwd=tmp_path, capture_output=True, text=True, timeout=60)
        assert result.returncode == 0, result.stderr
