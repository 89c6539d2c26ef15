"""Samples in, stored, queried, and a person told: with real programs at both ends."""

from collections.abc import Iterator

import pytest

from support.mail import MailServer, parse
from support.receiver import Receiver
from support.servers import NodeExporter, Prometheus, Tocsin
from support.waiting import now_ms, wait_until

SMS_PATH = "/2010-04-01/Accounts/AC1/Messages.json"


@pytest.fixture
def mailbox() -> Iterator[MailServer]:
    server = MailServer()
    yield server
    server.close()


def start_alerting(start, receiver: Receiver, mailbox: MailServer, rule: dict) -> Tocsin:
    """A server with one rule, whose contact has a webhook, an email address and a phone."""
    receiver.respond = lambda request: (201, '{"sid": "SM1", "status": "queued"}')
    twilio = {"provider": "twilio", "base_url": receiver.url, "account_sid": "AC1", "auth_token": "t"}
    contact = {"email": "on-call@example.org", "phone": "+15555550123", "webhook": f"{receiver.url}/hook"}
    config = {
        "rule_files": ["rules/*.yml"],
        "notifiers": {
            "email": {"smarthost": mailbox.address, "from": "tocsin@example.org", "require_tls": False},
            "sms": twilio | {"from": "+15555550100"},
        },
        "contacts": [{"name": "on-call"} | contact],
        "contact_groups": [{"name": "gpu-team", "contacts": ["on-call"]}],
        "route": {"group_wait": "0s", "group_interval": "1s"},
    }
    group = {"name": "gpu", "interval": "1s", "query_offset": "0s", "rules": [rule | {"notify": ["gpu-team"]}]}
    return start(Tocsin, config=config, files={"rules/gpu.yml": {"groups": [group]}})


def told(receiver: Receiver, mailbox: MailServer) -> tuple[int, int, int]:
    return len(receiver.at("/hook")), len(mailbox.accepted), len(receiver.at(SMS_PATH))


def wait_until_told(times: int, receiver: Receiver, mailbox: MailServer) -> None:
    wait_until(lambda: min(told(receiver, mailbox)) >= times, f"notice {times} on each channel", timeout=60)
    assert told(receiver, mailbox) == (times, times, times)


def test_a_scraped_value_pages_someone_and_so_does_its_recovery(start, receiver, mailbox):
    rule = {
        "alert": "CardHot",
        "expr": "(card_celsius and on (instance) node_memory_MemTotal_bytes) > 80",
        "for": "1s",
        "labels": {"severity": "critical"},
        "annotations": {"summary": "Card {{ $labels.card }} is at {{ $value }} °C"},
    }
    tocsin = start_alerting(start, receiver, mailbox, rule)
    exporter = start(NodeExporter)

    def set_temperature(celsius: int) -> None:
        draft = exporter.write_file("text/card.tmp", f'card_celsius{{card="0"}} {celsius}\n')
        draft.rename(draft.with_suffix(".prom"))

    set_temperature(60)
    scrape = {"job_name": "node", "scrape_interval": "500ms", "static_configs": [{"targets": [exporter.address]}]}
    remote = {
        "url": f"{tocsin.url}/api/v1/write",
        "queue_config": {"batch_send_deadline": "200ms"},
        "metadata_config": {"send_interval": "1s"},
    }
    prometheus = start(Prometheus, config={"scrape_configs": [scrape], "remote_write": [remote]})
    wait_until(lambda: tocsin.values("card_celsius") == [60], "the first scrape", timeout=60)
    assert told(receiver, mailbox) == (0, 0, 0)

    set_temperature(95)
    wait_until_told(1, receiver, mailbox)
    hook, sms = receiver.at("/hook")[0].json(), receiver.at(SMS_PATH)[0].form()
    mail = parse(mailbox.accepted[0])
    assert (hook["version"], hook["status"], hook["externalURL"]) == ("4", "firing", tocsin.url)
    assert hook["commonLabels"] == {
        "alertname": "CardHot", "card": "0", "instance": exporter.address, "job": "node", "severity": "critical"
    }
    assert hook["alerts"][0]["annotations"]["summary"] == "Card 0 is at 95 °C"
    assert "on-call@example.org" in mail["To"] and "CardHot" in mail["Subject"]
    assert "Card 0 is at 95 °C" in mail.get_body(("plain",)).get_content()
    assert (sms["To"], sms["From"]) == ("+15555550123", "+15555550100") and "CardHot" in sms["Body"]

    set_temperature(55)
    wait_until_told(2, receiver, mailbox)
    assert receiver.at("/hook")[1].json()["status"] == "resolved"
    assert "resolved" in parse(mailbox.accepted[1])["Subject"].lower()
    assert "resolved" in receiver.at(SMS_PATH)[1].form()["Body"].lower()

    # Every sample up to some moment is the same in both, and stays so in its long-term form.
    moment = tocsin.values("timestamp(up)")[0] - 0.25
    scraped = '{job="node", alertname=""}[5m]'
    expected = by_series(prometheus.query(scraped, time=moment))
    assert len(expected) > 50
    tocsin.flush()
    assert by_series(tocsin.query(scraped, time=moment)) == expected
    described = wait_until(lambda: tocsin.api("metadata", metric="node_load1"), "the metadata")
    assert described["node_load1"][0]["type"] == "gauge"


def by_series(matrix: list) -> dict:
    return {frozenset(row["metric"].items()): [(t, float(v)) for t, v in row["values"]] for row in matrix}


def test_after_a_kill_the_alert_is_neither_forgotten_nor_told_again(start, receiver, mailbox):
    levels = {"critical": {"op": ">", "threshold": 90}}
    rule = {"alert": "CardHot", "metric": "card_celsius", "statistic": "last", "period": "5m", "levels": levels}
    tocsin = start_alerting(start, receiver, mailbox, rule)
    card = {"__name__": "card_celsius", "card": "0"}
    tocsin.write([(card, [(now_ms(), 95)])])
    wait_until_told(1, receiver, mailbox)
    wait_until(lambda: tocsin.own_metrics()["tocsin_notices_waiting"] == 0, "the deliveries to be recorded")

    tocsin.kill()
    tocsin.start()
    assert tocsin.own_metrics()['tocsin_alerts{state="firing"}'] == 1
    wait_until(lambda: tocsin.own_metrics()["tocsin_rule_checks_total"] >= 3, "three more checks")
    assert told(receiver, mailbox) == (1, 1, 1)

    tocsin.write([(card, [(now_ms(), 50)])])
    wait_until_told(2, receiver, mailbox)
    firing, resolved = (request.json()["alerts"][0] for request in receiver.at("/hook"))
    assert (resolved["status"], resolved["startsAt"]) == ("resolved", firing["startsAt"])
