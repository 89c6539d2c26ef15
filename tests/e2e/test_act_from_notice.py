"""Acknowledging and silencing by a link, by Slack's buttons and by answering an SMS."""

import json
import re

import pytest

from support.cluster import SLOW, Cluster
from support.fake_clock import fake_clock
from support.mail import MailServer, parse
from support.people import EXTERNAL_URL, Slack, Twilio, follow_link, mailed_token
from support.rpc import JsonDoor
from support.servers import Tocsin
from support.waiting import wait_until

PRIMARY, LEAD_PHONE, PRIMARY_PHONE = "primary@example.org", "+15555550125", "+15555550123"
FLAGS = [f"--web.external-url={EXTERNAL_URL}", "--rules.grace=0s"]


@pytest.fixture
def mail():
    server = MailServer()
    yield server
    server.close()


@pytest.fixture
def slack(receiver):
    mock = Slack(receiver)
    receiver.respond = lambda request: mock.respond(request) if request.path.startswith("/slack") else (200, "{}")
    return mock


@pytest.fixture
def twilio(receiver):
    return Twilio(receiver)


@pytest.fixture
def config(mail, slack, twilio, receiver):
    """Posted alerts go to `primary`, by every channel."""
    return {
        "notifiers": {"email": {"smarthost": mail.address, "from": "tocsin@example.org", "require_tls": False},
                      "sms": twilio.settings},
        "contacts": [
            {"name": "primary", "email": PRIMARY, "phone": PRIMARY_PHONE, "slack": slack.settings,
             "webhook": f"{receiver.url}/hook"},
            {"name": "lead", "phone": LEAD_PHONE},
        ],
        "contact_groups": [{"name": "team", "contacts": ["primary"]}],
        "route": {"receiver": "team", "group_by": ["alertname"], "group_wait": "0s", "group_interval": "1s"},
    }


@pytest.fixture
def server(start, config):
    server = start(Tocsin, config=config, flags=FLAGS)
    server.require_sign_in()
    return server


def post(server, *label_sets, **fields):
    server.post("/api/v2/alerts", json=[{"labels": labels} | fields for labels in label_sets]).raise_for_status()


def standings(server, label="alertname"):
    return {each["labels"][label]: each["standing"] for each in JsonDoor(server)("AlertService/ListAlerts")["alerts"]}


def history(server, **query):
    return JsonDoor(server)("AlertService/ListHistory", **query)["events"][::-1]


def wait_until_told(server, count):
    wait_until(lambda: len(history(server, kinds=["delivered"])) >= count, "the receipts")


def test_on_call_is_paged_and_after_escalation_each_kind_of_notice_acknowledges(start, config, mail, slack, twilio):
    names = ["ByMail", "ByText", "ByButton"]
    rules = [{"alert": name, "expr": "heat > 90", "notify": ["gpu-oncall"]} for name in names]
    config |= {
        "contacts": [{"name": "primary", "email": PRIMARY}, {"name": "secondary", "email": "secondary@example.org"},
                     {"name": "lead", "phone": LEAD_PHONE}, {"name": "room", "slack": slack.settings}],
        "contact_groups": [{"name": "team", "contacts": ["lead", "room"]}],
        "rotas": [{"name": "gpu-oncall", "escalate": {"after": "1s", "to": "team"}, "layers": [
            {"contacts": ["secondary"], "start": "2020-01-06"}, {"contacts": ["primary"], "start": "2021-01-04"}]}],
        "rule_files": ["rules.yml"],
    }
    files = {"rules.yml": {"groups": [{"name": "gpu", "interval": "1s", "query_offset": "0s", "rules": rules}]}}
    server = start(Tocsin, config=config, files=files, flags=FLAGS)
    server.require_sign_in()
    server.import_text("heat 95\n")
    wait_until_told(server, 9)
    assert {each.rcpt_tos[0] for each in mail.accepted} == {PRIMARY}
    assert twilio.text(LEAD_PHONE, "ByText").startswith("ESCALATED")

    assert "<h1>Acknowledged</h1>" in follow_link(server, mailed_token(mail, PRIMARY, "ByMail"), "acknowledge").text
    answer = twilio.answer(server, LEAD_PHONE, f"Ack {twilio.code(LEAD_PHONE, 'ByText')}")
    assert answer == "ByText: Acknowledged by lead (SMS reply)."
    assert server.post(**slack.press(slack.message("ByButton"), "acknowledge")).status_code == 200
    assert standings(server) == dict.fromkeys(names, "acknowledged")
    actors = dict(zip(names, ["primary (email link)", "lead (SMS reply)", "gpu-admin (Slack button)"]))
    for name, actor in actors.items():
        assert not slack.buttons(slack.message(name, f"Acknowledged by {actor}"))

    server.import_text("heat 20\n")
    for name, actor in actors.items():
        slack.message(name, "RESOLVED", f"Acknowledged by {actor}")
        events = [each for each in history(server) if each["alerts"][0]["labels"].get("alertname") == name]
        steps = [(each["kind"], each["contact"]) for each in events if each["kind"] not in ("queued", "pending")]
        steps = steps[:steps.index(("resolved", ""))]
        assert (steps[0], steps[-1]) == (("firing", ""), ("acknowledged", actor))
        assert sorted(steps[1:-1]) == [("delivered", "lead"), ("delivered", "primary"), ("delivered", "room"),
                                       ("escalated", "")]
    assert (len(slack.messages), slack.replies) == (3, [])
    changes = JsonDoor(server)("AccessService/ListChanges", kind="alert")["changes"]
    assert [each["who"] for each in changes] == ["gpu-admin (Slack button, U1)", "lead (SMS reply)",
                                                 "primary (email link)"]


