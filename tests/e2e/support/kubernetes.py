"""A real Kubernetes API server on loopback. No kubelet or controller runs, so tests do their work."""

import json
import secrets
import signal
import subprocess
from collections.abc import Iterable
from pathlib import Path

import requests
import yaml

from .certificates import Authority
from .paths import conda_binary, shared
from .process import Process, free_address
from .waiting import wait_until


class Loader(yaml.CSafeLoader):
    """Reads a bare `=` as text, as Kubernetes does."""


Loader.add_constructor("tag:yaml.org,2002:value", Loader.construct_scalar)


def documents(*paths: Path) -> list[dict]:
    """The objects in YAML files."""
    return [item for path in paths for item in yaml.load_all(path.read_text(), Loader) if item]


class Etcd(Process):
    ready_path = "/health"

    def __init__(self, home: Path) -> None:
        super().__init__(home)
        self.peer_url = f"http://{free_address()}"

    def command(self) -> list[str]:
        return [
            str(conda_binary("etcd")),
            f"--listen-client-urls={self.url}",
            f"--advertise-client-urls={self.url}",
            f"--listen-peer-urls={self.peer_url}",
            f"--initial-advertise-peer-urls={self.peer_url}",
            f"--initial-cluster=default={self.peer_url}",
            "--heartbeat-interval=10",
            "--election-timeout=100",
        ]


