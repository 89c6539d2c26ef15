"""`tocsin backup` and `tocsin restore`."""

import random
import socket
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from support.command_line import CommandLine
from support.ledgers import SampleLedger
from support.rpc import JsonDoor
from support.servers import Tocsin
from support.waiting import now_ms, wait_until

SERIES = 50


class Load:
    """Until it is left, writes the samples 0, 1, 2... of each series, seals, and adds rule groups."""

    def __init__(self, tocsin: Tocsin) -> None:
        self.tocsin = tocsin
        self.first = now_ms() - 3_000_000
        self.samples = self.groups = 0  # acknowledged
        self.done = threading.Event()
        self.pool = ThreadPoolExecutor()

    def __enter__(self) -> "Load":
        self.tasks = [self.pool.submit(self.write), self.pool.submit(self.change)]
        return self

    def __exit__(self, *_) -> None:
        self.done.set()
        for task in self.tasks:
            task.result()

    def write(self) -> None:
        while not self.done.is_set():
            sample = (self.first + self.samples, self.samples)
            self.tocsin.write(({"__name__": "m", "s": str(s)}, [sample]) for s in range(SERIES))
            self.samples += 1

    def change(self) -> None:
        while not self.done.wait(0.1):
            group = {"name": f"g{self.groups}", "rules": [{"alert": "Never", "expr": "m < 0"}]}
            JsonDoor(self.tocsin)("DefinitionService/Create", rule_group=group)
            self.groups += 1
            if self.groups % 3 == 0:
                self.tocsin.flush()


def write_noise(tocsin: Tocsin, name: str, count: int = 60_000) -> None:
    first = now_ms() - 3_000_000
    tocsin.write([({"__name__": name}, [(first + i, random.random()) for i in range(count)])])
    tocsin.flush()


@pytest.fixture
def backups(tmp_path):
    return tmp_path / "backups"


def test_every_backup_under_load_has_all_that_was_acknowledged_before_it(start, tocsin, backups, tmp_path):
    cli = CommandLine(tocsin.url)
    promised = {}
    with Load(tocsin) as load:
        for count in range(1, 5):
            wait_until(lambda: load.groups >= 2 * count and load.samples >= 10 * count, "more load")
            before = (load.samples, load.groups)
            promised[cli("backup", backups, "--json").json()["id"]] = before
        assert [one["id"] for one in cli("backup", backups, "--list", "--json").json()["backups"]] == list(promised)

        for id, (samples, groups) in promised.items():
            cli("restore", backups, tmp_path / id, "--backup", id)
            cli("verify", tmp_path / id)
            restored = start(Tocsin, flags=[f"--storage.tsdb.path={tmp_path / id}"])
            counts = restored.values("count_over_time(m[1h])")
            count = counts[0]
            assert counts == [count] * SERIES and count >= samples
            assert restored.values("sum_over_time(m[1h])") == [count * (count - 1) / 2] * SERIES
            assert {group["name"] for group in restored.api("rules")["groups"]} >= {f"g{n}" for n in range(groups)}
            restored.import_text("later 1")
            assert restored.stop() == 0
    assert not list((tocsin.data / "scratch").glob("*"))


def test_histograms_come_back_from_blocks_and_from_the_journal(start, tocsin, backups, tmp_path):
    cli, samples = CommandLine(tocsin.url), SampleLedger(width=1, histograms=True)
    for count in range(150):
        assert samples.step(tocsin)
        if count == 120:
            tocsin.flush()
    cli("backup", backups)
    cli("restore", backups, tmp_path / "restored")
    cli("verify", tmp_path / "restored")
    samples.check(start(Tocsin, flags=[f"--storage.tsdb.path={tmp_path / 'restored'}"]))


def test_a_second_backup_fetches_little_and_old_ones_can_go(tocsin, backups):
    cli = CommandLine(tocsin.url)
    write_noise(tocsin, "noise")
    assert cli("backup", backups, "--json").json()["fetchedBytes"] > 400_000
    tocsin.import_text("later 1")
    second = cli("backup", backups, "--json").json()
    assert second["bytes"] > 400_000 and second["fetchedBytes"] < 40_000

    cli("delete", "noise", "--yes")
    newest = cli("backup", backups, "--keep", 1, "--json").json()["id"]
    assert [line.split()[0] for line in cli("backup", backups, "--list").out.splitlines()] == ["BACKUP", newest]
    assert sum(file.stat().st_size for file in (backups / "files").iterdir()) < 40_000
    assert (backups / "files").stat().st_mode & 0o077 == 0


def test_restoring_a_backup_from_after_a_lost_disk_names_the_one_before(start, tocsin, backups, tmp_path):
    write_noise(tocsin, "m")
    cli = CommandLine(tocsin.url)
    full = cli("backup", backups, "--json").json()["id"]
    assert cli("restore", backups, tmp_path / "full").err == ""
    CommandLine(start(Tocsin).url)("backup", backups)
    assert f"but {full} has" in cli("restore", backups, tmp_path / "empty").err


def test_a_damaged_backup_is_not_restored_and_a_recheck_mends_it(tocsin, backups, tmp_path):
    cli = CommandLine(tocsin.url)
    write_noise(tocsin, "noise")
    first = cli("backup", backups, "--json").json()["id"]
    file = max((backups / "files").iterdir(), key=lambda one: one.stat().st_size)
    file.write_bytes(file.read_bytes()[::-1])
    target = tmp_path / "restored"
    assert file.name in cli("restore", backups, target, code=1).err
    assert not list(target.iterdir())

    cli("backup", backups, "--recheck")
    cli("restore", backups, target, "--backup", first)
    manifest = backups / "backups" / first
    manifest.write_text(manifest.read_text().replace(" state/", " ../state/"))
    assert "checksum is wrong" in cli("restore", backups, tmp_path / "other", "--backup", first, code=1).err


def test_folders_with_other_contents_are_refused(tocsin, backups, tmp_path):
    cli = CommandLine(tocsin.url)
    assert "is not empty" in cli("backup", tocsin.home, code=1).err
    assert "not a folder of backups" in cli("restore", backups, tmp_path / "new", code=1).err
    cli("backup", backups)
    assert "is not empty" in cli("restore", backups, tocsin.data, code=1).err
    assert "has no backup" in cli("restore", backups, tmp_path / "new", "--backup", "../files", code=1).err


def test_a_stalled_backup_holds_up_only_other_backups(tocsin, backups):
    # More than the sockets' buffers take.
    names = (f'wide{{text="{random.randbytes(8000).hex()}"}} 1' for _ in range(800))
    tocsin.import_text("\n".join(names))
    cli = CommandLine(tocsin.url)
    with socket.socket() as stalled:
        stalled.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
        host, port = tocsin.address.split(":")
        stalled.connect((host, int(port)))
        stalled.sendall(b"POST /api/v1/admin/backup HTTP/1.1\r\nHost: localhost\r\nContent-Length: 0\r\n\r\n")
        assert stalled.recv(12) == b"HTTP/1.1 200"
        assert "another backup is running" in cli("backup", backups, code=2).err
        tocsin.import_text("later 1")
        tocsin.flush()
    wait_until(lambda: not list((tocsin.data / "scratch").glob("*")), "the stalled backup to end")
    cli("backup", backups)
    assert len(cli("backup", backups, "--list", "--json").json()["backups"]) == 1
