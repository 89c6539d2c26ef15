"""Every sender that speaks HTTP, against loopback mocks that check signatures in their own way."""

import base64
import hashlib
import hmac
import http.client
import json
import socket
import threading
import time
import urllib.parse
from xml.etree import ElementTree

import pytest

from support.hot_card import set_temperature, start_hot_card
from support.receiver import Received, Receiver
from support.waiting import wait_until

SUMMARY = 'a "b" \\ <c> & 热\nd'
PHONE = {"on-call": {"phone": "+1 555-555-0123"}}


def mac(key: bytes, message: bytes) -> bytes:
    return hmac.digest(key, message, "sha256")


def query(request: Received) -> dict[str, str]:
    return dict(urllib.parse.parse_qsl(urllib.parse.urlsplit(request.path).query))


def canonical_hash(request: Received) -> tuple[str, dict[str, str]]:
    """What Alibaba and AWS both sign, from the request as it arrived; and the fields of its Authorization."""
    fields = dict(field.strip().split("=") for field in request.headers["Authorization"].split(" ", 1)[1].split(","))
    pairs = urllib.parse.urlencode(sorted(query(request).items()), quote_via=urllib.parse.quote)
    headers = "".join(f"{name}:{request.headers[name]}\n" for name in fields["SignedHeaders"].split(";"))
    parts = [request.method, "/", pairs, headers, fields["SignedHeaders"], hashlib.sha256(request.body).hexdigest()]
    return hashlib.sha256("\n".join(parts).encode()).hexdigest(), fields


@pytest.fixture
def listener():
    """A port that answers only when a test does."""
    with socket.create_server(("127.0.0.1", 0), backlog=256) as server:
        server.settimeout(30)
        yield server


def url_of(listener: socket.socket) -> str:
    return "http://%s:%d" % listener.getsockname()


def answer_one(listener: socket.socket, status_and_headers: str, body: str = "") -> Received:
    with listener.accept()[0] as connection, connection.makefile("rb") as stream:
        method, path, _ = stream.readline().decode().split()
        headers = http.client.parse_headers(stream)
        request = Received(method, path, headers, stream.read(int(headers["Content-Length"])))
        connection.sendall(f"HTTP/1.1 {status_and_headers}\r\nContent-Length: {len(body)}\r\n\r\n{body}".encode())
        return request


def twilio(receiver: Receiver) -> dict:
    return {"base_url": receiver.url, "account_sid": "AC1", "auth_token": "s3cr3t", "from": "+15555550100"}


def test_webhooks_and_chats_are_told_of_an_alert_and_its_end(start, receiver):
    answers = {"/slack": "ok", "/dingtalk": '{"errcode":0}', "/feishu": '{"code":0}'}
    receiver.respond = lambda request: (200, answers.get(request.path.split("?")[0], ""))
    channels = {
        "webhook": [
            {"url": receiver.url + "/signed", "hmac_secret": "s3cr3t", "http_config": {"bearer_token": "s3cr3t"}},
            {"url": receiver.url + "/custom", "method": "PUT", "body": '{"s": "{{ .CommonAnnotations.summary }}"}'},
        ],
        "slack": receiver.url + "/slack",
        "dingtalk": {"url": receiver.url + "/dingtalk?access_token=s3cr3t", "secret": "s3cr3t"},
        "feishu": {"url": receiver.url + "/feishu", "secret": "s3cr3t"},
        "teams": receiver.url + "/teams",
        "pagerduty": {"url": receiver.url + "/pagerduty", "routing_key": "s3cr3t"},
    }
    tocsin = start_hot_card(start, {"on-call": channels}, SUMMARY)
    receiver.wait_for(7)
    set_temperature(tocsin, 41)
    receiver.wait_for(14)

    firing, resolved = receiver.at("/signed")
    signed = firing.headers["X-Tocsin-Timestamp"].encode() + b"." + firing.body
    assert firing.headers["X-Tocsin-Signature"] == "sha256=" + mac(b"s3cr3t", signed).hex()
    assert firing.headers["Authorization"] == "Bearer s3cr3t"
    assert firing.json()["alerts"][0]["annotations"]["summary"] == SUMMARY
    assert (resolved.json()["alerts"][0]["ending"], resolved.json()["alerts"][0]["value"]) == ("recovered", 41)
    assert (receiver.at("/custom")[0].method, receiver.at("/custom")[0].json()) == ("PUT", {"s": SUMMARY})

    assert "&lt;c&gt; &amp; 热" in receiver.at("/slack")[0].json()["text"]
    dingtalk = receiver.at("/dingtalk")[0]
    signature = mac(b"s3cr3t", query(dingtalk)["timestamp"].encode() + b"\ns3cr3t")
    assert base64.b64decode(query(dingtalk)["sign"]) == signature and SUMMARY in dingtalk.json()["text"]["content"]
    feishu = receiver.at("/feishu")[1].json()
    assert base64.b64decode(feishu["sign"]) == mac(b"%d\ns3cr3t" % feishu["timestamp"], b"")
    assert "RESOLVED: CardHot" in feishu["content"]["text"]
    assert SUMMARY in receiver.at("/teams")[0].json()["attachments"][0]["content"]["body"][1]["inlines"][0]["text"]
    trigger, resolve = (request.json() for request in receiver.at("/pagerduty"))
    assert (trigger["event_action"], resolve["event_action"]) == ("trigger", "resolve")
    assert trigger["dedup_key"] == resolve["dedup_key"]

    assert tocsin.stop() == 0
    assert "refused a notice" not in tocsin.log() and "cannot deliver" not in tocsin.log()


