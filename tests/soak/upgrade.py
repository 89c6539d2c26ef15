"""Writes a data folder with an earlier binary and reads it whole with today's."""

import json
import math
import random
import struct
import subprocess
import tarfile
import time
from collections import defaultdict
from collections.abc import Collection
from pathlib import Path

from support import remote_write
from support.command_line import CommandLine
from support.exporter import Answer
from support.ledgers import NoticeLedger
from support.rpc import JsonDoor
from support.waiting import now_ms, wait_until

from .subject import Subject

DAY = 86_400_000
WORKSPACES = ["default", "team-b"]
AWKWARD = [0.0, -0.0, 1, 2.33, -9, 1.8446744073709552e19, math.inf, -math.inf, math.nan, 5e-324, 1.7976931348623157e308]
# One for each encoding that a chunk may choose: the value of sample `n`.
SHAPES = {
    "constant": lambda n: 42,
    "counter": lambda n: n * 1500 % 200_000,
    "decimal": lambda n: round(random.random() * 140 - 50, 2),
    "single": lambda n: struct.unpack("f", struct.pack("f", random.random()))[0],
    "noise": lambda n: (random.random() - 0.5) * 1e6,
    "awkward": lambda n: AWKWARD[n % len(AWKWARD)],
    "ending": lambda n: remote_write.STALE if n % 50 == 49 else n,
}
# How long ago each write starts, and its step. The first two are flushed. The others stay in the journal: new
# samples, late ones, and new values for flushed times.
WRITES = [(3 * DAY, 600_000), (2 * DAY + 7000, 15_000), (400_000, 1000), (900_000, 1000), (2 * DAY + 7000, 15_000)]
PUSHED = '# HELP loss Of the last step.\n# TYPE loss gauge\nloss{rank="0"} 0.25\nloss{rank="1"} -3\n'
DEFINITIONS = {
    "contact": {"name": "on-call", "email": "on-call@example.org", "webhook": "http://127.0.0.1:9/made-up-secret"},
    "contact_group": {"name": "gpu-team", "contacts": ["on-call"]},
    "rule_group": {
        "name": "gpu",
        "interval": "15s",
        "rules": [
            {"record": "card:max", "expr": "max(card_celsius)"},
            {"alert": "Gone", "expr": "card_up == 0", "for": "5m", "annotations": {"summary": "{{ $value }} °C"}},
            {"alert": "Hot", "metric": "card_celsius", "op": ">", "threshold": 80, "notify": ["gpu-team"]},
        ],
    },
    "routing": {"route": {"receiver": "gpu-team", "group_wait": "10s"}},
}
SILENCES = [
    {"matchers": ['host="a1"'], "duration": "2h", "comment": "new fan"},
    {"matchers": ['cluster=~"test-.*"'], "windows": [{"days": ["sat"], "hours": "02:00-04:00", "zone": "Asia/Tokyo"}]},
]


class Samples:
    """What was written, to be compared digit for digit."""

    def __init__(self, now: int) -> None:
        self.now = now
        self.written: dict[tuple[str, str], dict[int, float | bytes]] = defaultdict(dict)

    def __len__(self) -> int:
        return sum(map(len, self.written.values()))

    @staticmethod
    def labels(shape: str) -> dict[str, str]:
        return {"__name__": "stored", "shape": shape, "card.id": "größe \"7\"\n", "long": "x" * 3000}

    def write(self, server: Subject, ago: int, step: int) -> None:
        for workspace, shape, samples in self.expect(ago, step):
            server.write([(self.labels(shape), samples.items())], workspace=workspace)

    def expect(self, ago: int, step: int) -> list[tuple[str, str, dict]]:
        """Notes the samples of one write. Saved folders rely on their being the same each time."""
        random.seed(ago + len(self))
        series = []
        for workspace in WORKSPACES:
            for shape, value in SHAPES.items():
                samples = {self.now - ago + n * step + n % 3: value(n) for n in range(300)}
                self.written[workspace, shape] |= samples
                series.append((workspace, shape, samples))
        return series

    def check(self, server: Subject) -> None:
        for (workspace, shape), samples in self.written.items():
            selector = f'stored{{shape="{shape}"}}'
            rows = server.query(f"{selector}[9d]", time=self.now / 1000, workspace=workspace)
            assert rows, f"{workspace}/{shape} is gone"
            (row,) = rows
            assert row["metric"] == self.labels(shape)
            got = {(round(seconds * 1000), repr(float(text))) for seconds, text in row["values"]}
            wanted = {(at, repr(float(value))) for at, value in samples.items() if value != remote_write.STALE}
            assert got == wanted, f"{workspace}/{shape} lacks {[*wanted - got][:5]}, has {[*got - wanted][:5]}"
            for at in (at for at, value in samples.items() if value == remote_write.STALE):
                assert not server.query(selector, time=at / 1000, workspace=workspace), f"no stale marker at {at}"