def test_a_link_asks_first_and_works_only_for_its_episode_and_contact(server, config, mail, receiver):
    hot = {"alertname": "Hot", "note": "<script>alert(1)</script>"}
    began = {"startsAt": "2020-01-01T00:00:00Z"}
    post(server, hot, {"alertname": "Other"}, **began)
    token = mailed_token(mail, PRIMARY, "Hot")
    assert f'href="{EXTERNAL_URL}/act#' in parse(mail.accepted[0]).get_body("html").get_content()
    assert server.get(f"/act?token={token}&action=acknowledge", token="").status_code == 200
    question = follow_link(server, token)
    assert "&lt;script&gt;alert" in question.text and "Other" not in question.text
    assert question.headers["Cache-Control"] == "no-store"
    for place in (0, 12, len(token) - 1):
        changed = token[:place] + ("1" if token[place] == "0" else "0") + token[place + 1:]
        assert follow_link(server, changed, "acknowledge").status_code == 404
    assert follow_link(server, token, "silence 30d").status_code == 400
    assert standings(server) == {"Hot": "open", "Other": "open"}

    wait_until_told(server, 8)
    server.kill()
    server.start()
    for _ in range(2):
        assert "Silenced for 4h by primary (email link)" in follow_link(server, token, "silence 4h").text
    [silence] = server.get("/api/v2/silences").json()
    assert standings(server) == {"Hot": "silenced", "Other": "open"}
    [event] = history(server, kinds=["silenced"])
    assert (event["contact"], event["detail"]) == ("primary (email link)", silence["id"])
    server.request("DELETE", f"/api/v2/silence/{silence['id']}").raise_for_status()

    post(server, hot, **began, endsAt="2020-01-02T00:00:00Z")
    post(server, hot, **began)
    second = mailed_token(mail, PRIMARY, "Hot", count=2)
    assert "Nothing was changed" in follow_link(server, token, "acknowledge").text
    assert follow_link(server, second).status_code == 200
    config["contacts"][0]["email"] = "successor@example.org"
    server.write_yaml("tocsin.yml", config)
    server.post("/-/reload").raise_for_status()
    assert follow_link(server, second, "acknowledge").status_code == 404
    assert standings(server)["Hot"] == "open"

    changes = JsonDoor(server)("AccessService/ListChanges")
    others = server.log() + json.dumps([history(server), changes]) + str([each.body for each in receiver.requests])
    assert token[26:] not in others and "/act#" not in others


class TwoDaysLater(Tocsin):
    def command(self) -> list[str]:
        return fake_clock("FAKETIME=+2d") + super().command()


