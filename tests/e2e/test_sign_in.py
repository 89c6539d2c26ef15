"""Signing in through OpenID Connect, against the real oidc-provider."""

import base64
import json
import subprocess
import time
import urllib.parse

import pytest

from support.oidc import CLIENT_SECRET, CONSOLE, ROLES, Provider, code_for, config_for, finish, sign_in, who_is
from support.process import free_address
from support.servers import Tocsin
from support.waiting import wait_until


@pytest.fixture(scope="module")
def provider(start_for_module):
    return start_for_module(Provider)


def serve(start, issuer, **changes):
    return start(Tocsin, config=config_for(issuer, **changes), flags=[f"--web.external-url={CONSOLE}"])


def test_groups_become_roles_and_changes_name_the_person(start, provider):
    server = serve(start, provider.url)
    assert server.get("/api/v1/labels").status_code == 401
    secret = sign_in(server, "primary")
    identity = who_is(server, secret).json()
    assert identity["name"] == "Primary root <primary@example.org>"
    assert identity["grants"] == [{"role": "alerting", "workspace": "gpu"}]
    assert server.get("/api/v1/labels", token=secret).status_code == 403

    contact = {"name": "desk", "webhook": "https://example.org/hook"}
    server.post("/tocsin.v1.DefinitionService/Create", json={"contact": contact}, token=secret,
                workspace="gpu").raise_for_status()
    server.restart()
    changes = server.post("/tocsin.v1.AccessService/ListChanges", json={}, token=secret, workspace="gpu").json()
    assert [change["who"] for change in changes["changes"]] == [identity["name"]]
    assert secret not in server.log() and CLIENT_SECRET not in server.log()

    # Programs still get tokens, and those outlive the sessions.
    server.token = sign_in(server, "operator")
    writer = server.create_token("agent", "write:gpu")
    assert server.post("/api/v1/import/prometheus", data="m 1", token=writer).status_code == 204


def test_a_client_without_a_secret_signs_in_with_an_elliptic_key(start, provider):
    server = serve(start, provider.url + "/", client_id="public", client_secret=None)
    assert who_is(server, sign_in(server, "operator")).json()["name"] == "<operator@example.org>"


def test_wrong_and_reused_codes_and_people_without_a_role_are_refused(start, provider):
    server = serve(start, provider.url)
    other = server.post("/api/v1/sign-in/start").json()["verifier"]
    for change, cause in [({"code": "made-up"}, "wrong, expired or used"), ({"verifier": other}, "wrong, expired"),
                          ({"iss": "https://example.org"}, "another provider"), ({"code": ""}, "missing")]:
        reply = finish(server, code_for(server, "primary") | change)
        assert (reply.status_code, cause in reply.text) == (400, True), reply.text
    form = code_for(server, "primary")
    assert finish(server, form).ok
    assert "wrong, expired or used" in finish(server, form).text

    reply = finish(server, code_for(server, "pretender"))
    assert reply.status_code == 403 and "pretender has no role" in reply.text and "lunch" in reply.text
    server.write_yaml("tocsin.yml", config_for(provider.url, client_secret="another"))
    server.restart()
    assert "invalid_client" in finish(server, code_for(server, "primary")).text


def test_an_expired_code_is_refused(start):
    server = serve(start, start(Provider, codeSeconds=1).url)
    form = code_for(server, "primary")
    time.sleep(2)
    assert "wrong, expired or used" in finish(server, form).text


