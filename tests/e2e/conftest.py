"""Fixtures of the end-to-end tests. Run them with `/usr/bin/python3 -m pytest tests/e2e`."""

import importlib
import shutil
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import grpc
import pytest

from support.paths import ROOT
from support.receiver import Receiver
from support.servers import Tocsin


@contextmanager
def servers_in(folder: Path) -> Iterator[Callable]:
    started = []

    def start(kind: type, **options):
        server = kind(folder / f"{kind.__name__.lower()}-{len(started)}", **options)
        started.append(server)
        server.start()
        return server

    yield start
    crashed = [server for server in started if isinstance(server, Tocsin) and has_crashed(server)]
    for server in started:
        if server.running():
            server.kill()
        if server.popen is not None:
            print(f"--- log of {server.home.name} ---\n{server.log()[-4000:]}")
    assert not crashed, "Tocsin crashed"


def has_crashed(server: Tocsin) -> bool:
    """Whether it died of a signal other than the test's own SIGKILL."""
    return server.popen is not None and (server.popen.poll() or 0) < 0 and server.popen.returncode != -9


@pytest.fixture
def start(tmp_path: Path) -> Iterator[Callable]:
    """`start(Tocsin, config={...}, files={"rules.yml": ...}, flags=[...])`, or any other kind in
    support.servers. Returns the server when it is ready, and ends it after the test."""
    with servers_in(tmp_path) as starter:
        yield starter


@pytest.fixture(scope="module")
def start_for_module(tmp_path_factory: pytest.TempPathFactory) -> Iterator[Callable]:
    """The same, for servers that the tests of one file share."""
    with servers_in(tmp_path_factory.mktemp("servers")) as starter:
        yield starter


@pytest.fixture
def tocsin(start: Callable) -> Tocsin:
    """A fresh server with the default settings."""
    return start(Tocsin)


@pytest.fixture
def receiver() -> Iterator[Receiver]:
    server = Receiver()
    yield server
    server.close()


@pytest.fixture(scope="session")
def protos(tmp_path_factory: pytest.TempPathFactory) -> Callable:
    """Imports generated code: `protos("write_service_pb2")`, `protos("write_service_pb2_grpc")`."""
    out = tmp_path_factory.mktemp("stubs")
    sources = sorted((ROOT / "proto/tocsin/v1").glob("*.proto"))
    flags = [f"-I{ROOT / 'proto'}", "-I/usr/include", f"--python_out={out}", f"--grpc_python_out={out}"]
    # The compiler inside Debian's grpc_tools is too old for proto3's `optional`.
    plugin = f"--plugin=protoc-gen-grpc_python={shutil.which('grpc_python_plugin')}"
    subprocess.run(["protoc", plugin, *flags, *sources], check=True)
    sys.path.insert(0, str(out))
    return lambda name: importlib.import_module(f"tocsin.v1.{name}")


@pytest.fixture
def connect() -> Iterator[Callable[[Tocsin], grpc.Channel]]:
    """`connect(tocsin)` opens a gRPC channel that is closed after the test."""
    channels = []

    def open_channel(server: Tocsin) -> grpc.Channel:
        channels.append(grpc.insecure_channel(server.grpc_address, options=[("grpc.enable_http_proxy", 0)]))
        return channels[-1]

    yield open_channel
    for channel in channels:
        channel.close()
