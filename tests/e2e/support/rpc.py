"""The API through either of its doors, with requests and replies as plain data."""

import json
from collections.abc import Callable

import grpc
from google.protobuf import json_format

from .servers import Tocsin

PROTO_FILES = {
    "AccessService": "access_service",
    "ClusterService": "cluster_service",
    "MetricService": "query_service",
    "QueryService": "query_service",
    "DefinitionService": "definition_service",
    "AlertService": "alert_service",
    "RotaService": "rota_service",
    "SilenceService": "alert_service",
    "InsightService": "insight_service",
}


class Refused(Exception):
    """Reads as "CODE: message"."""


def call_metadata(token: str | None, workspace: str | None = None) -> list[tuple[str, str]]:
    pairs = [("authorization", token and f"Bearer {token}"), ("x-scope-orgid", workspace)]
    return [(key, value) for key, value in pairs if value]


class JsonDoor:
    """`door("AlertService/ListAlerts", states=["firing"])`. Of a stream, it returns the first message."""

    def __init__(self, server: Tocsin, token: str | None = None) -> None:
        self.server = server
        self.token = token

    def __call__(self, method: str, workspace: str | None = None, idempotency_key: str = "", **request) -> dict:
        headers = {"Idempotency-Key": idempotency_key} if idempotency_key else {}
        reply = self.server.post(
            f"/tocsin.v1.{method}", json=request, workspace=workspace, token=self.token, headers=headers
        )
        body = json.loads(reply.text.splitlines()[0])
        if not reply.ok:
            raise Refused(f"{body['code']}: {body['message']}")
        return body


class GrpcDoor:
    """The same through generated stubs."""

    def __init__(self, channel: grpc.Channel, protos: Callable, token: str | None = None) -> None:
        self.channel = channel
        self.protos = protos
        self.token = token

    def __call__(self, method: str, workspace: str | None = None, idempotency_key: str = "", **request) -> dict:
        service, name = method.split("/")
        messages = self.protos(f"{PROTO_FILES[service]}_pb2")
        stub = getattr(self.protos(f"{PROTO_FILES[service]}_pb2_grpc"), f"{service}Stub")(self.channel)
        request_type = messages.DESCRIPTOR.services_by_name[service].methods_by_name[name].input_type
        message = json_format.ParseDict(request, getattr(messages, request_type.name)())
        metadata = call_metadata(self.token, workspace)
        if idempotency_key:
            metadata.append(("idempotency-key", idempotency_key))
        try:
            reply = getattr(stub, name)(message, metadata=metadata, timeout=60, wait_for_ready=True)
            reply = next(reply) if isinstance(reply, grpc.Call) else reply
        except grpc.RpcError as error:
            raise Refused(f"{error.code().name}: {error.details()}") from None
        return json_format.MessageToDict(reply, including_default_value_fields=True, preserving_proto_field_name=True)