def write_store(server: Subject, samples: Samples) -> None:
    for number, (ago, step) in enumerate(WRITES):
        samples.write(server, ago, step)
        if number < 2:
            server.flush()
    assert server.write_raw(remote_write.metadata_v1("stored", 2, "What is stored.", "bytes")).ok


def write_alerting(server: Subject) -> None:
    api, notices = JsonDoor(server), server.notices
    for kind, body in DEFINITIONS.items():
        api("DefinitionService/Create", "team-b", **{kind: body})
    api("DefinitionService/SetDisabled", "team-b", kind="rule_group", name="gpu", rule="Gone", disabled=True)
    for silence in SILENCES:
        api("SilenceService/Create", **silence)

    told = notices.hold(server, notices.groups[0])
    wait_until(lambda: api("AlertService/ListHistory", kinds=["delivered"])["events"], "a delivery to be recorded", 60)
    (alert,) = api("AlertService/ListAlerts", matchers=[f'switch="{told}"'])["alerts"]
    api("AlertService/Acknowledge", id=alert["id"], by="on-call", comment="looking")
    notices.receiver.pages["/hook"] = Answer(status=503)
    notices.hold(server, notices.groups[0])
    wait_until(lambda: api("AlertService/ListHistory", kinds=["attempt_failed"])["events"], "a failed attempt", 60)


def write_since_format_2(server: Subject) -> None:
    server.request("PUT", "/metrics/job/train", data=PUSHED).raise_for_status()
    server.require_sign_in()
    server.create_token("reader", "read:team-b", "write:default")
    JsonDoor(server)("AccessService/RevokeToken", name="reader")


def read_state(server: Subject, only: Collection[str] = ()) -> dict:
    api = JsonDoor(server)
    state = {kind: api("DefinitionService/List", "team-b", kind=kind)["definitions"] for kind in DEFINITIONS} | {
        "metadata": server.api("metadata", metric="stored"),
        "label names": server.api("labels", **{"match[]": "stored"}),
        "silences": api("SilenceService/List")["silences"],
        "alerts": api("AlertService/ListAlerts")["alerts"],
        "history": api("AlertService/ListHistory", kinds=["firing", "queued", "delivered", "acknowledged"])["events"],
    }
    if server.token:
        state["tokens"] = api("AccessService/ListTokens")["tokens"]
        state["changes"] = api("AccessService/ListChanges", "team-b")["changes"]
        state["pushed"] = server.get("/api/v1/metrics").json()["data"]
    for silence in state["silences"]:
        del silence["state"]  # a recurring one's follows the clock
    state = {name: state[name] for name in only or state}
    assert all(state.values()), f"these are empty: {[name for name, part in state.items() if not part]}"
    return state


def assert_holds(now: object, before: object, where: str) -> None:
    """A later version may give more fields."""
    if isinstance(before, dict) and isinstance(now, dict):
        for key, value in before.items():
            assert_holds(now.get(key), value, f"{where}/{key}")
    elif isinstance(before, list) and isinstance(now, list) and len(before) == len(now):
        for index, (ours, theirs) in enumerate(zip(now, before)):
            assert_holds(ours, theirs, f"{where}/{index}")
    else:
        assert now == before, f"{where} was {before!r} and is {now!r}"


def write_folder(home: Path, earlier: Path, killed: bool, with_backup: bool = False) -> None:
    """Leaves the data folder, and beside it expected.json and any backup."""
    samples, notices = Samples(now_ms()), NoticeLedger()
    with Subject(home, notices) as server:
        server.binary = earlier
        server.flags.append("--web.external-url=http://tocsin.example.org")
        server.start()
        write_store(server, samples)
        write_alerting(server)
        if (version := (server.data / "FORMAT").read_text().strip() if server.data.exists() else "") != "tocsin 1":
            write_since_format_2(server)
        state = read_state(server)
        if with_backup:
            client = {"TOCSIN_SERVER": server.url, "TOCSIN_TOKEN": server.token or ""}
            subprocess.run([earlier, "backup", home / "backup"], env=client, check=True)
        if killed:
            server.kill()
        else:
            assert server.stop() == 0, server.log()
    write_expected(home, f"format {version}, after {'kill -9' if killed else 'a clean stop'}", server, samples, state)