def test_links_and_codes_expire(server, start, config, mail, twilio):
    post(server, {"alertname": "Hot"}, endsAt="2100-01-01T00:00:00Z")
    token, code = mailed_token(mail, PRIMARY, "Hot"), twilio.code(PRIMARY_PHONE, "Hot")
    server.stop()
    later = start(TwoDaysLater, config=config, flags=[*FLAGS, f"--storage.tsdb.path={server.data}"])
    later.token = server.token
    assert "it has expired" in follow_link(later, token, "acknowledge").text
    assert "it has expired" in twilio.answer(later, PRIMARY_PHONE, f"ack {code}")
    assert standings(later) == {"Hot": "open"}


def test_only_those_who_allow_it_get_a_link_and_history_never_does(start, receiver):
    receiver.respond = lambda request: (400, re.findall(r"/act#\w+|$", request.body.decode())[0] or "no link")
    url = receiver.url
    channels = {
        "slack_configs": [{"api_url": f"{url}/plain"}, {"api_url": f"{url}/allowed", "allow_actions": True}],
        "webhook_configs": [{"url": f"{url}/hook", "allow_actions": True, "body": "{{ .ActionURL }}"}],
    }
    config = {"route": {"receiver": "r", "group_wait": "0s"}, "receivers": [{"name": "r"} | channels]}
    server = start(Tocsin, config=config, flags=FLAGS)
    post(server, {"alertname": "Hot"})
    has_link = {path: b"/act#" in receiver.wait_for(1, path)[0].body for path in ("/plain", "/allowed", "/hook")}
    assert has_link == {"/plain": False, "/allowed": True, "/hook": False}
    wait_until(lambda: "HTTP 400: /act#<secret>" in [each["detail"] for each in history(server)], "the refusal")


def test_a_reply_applies_to_what_its_text_showed(server, twilio):
    cards = [{"alertname": "Hot", "gpu": f"{n}-of-a-card-with-a-rather-long-name"} for n in range(9)]
    post(server, *cards)
    text, code = twilio.text(PRIMARY_PHONE, "Hot"), twilio.code(PRIMARY_PHONE, "Hot")
    post(server, {"alertname": "Newer", "gpu": "newer"})
    newer = twilio.code(PRIMARY_PHONE, "Newer")
    for unclear in ("ACK", f'Liked "Reply ACK {code}"'):
        answer = twilio.answer(server, PRIMARY_PHONE, unclear)
        assert f"ACK {code} for Hot" in answer and f"ACK {newer} for Newer" in answer
    assert "does not work" in twilio.answer(server, LEAD_PHONE, f"ACK {code}")
    assert twilio.answer(server, "+15555550199", f"ACK {code}") == ""
    assert server.post(**twilio.reply(PRIMARY_PHONE, f"ACK {code}", token="other")).status_code == 403
    assert server.post(**twilio.reply(PRIMARY_PHONE, f"ACK {code}", base=server.url)).status_code == 403
    assert set(standings(server, "gpu").values()) == {"open"}

    request = twilio.reply(PRIMARY_PHONE, f"ACK {code}")
    assert f"ACK {code} ALL" in server.post(**request).text
    acknowledged = {gpu for gpu, standing in standings(server, "gpu").items() if standing == "acknowledged"}
    assert acknowledged == {card["gpu"] for card in cards if card["gpu"] in text} and 0 < len(acknowledged) < 9
    server.kill()
    server.start()
    assert server.post(**request).status_code == 409
    twilio.answer(server, PRIMARY_PHONE, f"ack {code} all")
    post(server, {"alertname": "Newer", "gpu": "newer", "part": "fan"})
    assert "Silenced for 30m" in twilio.answer(server, PRIMARY_PHONE, f"silence {newer} 30m")
    alerts = JsonDoor(server)("AlertService/ListAlerts", standings=["open", "silenced"])["alerts"]
    assert sorted((each["standing"], "part" in each["labels"]) for each in alerts) == [
        ("open", True), ("silenced", False)]


