"""The far side of a notice: mocks of Slack, Twilio and a mailbox, and what people do there."""

import base64
import hmac
import itertools
import json
import re
import time
import urllib.parse
from xml.etree import ElementTree

import requests

from .mail import MailServer, parse
from .receiver import Received, Receiver
from .servers import Tocsin
from .waiting import wait_until

EXTERNAL_URL = "http://tocsin.example.org"


class Slack:
    """`messages` has the latest state of each message that is not in a thread, by its `ts`."""

    SECRET = "slack-signing-secret"

    def __init__(self, receiver: Receiver) -> None:
        self.settings = {"app_url": f"{receiver.url}/slack/chat.postMessage", "app_token": "xoxb-made-up",
                         "channel": "#gpu", "signing_secret": self.SECRET, "rate_limit": {"burst": 100}}
        self.messages: dict[str, dict] = {}
        self.replies: list[dict] = []
        self.edit_error = ""
        self._numbers = itertools.count(1)

    def respond(self, request: Received) -> tuple[int, str]:
        body = request.json()
        ts = body.get("ts", f"1.{next(self._numbers)}")
        if request.path.endswith("chat.update"):
            error = self.edit_error or ("" if ts in self.messages else "message_not_found")
            if error:
                return 200, json.dumps({"ok": False, "error": error})
            self.messages[ts] = self.messages[ts] | body  # Slack keeps what an edit leaves out.
        elif "thread_ts" in body:
            self.replies.append(body)
        else:
            self.messages[ts] = body
        return 200, json.dumps({"ok": True, "channel": "C1", "ts": ts})

    def message(self, *words: str) -> dict:
        def having() -> list[dict]:
            return [each for each in list(self.messages.values()) if all(word in json.dumps(each) for word in words)]

        return wait_until(having, f"a Slack message with {words}")[-1]

    @staticmethod
    def buttons(message: dict) -> dict[str, dict]:
        blocks = [block for attachment in message.get("attachments", []) for block in attachment.get("blocks", [])]
        return {button["action_id"]: button for block in blocks for button in block.get("elements", [])}

    def press(self, message: dict, action: str, secret: str = SECRET, age: int = 0) -> dict:
        """The arguments of Slack's request."""
        payload = {"type": "block_actions", "user": {"id": "U1", "username": "gpu-admin"},
                   "trigger_id": str(next(self._numbers)), "actions": [self.buttons(message)[action]]}
        body = urllib.parse.urlencode({"payload": json.dumps(payload)})
        sent = str(int(time.time()) - age)
        signature = hmac.new(secret.encode(), f"v0:{sent}:{body}".encode(), "sha256").hexdigest()
        headers = {"X-Slack-Request-Timestamp": sent, "X-Slack-Signature": f"v0={signature}",
                   "Content-Type": "application/x-www-form-urlencoded"}
        return {"path": "/api/v1/actions/slack", "data": body, "headers": headers, "token": ""}


class Twilio:
    TOKEN = "twilio-auth-token"

    def __init__(self, receiver: Receiver) -> None:
        self.settings = {"base_url": f"{receiver.url}/twilio", "account_sid": "AC1", "auth_token": self.TOKEN,
                         "from": "+15555550100", "replies": True}
        self._receiver = receiver
        self._numbers = itertools.count(1)

    def text(self, number: str, word: str, count: int = 1) -> str:
        """The latest text to the number that has the word, once there are `count`."""
        def having() -> list[str]:
            forms = [request.form() for request in self._receiver.at("/twilio")]
            return [form["Body"] for form in forms if form["To"] == number and word in form["Body"]][count - 1:]

        return wait_until(having, f"a text with {word}")[-1]

    def code(self, number: str, word: str, count: int = 1) -> str:
        return re.findall(r"Reply ACK (\d+)", self.text(number, word, count))[0]

    def reply(self, number: str, text: str, token: str = TOKEN, base: str = EXTERNAL_URL) -> dict:
        """The arguments of Twilio's request."""
        path = "/api/v1/actions/twilio"
        form = {"To": "+15555550100", "From": number, "Body": text, "MessageSid": f"SM{next(self._numbers)}"}
        signed = base + path + "".join(name + value for name, value in sorted(form.items()))
        signature = base64.b64encode(hmac.digest(token.encode(), signed.encode(), "sha1")).decode()
        return {"path": path, "data": form, "headers": {"X-Twilio-Signature": signature}, "token": ""}

    def answer(self, server: Tocsin, number: str, text: str) -> str:
        """What the phone gets back."""
        response = server.post(**self.reply(number, text))
        assert response.status_code == 200, response.text
        return ElementTree.fromstring(response.content).findtext("Message", "")


def mailed_token(mail: MailServer, address: str, word: str, count: int = 1) -> str:
    """From the link in the latest mail to the address that has the word, once there are `count`."""
    def tokens() -> list[str]:
        texts = [parse(each).get_body("plain").get_content() for each in mail.accepted if each.rcpt_tos == [address]]
        link = re.escape(EXTERNAL_URL) + r"/act#(\w+)"
        return [token for text in texts if word in text for token in re.findall(link, text)][count - 1:]

    return wait_until(tokens, f"a link about {word}")[-1]


def follow_link(server: Tocsin, token: str, action: str | None = None) -> requests.Response:
    """The page's own post: without an action for the question, and with one for a button."""
    return server.post("/act", data={"token": token, "action": action}, token="")
