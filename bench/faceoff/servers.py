"""Starts Tocsin or a peer on loopback, in a scratch folder, and talks to it."""

import gzip
import http.client
import json
import os
import shutil
import socket
import subprocess
import sys
import tempfile
import time
import urllib.parse
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Self

from . import wire

ROOT = Path(__file__).resolve().parents[2]
PEERS = ROOT / "build/peers/usr/bin"


def free_address() -> str:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return f"127.0.0.1:{probe.getsockname()[1]}"


def folder_bytes(folder: Path) -> int:
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())


class Program:
    """It runs inside a `with` block; leaving that kills it and removes its folder."""

    name: str
    binary: Path
    ready_path = "/-/ready"

    def __init__(self, flags: Sequence[str] = (), rules: object = None) -> None:
        """`rules` is the content of a rule file."""
        self.flags = flags
        self.home = Path(tempfile.mkdtemp(prefix="tocsin-compare-"))
        self.data = self.home / "data"
        self.address, self.grpc_address = free_address(), free_address()
        (self.home / "rules.yml").write_text(json.dumps(rules or {"groups": []}))
        (self.home / "config.yml").write_text("rule_files: [rules.yml]\n")

    @classmethod
    def version(cls) -> str:
        """That of its Debian package, since Debian's VictoriaMetrics does not know its own."""
        with gzip.open(PEERS.parent / "share/doc" / cls.binary.name / "changelog.Debian.gz", "rt") as changelog:
            return changelog.readline().split()[1].strip("()")

    def arguments(self) -> list[str]:
        raise NotImplementedError

    def start(self) -> None:
        log = self.home / "log"
        command = [str(self.binary), *self.arguments(), *self.flags]
        with log.open("ab") as out:
            self.process = subprocess.Popen(command, cwd=self.home, stdout=out, stderr=out)
        deadline = time.monotonic() + 120
        while self.process.poll() is None and time.monotonic() < deadline:
            try:
                if self.call("GET", self.ready_path)[0] == 200:
                    return
            except OSError:
                pass
            time.sleep(0.01)
        self.kill()
        sys.exit(f"{self.name} did not become ready:\n{log.read_text()[-2000:]}")

    def stop(self) -> None:
        self.process.terminate()
        self.process.wait(120)

    def kill(self) -> None:
        self.process.kill()
        self.process.wait()

    def __enter__(self) -> Self:
        self.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.kill()
        shutil.rmtree(self.home)

    def connect(self) -> http.client.HTTPConnection:
        return http.client.HTTPConnection(self.address, timeout=300)

    def call(
        self, method: str, path: str, body: bytes | None = None, headers: dict[str, str] | None = None
    ) -> tuple[int, bytes]:
        connection = self.connect()
        try:
            connection.request(method, path, body, headers or {})
            reply = connection.getresponse()
            return reply.status, reply.read()
        finally:
            connection.close()

    def must(self, method: str, path: str, body: bytes | None = None, headers: dict[str, str] | None = None) -> bytes:
        status, reply = self.call(method, path, body, headers)
        if status // 100 != 2:
            sys.exit(f"{self.name}: {method} {path} answered {status}: {reply[:300]!r}")
        return reply

    def own_metric(self, name: str) -> float:
        """The sum of the series of that name in /metrics."""
        lines = self.must("GET", "/metrics").decode().splitlines()
        return sum(float(line.rpartition(" ")[2]) for line in lines if line.startswith((f"{name} ", f"{name}{{")))

    def cpu_seconds(self) -> float:
        """From the clock that clock_getcpuclockid would name, since /proc counts only hundredths."""
        return time.clock_gettime(~self.process.pid << 3 | 2)

    def heap_bytes(self) -> int:
        """Resident anonymous memory, or 0 if it is not running. Mapped files are the page cache's."""
        try:
            status = Path(f"/proc/{self.process.pid}/status").read_text()
            return int(status.partition("RssAnon:")[2].split()[0]) * 1024
        except (OSError, IndexError):
            return 0