class ApiServer(Process):
    """`start(ApiServer)` starts its etcd too. `go_away()` and `start()` keep the objects. Requests are an admin's."""

    ready_path = "/readyz"

    def __init__(self, home: Path, flags: Iterable[str] = ()) -> None:
        super().__init__(home)
        self.flags = list(flags)
        self.url = f"https://{self.address}"
        self.etcd = Etcd(home / "etcd")
        self.authority = Authority(home / "ca")  # also trusted for client certificates
        self.certificate, self.key = self.authority.issue(home / "server")
        self.request_defaults["verify"] = self.authority.certificate
        self.token = secrets.token_hex(16)
        self.write_file("tokens.csv", f'{self.token},admin,1,"system:masters"\n')
        self._resources: dict[str, list[dict]] = {}

    def command(self) -> list[str]:
        return [
            str(conda_binary("kube-apiserver")),
            f"--etcd-servers={self.etcd.url}",
            "--bind-address=127.0.0.1",
            "--advertise-address=127.0.0.1",
            f"--secure-port={self.address.partition(':')[2]}",
            f"--tls-cert-file={self.certificate}",
            f"--tls-private-key-file={self.key}",
            f"--client-ca-file={self.authority.certificate}",
            "--endpoint-reconciler-type=none",
            "--service-cluster-ip-range=10.0.0.0/16",
            f"--service-account-issuer={self.url}",
            f"--service-account-key-file={self.certificate}",
            f"--service-account-signing-key-file={self.key}",
            "--token-auth-file=tokens.csv",
            "--authorization-mode=RBAC",
            "--disable-admission-plugins=ServiceAccount",
            *self.flags,
        ]

    def start(self) -> None:
        if not self.etcd.running():
            self.etcd.start()
        super().start()

    def go_away(self) -> None:
        """Ends the API server alone."""
        super().stop(signal.SIGKILL)

    def running(self) -> bool:
        """Whether anything is left to end."""
        return super().running() or self.etcd.running()

    def _ready(self) -> bool:
        assert super().running(), f"kube-apiserver ended:\n{self.log()}"
        return super()._ready()

    def stop(self, how: signal.Signals = signal.SIGKILL) -> int:
        if super().running():
            self.go_away()
        self.etcd.kill()
        return 0

    def call(self, method: str, path: str, body: dict | None = None, content_type: str = "application/json") -> dict:
        """The answer to a request that must succeed."""
        data = None if body is None else json.dumps(body)
        reply = self.request(method, path, data=data, headers={"Content-Type": content_type})
        assert reply.ok, f"{method} {path}: {reply.text}"
        return reply.json()

    def path_of(self, item: dict) -> str:
        version = item["apiVersion"]
        group = f"/apis/{version}" if "/" in version else f"/api/{version}"

        def described() -> dict | None:
            for resource in self._resources.get(group, []):
                if resource["kind"] == item["kind"] and "/" not in resource["name"]:
                    return resource
            reply: requests.Response = self.get(group)
            self._resources[group] = reply.json()["resources"] if reply.ok else []
            return None

        resource = wait_until(described, f"the kind {item['kind']}")
        scope = f"/namespaces/{item['metadata'].get('namespace', 'default')}" if resource["namespaced"] else ""
        return f"{group}{scope}/{resource['name']}/{item['metadata']['name']}"

    def apply(self, *items: dict) -> None:
        """Creates or changes objects, with their `status`. A namespace must exist before what is in it."""
        for item in items:
            if item["kind"].endswith("List"):
                self.apply(*item["items"])
                continue
            path = self.path_of(item)
            options = "?fieldManager=test&force=true&fieldValidation=Strict"
            self.call("PATCH", path + options, item, "application/apply-patch+yaml")
            if item.get("status") and item["kind"] != "CustomResourceDefinition":
                self.call("PATCH", f"{path}/status", {"status": item["status"]}, "application/merge-patch+json")

    def delete(self, *items: dict) -> None:
        for item in items:
            self.call("DELETE", self.path_of(item) + "?gracePeriodSeconds=0")

    def add_namespace(self, name: str, labels: dict | None = None) -> None:
        self.apply({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name, "labels": labels or {}}})

    def add_operator_kinds(self) -> None:
        """Defines ServiceMonitor and the rest. Skips the test if ../shared is absent."""
        self.apply(*documents(*sorted(shared("data/kube-prometheus/crds").glob("*.yaml"))))

    def token_of(self, account: str, namespace: str = "default") -> str:
        """A new token of a service account."""
        path = f"/api/v1/namespaces/{namespace}/serviceaccounts/{account}/token"
        return self.call("POST", path, {"spec": {}})["status"]["token"]

    def kubeconfig(self, token: str | None = None) -> Path:
        """A new file for the admin, or for the holder of `token`."""
        cluster = {"server": self.url, "certificate-authority": self.authority.certificate}
        config = {
            "apiVersion": "v1",
            "kind": "Config",
            "current-context": "test",
            "clusters": [{"name": "test", "cluster": cluster}],
            "users": [{"name": "test", "user": {"token": token or self.token}}],
            "contexts": [{"name": "test", "context": {"cluster": "test", "user": "test"}}],
        }
        path = self.write_file(f"kubeconfig-{secrets.token_hex(4)}", yaml.safe_dump(config))
        path.chmod(0o600)
        return path

    def run(self, program: str, *arguments: object) -> str:
        """What kubectl or helm prints for the admin. It must succeed."""
        command = [conda_binary(program), f"--kubeconfig={self.kubeconfig()}", *map(str, arguments)]
        result = subprocess.run(command, env={"HOME": str(self.home)}, capture_output=True, text=True, timeout=120)
        assert result.returncode == 0, result.stdout + result.stderr
        return result.stdout


def pod(name: str, address: str, namespace: str = "default", port_name: str = "metrics", **metadata) -> dict:
    """A ready pod that serves at `address`, which is HOST:PORT. `metadata` is such as `labels={...}`."""
    host, _, port = address.partition(":")
    container = {"name": "main", "image": "none", "ports": [{"name": port_name, "containerPort": int(port)}]}
    return {
        "apiVersion": "v1",
        "kind": "Pod",
        "metadata": {"name": name, "namespace": namespace} | metadata,
        "spec": {"nodeName": "node-1", "containers": [container]},
        "status": {
            "phase": "Running",
            "podIP": host,
            "podIPs": [{"ip": host}],
            "conditions": [{"type": "Ready", "status": "True"}],
        },
    }
