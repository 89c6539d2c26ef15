"""One round of `scripts/soak nemesis`, and proof that its checks can fail. test_crashes.py has that of the ledgers."""

import re
import socket
import sys
from collections import Counter

import pytest

from support.exporter import Exporter
from support.paths import ROOT
from support.servers import Tocsin
from support.soak import run_script
from support.waiting import now_ms, wait_until

sys.path.append(str(ROOT / "tests"))
from soak.nemesis import accounts  # noqa: E402
from soak.nemesis.network import Network  # noqa: E402
from soak.nemesis.run import IN_EVERY_RUN, missing  # noqa: E402


def test_a_cluster_keeps_its_promises_through_a_round_of_faults(tmp_path):
    run = run_script("soak", "nemesis", "20s", "--seed=1", scratch=tmp_path)
    assert run.returncode == 0, run.stdout
    assert run.stdout.startswith("seed 1\n")
    for what in IN_EVERY_RUN:
        assert re.search(rf"^ *[1-9][\d,]* {what}$", run.stdout, re.MULTILINE), run.stdout


def test_a_fault_that_never_happened_is_missed():
    counts = Counter(IN_EVERY_RUN)
    assert missing(counts, rounds=1) == []
    assert "nodes wiped" in missing(counts, rounds=2)
    assert missing(counts - Counter(["logs filled"]), rounds=1) == ["logs filled"]


def test_a_link_that_is_cut_passes_nothing_until_it_heals():
    with Exporter() as server:
        network = Network()
        host, _, port = network.add(("client", "server"), server.address).partition(":")
        with socket.create_connection((host, int(port)), timeout=0.3) as client:
            with network.without(network.links_of("server")):
                client.sendall(b"GET / HTTP/1.1\r\n\r\n")
                with pytest.raises(TimeoutError):
                    client.recv(100)
                assert not server.requests
            client.settimeout(60)
            assert client.recv(100).startswith(b"HTTP/1.1 404")


def delete(tocsin: Tocsin, selector: str) -> None:
    assert tocsin.post("/api/v1/admin/tsdb/delete_series", params={"match[]": selector}).status_code == 204


def test_a_partial_answer_is_noticed(tocsin):
    samples = accounts.Samples()
    assert samples.step(tocsin)
    (moment,) = samples.acknowledged
    samples.select(tocsin, moment)
    for name in accounts.AGGREGATES:
        samples.aggregate(tocsin, moment, name)
    for extreme in ["topk", "bottomk"]:
        (row,) = tocsin.query(f"{extreme}(1, ledger)", time=moment / 1000)
        delete(tocsin, f'ledger{{lane="{row["metric"]["lane"]}"}}')
    with pytest.raises(AssertionError, match="selected 38 of the 40 samples"):
        samples.select(tocsin, moment)
    for name in ["count", "min", "max", "sum"]:
        with pytest.raises(AssertionError, match=f"answered {name}"):
            samples.aggregate(tocsin, moment, name)


def test_a_lost_part_of_a_backlog_is_noticed_and_so_is_one_that_outlives_its_deletion(tocsin):
    backlog = accounts.Backlog(0)
    assert backlog.step(tocsin) and backlog.step(tocsin) and backlog.check(tocsin)
    delete(tocsin, "backlog_1")
    for deleted, wanted in [(False, 200000), (True, 0)]:
        with pytest.raises(AssertionError, match=f"a count of 100000.0 for .*, not {wanted}"):
            backlog.check(tocsin, deleted)


def test_a_wrong_total_is_noticed(tocsin):
    deltas = accounts.Deltas()
    while len(deltas) < 3:
        deltas.step(tocsin)
    assert deltas.check(tocsin)
    moment, total = min(deltas.totals.items())
    tocsin.write([({"__name__": "deltas_total"}, [(moment, 2 * total)])])
    with pytest.raises(AssertionError, match=f"a total of {2 * total}.0 at {moment}, not {total}"):
        deltas.check(tocsin)


def test_a_false_recovery_is_noticed(start):
    with accounts.Pages() as pages:
        tocsin = start(Tocsin, config=pages.config(), files=pages.files() | {pages.url_file: pages.url_of("only")})
        switch = pages.hold(tocsin, pages.groups[0])
        wait_until(lambda: pages.told(switch), "a notice", 60)
        pages.check_recoveries()
        assert pages.attempts["only"] > 0
        labels = {"__name__": "switch", "group": pages.groups[0], "switch": switch}
        tocsin.write([(labels, [(now_ms(), 0)])])
        wait_until(lambda: pages.told(switch, "resolved"), "the recovery", 60)
        with pytest.raises(AssertionError, match="told as resolved while it was on"):
            pages.check_recoveries()
