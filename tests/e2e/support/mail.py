"""A real SMTP server on loopback that records what it accepts."""

import email
import email.policy
import ssl
import subprocess
from collections.abc import Callable
from email.message import EmailMessage
from pathlib import Path

from aiosmtpd.controller import Controller
from aiosmtpd.smtp import Envelope

from .process import free_address
from .waiting import wait_until


def self_signed(folder: Path) -> tuple[ssl.SSLContext, str]:
    """A server's TLS context for 127.0.0.1, and the certificate to trust."""
    key, certificate = folder / "key.pem", folder / "certificate.pem"
    kind = ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:prime256v1", "-nodes", "-days", "2"]
    names = ["-subj", "/CN=test", "-addext", "subjectAltName=IP:127.0.0.1"]
    subprocess.run(["openssl", "req", "-x509", *kind, *names, "-keyout", key, "-out", certificate],
                   check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate, key)
    return context, certificate.read_text()


def parse(envelope: Envelope) -> EmailMessage:
    return email.message_from_bytes(envelope.content, policy=email.policy.default)


class MailServer:
    """`options` are aiosmtpd's. Set `on_recipient` and `on_data` to choose those replies."""

    def __init__(self, **options) -> None:
        self.offered: list[Envelope] = []
        self.accepted: list[Envelope] = []
        self.on_recipient: Callable[[str], str] = lambda address: "250 OK"
        self.on_data: Callable[[Envelope], str] = lambda envelope: "250 queued"
        self.address = free_address()
        host, port = self.address.split(":")
        self._controller = Controller(self, hostname=host, port=int(port), server_hostname="mail.test", **options)
        self._controller.start()

    async def handle_RCPT(self, server, session, envelope: Envelope, address: str, options) -> str:
        reply = self.on_recipient(address)
        if reply.startswith("250"):
            envelope.rcpt_tos.append(address)
        return reply

    async def handle_DATA(self, server, session, envelope: Envelope) -> str:
        reply = self.on_data(envelope)
        self.offered.append(envelope)
        if reply.startswith("250"):
            self.accepted.append(envelope)
        return reply

    def wait_for(self, count: int) -> list[Envelope]:
        wait_until(lambda: len(self.accepted) >= count, f"{count} mails")
        return self.accepted

    def close(self) -> None:
        self._controller.stop()