def test_twilio_texts_and_calls(start, receiver):
    receiver.respond = lambda request: (201, '{"sid":"SM1"}')
    tocsin = start_hot_card(start, PHONE, "95°C <now>", notifiers={"sms": twilio(receiver), "voice": twilio(receiver)})
    call = receiver.wait_for(1, "/2010-04-01/Accounts/AC1/Calls.json")[0]
    assert "95°C <now>" in ElementTree.fromstring(call.form()["Twiml"]).findtext("Say")
    set_temperature(tocsin, 41)
    firing, resolved = receiver.wait_for(2, "/2010-04-01/Accounts/AC1/Messages.json")
    assert firing.headers["Authorization"] == "Basic " + base64.b64encode(b"AC1:s3cr3t").decode()
    assert (firing.form()["To"], firing.form()["From"]) == ("+15555550123", "+15555550100")
    assert firing.form()["Body"] == "FIRING critical: CardHot, value 95. 95C <now>. gpu=3"
    assert resolved.form()["Body"] == "RESOLVED: CardHot, now 41. gpu=3"
    assert len(receiver.requests) == 3


def test_a_backlog_of_texts_is_one_digest(start, receiver):
    def waiting(count: int) -> None:
        wait_until(lambda: tocsin.own_metrics()["tocsin_notices_waiting"] == count, f"{count} notices to wait")

    receiver.respond = lambda request: (503, "")
    tocsin = start_hot_card(start, PHONE, notifiers={"sms": twilio(receiver)})
    waiting(1)
    set_temperature(tocsin, 99, gpu="4")
    waiting(2)
    set_temperature(tocsin, 41)
    wait_until(lambda: any("RESOLVED" in request.form()["Body"] for request in receiver.requests), "a digest")
    texts = []

    def accept(request: Received):
        texts.append(request.form()["Body"])
        return 201, "{}"

    receiver.respond = accept
    waiting(0)
    assert texts == ["FIRING critical: CardHot, value 99. too hot. gpu=4\nRESOLVED: CardHot, now 41. gpu=3"]


def test_alibaba_signs_each_attempt_anew(start, receiver):
    receiver.respond = lambda request: (200, json.dumps({"Code": "OK" if receiver.requests else "isp.SYSTEM_ERROR"}))
    sms = {"provider": "alibaba", "base_url": receiver.url, "access_key_id": "id", "access_key_secret": "s3cr3t",
           "sign_name": "告警", "template_code": "SMS_1"}
    start_hot_card(start, PHONE, SUMMARY, notifiers={"sms": sms})
    first, second = receiver.wait_for(2)
    assert first.headers["x-acs-signature-nonce"] != second.headers["x-acs-signature-nonce"]
    digest, fields = canonical_hash(second)
    assert fields["Signature"] == mac(b"s3cr3t", f"ACS3-HMAC-SHA256\n{digest}".encode()).hex()
    assert json.loads(query(second)["TemplateParam"])["summary"] == SUMMARY.replace("\n", " ")


