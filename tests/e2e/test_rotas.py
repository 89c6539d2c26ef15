"""Rotas through the API, the command line and a calendar program's parser."""

from datetime import datetime, timedelta, timezone
from zoneinfo import ZoneInfo

import icalendar
import pytest
import yaml

from support.command_line import CommandLine
from support.rpc import JsonDoor, Refused
from support.servers import Tocsin
from support.waiting import now_ms, wait_until

RULES = """
groups:
  - {name: gpu, interval: 1s, query_offset: 0s, rules: [{alert: Hot, expr: heat > 90, notify: [gpu-oncall]}]}
"""


def only(contact, name="gpu-oncall"):
    return {"name": name, "layers": [{"contacts": [contact], "start": "2020-01-06 09:00"}]}


def configuration(receiver, rota):
    return {
        "contacts": [{"name": name, "webhook": f"{receiver.url}/{name}"} for name in ("primary", "secondary")],
        "rotas": [rota],
        "notifiers": {"api_receivers": {"allow_networks": ["127.0.0.1"]}},
        "route": {"group_wait": "0s", "group_interval": "1s"},
        "rule_files": ["rules.yml"],
    }


@pytest.fixture
def server(start, receiver):
    return start(Tocsin, config=configuration(receiver, only("primary")), files={"rules.yml": RULES},
                 flags=["--rules.grace=0s"])


def test_an_override_takes_the_page_and_the_past_stays_as_it_was(server, receiver):
    api, cli = JsonDoor(server), CommandLine(server.url)
    began = now_ms()
    server.import_text("heat 95\n")
    receiver.wait_for(1, "/primary")
    wait_until(lambda: api("AlertService/ListHistory", kinds=["delivered"])["events"], "the receipt")
    before = now_ms()
    override = cli("rota", "override", "gpu-oncall", "secondary", "--for=1h", "--json").json()
    assert receiver.wait_for(1, "/secondary")[0].json()["status"] == "firing"
    assert cli("rota", "list").out.splitlines()[1].split()[:2] == ["gpu-oncall", "secondary"]
    assert "by the override" in api("InsightService/Why", rule="Hot")["summary"]
    assert "rota_override" in cli("changes").out
    server.import_text("heat 20\n")
    for contact in ("/primary", "/secondary"):
        assert receiver.wait_for(2, contact)[1].json()["status"] == "resolved"

    cli("rota", "cancel", override["name"])
    server.kill()
    server.start()
    [rota] = api("RotaService/ListShifts", start_ms=began)["rotas"]
    assert [shift["contact"] for shift in rota["shifts"]] == ["primary", "secondary", "primary"]
    why = api("InsightService/Why", rule="Hot", contact="secondary", time=str(before / 1000))["summary"]
    assert "primary was on call in the rota gpu-oncall" in why and "they were not on call" in why
    backtest = api("InsightService/Backtest", group="gpu", start=str(began / 1000 - 2))
    assert [notice["contact"] for notice in backtest["notices"] if notice["firing"]] == ["primary", "secondary"]


def test_a_rota_is_a_definition_and_its_gaps_are_problems(server, receiver):
    api, cli = JsonDoor(server), CommandLine(server.url)
    ended = {"rota": "db", "contact": "gone", "start": "2020-02-01", "end": "2020-02-02"}
    document = {
        "contacts": [{"name": "dba", "webhook": receiver.url}],
        "contact_groups": [{"name": "all", "rotas": ["db", "gpu-oncall"]}],
        "rotas": [only("dba", "db")],
        "rota_overrides": [ended],
    }
    api("DefinitionService/Import", yaml=yaml.safe_dump(document))
    exported = yaml.safe_load(api("DefinitionService/Export")["yaml"])
    assert (exported["rotas"], list(exported)) == (document["rotas"], list(document))
    for kind, name, user in [("contact", "dba", 'rota "db"'), ("rota", "db", 'contact group "all"')]:
        with pytest.raises(Refused, match=f"still used by: {user}"):
            api("DefinitionService/Delete", kind=kind, name=name)
    with pytest.raises(Refused, match="its name is taken"):
        api("DefinitionService/Create", contact_group={"name": "gpu-oncall"})
    with pytest.raises(Refused, match='there is no contact "gone"'):
        api("DefinitionService/Create", rota_override=ended | {"name": "coming", "end": "2999-01-01"})

    cli("status")
    api("DefinitionService/SetDisabled", kind="contact", name="dba", disabled=True)
    status = " ".join(cli("status", code=3).out.split())
    assert 'No one is on call in the rota "db", because the contact "dba"' in status