def test_every_way_in_which_a_session_ends(start, provider):
    server = serve(start, provider.url)
    server.token = sign_in(server, "operator")
    first, second = sign_in(server, "primary"), sign_in(server, "primary")
    assert who_is(server, first[:-1] + "x").status_code == 401

    assert server.post("/api/v1/sign-out", data={"secret": first}, token="").status_code == 204
    assert [who_is(server, secret).status_code for secret in (first, second)] == [401, 200]

    people = server.get("/api/v1/sessions").json()["people"]
    assert [(one["person"], one["roles"]) for one in people] == [
        ("operator@example.org", "admin in *"), ("primary@example.org", "alerting in gpu")]
    server.request("DELETE", "/api/v1/sessions", params={"person": "primary@example.org"}).raise_for_status()
    assert who_is(server, second).status_code == 401

    third = sign_in(server, "primary")
    server.write_yaml("tocsin.yml", config_for(provider.url, roles=ROLES[1:], session_duration="2s"))
    server.post("/-/reload").raise_for_status()
    assert who_is(server, third).status_code == 401

    short = sign_in(server, "operator")
    wait_until(lambda: who_is(server, short).status_code == 401, "the session to expire")
    assert "session has ended" in who_is(server, short).text
    server.restart()
    assert [who_is(server, secret).status_code for secret in (first, second, short, server.token)] == [
        401, 401, 401, 200]


def encoded(data):
    return base64.urlsafe_b64encode(data if isinstance(data, bytes) else json.dumps(data).encode()).decode().rstrip("=")


def test_each_claim_of_the_id_token_is_checked(start, receiver, tmp_path):
    """No real provider makes such tokens, so this one is a mock."""
    def openssl(*arguments, given=None):
        return subprocess.run(["openssl", *arguments], input=given, capture_output=True, check=True).stdout

    for name in ("own", "other"):
        openssl("genrsa", "-out", tmp_path / name, "2048")
    modulus = bytes.fromhex(openssl("rsa", "-in", tmp_path / "own", "-noout", "-modulus").decode().partition("=")[2])
    answers = {
        "/.well-known/openid-configuration": {
            "issuer": receiver.url, "authorization_endpoint": receiver.url + "/auth",
            "token_endpoint": receiver.url + "/token", "jwks_uri": receiver.url + "/keys"},
        "/keys": {"keys": [{"kty": "OKP"}, {"kty": "RSA", "n": encoded(modulus), "e": "AQAB"}]},
    }
    receiver.respond = lambda request: (200, json.dumps(answers[request.path]))
    server = serve(start, receiver.url, groups_claim="realm_access.roles")

    def attempt_with(key="own", algorithm="RS256", **changes):
        attempt = server.post("/api/v1/sign-in/start").json()
        nonce = urllib.parse.parse_qs(attempt["url"].partition("?")[2])["nonce"][0]
        claims = {"iss": receiver.url, "aud": "tocsin", "sub": "7", "exp": int(time.time()) + 600, "nonce": nonce,
                  "realm_access": {"roles": ["gpu-oncall"]}} | changes
        signed = encoded({"alg": algorithm}) + "." + encoded({name: one for name, one in claims.items() if one})
        signature = openssl("dgst", "-sha256", "-sign", tmp_path / key, given=signed.encode())
        answers["/token"] = {"id_token": signed + "." + ("" if algorithm == "none" else encoded(signature))}
        return finish(server, {"code": "any", "verifier": attempt["verifier"]})

    assert attempt_with().ok and attempt_with(aud=["tocsin", "other"], azp="tocsin").ok
    for changes, cause in [
        ({"key": "other"}, "any of the provider's keys"),
        ({"algorithm": "none"}, "is not signed with"),
        ({"algorithm": "HS256"}, "is not signed with"),
        ({"exp": int(time.time()) - 600}, "has expired"),
        ({"exp": None}, "lacks"),
        ({"iss": "https://example.org"}, "another issuer"),
        ({"aud": "other"}, "another client"),
        ({"aud": ["tocsin", "other"], "azp": "other"}, "another client"),
        ({"nonce": "earlier"}, "another sign-in"),
    ]:
        reply = attempt_with(**changes)
        assert (reply.status_code, cause in reply.text) == (400, True), (changes, reply.text)


def test_a_provider_that_is_away_is_named(start):
    reply = serve(start, f"http://{free_address()}").post("/api/v1/sign-in/start")
    assert reply.status_code == 503 and "the provider's description gives no answer" in reply.text
