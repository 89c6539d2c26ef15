"""Each fault lasts until it is seen to have had its effect, is then counted, and is undone."""

import contextlib
import itertools
import random
import re
import shutil
import signal
import socket
import threading
from collections.abc import Callable, Iterator
from pathlib import Path

import requests

from support.cluster import Broker, Node
from support.ledgers import attempt
from support.process import Process

from .accounts import RECEIVER_FAULTS, Backlog
from .network import Link
from .subject import Subject

Harm = Callable[[Subject, Process], contextlib.AbstractContextManager]

# The outbox commits a notice's state, and nothing before it, when it takes the notice to send it. A commit is
# compressed, but its first key stands as it is, after a few bytes of flags, term and lengths.
TAKING_A_NOTICE = re.compile(rb"PUB tocsin\.state [^\r]*\r\nNATS/1.0\r\n[^\r]*\r\n\r\n.{12,17}o/s/", re.DOTALL)
FEWEST_NODES, MOST_NODES = 2, 4
BURST = 21_000  # records; a writer's first dictionary lasts for 20,000


@contextlib.contextmanager
def killed(_: Subject, process: Process) -> Iterator[None]:
    status = process.stop(signal.SIGKILL)
    assert status == -signal.SIGKILL, f"{process.home.name} had ended by itself, with {status}"
    yield
    process.start()


@contextlib.contextmanager
def wiped(subject: Subject, node: Process) -> Iterator[None]:
    with killed(subject, node):
        shutil.rmtree(node.home / "data")
        yield


@contextlib.contextmanager
def paused(_: Subject, process: Process) -> Iterator[None]:
    process.pause()
    yield
    process.resume()


def cut_off(subject: Subject, process: Process) -> contextlib.AbstractContextManager:
    """A node can still call the other nodes, and its clients still reach it."""
    return subject.network.without(subject.network.links_of(process.home.name))


def split_off(subject: Subject, broker: Process) -> contextlib.AbstractContextManager:
    """From the other brokers only, so that it still has its nodes and may give them stale answers."""
    brokers = {each.home.name for each in subject.brokers}
    return subject.network.without([link for link in subject.network.links_of(broker.home.name) if link[0] in brokers])


def large_blocks(partition: Path) -> set[Path]:
    """Only a backlog makes any."""
    with contextlib.suppress(FileNotFoundError):
        return {block for block in partition.glob("*.sst") if block.stat().st_size > 500_000}
    return set()


def terms_of(node: Node) -> list[str]:
    """What it has logged of taking and giving up the lead, since its last start."""
    return re.findall(r"info this node (leads now|no longer leads)", node.log().rpartition(" is starting")[2])


def words(harm: Harm) -> str:
    return harm.__name__.replace("_", " ")


class Faults:
    def __init__(self, subject: Subject, rng: random.Random, say: Callable[[str], None]) -> None:
        self.subject, self.rng, self.say = subject, rng, say

    def count(self, what: str) -> None:
        self.subject.counts[what] += 1


