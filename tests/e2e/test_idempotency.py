"""A change that is sent again with its idempotency key is made once."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from support.rpc import GrpcDoor, JsonDoor, Refused

SILENCE = {"matchers": ['node="a1"'], "duration": "1h"}
GROUP = {"name": "g", "labels": {name: "x" for name in "abcdefgh"}, "rules": [{"alert": "A", "expr": "up"}]}


def test_repeats_get_the_first_reply_through_either_door_and_after_a_crash(tocsin, connect, protos):
    api = JsonDoor(tocsin)
    with ThreadPoolExecutor(4) as pool:
        replies = list(pool.map(lambda _: api("SilenceService/Create", idempotency_key="one", **SILENCE), range(4)))
    group = api("DefinitionService/Create", idempotency_key="two", rule_group=GROUP)
    tocsin.kill()
    tocsin.start()

    assert api("SilenceService/List")["silences"] * 4 == replies
    assert api("DefinitionService/Create", idempotency_key="two", rule_group=GROUP) == group
    by_grpc = GrpcDoor(connect(tocsin), protos)
    assert by_grpc("SilenceService/Create", idempotency_key="one", **SILENCE)["id"] == replies[0]["id"]
    assert len(api("AccessService/ListChanges")["changes"]) == 2


def test_a_key_belongs_to_one_request_of_one_token_in_one_workspace(tocsin):
    api = JsonDoor(tocsin, tocsin.require_sign_in())
    with pytest.raises(Refused, match="INVALID_ARGUMENT"):
        api("SilenceService/Create", idempotency_key="k", matchers=["node=a1"])
    first = api("SilenceService/Create", idempotency_key="k", **SILENCE)
    with pytest.raises(Refused, match='FAILED_PRECONDITION: the idempotency key "k" was used for another request'):
        api("SilenceService/Create", idempotency_key="k", comment="edited", **SILENCE)
    with pytest.raises(Refused, match="the limit is 255"):
        api("SilenceService/Create", idempotency_key="k" * 256, **SILENCE)

    elsewhere = api("SilenceService/Create", "lab", idempotency_key="k", **SILENCE)
    other = JsonDoor(tocsin, tocsin.create_token("other", "alerting:default"))
    by_another = other("SilenceService/Create", idempotency_key="k", **SILENCE)
    assert len({first["id"], elsewhere["id"], by_another["id"]}) == 3
    assert len(api("SilenceService/List", idempotency_key="k")["silences"]) == 2
