"""`tocsin apply` on folders as people keep them, its diff, and the weekly report."""

from datetime import datetime, timedelta, timezone

import pytest

from support.command_line import CommandLine
from support.mail import MailServer, parse
from support.rpc import JsonDoor
from support.servers import Tocsin
from support.waiting import now_ms, wait_until

CONTACTS = """
contacts:
  - {name: primary, zone: Asia/Tokyo, webhook: ["<secret:HOOK>", "<secret:OTHER>"]}
  - {name: secondary, webhook: "<secret:HOOK>"}
contact_groups:
  - {name: team, contacts: [primary]}
"""
RULES = """
groups:
  - name: gpu
    interval: 1m
    rules:
      - {alert: Hot, expr: heat > 90, notify: [team]}
"""


@pytest.fixture
def server(start):
    config = {
        "notifiers": {"api_receivers": {"allow_networks": ["127.0.0.1"]}},
        "route": {"group_wait": "0s", "group_interval": "1s"},
        "contacts": [{"name": "filed", "webhook": "http://127.0.0.1:1/"}],
    }
    return start(Tocsin, config=config, flags=["--rules.grace=0s"])


@pytest.fixture
def secrets(receiver):
    return {"TOCSIN_SECRET_HOOK": f"{receiver.url}/hush-1", "TOCSIN_SECRET_OTHER": f"{receiver.url}/hush-2"}


