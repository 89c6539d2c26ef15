"""Writes where each fuzz target starts: `seeds.py FOLDER TARGET` makes seeds/, seed-list and words in FOLDER."""

import json
import re
import struct
import sys
from pathlib import Path

import snappy
import yaml

ROOT = Path(__file__).resolve().parents[2]
sys.path.insert(0, str(ROOT / "tests/e2e"))
from support import remote_write  # noqa: E402
from support.remote_write import bytes_field, number_field, varint  # noqa: E402

NOW = 1_767_225_600_000  # as in target.h


def message(tag, *fields):
    return bytes_field(tag, b"".join(fields))


def kubernetes_answers():
    """A list and a watch of one object that has the fields of every kind."""
    ports = [{"name": "m", "port": 80, "containerPort": 80}]
    endpoint = {"ip": "::1", "addresses": ["10.0.0.1"], "nodeName": "n", "targetRef": {"kind": "Pod", "name": "a"}}
    owners = [{"kind": "Job", "name": "j", "controller": True}]
    rules = [{"host": "a.b", "http": {"paths": [{"path": "/"}]}}]
    item = {
        "metadata": {"name": "a", "namespace": "n", "labels": {"a.b": ""}, "ownerReferences": owners},
        "spec": {"containers": [{"ports": ports}], "ports": ports, "rules": rules, "tls": [{"hosts": ["*.b"]}]},
        "status": {"podIP": "10.0.0.1", "addresses": [{"type": "InternalIP", "address": "10.0.0.2"}]},
        "subsets": [{"addresses": [endpoint], "ports": ports}],
        "endpoints": [endpoint],
        "ports": ports,
        "size": 10**20,
    }
    listed = {"metadata": {"resourceVersion": "1"}, "items": [item]}
    return [json.dumps(listed), json.dumps({"type": "ADDED", "object": item}) + "\n"]


def fixed(tag, form, *numbers):
    return varint(tag << 3 | (5 if form == "f" else 1)) + struct.pack("<" + form, *numbers)


def bit_bytes(text):
    bits = text.replace(" ", "")
    return bytes(int(bits[at:at + 8].ljust(8, "0"), 2) for at in range(0, len(bits), 8))


def histogram_totals():
    def total(step, schema, bounds=(), threshold=0.0):
        start = bytes([step, 2, 1]) + struct.pack("<4d", 3, 0, 1.5, 0)
        scale = varint(remote_write.zigzag(schema)) + struct.pack(f"<dB{len(bounds)}d", threshold, len(bounds), *bounds)
        # The row states its scale and one span of two buckets. No count differs from the row before.
        return start + b"\x18" + scale + b"\1\0\2\0" + b"\x24\1"

    return [total(0, 0) + total(0, 3, threshold=0.7), total(1, -53, [1, 2]) + total(1, -53, [2]) + total(3, 0)]


def emf(value, **definition):
    directive = {"Namespace": "n", "Dimensions": [["d"]], "Metrics": [{"Name": "m"} | definition]}
    event = {"_aws": {"Timestamp": NOW, "CloudWatchMetrics": [directive]}, "d": "x", "m": value, "Buckets": [1, 2]}
    return json.dumps(event, separators=(",", ":"))


def otlp(kind, *point, temporality=1):
    def attribute(tag, key, value):
        return message(tag, bytes_field(1, key), message(2, value))

    times = fixed(2, "Q", (NOW - 5000) * 10**6) + fixed(3, "Q", NOW * 10**6)
    labels = attribute({9: 9, 10: 1}.get(kind, 7), "k", message(5, message(1, number_field(3, 1))))
    data = message(kind, message(1, times, labels, *point), number_field(2, temporality), number_field(3, 1))
    metric = message(2, bytes_field(1, "m.x"), bytes_field(3, "By/s"), data)
    resource = message(1, attribute(1, "service.name", bytes_field(1, "s")), attribute(1, "a", fixed(4, "d", 1)))
    return message(1, resource, message(2, message(1, bytes_field(1, "scope")), metric))


