"""A real MinIO, and a proxy in front of it that can break requests."""

import http.client
import os
import subprocess
import threading
from collections.abc import Callable
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from xml.etree import ElementTree

from .paths import conda_binary
from .process import Process, free_address

ACCESS_KEY, SECRET_KEY = "tocsin-test", "a-secret-of-the-test"


class Minio(Process):
    ready_path = "/minio/health/cluster"

    def command(self) -> list[str]:
        settings = [f"MINIO_ROOT_USER={ACCESS_KEY}", f"MINIO_ROOT_PASSWORD={SECRET_KEY}", "MINIO_UPDATE=off",
                    "MINIO_BROWSER=off", "MINIO_DOMAIN=localhost", f"HOME={self.home}"]
        return ["env", "-i", *settings, str(conda_binary("minio")), "server", "--address", self.address,
                "--console-address", free_address(), str(self.home / "data")]

    def curl(self, path: str, *options: str, service: str = "s3", body: bytes | None = None) -> bytes:
        command = ["curl", "--silent", "--fail-with-body", "--noproxy", "*", "--user", f"{ACCESS_KEY}:{SECRET_KEY}",
                   "--aws-sigv4", f"aws:amz:us-east-1:{service}", *options, self.url + path]
        if service == "s3":
            command += ["--header", "x-amz-content-sha256: UNSIGNED-PAYLOAD"]
        if body is not None:
            command += ["--data-binary", "@-"]
        done = subprocess.run(command, input=body, capture_output=True, env={"PATH": os.environ["PATH"]})
        assert done.returncode == 0, done.stdout
        return done.stdout

    def put(self, path: str, body: bytes = b"") -> None:
        """Makes a bucket, or an object."""
        self.curl(path, "--request", "PUT", "--header", "Content-Type: application/octet-stream", body=body)

    def objects(self, bucket: str) -> dict[str, int]:
        """The sizes of the first thousand, by name."""
        items = ElementTree.fromstring(self.curl(f"/{bucket}")).findall("{*}Contents")
        return {item.findtext("{*}Key"): int(item.findtext("{*}Size")) for item in items}

    def temporary_keys(self) -> dict[str, str]:
        """AccessKeyId, SecretAccessKey and SessionToken."""
        answer = self.curl("/", service="sts", body=b"Action=AssumeRole&Version=2011-06-15")
        return {item.tag.rpartition("}")[2]: item.text
                for item in ElementTree.fromstring(answer).find(".//{*}Credentials")}


class BreakingProxy:
    """`fault(method, path)` gives None to pass a request on, a status to answer with, "cut" to close
    the connection in the middle of the body, or "mute" to pass it on and drop the answer."""

    def __init__(self, store: Minio) -> None:
        self.fault: Callable[[str, str], int | str | None] = lambda method, path: None
        self.uploads: list[tuple[str, bytes]] = []  # that the store accepted
        proxy = self

        class Handler(BaseHTTPRequestHandler):
            def do_GET(self) -> None:
                fault, length = proxy.fault(self.command, self.path), int(self.headers.get("Content-Length", 0))
                body = self.rfile.read(length // 2 if fault == "cut" else length)
                if isinstance(fault, int):
                    return self.send_error(fault)
                upstream = http.client.HTTPConnection(store.address)
                upstream.request(self.command, self.path, body, dict(self.headers))
                if fault != "cut":
                    reply = upstream.getresponse()
                    answer = reply.read()
                    if self.command == "PUT" and reply.status == 200:
                        proxy.uploads.append((self.path, body))
                if fault is None:
                    self.send_response(reply.status)
                    self.send_header("Content-Length", str(len(answer)))
                    self.end_headers()
                    self.wfile.write(answer)
                upstream.close()

            do_PUT = do_DELETE = do_GET

            def log_message(self, *_: object) -> None:
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self._server.server_port}"
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()

    def pieces(self) -> list[str]:
        return [Path(path).name for path, _ in self.uploads if "/pieces/" in path]

    def close(self) -> None:
        self._server.shutdown()
        self._server.server_close()