class Server(Program):
    query_extras: dict[str, str] = {}

    def settle(self) -> None:
        """Puts all that was written into its long-term form on disk."""
        raise NotImplementedError

    def stored_bytes(self) -> int:
        return folder_bytes(self.data)

    def write(self, payload: bytes) -> None:
        self.must("POST", "/api/v1/write", payload, wire.HEADERS)

    def ask_raw(self, endpoint: str, **form: object) -> bytes:
        body = urllib.parse.urlencode({**form, **self.query_extras}).encode()
        return self.must("POST", f"/api/v1/{endpoint}", body, {"Content-Type": "application/x-www-form-urlencoded"})

    def rows(self, reply: bytes) -> list[dict[str, Any]]:
        """The series of a query's answer, which must have some."""
        return list(json.loads(reply)["data"]["result"]) or sys.exit(f"{self.name}: a query found nothing")


class Tocsin(Server):
    name = "Tocsin"
    binary = Path(os.environ.get("TOCSIN_BINARY") or ROOT / "build/tocsin").resolve()

    @classmethod
    def version(cls) -> str:
        return subprocess.check_output([cls.binary, "--version"], text=True).split()[1]

    def arguments(self) -> list[str]:
        return [
            "serve",
            "--config.file=config.yml",
            f"--storage.tsdb.path={self.data}",
            "--storage.tsdb.retention.time=100y",
            f"--web.listen-address={self.address}",
            f"--grpc.listen-address={self.grpc_address}",
        ]

    def settle(self) -> None:
        self.must("POST", "/api/v1/admin/flush")


class Prometheus(Server):
    name = "Prometheus"
    binary = PEERS / "prometheus"

    def arguments(self) -> list[str]:
        return [
            "--config.file=config.yml",
            f"--storage.tsdb.path={self.data}",
            "--storage.tsdb.retention.time=100y",
            f"--web.listen-address={self.address}",
            "--web.enable-remote-write-receiver",
            "--web.enable-admin-api",
        ]

    def settle(self) -> None:
        self.must("POST", "/api/v1/admin/tsdb/snapshot")

    def stored_bytes(self) -> int:
        return folder_bytes(self.data / "snapshots")  # blocks alone, without the write-ahead log


class VictoriaMetrics(Server):
    name = "VictoriaMetrics"
    binary = PEERS / "victoria-metrics"
    ready_path = "/health"
    query_extras = {"nocache": "1"}

    def arguments(self) -> list[str]:
        # By default it refuses a look-up of over 30,000 series, and ends a query after 30 s.
        limits = ["-search.maxSeries=5000000", "-search.maxQueryDuration=5m"]
        return [f"-storageDataPath={self.data}", "-retentionPeriod=100y", f"-httpListenAddr={self.address}", *limits]

    def settle(self) -> None:
        self.must("GET", "/internal/force_flush")
        self.must("GET", "/internal/force_merge")
        time.sleep(0.5)
        while self.own_metric("vm_active_force_merges") > 0:
            time.sleep(0.2)

    def stored_bytes(self) -> int:
        return folder_bytes(self.data) - folder_bytes(self.data / "cache")


class VmAlert(Program):
    name = "vmalert"
    binary = PEERS / "vmalert"
    ready_path = "/health"

    def arguments(self) -> list[str]:
        return ["-rule=rules.yml", f"-httpListenAddr={self.address}"]


class VmAgent(Program):
    """Needs the flag -remoteWrite.url."""

    name = "vmagent"
    binary = PEERS / "vmagent"
    ready_path = "/health"

    def arguments(self) -> list[str]:
        return ["-promscrape.config=config.yml", f"-httpListenAddr={self.address}"]


SERVERS: list[type[Server]] = [Tocsin, VictoriaMetrics, Prometheus]