def save(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    return folder


@pytest.fixture
def folder(tmp_path):
    return save(tmp_path / "alerting", {"people.yml": CONTACTS, "rules/gpu.YAML": RULES})


def stored(server):
    listed = JsonDoor(server)("DefinitionService/List")["definitions"]
    return {each["name"]: each["version"] for each in listed if not each["file"]}


def pages(report):
    return {person["name"]: person["pages"] for person in report["people"] if person["pages"]}


def test_a_folder_is_applied_whole_and_its_export_is_no_change(server, folder, secrets, tmp_path):
    cli = CommandLine(server.url)
    save(folder, {".github/ci.yml": "on: push", "README.md": "# Ours", "later.yml": "# nothing yet\n",
                  "rules/gpu_test.yml": "rule_files: [gpu.YAML]\ntests: []", "rules/gpu.yml~": "{"})
    (folder / "rules/loop").symlink_to(folder)
    assert "TOCSIN_SECRET_HOOK" in cli("apply", folder, code=1).err
    assert "TOCSIN_SECRET_HOOK" in cli("apply", folder, "--diff", "--since=5m").out
    assert stored(server) == {}
    assert "4 created" in cli("apply", folder, env=secrets).out
    versions = stored(server)
    for env in (secrets, {"TOCSIN_SECRET_HOOK": ""}):
        assert "No change" in cli("apply", folder, "--prune", env=env).out
    cli("export", "--definitions", tmp_path / "copy")
    assert "hush" not in "".join(file.read_text() for file in (tmp_path / "copy").iterdir())
    assert "No change" in cli("apply", tmp_path / "copy", "--prune").out
    assert "exists" in cli("export", "--definitions", folder, code=1).err

    save(folder, {"rules/gpu.YAML": RULES.replace("90", "80"), "z.yml": "contacts: [{name: filed}]"})
    assert "read-only" in cli("apply", folder, code=1).err
    save(folder, {"z.yml": "\ncontact: []"})
    assert "z.yml:2" in cli("apply", folder, code=1).err
    assert stored(server) == versions


def test_secrets_stay_out_of_the_diff(server, folder, secrets, receiver):
    cli = CommandLine(server.url)
    cli("apply", folder, env=secrets)
    rotated = secrets | {"TOCSIN_SECRET_OTHER": f"{receiver.url}/hush-3"}
    save(folder, {"more.yml": f"contacts: [{{name: careless, webhook: '{receiver.url}/hush-4'}}]"})
    for form in ([], ["--markdown"], ["--json"]):
        shown = cli("apply", folder, "--diff", "--since=5m", *form, env=rotated).out
        assert "hush" not in shown and "OTHER gets a new value" in shown and "its file holds a secret" in shown
    cli("apply", folder, env=rotated)
    assert "No change" in cli("apply", folder, env=rotated).out
    JsonDoor(server)("AlertService/TestContact", contact="primary")
    receiver.wait_for(1, "/hush-3")
    save(folder, {"more.yml": "contacts: [{name: careless, webhook: 'http://127.0.0.1/<secret:HOOK>'}]"})
    assert "the whole value" in cli("apply", folder, env=secrets, code=1).err

    # A reader cannot tell a right guess from a wrong one.
    (folder / "more.yml").unlink()
    server.require_sign_in()
    reader = {"TOCSIN_TOKEN": server.create_token("review", "read:default")}
    assert "No change" in cli("apply", folder, "--diff", env=reader).out
    assert "2 to update" in cli("apply", folder, "--diff", "--since=5m", env=reader | rotated).out
    cli("apply", folder, env=reader, code=1)


def test_pruning_spares_overrides_and_refuses_the_wrong_folder(server, folder, secrets, tmp_path):
    cli = CommandLine(server.url)
    save(folder, {"rota.yml": "rotas: [{name: week, layers: [{contacts: [primary], start: 2020-01-06}]}]"})
    cli("apply", folder, env=secrets)
    override = cli("rota", "override", "week", "secondary", "--for=1h", "--json").json()["name"]
    versions = stored(server)
    for wrong, cause in [(tmp_path / "alertign", "cannot read"),
                         (save(tmp_path / "a", {"notes.txt": ""}), "has no .yml"),
                         (save(tmp_path / "b", {"g.yml": "groups: []"}), "define nothing"),
                         (save(tmp_path / "c", {"g.yml": "contacts: [{name: stranger}]"}), "none of the definitions"),
                         (folder / "rules", 'no contact group "team"')]:
        assert cause in cli("apply", wrong, "--prune", code=1).err
    (folder / "rules/gpu.YAML").unlink()
    assert 'rule group "gpu"' in cli("apply", folder).out
    assert stored(server) == versions
    cli("apply", folder, "--prune")
    assert versions.keys() - stored(server).keys() == {"gpu"}
    (folder / "rota.yml").unlink()
    cli("apply", folder, "--prune")
    assert versions.keys() - stored(server).keys() == {"gpu", "week", override}


def test_groups_move_between_files_and_may_share_a_name(server, tmp_path):
    cli = CommandLine(server.url)
    group = "groups: [{{name: general, rules: [{{alert: {}, expr: up == 0}}]}}]".format
    folder = save(tmp_path / "f", {"b.yml": group("One")})
    cli("apply", folder)
    (folder / "b.yml").unlink()
    save(folder, {"c.yml": group("Two")})
    assert "1 updated" in cli("apply", folder).out
    save(folder, {"a.yml": group("Three")})
    assert "1 created, 0 updated" in cli("apply", folder).out
    assert "No change" in cli("apply", folder, "--prune").out
    (folder / "c.yml").unlink()
    assert "0 created, 0 updated, 1 deleted" in cli("apply", folder, "--prune").out


def test_an_edit_after_the_diff_stops_the_apply(server, folder, secrets):
    cli = CommandLine(server.url)
    cli("apply", folder, env=secrets)
    save(folder, {"rules/gpu.YAML": RULES.replace("90", "80")})

    def plan():
        return cli("apply", folder, "--diff", "--since=5m", "--json").json()["plan"]["id"]

    reviewed = plan()
    JsonDoor(server)("DefinitionService/SetDisabled", kind="contact", name="secondary", disabled=True)
    assert "review the diff again" in cli("apply", folder, "--expect", reviewed, code=1).err
    assert "2 updated" in cli("apply", folder, "--expect", plan(), env=secrets).out


def test_the_diff_says_who_would_have_been_paged(server, folder, secrets):
    cli = CommandLine(server.url)
    # Made up: 95 at 23:10 and 85 at 23:40 in Tokyo, for five minutes each.
    start = (datetime.now(timezone.utc) - timedelta(days=2)).replace(hour=14, minute=0, second=0, microsecond=0)
    heat = [95 if 10 <= minute < 15 else 85 if 40 <= minute < 45 else 20 for minute in range(60)]
    server.write([({"__name__": "heat"}, [(int(start.timestamp() + 60 * i) * 1000, v) for i, v in enumerate(heat)])])
    cli("apply", folder, env=secrets)
    hour = ["--since", start.isoformat(), "--until", (start + timedelta(hours=1)).isoformat()]

    def diff(files, *flags):
        save(folder, {"people.yml": CONTACTS, "rules/gpu.YAML": RULES} | files)
        return cli("apply", folder, "--diff", *hour, *flags)

    lower = diff({"rules/gpu.YAML": RULES.replace("90", "80")}, "--json").json()
    assert (pages(lower["before"]), pages(lower["after"])) == ({"primary": 1}, {"primary": 2})
    assert lower["after"]["night_pages"] == 2 and lower["not_backtested"] == []

    escalating = CONTACTS.replace("[primary]}", "[primary], escalate: {after: 2m, to: week}}") + (
        "rotas: [{name: week, layers: [{contacts: [secondary], start: 2020-01-06}]}]")
    after = diff({"people.yml": escalating}, "--json").json()["after"]
    assert (pages(after), after["night_pages"]) == ({"primary": 1, "secondary": 1}, 1)

    odd = "a|b `c` @all <img>"
    files = {"people.yml": CONTACTS.replace("primary", f'"{odd}"'),
             "rules/gpu.YAML": RULES + "      - {alert: Typo, expr: haet > 1, annotations: {a: \"```\\n```\"}}\n"}
    markdown = diff(files, "--markdown", "--prune").out
    assert "| `` a\\|b `c` @all <img> `` | 0 -> 1 (+1) |" in markdown
    assert "| `primary` | 1 -> 0 (-1) | 1 -> 0 (-1) |" in markdown
    assert '`rule "gpu/Typo": it found no data`' in markdown and "````diff" in markdown


def test_the_report_and_the_diff_follow_what_happened(server, folder, secrets, receiver):
    api, cli = JsonDoor(server), CommandLine(server.url)
    began = now_ms()
    routing = "workspace_routing: [{route: {receiver: team, group_by: [alertname], group_wait: 0s}}]"
    cli("apply", save(folder, {"routing.yml": routing}), env=secrets)
    api("AlertService/TestContact", contact="secondary")
    api("SilenceService/Create", matchers=['alertname="Quiet"'], duration="1h")
    server.post("/api/v2/alerts", json=[{"labels": {"alertname": name}} for name in ("Loud", "Quiet")])
    wait_until(lambda: len(api("AlertService/ListHistory", kinds=["delivered"])["events"]) == 3, "the receipts")
    cli("ack", "Loud", "--by", "primary")

    report = cli("report", "--json").json()
    assert pages(report) == {"primary": 1}
    assert [(rule["name"], rule["pages"]) for rule in report["rules"]] == [("Loud", 1), ("Quiet", 0)]
    assert (report["times_fired"], report["paged_no_one"], report["unacknowledged"]) == (2, 1, 0)
    assert report["acknowledged"]["count"] == 1 and int(report["acknowledged"]["median_ms"]) <= now_ms() - began
    assert "Asia/Tokyo" in cli("report").out and "| `Loud` | 1 |" in cli("report", "--markdown").out

    save(folder, {"people.yml": CONTACTS.replace("[primary]", "[secondary]")})
    diff = cli("apply", folder, "--diff", "--since=5m", "--json").json()
    assert (pages(diff["before"]), pages(diff["after"])) == ({"primary": 1}, {"secondary": 1})
    assert diff["after"]["acknowledged"]["count"] == 1


def test_a_changed_rota_keeps_the_overrides_that_it_had(server, folder, secrets, receiver):
    cli = CommandLine(server.url)
    rota = """
rotas: [{{name: week, layers: [{{contacts: [{}], start: 2020-01-06}}]}}]
workspace_routing: [{{route: {{receiver: week, group_wait: 0s}}}}]
""".format
    cli("apply", save(folder, {"rota.yml": rota("primary")}), env=secrets)
    override = cli("rota", "override", "week", "secondary", "--for=1h", "--json").json()["name"]
    alert = {"labels": {"alertname": "Loud"}}
    server.post("/api/v2/alerts", json=[alert])
    receiver.wait_for(1)
    server.post("/api/v2/alerts", json=[alert | {"endsAt": datetime.now(timezone.utc).isoformat()}])
    cli("rota", "cancel", override)
    diff = cli("apply", save(folder, {"rota.yml": rota("filed")}), "--diff", "--since=5m", "--json").json()
    assert pages(diff["before"]) == pages(diff["after"]) == {"secondary": 1}


def test_the_report_is_mailed_once_a_week(start):
    mail = MailServer()
    try:
        server = start(Tocsin, config={
            "notifiers": {"email": {"smarthost": mail.address, "from": "tocsin@example.org", "require_tls": False}},
            "contacts": [{"name": "lead", "email": "lead@example.org", "zone": "Asia/Tokyo", "weekly_report": True},
                         {"name": "quiet", "email": "quiet@example.org"}]})
        message = parse(mail.wait_for(1)[0])
        assert message["To"] == "lead@example.org" and "for the week to" in message["Subject"]
        assert "09:00 JST" in message.get_body().get_content()
        # The second report shows that the first contact has had another turn.
        JsonDoor(server)("DefinitionService/Create",
                         contact={"name": "new", "email": "new@example.org", "weekly_report": True})
        assert [parse(each)["To"] for each in mail.wait_for(2)] == ["lead@example.org", "new@example.org"]
    finally:
        mail.close()
