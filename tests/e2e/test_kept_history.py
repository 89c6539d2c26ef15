"""History goes only on purpose: the data folder remembers its retentions and the last time it saw."""

import signal
import time

import pytest

from support.cluster import SLOW, Cluster
from support.command_line import CommandLine
from support.ledgers import NoticeLedger
from support.paths import ROOT
from support.rpc import JsonDoor
from support.servers import Tocsin
from support.waiting import now_ms, wait_until
from test_clock import WithFakeClock

DAY = 86_400_000
YEAR = 365 * 86_400  # seconds
TIME = "--storage.tsdb.retention.time"
# Made by version 0.2.0 on 2024-06-01 with a retention of 1y. The workspaces `default` and `research` each have
# the series `m`, with one sample from 0, 100 and 200 days before.
FORMAT_2_BACKUP = ROOT / "tests/e2e/format_2_backup"


def write_days(server, ages, workspace=None):
    server.write([({"__name__": "m"}, [(now_ms() - age * DAY, age) for age in ages])], workspace=workspace)


def ages(server, workspace=None):
    """Of the samples that are left once all that is due has expired."""
    server.flush()
    rows = server.query("m[99y]", workspace=workspace)
    return sorted(int(value) for row in rows for _, value in row["values"])


def problems(server):
    return [problem["code"] for problem in JsonDoor(server)("AlertService/ListProblems")["problems"]]


def restart(server, *flags, seconds_ahead=None):
    assert server.stop() == 0
    server.flags = list(flags)
    if seconds_ahead is not None:
        server.offset = seconds_ahead
        server._write_offset()
    server.start()


def confirm_date(seconds_ahead=0):
    return time.strftime("--storage.tsdb.confirm-date=%Y-%m-%d", time.gmtime(time.time() + seconds_ahead))


def test_a_start_without_the_flag_or_the_file_drops_nothing_and_a_shorter_one_is_logged(start):
    tocsin = start(Tocsin, config={"workspaces": [{"name": "research", "retention": "2y"}]}, flags=[f"{TIME}=1y"])
    write_days(tocsin, [0, 100, 300])
    write_days(tocsin, [0, 500], "research")
    tocsin.stop(signal.SIGKILL)
    (tocsin.home / "tocsin.yml").unlink()
    tocsin.flags = []
    tocsin.start()
    write_days(tocsin, [200])
    assert (ages(tocsin), ages(tocsin, "research")) == ([0, 100, 200, 300], [0, 500])
    assert problems(tocsin) == []

    restart(tocsin, f"{TIME}=150d")
    assert (ages(tocsin), ages(tocsin, "research")) == ([0, 100], [0, 500])
    assert "the retention of samples is shortened from 1y to 150d" in tocsin.log()
    assert 'dropping 2 days of samples of the workspace "default"' in tocsin.log()


def test_a_backup_carries_the_retentions(start, tmp_path):
    tocsin = start(Tocsin, config={"workspaces": [{"name": "research", "retention": "2y"}]}, flags=[f"{TIME}=1y"])
    write_days(tocsin, [0, 300])
    write_days(tocsin, [0, 500], "research")
    cli = CommandLine(tocsin.url)
    cli("backup", tmp_path / "backups")
    cli("restore", tmp_path / "backups", tmp_path / "new")
    restored = start(Tocsin, flags=[f"--storage.tsdb.path={tmp_path / 'new'}"])
    assert (ages(restored), ages(restored, "research")) == ([0, 300], [0, 500])


def test_starts_with_the_clock_a_year_ahead_drop_and_refuse_nothing(start):
    tocsin = start(WithFakeClock)
    write_days(tocsin, [0, 20])
    for age in (1, 2):
        restart(tocsin, seconds_ahead=YEAR)
        write_days(tocsin, [age])
        tocsin.import_text("ahead 1")
        assert ages(tocsin) == [*range(age + 1), 20]
        assert problems(tocsin) == ["clock_doubted"]
    assert "confirm-date" in CommandLine(tocsin.url)("status", code=3).out

    restart(tocsin, seconds_ahead=0)
    write_days(tocsin, [3])
    tocsin.import_text("ahead 2")
    assert (ages(tocsin), tocsin.values("ahead"), problems(tocsin)) == ([0, 1, 2, 3, 20], [2], [])


def test_after_a_long_stop_expiry_resumes_once_the_date_is_confirmed(start):
    tocsin = start(WithFakeClock)
    write_days(tocsin, [0, 20])
    stop = 20 * 86_400
    restart(tocsin, confirm_date(), seconds_ahead=stop)
    assert ages(tocsin) == [0, 20]
    restart(tocsin, confirm_date(stop))
    assert (ages(tocsin), problems(tocsin)) == ([0], [])