def test_slack_keeps_one_message_and_news_still_makes_a_sound(server, slack):
    first, second = [{"alertname": "Hot", "gpu": gpu} for gpu in ("first", "second")]
    api = JsonDoor(server)
    post(server, first)
    original = slack.message("first")
    assert server.post(**slack.press(original, "acknowledge", secret="other")).status_code == 403
    assert server.post(**slack.press(original, "acknowledge", age=400)).status_code == 403
    assert follow_link(server, slack.buttons(original)["silence"]["value"]).status_code == 404

    slack.edit_error = "service_unavailable"
    post(server, second)
    [reply] = wait_until(lambda: slack.replies, "the news in the thread")
    assert reply["reply_broadcast"] and reply["thread_ts"] in slack.messages and "second" in reply["text"]
    request = slack.press(original, "acknowledge")
    assert server.post(**request).status_code == 200
    assert standings(server, "gpu") == {"first": "acknowledged", "second": "open"}
    wait_until_told(server, 8)

    server.kill()
    slack.edit_error = ""
    server.start()
    assert server.post(**request).status_code == 409
    assert slack.buttons(slack.message("second", "Acknowledged by gpu-admin (Slack button): 1 of 2"))
    [other] = api("AlertService/ListAlerts", standings=["open"])["alerts"]
    api("AlertService/Acknowledge", id=other["id"], by="<!channel>")
    assert not slack.buttons(slack.message("Acknowledged by &lt;!channel&gt;: 1 of 2"))
    api("AlertService/Unacknowledge", id=other["id"])
    wait_until(lambda: slack.buttons(slack.message("second")), "the buttons to come back")
    post(server, first, second, startsAt="2020-01-01T00:00:00Z", endsAt="2020-01-02T00:00:00Z")
    assert not slack.buttons(slack.message("RESOLVED:2"))
    assert (len(slack.messages), len(slack.replies)) == (1, 1)
    post(server, first)
    wait_until(lambda: len(slack.messages) == 2, "a new message for the new incident")


def test_a_higher_level_and_repeats_reach_people_and_an_old_notice_does_not_stop_them(start, config, slack, twilio):
    levels = {"warning": {"op": ">", "threshold": 80}, "critical": {"op": ">", "threshold": 90}}
    rule = {"alert": "Hot", "metric": "heat", "statistic": "last", "period": "5m", "levels": levels, "notify": ["team"],
            "mute_period": "2s"}
    files = {"rules.yml": {"groups": [{"name": "gpu", "interval": "1s", "query_offset": "0s", "rules": [rule]}]}}
    server = start(Tocsin, config=config | {"rule_files": ["rules.yml"]}, files=files, flags=FLAGS)
    server.import_text("heat 85\n")
    warning, code = slack.message("warning"), twilio.code(PRIMARY_PHONE, "warning")
    wait_until(lambda: slack.replies, "a repeat")
    server.import_text("heat 95\n")
    wait_until(lambda: "critical" in slack.replies[-1]["text"], "the higher level")
    assert server.post(**slack.press(warning, "acknowledge")).status_code == 409
    assert "Has risen to critical" in twilio.answer(server, PRIMARY_PHONE, f"ack {code}")
    assert (standings(server), len(slack.messages)) == ({"Hot": "open"}, 1)

    slack.messages.clear()  # Someone deletes it.
    assert server.post(**slack.press(slack.message("critical"), "silence")).status_code == 200
    slack.message("Silenced by gpu-admin (Slack button) until")


def test_any_node_takes_an_action_also_after_a_change_of_leader(tmp_path, config, mail, slack, twilio):
    with Cluster(tmp_path, config=config) as cluster:
        cluster.start()
        old = cluster.leader()
        post(old, *({"alertname": name} for name in ("ByMail", "ByText", "ByButton")))
        wait_until_told(old, 12)
        press = slack.press(slack.message("ByButton"), "acknowledge")
        assert cluster.but(old)[0].post(**press).status_code == 200
        old.stop()
        nodes = cluster.but(old)
        token = mailed_token(mail, PRIMARY, "ByMail")
        wait_until(lambda: all(follow_link(node, token).status_code == 200 for node in nodes), "a new leader", SLOW)
        [follower] = [node for node in nodes if node is not cluster.leader(nodes[0])]
        assert follower.post(**press).status_code == 409
        follow_link(follower, token, "acknowledge")
        twilio.answer(follower, PRIMARY_PHONE, f"ack {twilio.code(PRIMARY_PHONE, 'ByText')}")
        assert set(standings(follower).values()) == {"acknowledged"}
        slack.message("ByText", "Acknowledged by primary (SMS reply)")
        assert len(slack.messages) == 3
