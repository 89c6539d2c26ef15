"""TCP proxies on loopback, which can hold back, slow down and watch what passes between two processes."""

import contextlib
import socket
import threading
import time
from collections.abc import Callable, Iterable, Iterator

Link = tuple[str, str]  # the names of who connects and of who listens
ANYONE = "anyone"


class Network:
    """A link that is cut loses nothing: as with TCP, what was sent arrives once it heals, however late."""

    def __init__(self) -> None:
        self.links: list[Link] = []
        self.bytes_a_second: dict[str, float] = {}  # of each connection, towards the one who made it
        self.watch: Callable[[Link, bytes], None] | None = None  # sees what is sent, before it passes
        self._cut: list[Link] = []
        self._healed = threading.Condition()

    def add(self, link: Link, address: str) -> str:
        """Returns the address that leads to `address`."""
        listener = socket.create_server(("127.0.0.1", 0))
        self.links.append(link)
        threading.Thread(target=self._accept, args=(listener, link, address), daemon=True).start()
        return f"127.0.0.1:{listener.getsockname()[1]}"

    def links_of(self, name: str) -> list[Link]:
        return [link for link in self.links if name in link]

    def cut(self, links: Iterable[Link]) -> None:
        with self._healed:
            self._cut += links

    def heal(self, links: Iterable[Link]) -> None:
        """A link that was cut twice must be healed twice."""
        with self._healed:
            for link in links:
                self._cut.remove(link)
            self._healed.notify_all()

    @contextlib.contextmanager
    def without(self, links: list[Link]) -> Iterator[None]:
        self.cut(links)
        yield
        self.heal(links)

    def _await_open(self, link: Link) -> None:
        with self._healed:
            self._healed.wait_for(lambda: link not in self._cut)

    def _accept(self, listener: socket.socket, link: Link, address: str) -> None:
        while True:
            threading.Thread(target=self._serve, args=(listener.accept()[0], link, address), daemon=True).start()

    def _serve(self, client: socket.socket, link: Link, address: str) -> None:
        host, _, port = address.partition(":")
        self._await_open(link)
        with client, contextlib.suppress(OSError), socket.create_connection((host, int(port))) as server:
            replies = threading.Thread(target=self._copy, args=(server, client, link, True), daemon=True)
            replies.start()
            self._copy(client, server, link, False)
            replies.join()

    def _copy(self, source: socket.socket, sink: socket.socket, link: Link, is_reply: bool) -> None:
        with contextlib.suppress(OSError):
            sink.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            while data := source.recv(1 << 18):
                if not is_reply and (watch := self.watch):
                    watch(link, data)
                if is_reply and (rate := self.bytes_a_second.get(link[0])):
                    time.sleep(len(data) / rate)
                self._await_open(link)
                sink.sendall(data)
        self._await_open(link)
        for end in (sink, source):
            with contextlib.suppress(OSError):
                end.shutdown(socket.SHUT_RDWR)
