"""The manual's examples work, and what it names exists. docs/development.md says how to write examples."""

import os
import re
import subprocess
from typing import NamedTuple

import pytest
import yaml

from support.paths import ROOT, tocsin_binary
from support.servers import Tocsin
from support.waiting import wait_until

PAGES = sorted((ROOT / "docs").glob("*.md"))
README = ROOT / "README.md"
SOURCE_FOLDERS = ("base", "storage", "query", "rules", "server", "cli")

# What the examples take for granted: someone to tell, and a card that is too hot.
RULES = """
groups:
  - name: fixture
    interval: 1s
    query_offset: 0s
    rules: [{alert: CardHot, expr: DCGM_FI_DEV_GPU_TEMP > 90, notify: [gpu-team]}]
"""
SAMPLES = 'DCGM_FI_DEV_GPU_TEMP{gpu="3", node="a1"} 95\nup{job="test"} 1\n'


def contacts(url):
    return {
        "contacts": [{"name": "on-call", "webhook": url}],
        "contact_groups": [{"name": "gpu-team", "contacts": ["on-call"]}],
    }


class Block(NamedTuple):
    language: str
    text: str
    runs: bool


def blocks(page):
    found = re.findall(r"^(<!-- not run: .+ -->\n)?```(\w*)\n((?:.*\n)*?)```$", page.read_text(), re.MULTILINE)
    return [Block(language, text, not mark) for mark, language, text in found]


def examples(page, language):
    return [block.text for block in blocks(page) if block.language == language and block.runs]


def pages_with(language):
    return pytest.mark.parametrize("page", [p for p in PAGES if examples(p, language)], ids=lambda p: p.name)


def save_named_files(page, folder):
    for block in blocks(page):
        if name := re.match(r"# (\w+\.(?:yml|csv))\n", block.text):
            (folder / name[1]).write_text(block.text)


def run_tocsin(folder, *arguments):
    return subprocess.run([tocsin_binary(), *arguments], cwd=folder, capture_output=True, text=True, timeout=60)


@pages_with("yaml")
def test_yaml_examples_load(page, tmp_path):
    save_named_files(page, tmp_path)
    for text in examples(page, "yaml"):
        for secret in re.findall(r"_file: ([\w.-]+)", text):
            (tmp_path / secret).write_text("https://example.org/secret")
        example = yaml.safe_load(text)
        if isinstance(example, list):
            command, text = "check rules", yaml.safe_dump({"groups": [{"name": "example", "rules": example}]})
        elif "groups" in example:
            command = "check rules"
        elif "tests" in example:
            command = "test rules"
        else:
            command = "check config"
            if "contacts" not in example:
                text += yaml.safe_dump(contacts("https://example.org/hook"))
        (tmp_path / "example.yml").write_text(text)
        result = run_tocsin(tmp_path, *command.split(), "example.yml")
        assert result.returncode == 0, text + result.stdout + result.stderr


@pages_with("sh")
def test_commands_succeed(page, start, receiver, tmp_path):
    config = contacts(receiver.url) | {
        "rule_files": ["rules.yml"],
        "route": {"group_wait": "0s"},
        "notifiers": {"api_receivers": {"allow_networks": ["127.0.0.1"]}},
    }
    server = start(Tocsin, config=config, files={"rules.yml": RULES})
    script = "".join(examples(page, "sh"))
    server.import_text(SAMPLES)
    if "CardHot" in script:
        wait_until(lambda: "firing" in server.get("/api/v1/alerts").text, "the alert")

    save_named_files(page, tmp_path)
    script = script.replace("127.0.0.1:9480", server.address).replace("http://127.0.0.1:9000/hook", receiver.url)
    prelude = f"""
        tocsin() {{ "{tocsin_binary()}" "$@"; }}
        curl() {{ command curl --fail-with-body --noproxy '*' "$@"; }}
    """
    result = subprocess.run(
        ["bash", "-euxo", "pipefail", "-c", prelude + script],
        cwd=tmp_path,
        env=os.environ | {"TOCSIN_SERVER": server.url},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        timeout=120,
    )
    assert result.returncode == 0, result.stdout[-1000:] + result.stderr[-2000:]


