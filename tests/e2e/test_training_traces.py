"""Backtests of the training pack, with its default parameters, on real runs.

The faults that are put into copies of healthy runs are made up.
"""

import itertools
import math
import random
import statistics
import subprocess
from dataclasses import dataclass

import pytest

from support import traces
from support.paths import tocsin_binary
from support.rpc import JsonDoor
from support.servers import Tocsin
from support.traces import Run, mlperf, nanogpt, pai

START = 1_700_000_000
MINUTE, HOUR = 60, 3600
HANG, STRAGGLER, NAN, SPIKE = "TrainingHung", "TrainingStraggler", "TrainingLossNotFinite", "TrainingLossSpike"
SLOWED, COLLAPSE = "TrainingSlowedDown", "TrainingLossCollapsed"
STEP_TIME, LOSS = "training_step_duration_seconds", "training_loss"
WORKSPACES = (f"run-{number}" for number in itertools.count())


@dataclass
class Firing:
    rule: str
    rank: str
    start: float
    end: float | None
    job: str


@dataclass
class Outcome:
    fired: list[Firing]
    judged: dict[str, int]  # the most series that each rule compared at one check

    def only(self, rule: str) -> Firing:
        assert [firing.rule for firing in self.fired] == [rule]
        return self.fired[0]


@pytest.fixture(scope="module")
def server(start_for_module) -> Tocsin:
    return start_for_module(Tocsin, flags=["--storage.tsdb.retention.time=100y"])


def backtest(server: Tocsin, workspace: str, start: float, length: float, params=None, only=()) -> Outcome:
    reply = JsonDoor(server)(
        "InsightService/Backtest",
        workspace,
        template_use={"template": "training", "params": params or {}},
        only=list(only),
        start=str(start),
        end=str(start + length),
    )
    assert reply["failed_checks"] == 0, reply["first_error"]

    def since_start(milliseconds):
        return milliseconds and int(milliseconds) / 1000 - start

    fired = [
        Firing(
            one["labels"]["alertname"],
            one["labels"].get("rank", ""),
            since_start(one["start_ms"]),
            since_start(one.get("end_ms")),
            one["labels"]["training_job"],
        )
        for one in reply["intervals"]
    ]
    return Outcome(fired, {rule["name"]: rule["most_series"] for rule in reply["rules"]})


def replay(server: Tocsin, run: Run, after: float = 0, only=()) -> Outcome:
    """Backtests the run, and `after` seconds more, in a workspace of its own."""
    return replay_jobs(server, {"run": run}, after, only)


def replay_jobs(server: Tocsin, jobs: dict[str, Run], after: float = 0, only=()) -> Outcome:
    workspace = next(WORKSPACES)
    for job, run in jobs.items():
        lines = (
            f'{metric}{{training_job="{job}",rank="{rank}"}} {value} {round((START + time) * 1000)}\n'
            for (metric, rank), samples in run.series.items()
            for time, value in samples
        )
        server.import_text("".join(lines), workspace)
    return backtest(server, workspace, START, max(run.length for run in jobs.values()) + after, only=only)


def import_trace(server: Tocsin, name: str, *options: str) -> str:
    workspace = next(WORKSPACES)
    command = [tocsin_binary(), "import", traces.trace(name), "--server", server.url, "--workspace", workspace]
    subprocess.run([*command, "--label", "training_job=run", *options], check=True, capture_output=True)
    return workspace


def backtest_pai_file(server: Tocsin, job: int) -> Outcome:
    columns = ["--time-column=time", "--value-column=batch_time_norm", "--label-column=worker=rank"]
    workspace = import_trace(server, f"pai-worker-batch-time-job{job}", *columns, "--time-unit=s", f"--start={START}")
    return backtest(server, workspace, START, pai(job).length, {"step_time_metric": "batch_time_norm"})