class NodeFaults(Faults):
    backlog: Backlog | None = None

    def harm(self, harm: Harm) -> None:
        """The leader half of the time, and until its lease has ended. One that is killed may come back sooner."""
        subject = self.subject
        leads, other, briefly = self.rng.random() < 0.5, self.rng.choice(subject.nodes), self.rng.random() < 0.5
        if harm is wiped:
            subject.wait_until_well()  # or it may hold the only copy of a partition
        node = subject.wait_for(subject.seen_leader, "a leader") if leads else other
        self.say(f"{node.name} is {words(harm)}")
        with subject.away(node), harm(subject, node):
            if harm is killed and briefly:
                subject.rest(1)
            else:
                subject.wait_for(lambda: self._is_missed(node), f"the lease of {node.name} to end")
        self.count(f"nodes {words(harm)}")
        if harm is wiped:
            subject.wait_until_well()

    def _is_missed(self, node: Node) -> bool:
        members = self.subject.members()
        return bool(members) and not members.get(node.name, {}).get("live")

    def lapse(self) -> None:
        """Cuts off the leader between taking a notice and sending it. It must not send it once another leads."""
        subject, network = self.subject, self.subject.network
        caught: list[tuple[Node, list[Link], int]] = []
        once = threading.Lock()

        def watch(link: Link, data: bytes) -> None:
            if TAKING_A_NOTICE.search(data):
                node = subject.named(link[0])
                terms = terms_of(node)
                if terms[-1:] == ["leads now"] and once.acquire(blocking=False):
                    network.cut(links := network.links_of(node.name))
                    caught.append((node, links, len(terms)))

        network.watch = watch
        ((node, links, known),) = subject.wait_for(lambda: caught, "the leader to take a notice")
        network.watch = None
        self.say(f"{node.name} is cut off, with a notice taken")
        with subject.away(node):
            subject.wait_for(lambda: subject.seen_leader() not in (None, node), "another leader")
            sent = subject.pages.attempts[node.name]
            network.heal(links)
            subject.wait_for(lambda: terms_of(node)[known:], f"{node.name} to step down")
            late = subject.pages.attempts[node.name] - sent
            assert not late or terms_of(node)[known + 1:], f"{node.name} sent a notice after its lease ended"
        self.count("nodes cut off")
        self.count("leases lapsed with a notice taken")

    def add(self) -> None:
        node = self.subject.new_node()
        self.say(f"{node.name} is added")
        with self.subject.away(node):
            node.start()
            self.subject.start_clients(node)
            self.subject.wait_for(lambda: self._serves(node), f"{node.name} to serve a partition")
        self.count("nodes added")

    @staticmethod
    def _states(node: Node, witness: Node) -> dict[str, str]:
        """Of its copies of partitions, by the name of their folder."""
        return {
            f"series-{number}": owner["state"]
            for number, partition in enumerate((witness.status() or {"partitions": []})["partitions"])
            for owner in partition["owners"] if owner["node"] == node.name
        }

    def _serves(self, node: Node) -> bool:
        node.assert_running()
        return "serving" in self._states(node, node).values()

    def remove(self) -> None:
        subject, node = self.subject, self.rng.choice(self.subject.nodes)
        self.say(f"{node.name} is removed")
        subject.wait_until_well()  # it refuses unless two others are up
        with subject.away(node):
            subject.wait_for(lambda: self._ask_to_remove(node), "the removal to be accepted")
            subject.wait_for(lambda: not node.running(), f"{node.name} to leave")
            assert node.popen.returncode == 0, f"{node.name} ended with {node.popen.returncode}"
            subject.nodes.remove(node)
        subject.stop_clients(node)
        self.count("nodes removed")

    def _ask_to_remove(self, node: Node) -> bool:
        try:
            reply = self.subject.present()[0].post("/tocsin.v1.ClusterService/RemoveNode", json={"name": node.name})
        except requests.RequestException:
            return False
        return reply.ok or not node.running()

    def resize(self) -> None:
        size = len(self.subject.nodes)
        grows = size == FEWEST_NODES or (size < MOST_NODES and self.rng.random() < 0.5)
        self.add() if grows else self.remove()

    def fill_log(self) -> None:
        """Kills all nodes but one, so that the log cannot be trimmed. They come back on slow links."""
        subject = self.subject
        self._delete_backlog()
        survivor = self.rng.choice(subject.nodes)
        others = subject.but(survivor)
        subject.wait_for(lambda: self._is_trimmed(survivor), "the last backlog to leave the log")
        self.say(f"all nodes but {survivor.name} are killed, and the log is filled")
        backlog = self.backlog = Backlog(subject.counts["logs filled"])
        with subject.away(*others), contextlib.ExitStack() as harms:
            for node in others:
                harms.enter_context(killed(subject, node))
                self.count("nodes killed")
            subject.wait_for(lambda: not backlog.step(survivor) and self._is_full(survivor), "a full log", pause=0)
            self.count("logs filled")
            subject.counts["samples in backlogs"] += len(backlog)
            subject.rest(self.rng.uniform(1, 3))
            # Until then, their last heartbeats say that they have caught up.
            subject.wait_for(lambda: all(map(self._is_missed, others)), "their leases to end")
            # Slower each time, until a seal has been seen.
            rate = 5e6 / (1 if subject.counts["seals while catching up"] else subject.counts["logs filled"])
            subject.network.bytes_a_second = {node.name: rate for node in others}
            folders = [folder for node in others for folder in node.data.glob("cluster/series-*/")]
            blocks = {folder: large_blocks(folder) for folder in folders}
            self.say(f"they catch up with {len(backlog):,} samples")
        subject.wait_for(lambda: self._has_sealed_or_caught_up(others, survivor, blocks), "the nodes to catch up")
        if self.rng.random() < 0.5:  # most likely with a block whose records it will apply again
            self.say(f"{others[0].name} is killed")
            with subject.away(others[0]), killed(subject, others[0]):
                self.count("nodes killed")
        subject.network.bytes_a_second = {}
        subject.wait_for(lambda: backlog.check(others[0]), "the backlog to be read")

    @staticmethod
    def _is_trimmed(node: Node) -> bool:
        partition = (node.status() or {"partitions": [{}]})["partitions"][0]
        return int(partition.get("last_record", 0)) > 0 and int(partition["log_bytes"]) < 2**20

    @staticmethod
    def _is_full(node: Node) -> bool:
        return "the log is full" in node.post("/api/v1/import/prometheus", data="probe 1").text

    def _has_sealed_or_caught_up(self, nodes: list[Node], witness: Node, blocks: dict[Path, set[Path]]) -> bool:
        """A node serves no metrics while it catches up, so a seal shows only by its block."""
        for node in nodes:
            node.assert_running()
        sealed = [folder for folder, before in blocks.items() if large_blocks(folder) - before]
        states = {node: self._states(node, witness) for node in nodes}
        for node, folder in itertools.product(nodes, sealed):
            if folder.is_relative_to(node.data) and states[node].get(folder.name) == "filling":
                self.count("seals while catching up")
                return True
        return all(set(each.values()) == {"serving"} for each in states.values())

    def _delete_backlog(self) -> None:
        """Checks the last one once more, and deletes it, so that a long run needs no more disk than a short one."""
        if (backlog := self.backlog) is None:
            return
        subject, node, match = self.subject, self.rng.choice(self.subject.nodes), {"match[]": backlog.selector}
        subject.wait_for(lambda: backlog.check(node), "the backlog to be read")
        subject.wait_for(lambda: attempt(node, "/api/v1/admin/tsdb/delete_series", params=match), "a deletion")
        for node in subject.nodes:
            subject.wait_for(lambda: backlog.check(node, deleted=True), "the deleted backlog to be read")
        self.count("backlogs deleted")