def test_alert_history_keeps_its_retention_without_the_key(start):
    with NoticeLedger() as notices:
        tocsin = start(WithFakeClock, config=notices.config() | {"history": {"retention": "2y"}}, files=notices.files())
        tocsin.set_switch("early", 1)
        wait_until(lambda: notices.told("early"), "the first notice", 60)
        tocsin.write_yaml("tocsin.yml", notices.config())
        tocsin.post("/-/reload").raise_for_status()
        restart(tocsin, confirm_date(YEAR), seconds_ahead=YEAR)
        tocsin.set_switch("late", 1)
        wait_until(lambda: notices.told("late"), "the second notice", 60)
        events = JsonDoor(tocsin)("AlertService/ListHistory", kinds=["firing"])["events"]
        assert "early" in [event["alerts"][0]["labels"]["switch"] for event in events]


def test_data_of_format_2_expires_only_by_what_is_then_given(start, tmp_path):
    CommandLine("")("restore", FORMAT_2_BACKUP, tmp_path / "old")
    (tmp_path / "old/FORMAT").write_text("tocsin 2\n")
    path = f"--storage.tsdb.path={tmp_path / 'old'}"
    tocsin = start(Tocsin, flags=[path])
    assert ages(tocsin) == ages(tocsin, "research") == [0, 100, 200]
    assert problems(tocsin) == ["clock_doubted", "retention_not_set"]
    assert (tmp_path / "old/FORMAT").read_text() == "tocsin 3\n"

    # Its last write was years ago, which a wrong clock would show too.
    restart(tocsin, path, f"{TIME}=150d")
    assert (ages(tocsin), ages(tocsin, "research")) == ([0, 100], [0, 100, 200])

    tocsin.write_yaml("tocsin.yml", {"workspaces": [{"name": "research", "retention": "99y"}]})
    restart(tocsin, path, confirm_date())
    assert (ages(tocsin), ages(tocsin, "research"), problems(tocsin)) == ([], [0, 100, 200], [])


def test_a_cluster_remembers_its_retention(tmp_path):
    with Cluster(tmp_path, flags=[f"{TIME}=1y"]) as cluster:
        cluster.start(2)
        write_days(cluster.nodes[0], [0, 100, 300])
        for flags, left in [([], [0, 100, 300]), ([f"{TIME}=150d"], [0, 100])]:
            for node in cluster.nodes:
                node.stop()
                node.flags = [flag for flag in node.flags if not flag.startswith(TIME)] + flags
            cluster.start(2)
            # Only a node that knows the retention accepts this.
            for node in cluster.nodes:
                line = f"probe 1 {now_ms() - 90 * DAY}"
                wait_until(lambda: node.post("/api/v1/import/prometheus", data=line).ok, "the retention to hold", SLOW)
            for node in cluster.nodes:
                wait_until(lambda: ages(node) == left, f"{left} to be left", SLOW)


@pytest.mark.parametrize("arguments, cause", [
    (["serve", "--storage.tsdb.path=a", "--storage.tsdb.path=b"], "--storage.tsdb.path: it is given more than once"),
    (["serve", f"{TIME}=1y", f"{TIME}=1d", "--config.file=a.yml"], f"{TIME}: it is given more than once"),
    (["serve", "--storage.tsdb.path=s3://bucket/data", "--config.file=a.yml"], "s3://... is a URL"),
    (["serve", "--config.file=https://example.org/tocsin.yml"], "https://... is a URL"),
    (["backup", "s3://bucket/tocsin"], "give their password"),
    (["backup", "backups", "--keep=9", "--keep=1"], "--keep: it is given more than once"),
    (["restore", "gs://bucket/tocsin", "new"], "not to gs://"),
    (["restore", "backups", "file:///new"], "file://... is a URL"),
    (["verify", "s3://bucket/data"], "s3://... is a URL"),
])
def test_a_repeated_flag_or_a_url_for_a_path_is_refused(shared_server, tmp_path, monkeypatch, arguments, cause):
    monkeypatch.chdir(tmp_path)
    assert cause in CommandLine(shared_server.url)(*arguments, code=1).err
    assert list(tmp_path.iterdir()) == []


@pytest.fixture(scope="module")
def shared_server(start_for_module):
    return start_for_module(Tocsin)


def test_a_damaged_file_fails_the_backup_and_the_earlier_one_stays(tocsin, tmp_path):
    cli = CommandLine(tocsin.url)
    cli("backup", tmp_path / "backups")
    tocsin.write([({"__name__": "m"}, [(now_ms() - 60_000 + i, 1 / (i + 1)) for i in range(40_000)])])
    tocsin.flush()
    file = max(tocsin.data.glob("series/*.sst"), key=lambda one: one.stat().st_size)
    with file.open("r+b") as out:
        out.seek(100)
        out.write(b"damage")
    before = cli("backup", tmp_path / "backups", "--list").out
    assert f"{file.name} is damaged" in cli("backup", tmp_path / "backups", "--keep=1", code=1).err
    assert cli("backup", tmp_path / "backups", "--list").out == before
