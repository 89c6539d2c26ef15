#!/usr/bin/env python3
"""Prints each alert that a webhook brings. Listens on loopback, on port 9000 or the one given."""

import json
import sys
from http.server import BaseHTTPRequestHandler, HTTPServer


class Receiver(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        notice = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        for alert in notice["alerts"]:
            labels, summary = alert["labels"], alert["annotations"].get("summary", "")
            print(f"{alert['status']}: {labels['alertname']} ({labels.get('severity')}): {summary}", flush=True)
        self.send_response(204)
        self.end_headers()

    def log_message(self, format: str, *args: object) -> None:
        """The alerts are the only output."""


if __name__ == "__main__":
    HTTPServer(("127.0.0.1", int(sys.argv[1]) if len(sys.argv) > 1 else 9000), Receiver).serve_forever()
