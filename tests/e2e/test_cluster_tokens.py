"""Tokens on a node that is cut off, and a cluster that has lost its last admin token."""

import secrets
import time

import pytest

from support.cluster import SLOW, Cluster
from support.command_line import CommandLine
from support.ledgers import attempt
from support.rpc import JsonDoor
from support.waiting import wait_until


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    """Its last node knows only the first broker, and no other node knows that one."""
    with Cluster(tmp_path_factory.mktemp("cluster")) as cluster:
        for broker in cluster.brokers:
            routes = {"name": "test", "listen": broker.route_address, "routes": broker.routes}
            broker.settings = {"cluster": routes | {"no_advertise": True}}
        for known in (cluster.brokers[1:], cluster.brokers[1:], cluster.brokers[:1]):
            node = cluster.new_node()
            node.flags[0] = "--cluster.nats-url=" + ",".join(f"nats://{each.client_address}" for each in known)
        cluster.start()
        use_token(cluster, cluster.nodes[0].require_sign_in())
        yield cluster


def use_token(cluster: Cluster, secret: str) -> None:
    for node in cluster.nodes:
        node.token = secret
        wait_until(lambda: node.get("/metrics").ok, "the token on every node", SLOW)


def test_a_lost_admin_token_is_replaced_as_the_manual_says(cluster):
    node, secret = cluster.but(cluster.leader())[0], secrets.token_hex(24)
    node.flags.append(f"--token-file=admin={node.write_file('rescue.token', secret)}")
    node.restart()
    cluster.wait_until_well()
    cli, rescue = CommandLine(node.url), {"TOCSIN_TOKEN": secret}
    created = cli("token", "create", "admin-2", "--role", "admin", "--all-workspaces", env=rescue).out.strip()
    cli("token", "revoke", "root", env=rescue)
    lost = node.token
    node.flags.pop()
    node.restart()
    use_token(cluster, created)
    cluster.wait_until_well()
    for each in cluster.nodes:
        assert [each.get("/metrics", token=token).status_code for token in (lost, secret)] == [401, 401]
    changes = JsonDoor(node)("AccessService/ListChanges", "default", kind="token")["changes"]
    assert [change["who"] for change in changes[:2]] == ["file:rescue.token"] * 2


def test_a_node_that_is_cut_off_stops_honouring_tokens(cluster):
    *others, island = cluster.nodes
    if cluster.leader() is island:
        assert island.stop() == 0
        wait_until(lambda: cluster.leader(others[0]) is not island, "another leader", SLOW)
        cluster.start()
    doomed = others[0].create_token("doomed", "admin:*")
    wait_until(lambda: island.get("/metrics", token=doomed).ok, "the token", SLOW)

    cluster.brokers[0].kill()
    cut_at = time.monotonic()
    revocation = ("/tocsin.v1.AccessService/RevokeToken", {"name": "doomed"})
    wait_until(lambda: attempt(others[0], revocation[0], json=revocation[1]), "the revocation", SLOW)
    # It can still reach the leader, which knows better.
    heir = {"name": "heir", "grants": [{"role": "admin", "workspace": "*"}]}
    assert island.post("/tocsin.v1.AccessService/CreateToken", json=heir, token=doomed).status_code in (401, 503)
    wait_until(lambda: island.get("/metrics", token=doomed).status_code == 503, "the refusal", SLOW)
    assert time.monotonic() - cut_at > 10, "it would not have sat out an election among the brokers"
    outcome = CommandLine(island.url)("status", code=3, env={"TOCSIN_TOKEN": island.token})
    assert "cut off" in outcome.out + outcome.err

    cluster.start_brokers()
    wait_until(lambda: island.get("/metrics").ok, "the node to come back", SLOW)
    assert island.get("/metrics", token=doomed).status_code == 401