def write_expected(home: Path, about: str, server: Subject, samples: Samples, state: dict) -> None:
    undelivered = server.notices.receiver.requests[1]
    expected = {
        "about": about,
        "began_ms": samples.now,
        "ended_ms": now_ms(),
        "token": server.token,
        "state": state,
        "undelivered": json.loads(undelivered.body)["alerts"][0]["labels"]["switch"],
        "idempotency_key": undelivered.headers["Idempotency-Key"],
    }
    (home / "expected.json").write_text(json.dumps(expected, indent=1))


def check_notices(server: Subject, expected: dict) -> None:
    """The notice that waited arrives under its key, the delivered one is not repeated, and both alerts end."""
    notices, switches = server.notices, ["held-0", "held-1"]
    wait_until(lambda: notices.told(expected["undelivered"]), "the notice that waited", 60)
    for switch in switches:
        labels = {"__name__": "switch", "group": notices.groups[0], "switch": switch}
        server.write([(labels, [(now_ms() - server.seconds_behind * 1000, 0)])])
    wait_until(lambda: all(notices.told(switch, "resolved") for switch in switches), "both alerts to end", 60)
    assert notices.keys[expected["undelivered"], "firing"] == [expected["idempotency_key"]], "its key has changed"
    assert len(notices) == 3 and notices.repeats() == 0, f"a delivered notice was sent again: {notices.keys}"


def check_folder(home: Path, set_clock_back: bool = False) -> None:
    expected = json.loads((home / "expected.json").read_text())
    samples, notices = Samples(expected["began_ms"]), NoticeLedger()
    for ago, step in WRITES:
        samples.expect(ago, step)
    hook, notices.receiver.pages["/hook"] = notices.receiver.pages["/hook"], Answer(status=503)
    with Subject(home, notices) as server:
        server.flags.append("--web.external-url=http://tocsin.example.org")
        server.token = expected["token"]
        if set_clock_back:
            server.seconds_behind = int(time.time() - expected["ended_ms"] / 1000) - 1
        server.start()
        samples.check(server)
        assert_holds(read_state(server), expected["state"], "state")
        # Today's blocks are merged with the earlier ones, and opened again.
        samples.write(server, ago=3 * DAY + 5000, step=600_000)
        server.flush()
        server.restart()
        samples.check(server)
        assert_holds(read_state(server), expected["state"], "state")
        notices.receiver.pages["/hook"] = hook
        check_notices(server, expected)
    print(f"{expected['about']}: read {len(samples):,} samples, the outbox, {', '.join(expected['state'])}")


def save_folders(home: Path, folders: list[str], archive: Path) -> None:
    """Without the owner's name, RocksDB's logs and options, which name paths, and the reserve of disk space."""

    def keep(entry: tarfile.TarInfo) -> tarfile.TarInfo | None:
        entry.uid, entry.gid, entry.uname, entry.gname = 0, 0, "", ""
        return None if Path(entry.name).name.upper().startswith(("LOG", "OPTIONS", "RESERVE")) else entry

    with tarfile.open(archive, "w:xz") as tar:
        for name in (*folders, "expected.json"):
            tar.add(home / name, name, filter=keep)


def run(folder: Path, earlier: Path, save: Path | None = None) -> None:
    """`earlier` is a binary, or what `save` kept: a data folder or, if its name says so, a backup."""
    if earlier.name.endswith(".tar.xz"):
        with tarfile.open(earlier) as tar:
            tar.extractall(folder)
        if (folder / "backup").exists():
            CommandLine("")("restore", folder / "backup", folder / "data")
        check_folder(folder, set_clock_back=True)
        return
    as_backup = save is not None and save.name.endswith("-backup.tar.xz")
    for killed in (True, False):
        home = folder / ("killed" if killed else "stopped")
        write_folder(home, earlier, killed, as_backup)
        if save and killed:
            save_folders(home, ["backup" if as_backup else "data"], save)
        check_folder(home)