class BrokerFaults(Faults):
    def harm(self, harm: Harm) -> None:
        """The broker that leads the most streams, until the others have taken them over and all goes on."""
        subject = self.subject
        led = subject.wait_for(self._leaders, "every stream to have a leader")
        broker = max(led, key=led.get)
        others = [other for other in subject.brokers if other is not broker]
        self.say(f"{broker.home.name} is {words(harm)}")
        with harm(subject, broker), subject.during_fault():
            subject.wait_for(lambda: sum(map(Broker.streams_led, others)) >= sum(led.values()), "elections")
            answers, successes = subject.samples.answers_of.copy(), subject.successes()
            subject.wait_for(
                lambda: all(subject.samples.answers_of[node] > answers[node] for node in subject.present())
                and len(subject.successes() - successes) == len(successes),
                f"every node to answer, and every client to succeed, without {broker.home.name}",
            )
        self.count(f"brokers {words(harm)}")

    def _leaders(self) -> dict[Broker, int] | None:
        led = {broker: broker.streams_led() for broker in self.subject.brokers}
        streams = {broker.get("/jsz").json()["streams"] for broker in led}
        return led if streams == {sum(led.values())} else None

    def kill_most(self) -> None:
        brokers = self.rng.sample(self.subject.brokers, self.rng.choice([2, 3]))
        self.say(f"{len(brokers)} brokers are killed")
        with contextlib.ExitStack() as harms:
            for broker in brokers:
                harms.enter_context(killed(self.subject, broker))
            self.subject.rest(self.rng.uniform(1, 10))
        self.count("majorities of brokers killed")

    def burst(self) -> None:
        """Of the empty records that queries append. It ends the references by which a new writer names its series."""
        subject, broker = self.subject, self.rng.choice(self.subject.brokers)
        self.say(f"{BURST:,} empty records are appended")
        goal = subject.wait_for(lambda: self._last_record(broker), "the log") + BURST
        host, _, port = broker.client_address.partition(":")
        with socket.create_connection((host, int(port))) as client, subject.during_fault():
            client.sendall(b'CONNECT {"verbose":false}\r\n')

            def append() -> bool:
                before = self._last_record(broker)
                client.sendall(b"PONG\r\n" + b"PUB tocsin.samples 0\r\n\r\n" * 500)
                for _ in range(20):  # an election may drop some
                    subject.rest(0.1)
                    if self._last_record(broker) >= before + 500:
                        break
                return before >= goal

            subject.wait_for(append, "the records to be stored", pause=0)
        self.count("bursts of records")

    @staticmethod
    def _last_record(broker: Broker) -> int:
        return sum(stream["state"]["last_seq"] for stream in broker.streams() if stream["name"] == "tocsin_samples")


class ReceiverFaults(Faults):
    def fail(self) -> None:
        """Until it has refused a notice, and a little longer."""
        subject, fault = self.subject, self.rng.choice(RECEIVER_FAULTS)
        before = subject.pages.refused[fault]
        self.say(f"the receiver fails ({fault})")
        subject.pages.fault = fault
        subject.wait_for(lambda: subject.pages.refused[fault] > before, "a notice to refuse")
        subject.rest(self.rng.uniform(0, 2))
        subject.pages.fault = None
        self.count("failures of the receiver")
