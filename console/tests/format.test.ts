// The console's pure functions, without a browser.
import assert from "node:assert/strict";
import { test } from "node:test";
import { parseMatrix } from "../src/api/matrix";
import { placeOfError } from "../src/editor/place";
import { samplesToCsv } from "../src/format/csv";
import { distinctNames, optionalMatcher, selector } from "../src/format/labels";
import { formatAgo, formatDuration, parseDuration } from "../src/format/time";
import { formatValue, guessUnit, type Unit } from "../src/format/values";
import { findOutliers } from "../src/pages/jobs/outliers";

test("values are shown in human units", () => {
  const cases: [number | null, Unit, string][] = [
    [0, "none", "0"],
    [1234.56, "none", "1235"],
    [-999_999, "none", "-1M"],
    [0.00003, "none", "3e-5"],
    [87.5, "percent", "87.5%"],
    [0.5, "ratio", "50%"],
    [1023, "bytes", "1023 B"],
    [1.5 * 2 ** 30, "bytes/s", "1.5 GiB/s"],
    [81_920, "mebibytes", "80 GiB"],
    [0, "seconds", "0 s"],
    [0.0425, "seconds", "42.5 ms"],
    [5400, "seconds", "90 min"],
    [21_400, "watts", "21.4 kW"],
    [NaN, "watts", "NaN"],
    [-Infinity, "bytes", "-Inf"],
    [null, "celsius", "–"],
  ];
  for (const [value, unit, text] of cases) assert.equal(formatValue(value, unit), text);
});

test("a query has a unit only where it keeps that of its metric", () => {
  const cases: [string, Unit][] = [
    ['card:power_watts{node="a-1"}', "watts"],
    ["max by (pod) (max_over_time(DCGM_FI_DEV_GPU_TEMP[5m] offset 1h)) > 80", "celsius"],
    ["sum(rate(node_network_receive_bytes_total[5m]))", "bytes/s"],
    ["DCGM_FI_DEV_GPU_TEMP_CELSIUS", "celsius"],
    ["DCGM_FI_DEV_FB_USED_BYTES", "bytes"],
    ["DCGM_FI_DEV_GPU_UTIL_RATIO", "ratio"],
    ["rate(http_requests_total[5m])", "per-second"],
    ["rate(process_cpu_seconds_total[5m])", "none"],
    ["histogram_quantile(0.95, sum by (le) (rate(latency_seconds_bucket[5m])))", "seconds"],
    ["job:disk_read_bytes_per_second", "bytes/s"],
    ["count(memory_bytes)", "none"],
    ["memory_bytes / 1024", "none"],
    ["memory_bytes > bool 0", "none"],
    ["process_start_time_seconds", "none"],
    ["(histogram_avg(increase(a_seconds[1m])) or avg_over_time(a_seconds[1m]))", "seconds"],
    ["(a_seconds or b_seconds) * 1000", "none"],
  ];
  for (const [expr, unit] of cases) assert.equal(guessUnit(expr), unit, expr);
});

test("durations", () => {
  assert.equal(parseDuration("1h 30m"), 5_400_000);
  for (const bad of ["", "5", "-1h", "1hour"]) assert.equal(parseDuration(bad), undefined, bad);
  assert.equal(formatDuration(90_061_000), "1d 1h");
  assert.equal(formatAgo(0, 150_000), "2m ago");
  assert.equal(formatAgo(45_000, 0), "in 45s");
});

test("label text stays inside its string in a query", () => {
  assert.equal(
    selector({ __name__: "a.b", "k 8": '"} or up{\\\n' }),
    '{"a.b", "k 8"="\\"} or up{\\\\\\n"}',
  );
  assert.equal(selector({ __name__: "NaN" }), '{"NaN"}');
  assert.equal(optionalMatcher("a", "x.y|z"), 'a=~"x\\\\.y\\\\|z|"');
});

test("series are named by what tells them apart", () => {
  assert.deepEqual(
    distinctNames([
      { job: "a", gpu: "0" },
      { job: "a", gpu: "1" },
    ]),
    ["gpu=0", "gpu=1"],
  );
  const wordy = ["a0", "a1", "b0"].map(([node = "", gpu = ""]) => ({
    node,
    gpu,
    uuid: (node + gpu).repeat(20),
  }));
  assert.deepEqual(distinctNames(wordy), ["node=a gpu=0", "node=a gpu=1", "node=b gpu=0"]);
  assert.deepEqual(distinctNames([{ __name__: "up", job: "a" }]), ["up job=a"]);
});

test("no label becomes a formula, and numbers stay numbers", () => {
  const cases = [
    ["=1+1", "'=1+1"],
    [" @SUM(A1)", "' @SUM(A1)"],
    ["-2", "'-2"],
    ["a;+1", `"a;'+1"`],
    ['say "a,b"', '"say ""a,b"""'],
    ["gpu-1", "gpu-1"],
  ];
  for (const [label = "", cell] of cases) {
    const csv = samplesToCsv([{ labels: { [label]: label }, timeMs: 0, value: -0.1 }]);
    assert.equal(csv, `\uFEFFtime,${cell},value\r\n1970-01-01T00:00:00.000Z,${cell},-0.1\r\n`);
  }
});

test("the server's place of an error, in bytes, is found in the text", () => {
  const marked = (text: string, place: string) => {
    const range = placeOfError(text, `invalid parameter: ${place}: parse error: unexpected`);
    return text.slice(range?.from, range?.to);
  };
  assert.equal(marked('a{b="日本"} oops', "1:15"), "oops");
  assert.equal(marked("a +\n  nope(b)", "2:3"), "nope");
  assert.equal(marked("sum( ", "1:6"), "(");
  assert.equal(placeOfError("up", "the deadline passed"), undefined);
});

test("a card is out of step only against a clear majority", () => {
  const odd = (...use: number[]) =>
    findOutliers(new Map(use.map((value, i) => [`${i}`, value]))).odd;
  assert.deepEqual(odd(95, 96, 60, 94), ["2"]);
  assert.deepEqual(odd(2, 100, 3, 1), ["1"]);
  assert.deepEqual(odd(95, 95, 95, 88), []);
  assert.deepEqual(odd(10, 40, 70, 100), []);
  assert.deepEqual(odd(10, 100), []);
});

test("the points of a range query are read exactly, whatever the labels hold", () => {
  const texts = [
    "0",
    "-0",
    "0.1",
    "1234.56789012345",
    "0.30000000000000004",
    "-2.5",
    "1e-7",
    "NaN",
  ];
  for (let i = 1; i < 2000; i++) texts.push((i ** 3 / 7).toFixed(i % 12));
  const metric = { values: '"values":[[1,"2"]]', 'a"values': "]]" };
  const result = [
    { metric, values: texts.map((text, i) => [10.5 + i, text]) },
    { metric: {}, values: ["+Inf", "-Inf"].map((text, i) => [11.5 + 2 * i, text]) },
  ];
  const answer = JSON.stringify({ result });
  const { rest, values } = parseMatrix(answer, texts.length, (seconds) => seconds - 10.5);
  assert.deepEqual(rest, { result: result.map((one) => ({ ...one, values: [] })) });
  assert.deepEqual(values[0], texts.map(Number));
  assert.deepEqual(values[1]?.slice(0, 5), [null, Infinity, null, -Infinity, null]);
  assert.throws(() => parseMatrix(answer.slice(0, 200), 1, () => 0), SyntaxError);
});