def assert_workers_5_and_6_straggle(outcome: Outcome, stretch: float = 1) -> None:
    """Others are named too, each while it really is slower than it was in its best tenth."""
    lasting = [one for one in outcome.fired if 18_500 < one.start / stretch < 19_500]
    assert sorted((one.rule, one.rank, one.end) for one in lasting) == [(STRAGGLER, "5", None), (STRAGGLER, "6", None)]
    run = pai(4)
    for one in outcome.fired:
        samples = run.series[STEP_TIME, one.rank]
        before = [value for time, value in samples if time * stretch <= one.start]
        lately = [value for time, value in samples if 0 <= one.start - time * stretch < 4 * MINUTE]
        assert statistics.median(lately) > 1.14 * statistics.quantiles(before, n=10)[0], one


def test_workers_5_and_6_of_pai_job_4_straggle_to_the_end(server):
    assert_workers_5_and_6_straggle(backtest_pai_file(server, 4))


@pytest.mark.parametrize("stretch, scale", [(0.5, 1e-3), (3, 40)])
def test_they_do_at_another_pace_and_in_another_unit(server, stretch, scale):
    run = pai(4).stretched(stretch).edited(STEP_TIME, lambda time: time * scale)
    assert_workers_5_and_6_straggle(replay(server, run, only=[STRAGGLER]), stretch)


@pytest.mark.parametrize("job", [1, 2])
def test_pai_jobs_1_and_2_are_quiet_until_a_worker_is_slowed(server, job):
    healthy = backtest_pai_file(server, job)
    assert (healthy.fired, healthy.judged[STRAGGLER]) == ([], 10)

    slowed = pai(job).edited(STEP_TIME, lambda time: 2.2 * time, start=900, rank="1")
    firing = replay(server, slowed, only=[STRAGGLER]).only(STRAGGLER)
    assert (firing.rank, firing.end) == ("1", None)
    assert 900 < firing.start < 900 + 8 * MINUTE


def mild_slowdowns():
    """Each healthy run, the ranks that the job keeps, those that are slowed, and when."""
    everyone = [str(rank) for rank in range(10)]
    for run, at in itertools.product([pai(1), pai(2)], [700, 1200, 1700, 2100]):
        for slowed in [*([rank] for rank in everyone), everyone[::2], everyone]:
            yield run, everyone, slowed, at
        yield run, ["0", "9"], ["9"], at
    for run, at in itertools.product([mlperf(1), mlperf(2), nanogpt(1), nanogpt(2)], [700, 1200, 1700, 2100]):
        yield run, [""], [""], at


def test_most_slowdowns_of_a_fifth_for_five_minutes_are_found_and_no_one_else_is_named(server):
    """The counts in docs/packs.md."""
    jobs, wanted = {}, {}
    for number, (run, ranks, slowed, at) in enumerate(mild_slowdowns()):
        run = Run({(STEP_TIME, rank): run.series[STEP_TIME, rank] for rank in ranks}).cut(at + 10 * MINUTE)
        for rank in slowed:
            run = run.edited(STEP_TIME, lambda time: 1.2 * time, at, at + 5 * MINUTE, rank)
        jobs[str(number)] = run
        alerts = [(SLOWED, "")] if len(slowed) == 10 else [(STRAGGLER, rank) for rank in slowed]
        wanted |= {(str(number), *alert): at for alert in alerts}
    fired = replay_jobs(server, jobs, only=[STRAGGLER, SLOWED]).fired
    delays = [one.start - wanted.get((one.job, one.rule, one.rank), math.inf) for one in fired]
    found = [delay for delay in delays if 0 < delay < 8 * MINUTE]
    print(f"{len(found)} of {len(wanted)} found, {len(fired) - len(found)} false; {statistics.median(found)} s")
    assert len(found) == len(fired) and len(found) >= 0.9 * len(wanted)


