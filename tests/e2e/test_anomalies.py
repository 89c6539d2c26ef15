"""Anomaly rules: their score on labelled real series, and made-up series in a running server and a cluster."""

import csv
import json
import time
from datetime import datetime, timezone

import pytest

from support.cluster import SLOW, Cluster
from support.paths import shared
from support.rpc import JsonDoor, Refused
from support.servers import Tocsin
from support.waiting import wait_until

MINUTE = 60_000
RULE = {"alert": "Odd", "metric": "load", "statistic": "last", "period": "10m", "anomaly": {}}
GROUP = {"name": "g", "interval": "1s", "query_offset": "0s", "rules": [RULE]}
PLACE = "47.7 above the expected 97.7 to 102.3"


def millis(text: str) -> int:
    return int(datetime.fromisoformat(text[:19]).replace(tzinfo=timezone.utc).timestamp()) * 1000


def write_past(server: Tocsin) -> int:
    """Two days of values from 98 to 102. Returns the time of the last."""
    now = int(time.time() * 1000)
    server.write([({"__name__": "load"}, [(now - age * 5 * MINUTE, 98 + age % 5) for age in range(576, -1, -1)])])
    return now


def status_of(server: Tocsin) -> dict:
    return JsonDoor(server)("AlertService/ListRules", with_definitions=True)["rules"][0]


def alerts_of(server: Tocsin) -> list[dict]:
    return JsonDoor(server)("AlertService/ListAlerts")["alerts"]


def test_the_defaults_find_most_labelled_windows_with_few_false_alerts(start):
    """A window is found if an alert starts in it. Others are false, except in a series' first 15% or 750 samples."""
    folder = shared("data/traces/nab")
    server = start(Tocsin, flags=["--storage.tsdb.retention.time=100y"])
    found = false = 0
    for name, spans in json.loads((folder / "anomaly-windows.json").read_text()).items():
        with (folder / name.split("/")[-1]).open() as file:
            rows = [(millis(row["timestamp"]), float(row["value"])) for row in csv.DictReader(file)]
        server.write([({"__name__": "nab", "file": name}, rows)])
        rule = {"alert": "A", "metric": f'nab{{file="{name}"}}', "period": "5m", "anomaly": {}}
        group = {"name": "g", "interval": "5m", "rules": [rule]}
        first, last, learnt = rows[0][0], rows[-1][0], rows[min(len(rows) * 15 // 100, 750)][0]
        reply = JsonDoor(server)(
            "InsightService/Backtest", rule_group=group, start=str(first // 1000), end=str(last // 1000)
        )
        starts = [int(interval["start_ms"]) for interval in reply["intervals"]]
        windows = [range(millis(begin), millis(end) + 1) for begin, end in spans]
        found += sum(any(each in window for each in starts) for window in windows)
        false += sum(each >= learnt and not any(each in window for window in windows) for each in starts)
    print(f"{found} windows found, {false} false alerts")
    assert found >= 19 and false <= 18


def test_a_rule_learns_from_history_that_is_written_after_it(tocsin):
    api = JsonDoor(tocsin)
    api("DefinitionService/Create", rule_group=GROUP)
    tocsin.write([({"__name__": "load"}, [(int(time.time() * 1000), 100)])])
    wait_until(lambda: status_of(tocsin)["state"] == "learning", "the rule to see the series")
    status = status_of(tocsin)
    assert (status["type"], status["learning"], status["definition"]["anomaly"]) == ("anomaly", 1, {})
    assert "still learning" in api("InsightService/Why", rule="Odd")["summary"]

    tocsin.write([({"__name__": "load"}, [(write_past(tocsin) + 1, 150)])])
    (alert,) = wait_until(lambda: alerts_of(tocsin), "the alert")
    assert alert["annotations"]["anomaly"] == PLACE
    assert PLACE in api("InsightService/Why", rule="Odd")["summary"]
    for choice in [{"rule": "Odd"}, {"rule_group": GROUP}]:
        (series,) = api("InsightService/GetBands", start="now-10m", **choice)["series"]
        assert (series["values"][-1], series["upper"][-1]) == (150, pytest.approx(102.3))
    with pytest.raises(Refused, match="only a rule with"):
        api("InsightService/GetBands", rule_group={"name": "g", "rules": [{"alert": "A", "expr": "load > 1"}]})


def test_a_new_leader_has_the_same_band_and_the_same_alert_as_a_backtest(tmp_path):
    with Cluster(tmp_path) as cluster:
        cluster.start()
        leader = cluster.leader()
        witness = cluster.but(leader)[0]
        spike = write_past(witness) + 1
        witness.write([({"__name__": "load"}, [(spike, 150)])])
        JsonDoor(witness)("DefinitionService/Create", rule_group=GROUP)
        (before,) = wait_until(lambda: alerts_of(witness), "the alert", SLOW)

        leader.kill()
        wait_until(lambda: cluster.leader(witness) is not leader, "another leader", SLOW)

        def judged_again() -> list[dict]:
            try:
                witness.write([({"__name__": "load"}, [(spike + 1, 160)])])
                return [alert for alert in alerts_of(witness) if alert["value"] == 160]
            except (AssertionError, Refused):
                return []

        (after,) = wait_until(judged_again, "the new leader's check", SLOW)
        assert after["starts_at_ms"] == before["starts_at_ms"]
        assert after["annotations"]["anomaly"] == "57.7 above the expected 97.7 to 102.3"
        began = int(before["starts_at_ms"])
        reply = JsonDoor(witness)("InsightService/Backtest", rule="Odd", start=f"{began / 1000 - 0.5:.3f}")
        assert [(int(each["start_ms"]), "end_ms" in each) for each in reply["intervals"]] == [(began, False)]
