"""The texts that the template unit tests expect are those that Prometheus and Alertmanager give."""

import json
import subprocess

import yaml

from support.paths import ROOT, peer_binary

CASES = ROOT / "tests/rules/template"


def test_annotation_cases_are_what_promtool_renders(tmp_path):
    cases = yaml.safe_load((CASES / "annotation_cases.yml").read_text())["as_prometheus"]
    labels = {"gpu": "0", "instance": "node1.example.org:9400", "pod": "a<b>"}
    selector = ",".join(f'{name}="{value}"' for name, value in labels.items())
    rules = [{"alert": f"Case{i}", "expr": "temp", "annotations": {"text": text}} for i, (text, _) in enumerate(cases)]
    test = {
        "interval": "1m",
        "external_labels": {"region": "eu"},
        "external_url": "http://example.org/t",
        "input_series": [
            {"series": f"temp{{{selector}}}", "values": "1234567.891x1"},
            {"series": 'load{node="b"}', "values": "2x1"},
            {"series": 'load{node="a"}', "values": "1x1"},
        ],
        "alert_rule_test": [
            {
                "eval_time": "1m",
                "alertname": f"Case{i}",
                "exp_alerts": [{"exp_labels": labels, "exp_annotations": {"text": want}}],
            }
            for i, (_, want) in enumerate(cases)
        ],
    }
    (tmp_path / "rules.yml").write_text(yaml.safe_dump({"groups": [{"name": "cases", "rules": rules}]}))
    (tmp_path / "test.yml").write_text(yaml.safe_dump({"rule_files": ["rules.yml"], "tests": [test]}))
    run = subprocess.run([peer_binary("promtool"), "test", "rules", tmp_path / "test.yml"], capture_output=True)
    assert run.returncode == 0, run.stderr.decode()


def test_notice_cases_are_what_amtool_renders(tmp_path):
    file = yaml.safe_load((CASES / "notice_cases.yml").read_text())
    (tmp_path / "data.json").write_text(json.dumps(file["data"]))
    command = [peer_binary("amtool"), "template", "render", f"--template.glob={tmp_path}/*.tmpl"]
    for text, want in file["as_alertmanager"]:
        flags = [f"--template.data={tmp_path / 'data.json'}", f"--template.text={text}"]
        run = subprocess.run([*command, *flags], capture_output=True, text=True)
        assert (run.stdout, run.stderr) == (want, ""), text