def grpc_write():
    label = message(1, bytes_field(1, "__name__"), bytes_field(2, "m"))
    buckets = message(7, number_field(1, 3), number_field(2, 2)) + remote_write.doubles_field(8, [1, 2])
    custom = number_field(4, remote_write.zigzag(-53)) + remote_write.doubles_field(11, [1, 2])
    return [
        message(1, label, number_field(2, NOW), fixed(3, "d", 1), message(5, label, fixed(3, "d", 1))),
        message(1, label, message(4, number_field(1, NOW), fixed(2, "d", 3), buckets), message(4, custom)),
        message(2, bytes_field(1, "m"), number_field(2, 1)),
    ]


def otlp_json(kind, **point):
    labels = [{"key": "k", "value": {"kvlistValue": {"values": [{"key": "a", "value": {"intValue": "1"}}]}}}]
    points = [{"timeUnixNano": str(NOW * 10**6), "attributes": labels} | point]
    metric = {"name": "m", "unit": "s", kind: {"dataPoints": points, "aggregationTemporality": 1}}
    return json.dumps({"resourceMetrics": [{"scopeMetrics": [{"metrics": [metric]}]}]}, separators=(",", ":"))


def family(kind, tag, *fields):
    metric = message(4, message(1, bytes_field(1, "a"), bytes_field(2, "b")), message(tag, *fields))
    body = bytes_field(1, "m") + bytes_field(2, "help") + number_field(3, kind) + metric
    return varint(len(body)) + body