@pages_with("promql")
def test_queries_run(page, start):
    server = start(Tocsin)
    server.import_text(SAMPLES)
    for query in "".join(examples(page, "promql")).splitlines():
        reply = server.get("/api/v1/query", params={"query": query})
        assert reply.status_code == 200, reply.text


def test_commands_that_are_not_run_use_real_flags(tmp_path):
    scripts = [block.text for page in PAGES for block in blocks(page) if block.language == "sh" and not block.runs]
    lines = "".join(scripts).replace("\\\n", " ")
    subcommand = "create|config|import|shifts|override|calendar"
    commands = re.findall(rf"^tocsin ([a-z]+(?: (?:{subcommand}))?) (.*)", lines, re.MULTILINE)
    assert commands
    helps = {command: run_tocsin(tmp_path, *command.split(), "--help").stdout for command in dict(commands)}
    for command, arguments in commands:
        known = re.findall(r"--[\w.-]+", helps[command])
        assert [flag for flag in re.findall(r"--[\w.-]+", arguments.split("#")[0]) if flag not in known] == []


def test_the_reference_has_the_keys_that_the_code_lists():
    """Finds the lists of allowed keys, and the keys that the notifiers read one by one."""
    key_list = r"(?:\w+Keys\(|k\w*Keys\w*(?:\[\])? =)[^;{]*\{(\s*\"[^;]*?)\}"
    single_key = r"\.(?:Required)?(?:Texts?|Secret|Flag|Int|Duration|Template|TemplateMap|Child|Items)\((\"\w+\")"
    folders = ("base/http", "rules/model", "rules/notify", "rules/window", "server/node", "server/ingest")
    sources = [ROOT / "rules/alerting_config.cc"]
    sources += [path for folder in folders for path in (ROOT / folder).rglob("*") if path.suffix in (".h", ".cc")]
    keys = set()
    for path in sources:
        code = path.read_text()
        for found in re.findall(key_list, code) + re.findall(single_key, code):
            keys.update(re.findall(r'"([a-z][a-z_0-9]+)"', found))
    assert {"scrape_interval", "keep_firing_for", "hmac_secret", "token_url", "group_wait"} <= keys

    reference = (ROOT / "docs/configuration.md").read_text()
    documented = set(re.findall(r"`(\w+)[`:]", reference))
    documented |= {f"{key}_file" for key in re.findall(r"`(\w+)`†", reference)}
    assert sorted(keys - documented) == []


def anchors(page):
    prose = re.sub(r"```.*?```", "", page.read_text(), flags=re.DOTALL)
    headings = re.findall(r"^#+ (.*)", prose, re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


def test_every_page_is_listed_and_every_link_leads_somewhere():
    assert [page.name for page in PAGES if f"docs/{page.name}" not in README.read_text()] == []
    broken = []
    for page in [README, ROOT / "CHANGELOG.md", *PAGES]:
        for path, anchor in re.findall(r"\]\(([\w./-]*)(?:#([\w-]+))?\)", page.read_text()):
            target = page.parent / path if path else page
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append(f"{page.name}: {path}#{anchor}")
    assert broken == []


def test_files_that_the_manual_names_exist():
    folders = "|".join([*SOURCE_FOLDERS, "bench", "console", "examples", "proto", "scripts", "tests"])
    tests = {path.name for path in (ROOT / "tests").rglob("*")}
    missing = []
    for page in [README, *PAGES]:
        text = page.read_text()
        missing += [path for path in re.findall(rf"`((?:{folders})/[\w./-]*)[` ]", text) if not (ROOT / path).exists()]
        missing += [name for name in re.findall(r"`(test_\w+\.py|\w+_test\.cc)`", text) if name not in tests]
    assert missing == []


def test_pages_that_the_code_names_exist():
    folders = (*SOURCE_FOLDERS, "console/src", "docker", "examples", "packaging", "proto", "scripts")
    files = [path for folder in folders for path in (ROOT / folder).rglob("*") if path.is_file()]
    named = {name.decode() for path in files for name in re.findall(rb"\bdocs/([\w-]+\.md)", path.read_bytes())}
    assert named and named <= {page.name for page in PAGES}
