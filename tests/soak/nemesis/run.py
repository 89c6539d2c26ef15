"""Rounds in which the nodes, the brokers and the receiver each have their faults, in turn and beside each other."""

import random
import time
from collections import Counter
from collections.abc import Callable, Sequence
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from functools import partial
from pathlib import Path

from support.waiting import now_ms

from .faults import BrokerFaults, NodeFaults, ReceiverFaults, cut_off, killed, paused, split_off, wiped
from .subject import PATIENCE, Patient, Subject

Fault = Callable[[], None]

LONGEST_ROUND = 150  # seconds, as a rule
# A run fails unless each of these was counted.
IN_EVERY_RUN = [
    "nodes killed", "nodes paused", "nodes cut off", "nodes added", "nodes removed",
    "brokers killed", "brokers paused", "brokers cut off",
    "logs filled", "seals while catching up", "leases lapsed with a notice taken", "failures of the receiver",
    "writes acknowledged during faults", "selectors answered during faults", "aggregates answered during faults",
    "deltas acknowledged during faults",
]
FROM_THE_SECOND_ROUND = [
    "nodes wiped", "brokers split off", "majorities of brokers killed", "backlogs deleted", "bursts of records",
]


def missing(counts: Counter[str], rounds: int) -> list[str]:
    return [what for what in IN_EVERY_RUN + (FROM_THE_SECOND_ROUND if rounds > 1 else []) if not counts[what]]


class Nemesis:
    """Each kind of fault has random numbers of its own, so that a seed gives each the same order on any machine."""

    def __init__(self, subject: Subject, seed: int) -> None:
        self.subject = subject
        self.nodes = NodeFaults(subject, random.Random(f"{seed} nodes"), self.say)
        self.brokers = BrokerFaults(subject, random.Random(f"{seed} brokers"), self.say)
        self.receiver = ReceiverFaults(subject, random.Random(f"{seed} receiver"), self.say)

    @staticmethod
    def say(text: str) -> None:
        """With the time as the nodes' logs have it."""
        print(f"{time.strftime('%H:%M:%S', time.gmtime())} {text}\n", end="")

    def play_round(self, number: int) -> None:
        nodes, brokers = self.nodes, self.brokers
        of_nodes = [partial(nodes.harm, paused), nodes.lapse, nodes.fill_log]
        of_brokers = [partial(brokers.harm, harm) for harm in (killed, paused, cut_off)]
        if number == 1:
            of_nodes += [nodes.add, nodes.remove]
        else:
            of_nodes += [nodes.resize, nodes.resize, *(partial(nodes.harm, harm) for harm in (killed, cut_off, wiped))]
            of_brokers += [partial(brokers.harm, split_off), brokers.kill_most, brokers.burst]
        nodes.rng.shuffle(of_nodes)
        brokers.rng.shuffle(of_brokers)
        longest_rest = 2 if number == 1 else 15
        self._beside_each_other(
            partial(self._in_turn, of_nodes, nodes.rng, 1),
            partial(self._in_turn, of_brokers, brokers.rng, longest_rest),
            partial(self._in_turn, [self.receiver.fail] * min(number + 1, 4), self.receiver.rng, 5 * longest_rest / 2),
        )
        for _ in range(3):
            if not self.subject.counts["seals while catching up"]:
                nodes.fill_log()

    def _in_turn(self, faults: Sequence[Fault], rng: random.Random, longest_rest: float) -> None:
        for fault in faults:
            self.subject.rest(rng.uniform(0, longest_rest))
            fault()

    def _beside_each_other(self, *tracks: Fault) -> None:
        with ThreadPoolExecutor(len(tracks)) as pool:
            try:
                for ended in wait([pool.submit(track) for track in tracks], return_when=FIRST_EXCEPTION).done:
                    ended.result()
            except BaseException:
                self.subject.failed.set()
                raise


def print_report(subject: Subject) -> None:
    samples, pages = subject.samples, subject.pages
    for what, count in sorted(subject.counts.items()):
        print(f"{count:>12,} {what}")
    print(f"samples       {len(samples):,} of {samples.series():,} series acknowledged, all read back from every node")
    print(f"deltas        {len(subject.deltas):,} acknowledged, {subject.deltas.resent} sent again, each counted once")
    print(f"rule changes  {len(subject.load.rules):,} acknowledged, all in effect")
    print(f"notices       {len(pages):,} owed, all received; {pages.refused.total():,} attempts refused; "
          f"{pages.repeats()} repeats, same key; {pages.renewed} after a rejection; no false recovery")


def run(folder: Path, duration: int, seed: int) -> None:
    """Starts rounds while there is time for one, and at least one."""
    print(f"seed {seed}")
    deadline, rounds = time.monotonic() + duration, 0
    with Subject(folder) as subject:
        nemesis = Nemesis(subject, seed)
        subject.start()
        # These stay on throughout, so that there is always something to resolve falsely.
        for group in subject.pages.groups:
            subject.pages.hold(subject.nodes[0], group)
        for node in subject.nodes:
            subject.start_clients(node)
        with subject.load.running(subject.nodes, only=["rule", "switch", "delta"]):
            while rounds == 0 or time.monotonic() + LONGEST_ROUND < deadline:
                rounds += 1
                since = now_ms() - 5000
                nemesis.play_round(rounds)
                subject.wait_until_well()
                subject.samples.check(Patient(subject, subject.nodes[rounds % len(subject.nodes)]), since)
                nemesis.say(f"round {rounds} is accounted for")
        for node in subject.nodes:
            subject.stop_clients(node)
        subject.pages.settle(subject.nodes[0], PATIENCE)
        subject.pages.check_recoveries()
        subject.pages.check()
        for node in subject.nodes:
            subject.samples.check(Patient(subject, node))
            subject.load.rules.check(Patient(subject, node))
            subject.wait_for(lambda: nemesis.nodes.backlog.check(node), "the backlog to be read")
            subject.wait_for(lambda: subject.deltas.check(node), "the totals to be read")

    print_report(subject)
    assert not missing(subject.counts, rounds), f"these never happened: {missing(subject.counts, rounds)}"
