"""A cluster with a password and TLS to the brokers, TLS between the nodes, and tokens."""

import re

import pytest

from support.certificates import Authority, make_certificate
from support.cluster import SLOW, Cluster, Node
from support.oidc import Provider, config_for, sign_in
from support.rpc import JsonDoor
from support.waiting import wait_until


def secure_node(cluster: Cluster, changes: dict | None = None) -> Node:
    """`changes` replaces the files of some flags."""
    keys = cluster.home
    files = {
        "cluster.nats-password-file": "password",
        "cluster.nats-ca-file": "authority.crt",
        "cluster.nats-cert-file": "node.crt",
        "cluster.nats-key-file": "node.key",
        "tls.cert-file": "node.crt",
        "tls.key-file": "node.key",
        "tls.client-ca-file": "authority.crt",
    } | (changes or {})
    node = cluster.new_node(["--cluster.nats-user=tocsin", *(f"--{flag}={keys / to}" for flag, to in files.items())])
    node.url = f"https://{node.address}"
    node.request_options = {"verify": keys / "authority.crt", "cert": (keys / "node.crt", keys / "node.key")}
    return node


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    home = tmp_path_factory.mktemp("cluster")
    authority = Authority(home / "authority")
    Authority(home / "stranger")
    extensions = ["-addext", "basicConstraints=CA:FALSE", "-addext", "subjectAltName=IP:127.0.0.1,DNS:127.0.0.1"]
    for name in ("broker", "node"):
        make_certificate(home / name, *authority.signing(), *extensions)
    (home / "password").write_text("open-sesame\n")
    (home / "wrong-password").write_text("open-barley\n")
    tls = {"cert_file": f"{home}/broker.crt", "key_file": f"{home}/broker.key", "ca_file": f"{home}/authority.crt"}
    settings = {"authorization": {"user": "tocsin", "password": "open-sesame"}, "tls": tls | {"verify": True}}
    with Cluster(home, config={}, broker_settings=settings) as cluster:
        for _ in range(3):
            secure_node(cluster)
        cluster.start()
        yield cluster


@pytest.mark.parametrize(
    "changes, cause",
    [
        ({"cluster.nats-password-file": "wrong-password"}, "authori[sz]ation|authentication"),
        ({"cluster.nats-ca-file": "stranger.crt"}, "certificate|SSL|TLS"),
    ],
)
def test_a_node_that_the_brokers_refuse_or_that_distrusts_them_says_why(cluster, changes, cause):
    node = secure_node(cluster, changes)
    cluster.nodes.remove(node)
    node.start()
    wait_until(lambda: re.search(f"NATS.*({cause})", node.log(), re.IGNORECASE), "the cause", SLOW)
    assert node.get("/-/ready").status_code == 503
    assert "open-" not in node.log()
    assert node.name not in [member["name"] for member in cluster.status()["nodes"]]
    node.kill()


def test_tokens_and_sessions_hold_on_every_node_and_nodes_still_call_each_other(cluster, start):
    def status(node: Node, secret: str | None, path: str = "/api/v1/query?query=a", **options) -> int:
        return node.request(options.pop("method", "GET"), path, token=secret or "", **options).status_code

    def create(node: Node, name: str, role: str, workspace: str) -> str:
        grants = [{"role": role, "workspace": workspace}]
        return JsonDoor(node)("AccessService/CreateToken", name=name, grants=grants)["secret"]

    one, other = cluster.but(cluster.leader())
    admin = create(one, "admin", "admin", "*")
    wait_until(lambda: all(status(node, None) == 401 for node in cluster.nodes), "sign-in on every node", SLOW)
    for node in cluster.nodes:
        node.token = admin
    reader = create(other, "reader", "read", "default")
    wait_until(lambda: all(status(node, reader) == 200 for node in cluster.nodes), "the token on every node", SLOW)

    one.import_text("\n".join(f'a{{n="{n}"}} 1' for n in range(50)))
    silence = {"matchers": ['n="1"'], "duration": "1h", "comment": "known"}
    for node in cluster.nodes:
        assert node.values("sum(a)") == [50]
        # A call that is passed on to the leader keeps its caller.
        assert status(node, reader, "/tocsin.v1.SilenceService/Create", method="POST", json=silence) == 403
        assert status(node, reader, workspace="other") == 403
    assert status(one, create(one, "pusher", "write", "team"), "/metrics/job/j", method="PUT", data="b 1\n") == 200
    assert [other.values("b", workspace=name) for name in ("team", "default")] == [[1], []]
    JsonDoor(one)("SilenceService/Create", **silence)
    changes = JsonDoor(other)("AccessService/ListChanges", kind="silence")["changes"]
    assert [change["who"] for change in changes] == ["admin"]

    JsonDoor(one)("AccessService/RevokeToken", name="reader")
    wait_until(lambda: all(status(node, reader) == 401 for node in cluster.nodes), "the revocation on every node", SLOW)

    provider = start(Provider)
    for node in cluster.nodes:
        node.write_yaml(node.config_name, config_for(provider.url))
        node.post("/-/reload").raise_for_status()
    kept, ended = sign_in(one, "operator"), sign_in(other, "operator")
    wait_until(lambda: all(status(node, ended) == 200 for node in cluster.nodes), "the session on every node", SLOW)
    one.post("/api/v1/sign-out", data={"secret": ended}).raise_for_status()
    wait_until(lambda: all(status(node, ended) == 401 for node in cluster.nodes), "its end on every node", SLOW)

    other.kill()
    cluster.start()
    assert [status(other, secret) for secret in (None, reader, admin, ended, kept)] == [401, 401, 200, 401, 200]
