"""The real oidc-provider, and a person who signs in through it."""

import json
import re
import urllib.parse
from pathlib import Path

import requests

from support.process import Process
from support.sdk import SDK
from support.servers import Tocsin

CLIENT_SECRET = "with: +/%& in it"
SITE = "http://tocsin.example.org"
CONSOLE = SITE + "/monitoring"
ACCOUNTS = {
    "primary": {"name": "Primary <root>", "email": "Primary@example.org", "email_verified": True,
                "groups": ["gpu-oncall", "lunch"]},
    "operator": {"email": "operator@example.org", "email_verified": True},
    "pretender": {"email": "operator@example.org", "email_verified": False, "groups": ["lunch"]},
}
ROLES = [{"group": "gpu-oncall", "role": "alerting", "workspace": "gpu"},
         {"email": "Operator@example.org", "role": "admin", "workspace": "*"}]


class Provider(Process):
    ready_path = "/.well-known/openid-configuration"

    def __init__(self, home: Path, **settings) -> None:
        super().__init__(home)
        self.settings = {"address": self.address, "redirects": [SITE + "/", CONSOLE + "/"], "secret": CLIENT_SECRET,
                         "accounts": ACCOUNTS} | settings

    def command(self) -> list[str]:
        return ["node", str(SDK / "oidc.js"), json.dumps(self.settings)]


def config_for(issuer: str, **changes) -> dict:
    settings = {"issuer": issuer, "client_id": "tocsin", "client_secret": CLIENT_SECRET, "roles": ROLES} | changes
    return {"oidc": {key: value for key, value in settings.items() if value is not None}}


def code_for(server: Tocsin, account: str) -> dict:
    """Does what a browser does, up to the provider's last redirect. Gives the form that finishes."""
    attempt = server.post("/api/v1/sign-in/start").json()
    with requests.Session() as browser:
        browser.trust_env = False
        reply = browser.get(attempt["url"], allow_redirects=False)
        while not reply.headers.get("Location", "").startswith(SITE):
            if reply.is_redirect:
                reply = browser.get(urllib.parse.urljoin(reply.url, reply.headers["Location"]), allow_redirects=False)
            else:
                prompt = re.findall(r'name="prompt" value="(\w+)"', reply.text)[0]
                reply = browser.post(reply.url, {"prompt": prompt, "login": account, "password": "any"},
                                     allow_redirects=False)
    answer = dict(urllib.parse.parse_qsl(urllib.parse.urlsplit(reply.headers["Location"]).query))
    assert answer["state"] == attempt["state"]
    return {"code": answer["code"], "iss": answer["iss"], "verifier": attempt["verifier"]}


def finish(server: Tocsin, form: dict) -> requests.Response:
    return server.post("/api/v1/sign-in/finish", data=form)


def sign_in(server: Tocsin, account: str) -> str:
    reply = finish(server, code_for(server, account))
    assert reply.ok, reply.text
    return reply.json()["secret"]


def who_is(server: Tocsin, secret: str) -> requests.Response:
    return server.post("/tocsin.v1.AccessService/WhoAmI", json={}, token=secret)
