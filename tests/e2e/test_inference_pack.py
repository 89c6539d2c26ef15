"""The inference pack on real servers' names and labels.

Each capture is one scrape, so the traffic is made up: its counters grow by their own value each minute.
"""

import pytest

from support.paths import shared
from support.rpc import JsonDoor
from support.servers import Tocsin

START = 1_700_000_000
MINUTES = 20
GAUGES = ("vllm:num_requests", "vllm:kv_cache_usage", "tgi_queue_size", "tgi_batch_current")


def write_capture(server: Tocsin, name: str, job: str) -> None:
    lines = []
    for line in shared(f"data/exposition/{name}.prom").read_text().splitlines():
        if not line or line.startswith("#"):
            continue
        series, value = line.rsplit(" ", 1)
        series = f'{series[:-1]},job="{job}"}}' if series.endswith("}") else f'{series}{{job="{job}"}}'
        for minute in range(MINUTES + 1):
            factor = 1 if series.startswith(GAUGES) else minute + 1
            lines.append(f"{series} {float(value) * factor} {(START + 60 * minute) * 1000}\n")
    server.import_text("".join(lines))


def test_real_captures_give_the_series_of_their_models_and_alerts(start):
    server = start(Tocsin, config={"packs": [{"name": "inference"}]}, flags=["--storage.tsdb.retention.time=100y"])
    write_capture(server, "vllm-qwen3-30b", "vllm")
    write_capture(server, "tgi-excerpt", "tgi")
    door = JsonDoor(server)
    span = {"start": str(START), "end": str(START + 60 * MINUTES)}
    assert door("InsightService/Backfill", **span)["failed_checks"] == "0"

    def series_of(model: str) -> dict[str, float]:
        rows = server.query(f'{{__name__=~"model:.*", model_name="{model}"}}', time=span["end"])
        return {row["metric"]["__name__"].removeprefix("model:"): float(row["value"][1]) for row in rows}

    vllm = series_of("qwen3-30b-tq")
    assert vllm.pop("time_to_first_token_p95_seconds") > 80 and vllm.pop("latency_p95_seconds") > 80
    assert vllm.pop("latency_mean_seconds") > 30
    assert vllm == pytest.approx(
        {
            "requests_per_second": 52_043 / 60,
            "error_percent": 0,
            "input_tokens_per_second": 19_045_253 / 60,
            "output_tokens_per_second": 6_723_875 / 60,
            "kv_cache_percent": 0.10077742585661298,
            "kv_cache_hit_percent": 100 * 5_819_712 / 19_106_864,
            "requests_running": 1,
            "requests_waiting": 2,
        }
    )
    # Its two failures are refused input.
    assert series_of("tgi") == pytest.approx(
        {"requests_per_second": 111 / 60, "error_percent": 0, "requests_running": 0, "requests_waiting": 0}
    )

    # That server queued heavily.
    rules = door("InsightService/Backtest", group="inference", **span)["rules"]
    assert {rule["name"] for rule in rules if rule["times_fired"]} == {
        "InferenceFirstTokenSlow",
        "InferenceLatencyHigh",
        "InferenceBudgetBurnsFast",
        "InferenceBudgetBurnsSlowly",
    }