@pytest.mark.parametrize(
    "seconds, pause", [(5, 200), (5, 10 * MINUTE), (2 * MINUTE, 0)], ids=["checkpoints", "evaluations", "slow-steps"]
)
def test_a_scrape_that_repeats_one_slow_step_names_no_one(server, seconds, pause):
    noise = random.Random(1)
    times = [step * seconds + step * seconds // 1500 * pause for step in range(1, 2 * HOUR // seconds)]
    series = {(STEP_TIME, str(rank)): [(time, noise.lognormvariate(0, 0.1)) for time in times] for rank in range(16)}
    outcome = replay(server, Run(series).scraped(15, times[-1]), only=[STRAGGLER, SLOWED])
    assert (outcome.fired, outcome.judged[STRAGGLER]) == ([], 16)


def test_a_new_run_under_an_old_name_is_not_compared_with_the_old_one(server):
    old, new = nanogpt(1).cut(50 * MINUTE), nanogpt(2).cut(HOUR).edited(STEP_TIME, lambda time: 2 * time)
    later = new.each(lambda metric, rank, samples: [(time + 53 * MINUTE, value) for time, value in samples])
    both = old.each(lambda metric, rank, samples: samples + later.series[metric, rank])
    assert replay(server, both).fired == []
    assert replay(server, both.edited(STEP_TIME, lambda time: 1.2 * time, 90 * MINUTE)).only(STRAGGLER).end is None


@pytest.mark.parametrize(
    "run",
    [
        pytest.param(lambda: mlperf(1), id="mlperf-1"),
        pytest.param(lambda: mlperf(2), id="mlperf-2"),
        pytest.param(lambda: nanogpt(1).cut(15 * MINUTE).stretched(120).ended(), id="steps-of-minutes"),
        pytest.param(lambda: mlperf(2).scraped(15, 3 * HOUR), id="repeated-after-its-end"),
        pytest.param(lambda: nanogpt(1), id="nanogpt-1"),
        pytest.param(lambda: nanogpt(2), id="nanogpt-2"),
        pytest.param(lambda: nanogpt(1).stretched(0.1).edited(LOSS, lambda loss: loss / 500), id="quick-and-small"),
        pytest.param(lambda: nanogpt(2).scraped(15, 8 * HOUR), id="scraped"),
    ],
)
def test_a_healthy_run_is_quiet_and_its_end_is_no_hang(server, run):
    outcome = replay(server, run(), after=2 * HOUR)
    assert outcome.fired == []
    assert [outcome.judged[rule] for rule in (HANG, STRAGGLER, NAN, SPIKE)] == [1, 1, 1, 1]


def test_the_nodes_of_a_healthy_run_draw_alike_until_one_is_held_back(server):
    rule, name = "TrainingCardHeldBack", "mlperf-gpt3-run1-node-power"
    workspace = import_trace(server, name, "--label-column=node", "--value-column=power_watts")
    table = traces.rows(name)
    start = min(int(row["timestamp_ms"]) for row in table) // 1000

    def outcome() -> Outcome:
        return backtest(server, workspace, start, 55 * MINUTE, {"power_metric": "power_watts"})

    healthy = outcome()
    assert (healthy.fired, healthy.judged[rule]) == ([], 64)

    node = table[0]["node"]
    series = f'power_watts{{training_job="run",node="{node}"}}'
    halved = (f'{series} {int(row["power_watts"]) / 2} {row["timestamp_ms"]}\n' for row in table if row["node"] == node)
    server.import_text("".join(halved), workspace)
    outcome().only(rule)


@pytest.mark.parametrize("run", [mlperf, nanogpt])
@pytest.mark.parametrize("repeated", [False, True], ids=["samples-stop", "samples-repeat"])
def test_a_hung_run_keeps_firing(server, run, repeated):
    hung = run(1).cut(30 * MINUTE)
    outcome = replay(server, hung.scraped(30, 6 * HOUR)) if repeated else replay(server, hung, after=6 * HOUR)
    firing = outcome.only(HANG)
    assert 35 * MINUTE < firing.start < 39 * MINUTE and firing.end is None


def test_a_stall_ends_when_the_steps_go_on(server):
    def delay(metric, rank, samples):
        return [(time + (15 * MINUTE if time > 30 * MINUTE else 0), value) for time, value in samples]

    firing = replay(server, mlperf(2).each(delay), after=HOUR).only(HANG)
    assert 35 * MINUTE < firing.start < 39 * MINUTE and 45 * MINUTE < firing.end < 47 * MINUTE


def test_a_hang_of_slow_steps_is_told_before_half_an_hour(server):
    firing = replay(server, mlperf(1).stretched(20).cut(5 * HOUR), after=HOUR).only(HANG)
    assert 5 * HOUR + 5 * MINUTE < firing.start < 5 * HOUR + 30 * MINUTE


@pytest.mark.parametrize("run", [mlperf, nanogpt])
def test_a_slowdown_of_a_healthy_run_fires(server, run):
    slowed = run(2).cut(50 * MINUTE).edited(STEP_TIME, lambda time: 2 * time, start=30 * MINUTE)
    firing = replay(server, slowed).only(STRAGGLER)
    assert 30 * MINUTE < firing.start < 38 * MINUTE and firing.end is None


@pytest.mark.parametrize("run", [mlperf, nanogpt])
def test_a_single_nan_fires_at_once(server, run):
    healthy = run(1).cut(50 * MINUTE)
    time = next(time for time, _ in healthy.series[LOSS, ""] if time > 30 * MINUTE)
    firing = replay(server, healthy.edited(LOSS, lambda _: math.nan, time, time + 0.001)).only(NAN)
    assert time < firing.start <= time + 45


@pytest.mark.parametrize(
    "run, at, lasts, scale",
    [(nanogpt, 2 * HOUR, 30, 1), (nanogpt, 40 * MINUTE, 30, 1e4), (mlperf, 30 * MINUTE, 20 * MINUTE, 1)],
)
def test_a_loss_that_doubles_for_some_steps_is_a_spike(server, run, at, lasts, scale):
    scaled = run(1).cut(at + 25 * MINUTE).edited(LOSS, lambda loss: loss * scale)
    firing = replay(server, scaled.edited(LOSS, lambda loss: 2 * loss, at, at + lasts)).only(SPIKE)
    assert at < firing.start < at + lasts + MINUTE and firing.end is not None


def test_a_loss_that_sticks_at_a_high_value_is_a_spike(server):
    replay(server, nanogpt(2).cut(HOUR).edited(LOSS, lambda _: 10, 50 * MINUTE, 51 * MINUTE)).only(SPIKE)


@pytest.mark.parametrize("rule, level", [(SPIKE, 11), (COLLAPSE, 0.001), (COLLAPSE, 0)])
def test_a_loss_that_diverges_or_collapses_early_fires_for_good(server, rule, level):
    noise = random.Random(1)
    jobs = {}
    for number, at in itertools.product([1, 2], [2, 5, 9]):
        run = nanogpt(number).cut(45 * MINUTE).edited(LOSS, lambda _: level * noise.uniform(0.95, 1.05), at * MINUTE)
        jobs |= {f"{at} {number} pushed": run, f"{at} {number} scraped": run.scraped(30, 45 * MINUTE)}
    fired = replay_jobs(server, jobs).fired
    assert sorted((one.job, one.rule, one.end) for one in fired) == [(job, rule, None) for job in sorted(jobs)]
    assert all(0 < one.start - int(one.job.split()[0]) * MINUTE < 6 * MINUTE for one in fired)


def test_a_loss_that_glides_to_zero_or_reads_zero_during_a_restart_is_quiet(server):
    run = nanogpt(1).cut(HOUR)
    gliding = Run({(LOSS, ""): [(time, loss * math.exp(-time / 60)) for time, loss in run.series[LOSS, ""]]})
    restarted = run.edited(LOSS, lambda _: 0, 1800, 2200).edited("training_step", lambda _: 0, 1800, 2200)
    jobs = {"gliding": gliding, "restarted": restarted.scraped(15, HOUR)}
    assert replay_jobs(server, jobs, only=[SPIKE, COLLAPSE]).fired == []


def test_backfill_stores_what_a_late_pack_would_have_recorded(start):
    server = start(Tocsin, config={"packs": [{"name": "training"}]}, flags=["--storage.tsdb.retention.time=100y"])
    server.import_text("".join(f'training_step{{job="a"}} {i} {(START + 10 * i) * 1000}\n' for i in range(100)))
    door = JsonDoor(server)
    span = {"start": str(START), "end": str(START + 1000)}
    assert door("InsightService/Backtest", group="training", only=[HANG], **span)["rules"][0]["most_series"] == 1
    assert server.query("training:step", time=START + 900) == []

    reply = door("InsightService/Backfill", groups=["training"], **span)
    assert (reply["failed_checks"], reply["samples_refused"]) == ("0", "0")
    assert int(reply["samples_written"]) > 100
    assert 86 < server.values('training:step{training_job="a"}', time=START + 900)[0] <= 90