def test_sns_signs_what_it_sends(start, receiver):
    receiver.respond = lambda request: (200, "<PublishResponse><MessageId>1</MessageId></PublishResponse>")
    sms = {"provider": "sns", "base_url": receiver.url, "region": "eu-west-1", "access_key": "id",
           "secret_key": "s3cr3t", "session_token": "temporary"}
    start_hot_card(start, PHONE, notifiers={"sms": sms})
    request = receiver.wait_for(1)[0]
    digest, fields = canonical_hash(request)
    scope, key = fields["Credential"].removeprefix("id/"), b"AWS4s3cr3t"
    for part in scope.split("/"):
        key = mac(key, part.encode())
    signed = f"AWS4-HMAC-SHA256\n{request.headers['x-amz-date']}\n{scope}\n{digest}"
    assert fields["Signature"] == mac(key, signed.encode()).hex()
    assert request.form()["PhoneNumber"] == "+15555550123" and "CardHot" in request.form()["Message"]


def test_a_gateway_gets_text_as_text(start, receiver):
    sms = {"provider": "http", "method": "GET", "url": receiver.url + "/send?to={{ .To }}&text={{ .Text }}"}
    start_hot_card(start, PHONE, "a&to=b#c", notifiers={"sms": sms})
    request = receiver.wait_for(1)[0]
    assert query(request) == {"to": "+15555550123", "text": "FIRING critical: CardHot, value 95. a&to=b#c. gpu=3"}


def test_waits_as_long_as_a_receiver_asks_and_delivers_once(start, listener):
    tocsin = start_hot_card(start, {"on-call": {"webhook": url_of(listener)}})
    before = time.monotonic()
    refused = answer_one(listener, "429 Too Many Requests\r\nRetry-After: 3")
    accepted = answer_one(listener, "200 OK")
    assert time.monotonic() - before >= 2.99
    assert (refused.headers["Idempotency-Key"], refused.body) == (accepted.headers["Idempotency-Key"], accepted.body)
    set_temperature(tocsin, 41)
    assert answer_one(listener, "200 OK").json()["status"] == "resolved"


def test_a_notice_cut_short_by_a_kill_is_sent_again_and_a_recorded_one_is_not(start, receiver):
    hanging, killed = threading.Event(), threading.Event()

    def respond(request: Received):
        if request.json()["status"] == "resolved" and not killed.is_set():
            hanging.set()
            killed.wait(30)
        return 200, ""

    receiver.respond = respond
    tocsin = start_hot_card(start, {"on-call": {"webhook": receiver.url}})
    receiver.wait_for(1)
    set_temperature(tocsin, 41)
    assert hanging.wait(30)
    tocsin.kill()
    killed.set()
    tocsin.start()
    firing, lost, again = receiver.wait_for(3)
    assert again.json()["status"] == "resolved"
    assert firing.headers["Idempotency-Key"] != lost.headers["Idempotency-Key"] == again.headers["Idempotency-Key"]


def test_hanging_receivers_hold_up_neither_another_nor_a_stop(start, receiver, listener):
    hanging = {"webhook": {"url": url_of(listener), "timeout": "9m"}}
    contacts = {f"hangs-{i}": hanging for i in range(200)} | {"works": {"webhook": receiver.url}}
    tocsin = start_hot_card(start, contacts)
    receiver.wait_for(1)
    set_temperature(tocsin, 41)
    receiver.wait_for(2)
    assert tocsin.stop() == 0


@pytest.mark.parametrize("status", [307, 404, 500])
def test_follows_no_redirect_and_keeps_no_secret(start, receiver, listener, status):
    webhook = {"url": url_of(listener) + "/s3cr3t-path?token=s3cr3t-query", "headers": {"X-Key": "s3cr3t-header"}}
    tocsin = start_hot_card(start, {"on-call": {"webhook": webhook}})
    answer_one(listener, f"{status} No\r\nLocation: {receiver.url}", "s3cr3t-path, s3cr3t-query or s3cr3t-header")
    wait_until(lambda: f"HTTP {status}" in tocsin.log(), "the failure to be logged")
    assert tocsin.stop() == 0
    assert receiver.requests == []
    assert "s3cr3t" not in tocsin.log()
    assert not [path for path in tocsin.data.rglob("*") if path.is_file() and b"s3cr3t" in path.read_bytes()]


def test_the_heartbeat_keeps_coming(start, receiver):
    heartbeat = {"url": receiver.url + "/beat", "interval": "200ms"}
    start_hot_card(start, {"on-call": {"webhook": receiver.url}}, heartbeat=heartbeat)
    assert {beat.json()["commonLabels"]["alertname"] for beat in receiver.wait_for(3, "/beat")} == {"Heartbeat"}