def families():
    start = number_field(1, NOW // 1000 - 1) + number_field(2, 5)
    exemplar = message(1, bytes_field(1, "id"), bytes_field(2, "a")) + fixed(2, "d", 1) + message(3, start)
    totals = number_field(1, 3) + fixed(2, "d", 3)
    bucket = message(3, number_field(1, 1), fixed(2, "d", 1), message(3, exemplar))
    integers = number_field(5, 6) + fixed(6, "d", 0.1) + remote_write.bucket_fields(12, {1: 2, 4: 1}, False)
    floats = fixed(4, "d", 2.5) + fixed(8, "d", 1) + remote_write.bucket_fields(9, {-3: 1.5}, True)
    return [
        family(0, 3, fixed(1, "d", 1), message(2, exemplar), message(3, start)) + family(1, 2),
        family(2, 4, totals, message(3, fixed(1, "d", 0.5)), message(4, start)),
        family(4, 7, totals, bucket),
        family(4, 7, totals, bucket, integers, message(15, start), message(16, exemplar)),
        family(5, 7, floats),
    ]


def event(value):
    return fixed(1, "d", NOW / 1000) + number_field(2, 7) + message(5, message(1, bytes_field(1, "a/b"), value))


def template_cases():
    files = sorted(ROOT.glob("tests/rules/template/*_cases.yml"))
    lists = [cases for file in files for cases in yaml.safe_load(file.read_text()).values() if isinstance(cases, list)]
    # The cases that run into a limit take seconds.
    return [case[0] for cases in lists for case in cases if isinstance(case, list) and "limit" not in str(case[1])]


def queries_at_the_edges():
    """Mutation is slow to put an odd number just where it matters."""
    places = [
        "a @ {}", "a offset {}", "a[{}]", "a[2m:{}]", "rate(a[{}:1m] offset {})", "sum_over_time(a[2m] @ {})",
        "-{} ^ {}", "- -{}", "a % {}", "topk({}, a)", "quantile({}, a)", "count_values('v', a * {})",
    ]
    signatures = re.findall(r'\{"(\w+)", "([^"]*)"', (ROOT / "query/syntax/signatures.cc").read_text())
    for name, kinds in signatures:
        arguments = {"v": "h * {}", "m": "a[4m]", "s": "{}", "t": '"i"'}
        places.append(f"{name}({', '.join(arguments[kind] for kind in kinds if kind in arguments)})")
    return sorted({place.replace("{}", edge) for place in places for edge in EDGES})


def templates_at_the_edges():
    text = "".join(file.read_text() for file in sorted(ROOT.glob("rules/template/*.cc")))
    functions = sorted({*re.findall(r'\{"([a-z]\w+)",', text)})
    methods = sorted({*re.findall(r'\{"([A-Z]\w+)",', (ROOT / "rules/template/methods.cc").read_text())})
    numbers = ["-9223372036854775808", "9223372036854775807", "1e300"]
    calls = [f"{name} {before}{number}" for name in functions for before in ("", '"%*d" ') for number in numbers]
    calls += [
        f"({receiver}).{name} {' '.join([number] * count)}"
        for name in methods for receiver in ("now", "toDuration -9223372036") for number in numbers[:2]
        for count in (0, 1, 3)
    ]
    return sorted({"{{" + call + "}}" for call in calls})


EDGES = [
    "-1", "-0", "0.0005", "1e308", "1e-320", "NaN", "-Inf", "2147483648", "9223372036854775807", "9007199254740.993",
    "292y", "-0s",
]
SERIES = [({"__name__": "m", "a": "b"}, [(NOW, 1.5), (NOW + 1, remote_write.STALE)]), ({"__name__": "n"}, [(1, 0)])]
HISTOGRAMS = [
    remote_write.Histogram({-1: 2, 0: 1, 5: 3}, 4.5, 9, {1: 1}, zero_count=1, zero_threshold=0.25),
    remote_write.Histogram({0: 1.5, 2: 2}, 3, remote_write.CUSTOM_SCHEMA, custom_bounds=[1, 2], hint=3),
    remote_write.Histogram(sum=remote_write.STALE),
]
WRITES = [
    SERIES,
    *([({"__name__": "h"}, [(NOW, histogram, NOW - 1)])] for histogram in HISTOGRAMS),
    [({"__name__": "c"}, [(NOW, 1, NOW - 1), (NOW, remote_write.Exemplar({"trace_id": "a"}, 2))])],
]
# The start of a chunk: their number, the hint, a layout of two buckets, and the first time.
TWO_HISTOGRAMS = f"{2:016b} {0:08b} {0:08b} 0 10001 10010 0 0 10001"
ONE_AS_BITS = f"{0x3FF << 52:064b}"
# By their encoding: floats, and histograms with integer and with float counts.
PROMETHEUS_CHUNKS = [
    (1, b"\x00\x03\x80\x01" + struct.pack(">d", 1) + b"\x0f\xc2\x5f\xff\x80\x00"),
    (2, bit_bytes(f"{TWO_HISTOGRAMS} 10011 0 {ONE_AS_BITS} 10001 10001  10001 0 0 0 0 0")),
    (3, bit_bytes(f"{TWO_HISTOGRAMS} {ONE_AS_BITS * 5}  10001 0 0 11 00001 000001 1 0 0")),
]
OTLP_EXEMPLAR = fixed(3, "d", 1) + bytes_field(5, b"\1" * 16) + message(7, bytes_field(1, "k"))
TEXT = [
    '# HELP m a\\nb\n# TYPE m counter\nm{a="b\\"",c="é"} 1.5e3\n{"a.b","c.d"="e"} NaN\n',
    '# TYPE h histogram\n# UNIT h s\nh_bucket{le="1"} 1\nh_bucket{le="+Inf"} 2\nh_sum 3\nh_count 2\n',
    '# TYPE s summary\ns{quantile="0.5"} -Inf 1767225600.5 # {trace="a"} 1 2\n# EOF\n',
]
CREATED = [
    '# TYPE c counter\nc_total{a="b"} 1 # {id="a"} 1\nc_created{a="b"} 1767225599.5\n',
    '# TYPE h histogram\nh_bucket{le="2"} 1.5 # {id="a"} 1 2\nh_bucket{le="1"} 1\nh_created 1767225599\n',
]
QUERIES = [
    'sum by (job) (rate(a{job=~"x|y",i!="3"}[5m] offset -1m)) / on (job) group_left (i) b',
    "histogram_quantile(0.9, sum without (i) (increase(h[3m] @ end())))",
    "topk(2, -a ^ 2 > bool 0x1F) or bottomk(1, a) unless ignoring (i) b atan2 1e-3",
    "quantile_over_time(0.5, (a % 2)[3m:1m] @ 1767225600.5) + predict_linear(a[4m], 1h)",
    'label_replace({"a", "job"="x"}, "d", "$1", "i", `(.*)`)',
    "count_values('v', round(clamp(a, -Inf, 5), 0.1)) and day_of_week(timestamp(b))",
    "quantile(scalar(b), sort_desc(a)) * time() - stddev(deriv(a[2m])) >= 1m30s",
    "rate(a[max(step(), 1m) * 2] smoothed offset -(range() / 3)) + on (i) fill_left(0) b smoothed",
    "limitk by (job) (2, resets(a[2m] anchored)) or limit_ratio(min_of(0.5, end() - start()), a)",
    'sort_by_label(info(histogram_quantiles(h, "q", 0.5, time()), {__name__="b", i=~".*"}), "i")',
    "double_exponential_smoothing(a[5m], 0.5, 0.1) > fill(NaN) mad_over_time(first_over_time(b[1m])[5m:30s])",
    'absent_over_time(c{a="b"}[1m]) or label_join(vector(1), "a", "-", "b") or days_in_month(a)',
    "histogram_quantile(.9, sum by (i) (-rate(n[3m]) + increase(n[2m] smoothed)) >/ 0.5) or histogram_stddev(n </ a)",
    'count_values("v", avg_over_time((n / 0 != bool n or n * b)[4m:1m])) + histogram_fraction(0, 1, delta(n[4m]))',
]
NOTATED = "1 2+3x4 _x3 stale -Inf {{schema:1 z_bucket_w:1 n_offset:2 n_buckets:[1 2]}}+{{count:1 buckets:[1]}}x2"
WINDOW = '[{days: [mon-fri, Sunday], hours: "22:00-6:00", zone: Europe/Berlin}]'
CALENDAR = """[{times: [{start_time: "09:00", end_time: "24:00"}], weekdays: ["monday:friday"],
 days_of_month: ["1:-1"], months: ["january:3"], years: ["2026:2030"], location: UTC}]"""
RULES = [
    "{objective: o, target_percent: 99.9, good: 'a{b=\"c\"}', total: 'sum by (d) (rate(a[5m]))', slow_burn: {for: 1m}}",
    "{objective: o, target_percent: 90, window: 7d, histogram: h_bucket, limit: 1, by: [d], min_rate: 1, reporting: r}",
    "{record: 'a:b', expr: sum(a), labels: {c: d}}",
    "{alert: A, expr: a > 1, for: 90s, keep_firing_for: 1m, annotations: {s: '{{ $value }}'}}",
    *(yaml.safe_dump(rule, default_flow_style=True)
      for group in yaml.safe_load((ROOT / "examples/rules.yml").read_text())["groups"] for rule in group["rules"]),
]
CONFIGURATIONS = [
    "otlp: {translation_strategy: NoTranslation}\nruntime: {gogc: 50}\nalerting:\n"
    "  alert_relabel_configs: [{action: labeldrop, regex: a}]\n"
    "  alertmanagers: [{static_configs: [{targets: ['a:1']}], dns_sd_configs: [{names: [a]}]}]",
    "contacts: [&c {name: a, webhook: 'http://127.0.0.1/a', sms: +1 555 555 0123}, {<<: *c, name: b}]\n"
    "contact_groups: [{name: g, contacts: [a, b]}]",
    "contacts: [{name: a}, {name: b}]\nrotas: [{name: r, zone: Asia/Tokyo, layers: [{contacts: [a, b], turn: 1d,\n"
    "  start: 2027-01-04 09:00, end: 2028-01-01, hours: [{days: [sat]}]}]}]\n"
    "rota_overrides: [{rota: r, contact: a, replaces: b, start: 2027-02-01, end: '2027-02-08T09:00:00+01:00'}]",
    "route: {receiver: r, group_by: [a], routes: [{matchers: [a=~b], continue: true, mute_time_intervals: [t]}]}\n"
    "receivers: [{name: r, webhook_configs: [{url: 'http://127.0.0.1/'}]}]\n"
    "inhibit_rules: [{source_match: {a: b}, equal: [c]}]\n"
    f"time_intervals: [{{name: t, time_intervals: {CALENDAR}}}]",
    "global: {scrape_interval: 15s, external_labels: {a: b}}\ndeduplication: {}\nscrape_configs:\n- job_name: j\n"
    "  static_configs: [{targets: ['127.0.0.1:1'], labels: {a: b}}]\n  body_size_limit: 1MB\n"
    "  relabel_configs: [{source_labels: [a], regex: (.*), target_label: b, replacement: $1}]",
    "packs: [{name: tocsin, interval: 15s}]",
]
EXPORTED_HISTOGRAM = json.dumps({
    "schema": -53, "count": 3, "sum": "NaN", "positive_spans": [[0, 2]], "positive_counts": [1, 2],
    "custom_bounds": [0.5], "reset_hint": "gauge", "integer_counts": True,
})
# Each starts with its count less one: two rows, and columns of thirty.
HISTOGRAM_CHUNKS = [
    bytes.fromhex("01 06f002040d14010a020068239b0004c8c909"),
    bytes.fromhex("1d 06902b3d1400000000000000000000010a020030180000040c"),
]

TABLES = [
    f'series,time_ms,value\nm,{NOW},"' + EXPORTED_HISTOGRAM.replace('"', '""') + '"\n',
    'time,gpu,temp [C]\n2026-01-01T00:00:00Z,"a""b",1.5\n2026-01-01 00:01,c,2e3\n',
    "\ufeffTitle\r\n\r\nDate;Time;Power\r\n13.01.2026;9:00 PM;1.234,5 W\r\n14.01.2026;10:00:01;(12%)\r\n",
    "timestamp\tname\tvalue\n1767225600\ta\t$1,000\nJan 2, 2026\tb\tN/A\n",
    '"Time","up{a=""b"", c=""d""}","x {e: f}"\n1767225600000,1.1 K,2 MiB\n1767225601000,undefined,3 GiB',
    "Series;Time;Value\na {b: c};2026-01-01T00:00:00Z;1.5 mins\n",
    "timestamp, pstate, power.draw [W]\n" + "2026/01/01 00:00:00.100, P0, 1.5 W\n" * 2 + "2026/01/01, P2, 1",
    "#Date Time gpu pwr\n#YYYYMMDD HH:MM:SS Idx W\n" + " 20260101 00:00:00 0 70\n" * 2,
    "Wall time,Step,Value\n1767225600.5,1,2\n",
    'Metric,avg,p99\nRequest Latency (ms),"1,200.50",N/A\n\nMetric,GPU,Value\nGPU Power Limit (W),gpu0,1\n',
    "t,v\n46023.5,1\n".encode("utf-16"),
]

# For each target, its seeds, and the sources whose short strings are the words of its language.
OPERATOR_SPECS = [
    "{selector: {matchLabels: {a: b}, matchExpressions: [{key: c, operator: In, values: [d]}]}, jobLabel: e,\n"
    " endpoints: &e [{port: p, bearerTokenSecret: {name: s, key: k}, relabelings: [{targetLabel: t}],\n"
    "                 tlsConfig: {ca: {configMap: {name: m, key: k}}}}], podMetricsEndpoints: *e}",
    "{prober: {url: p}, module: m, targets: {staticConfig: {static: [a]}, ingress: {}}}",
    "{staticConfigs: [{targets: [a]}], kubernetesSDConfigs: [{role: Pod}], httpSDConfigs: [{url: 'http://a/'}]}",
    "groups: [{name: g, rules: [{alert: A, expr: up == 0, for: 1m, labels: {a: b}}]}]",
    "{route: {receiver: r, routes: [{matchers: [{name: a, value: b}], muteTimeIntervals: [t]}]},\n"
    " receivers: [{name: r, webhookConfigs: [{urlSecret: {name: s, key: k}}]}], inhibitRules: [{equal: [a]}],\n"
    " muteTimeIntervals: [{name: t, timeIntervals: [{daysOfMonth: [{start: 1, end: 2}]}]}]}",
]

DASHBOARDS = [
    '{"templating": {"list": [{"name": "a", "type": "custom", "query": "x, Y : y", "multi": true}]},\n'
    ' "panels": [{"title": "t", "datasource": "$a", "targets": [{"expr": "m{l=~\\"${a:pipe}\\"}[$__range]"}]}]}',
    "items: [{data: {d.json: '{\"rows\": [{\"expr\": \"[[a]]\", \"libraryPanel\": {}}]}'}}]",
]

TARGETS = {
    "snappy": lambda: ([snappy.compress(text) for text in (b"a" * 200, b"abcdefg" * 30, bytes(range(99)) * 3)], []),
    "remote_write_1": lambda: (
        [remote_write.encode_v1(series) + remote_write.metadata_v1("m", 1, "h", "s") for series in WRITES],
        [],
    ),
    "remote_write_2": lambda: ([remote_write.encode_v2(series, message(5, b"\x08\1\x18\1")) for series in WRITES], []),
    "grpc_write": lambda: (grpc_write(), []),
    "exposition": lambda: (TEXT, ["server/ingest/text/text_line.cc", "storage/metadata*"]),
    "emf": lambda: (
        [
            emf([1, "2"], Unit="Bytes/Second") + "\n" + emf(float("nan"), Buckets=[5]),
            f"[{emf({'Values': [1, 2], 'Counts': [3, 4]})},{emf({'Sum': 1, 'Count': 2})}]",
        ],
        ["server/ingest/emf/*.cc", "server/ingest/push/json_input.cc"],
    ),
    "otlp": lambda: (
        [
            otlp(5, fixed(4, "d", 1.5)),
            otlp(7, fixed(6, "q", 3)),
            otlp(9, fixed(4, "Q", 3), bytes_field(6, struct.pack("<2Q", 1, 2)), bytes_field(7, struct.pack("<d", 1))),
            otlp(10, fixed(4, "Q", 3), number_field(6, 2), message(8, number_field(1, 3), bytes_field(2, b"\1\2"))),
            otlp(10, message(9, bytes_field(2, b"\1\0\2")), message(11, OTLP_EXEMPLAR), temporality=2),
            otlp(9, message(8, OTLP_EXEMPLAR)),
            otlp(11, fixed(4, "Q", 3), message(6, fixed(1, "d", 0.5), fixed(2, "d", 2)), temporality=2),
        ],
        [],
    ),
    "otlp_json": lambda: (
        [
            otlp_json("sum", asInt="3", exemplars=[{"asDouble": 1, "traceId": "ab" * 16, "spanId": "AAAAAAAAAAE="}]),
            otlp_json("histogram", count="3", sum=1.5, bucketCounts=[1, "2"], explicitBounds=[1]),
            otlp_json("exponentialHistogram", count=3, scale=-1, positive={"offset": -2, "bucketCounts": [1, 2]}),
        ],
        ["server/ingest/otlp/otlp_json.cc", "server/ingest/push/json_input.cc"],
    ),
    "pushgateway": lambda: (
        [
            *TEXT,
            "job@base64/YQ/rank/%41",
            *families(),
        ],
        ["server/ingest/pushgateway/push_body.cc", "server/ingest/text/text_line.cc"],
    ),
    "scrape_text": lambda: ([*TEXT, *CREATED], ["server/ingest/text/text_line.cc", "server/ingest/scrape/text_*.cc"]),
    "scrape_protobuf": lambda: (families(), []),
    "kubernetes": lambda: (
        kubernetes_answers(),
        ["server/ingest/kubernetes/answers.cc", "server/ingest/scrape/kubernetes_sd/object.cc"],
    ),
    "promql_syntax": lambda: (QUERIES + queries_at_the_edges(), ["query/syntax/*.cc", "query/*.cc"]),
    "promql_evaluation": lambda: (QUERIES + queries_at_the_edges(), ["query/syntax/signatures.cc", "query/ast.cc"]),
    "histogram_totals": lambda: (histogram_totals(), []),
    "templates": lambda: (template_cases() + templates_at_the_edges(), ["rules/template/*.cc"]),
    "matchers": lambda: (['{a=~"b|c", "d.e"!="\\n"}', "a = b c,d!~e", 'up{a="b"}', NOTATED], []),
    "notice_replies": lambda: (
        [
            "Ack 4711",
            "silence 4711 all for 1h30m.",
            'payload={"type":"block_actions","user":{"id":"U1","username":"a"},'
            '"actions":[{"action_id":"silence","value":"ab"}]}',
        ],
        ["server/api/actions/provider_requests.cc"],
    ),
    "windows": lambda: ([WINDOW, CALENDAR], ["rules/window/*.cc"]),
    "rule_file": lambda: (
        [f"groups:\n- name: g\n  interval: 1m\n  rules:\n  - {rule}" for rule in RULES],
        ["rules/model/*.cc"],
    ),
    "configuration": lambda: (
        CONFIGURATIONS,
        ["rules/alerting_config.cc", "rules/notify/config*.cc", "rules/notify/senders/*.cc",
         "server/ingest/scrape/*.cc", "server/ingest/otlp/otlp_config.cc", "server/node/alertmanagers.cc"],
    ),
    "operator_object": lambda: (OPERATOR_SPECS, ["server/operator/*.cc"]),
    "grafana_dashboard": lambda: (DASHBOARDS, ["cli/compare/dashboards.cc", "cli/compare/variables.cc"]),
    "csv": lambda: (TABLES, ["cli/import/c*.cc", "cli/import/*_table.cc"]),
    "tensorboard": lambda: (
        [event(fixed(2, "f", 1.5)), event(message(8, number_field(1, 19), message(2), bytes_field(13, b"\x01")))],
        [],
    ),
    "import": lambda: (
        [
            *TEXT,
            f'{{"labels":{{"__name__":"m"}},"times_ms":[{NOW}],"values":[1,"NaN"]}}\n',
            f'{{"labels":{{"__name__":"m"}},"times_ms":[{NOW}],"values":[{EXPORTED_HISTOGRAM}]}}\n',
            '{"request_latency":{"unit":"ms","avg":1,"p99":2},"input_config":{"model":["\\ud83d\\ude00"]}}',
        ],
        ["cli/import/*_reader.cc", "cli/import/exported_values.cc"],
    ),
    "victoria_export": lambda: (
        [f'{{"metric":{{"__name__":"m","a":"\\u00e9"}},"values":[1.5,null,"-Infinity"],"timestamps":[1,2,{NOW}]}}'],
        ["cli/import/victoria_reader.cc"],
    ),
    "remote_read_frames": lambda: (
        [message(1, remote_write.label_fields({"__name__": "m"}), message(2, number_field(3, kind), message(4, chunk)))
         for kind, chunk in PROMETHEUS_CHUNKS],
        [],
    ),
    "remote_write_queue": lambda: ([remote_write.encode_v1(series * 2) for series in WRITES], []),
    "chunks": lambda: ([struct.pack("<6d", 1, 1.5, 2.25, -0.0, 1e300, 7), bytes(range(200)), *HISTOGRAM_CHUNKS], []),
    "index": lambda: (["x y z\nx yy\nw  z\n"], []),
    "exemplars": lambda: (["x y z\nx yy\nw  z\n", b"\x00\x01\x00\x02" + bytes(9)], []),
    "journal": lambda: (["x y z\nx yy\nw  z\n", b"\x01\x01w\x00\x02\x05\x02"], []),
}


def write(folder, target):
    seeds, sources = TARGETS[target]()
    (folder / "seeds").mkdir(parents=True)
    files = [folder / f"seeds/{number}" for number in range(len(seeds))]
    for file, seed in zip(files, seeds):
        file.write_bytes(seed.encode() if isinstance(seed, str) else seed)
    # libFuzzer would read a folder in the file system's order.
    (folder / "seed-list").write_text(",".join(map(str, files)))
    text = "".join(file.read_text() for pattern in sources for file in sorted(ROOT.glob(pattern)))
    words = sorted({*EDGES, *re.findall(r'"([!#-\[\]-~]{2,30})"(?<!\.h")', text)})
    (folder / "words").write_text("".join(f'"{word}"\n' for word in words))


if __name__ == "__main__":
    write(Path(sys.argv[1]), sys.argv[2])
