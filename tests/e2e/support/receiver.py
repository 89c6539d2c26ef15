"""A loopback HTTP server that records what it is sent: a webhook, or a provider's stand-in."""

import json
import threading
import urllib.parse
from collections.abc import Callable
from dataclasses import dataclass
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from .waiting import wait_until


@dataclass
class Received:
    method: str
    path: str  # with the query
    headers: Message
    body: bytes

    def json(self):
        return json.loads(self.body)

    def form(self) -> dict[str, str]:
        return dict(urllib.parse.parse_qsl(self.body.decode()))


class Receiver:
    """Set `respond` to choose each answer's status and JSON body."""

    def __init__(self) -> None:
        self.requests: list[Received] = []
        self.respond: Callable[[Received], tuple[int, str]] = lambda request: (200, "{}")
        receiver = self

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self) -> None:
                body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
                request = Received(self.command, self.path, self.headers, body)
                status, text = receiver.respond(request)
                receiver.requests.append(request)
                self.send_response(status)
                self.send_header("Content-Type", "application/json")
                self.send_header("Content-Length", str(len(text.encode())))
                self.end_headers()
                self.wfile.write(text.encode())

            do_GET = do_PUT = do_POST

            def log_message(self, *_: object) -> None:
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self._server.server_port}"
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()

    def at(self, prefix: str) -> list[Received]:
        return [request for request in self.requests if request.path.startswith(prefix)]

    def wait_for(self, count: int, prefix: str = "/", timeout: float = 30) -> list[Received]:
        """The requests whose path starts with `prefix`, once there are at least `count`."""
        wait_until(lambda: len(self.at(prefix)) >= count, f"{count} requests to {prefix}", timeout)
        return self.at(prefix)

    def close(self) -> None:
        self._server.shutdown()
        self._server.server_close()