def test_overrides_may_start_together_and_ended_ones_make_room(server):
    api = JsonDoor(server)

    def add(**keys):
        override = {"rota": "gpu-oncall", "contact": "secondary", "start": "2020-02-01"} | keys
        return api("DefinitionService/Create", rota_override=override)["name"]

    add(start="2020-01-01", end="2020-01-02")
    names = [add(end="2999-01-01"), add(end="2999-01-01", replaces="primary"), add(end="2998-01-01")]
    assert names == [f"gpu-oncall: secondary from 2020-02-01{number}" for number in ("", " (2)", " (3)")]
    with pytest.raises(Refused, match="there is already"):
        add(end="2998-01-01")
    assert [each["name"] for each in api("DefinitionService/List", kind="rota_override")["definitions"]] == names


def test_check_config_warns_of_a_gap(receiver, tmp_path):
    rota = only("primary")
    rota["layers"][0]["hours"] = [{"days": ["mon-fri"]}]
    (tmp_path / "rules.yml").write_text(RULES)
    (tmp_path / "tocsin.yml").write_text(yaml.safe_dump(configuration(receiver, rota)))
    checked = CommandLine(receiver.url)("check", "config", tmp_path / "tocsin.yml")
    assert 'No one is on call in the rota "gpu-oncall"' in checked.out + checked.err and "1 rotas" in checked.out


def test_the_calendar_needs_only_its_address_and_opens_nothing_else(server):
    server.require_sign_in()
    api = JsonDoor(server)
    name = "Nachtwache, Süd; " + "夜" * 40
    layer = {"contacts": ["primary", "secondary"], "turn": "1d", "start": "2020-01-06 09:00"}
    api("DefinitionService/Create", rota={"name": name, "zone": "Australia/Adelaide", "layers": [layer]})

    def fetch(url):
        return server.get(url.removeprefix(server.url), token="")

    def events(url):
        reply = fetch(url)
        assert reply.headers["Content-Type"] == "text/calendar; charset=utf-8"
        assert max(len(line.decode().encode()) for line in reply.content.split(b"\r\n")) <= 75
        return icalendar.Calendar.from_ical(reply.content).walk("VEVENT")

    url = api("RotaService/GetCalendar", rota=name)["url"]
    everyone = events(url)
    assert {str(event["SUMMARY"]) for event in everyone} == {f"{who} on call: {name}" for who in layer["contacts"]}
    assert len({event["UID"] for event in everyone}) == len(everyone)
    starts = [event.decoded("DTSTART") for event in everyone[1:]]
    assert starts == [event.decoded("DTEND") for event in everyone[:-1]]
    assert {start.astimezone(ZoneInfo("Australia/Adelaide")).strftime("%H:%M") for start in starts} == {"09:00"}
    assert starts[-1] > datetime.now(timezone.utc) + timedelta(days=170)
    own = events(api("RotaService/GetCalendar", rota=name, contact="primary")["url"])
    assert {str(event["SUMMARY"]).split()[0] for event in own} == {"primary"}

    secret = url.split("/")[-2]
    assert server.post("/tocsin.v1.RotaService/ListShifts", json={}, token=secret).status_code == 401
    renewed = api("RotaService/GetCalendar", rota=name, reset=True)["url"]
    assert (fetch(url).status_code, fetch(renewed).status_code) == (404, 200)
    assert secret not in server.log() + str(api("AccessService/ListChanges"))
