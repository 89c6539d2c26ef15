"""The Helm chart, with a real API server. No kubelet runs: support/chart.py does its work."""

import ssl
import subprocess
from contextlib import ExitStack

import pytest
import yaml

from support.chart import CHART, Pod, Release, ServerPod
from support.command_line import CommandLine
from support.exporter import Exporter
from support.kubernetes import ApiServer, documents, pod
from support.own_network import in_own_network
from support.paths import shared, conda_binary
from support.waiting import wait_until

QUICK = {"scrape": {"interval": "1s"}, "extraArgs": ["--rules.grace=0s"]}
OPERATOR = "monitoring.coreos.com/v1"


def named(kind: str, name: str, namespace: str, version: str = "v1", **rest) -> dict:
    metadata = {"name": name, "namespace": namespace, "labels": rest.pop("labels", {})}
    return {"apiVersion": version, "kind": kind, "metadata": metadata} | rest


def alertmanager_yml() -> str:
    """Sends the alert `Backlog` to the mock, and drops the rest."""
    paged = {"matchers": ["alertname=Backlog"], "receiver": "pager", "group_wait": "0s"}
    receivers = [{"name": "null"}, {"name": "pager", "webhook_configs": [{"url_file": "urls/pager"}]}]
    return yaml.safe_dump({"route": {"receiver": "null", "routes": [paged]}, "receivers": receivers})


def backlog_rule() -> dict:
    rule = {"alert": "Backlog", "expr": "jobs > 5"}
    group = {"name": "shop", "interval": "1s", "query_offset": "0s", "rules": [rule]}
    return named("PrometheusRule", "shop", "ml", OPERATOR, spec={"groups": [group]})


def shop_monitor() -> dict:
    endpoint = {"port": "metrics", "interval": "1s"}
    spec = {"selector": {"matchLabels": {"app": "shop"}}, "podMetricsEndpoints": [endpoint]}
    return named("PodMonitor", "shop", "ml", OPERATOR, spec=spec)


def scraped(server) -> list[tuple[str, str]]:
    return sorted((target["scrapePool"], target["scrapeUrl"]) for target in server.api("targets")["activeTargets"])


def may(api: ApiServer, account: str, verb: str, resource: str, namespace: str = "ml") -> bool:
    asked = dict(zip(("resource", "subresource"), resource.split("/"))) | {"verb": verb, "namespace": namespace}
    spec = {"user": f"system:serviceaccount:tocsin:{account}", "resourceAttributes": asked}
    return api.call("POST", "/apis/authorization.k8s.io/v1/subjectaccessreviews", {"spec": spec})["status"]["allowed"]


@pytest.fixture
def serve():
    """`serve(host, port, {path: page})` starts an exporter."""
    with ExitStack() as exporters:

        def start(host: str, port: int, pages: dict, tls: ssl.SSLContext | None = None) -> Exporter:
            exporter = exporters.enter_context(Exporter(tls, host, port))
            exporter.pages |= pages
            return exporter

        yield start


@pytest.fixture
def api(start) -> ApiServer:
    server = start(ApiServer)
    server.add_operator_kinds()
    for namespace in ("ml", "monitoring"):
        server.add_namespace(namespace)
    return server


def add_gpu_node(api: ApiServer, serve) -> Exporter:
    """A node with the usual exporters, as their charts deploy them. Returns its kubelet."""
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(api.certificate, api.key)
    memory = 'container_memory_working_set_bytes{namespace="ml",pod="llama-worker-0",container="main",image="x"} 512\n'
    pages = {"/metrics/cadvisor": memory} | dict.fromkeys(["/metrics", "/metrics/probes", "/metrics/slis"], "")
    kubelet = serve("10.99.1.1", 10250, pages, tls)
    status = {
        "addresses": [{"type": "InternalIP", "address": "10.99.1.1"}],
        "daemonEndpoints": {"kubeletEndpoint": {"Port": 10250}},
    }
    api.apply({"apiVersion": "v1", "kind": "Node", "metadata": {"name": "node-1"}, "status": status})

    holder = 'namespace="ml",pod="llama-worker-0"'
    card = f'DCGM_FI_DEV_GPU_UTIL{{gpu="0",UUID="GPU-a",Hostname="dcgm-x1",{holder},container="main"}} 87\n'
    state = f'kube_pod_owner{{{holder},owner_kind="PyTorchJob",owner_name="llama"}} 1\n'
    state += f'kube_pod_container_resource_limits{{{holder},container="main",resource="memory"}} 2048\n'
    name = "app.kubernetes.io/name"
    for pod_name, host, port, port_name, labels, page in [
        ("dcgm-x1", "10.99.2.1", 9400, "metrics", {"app": "nvidia-dcgm-exporter"}, card),
        ("dcgm-x2", "10.99.2.2", 9400, "metrics", {name: "dcgm-exporter"}, ""),
        ("state", "10.99.2.3", 8080, "http", {name: "kube-state-metrics"}, state),
        ("machine", "10.99.1.1", 9100, "metrics", {name: "prometheus-node-exporter"}, "node_load1 2\n"),
    ]:
        exporter = serve(host, port, {"/metrics": page})
        api.apply(pod(pod_name, exporter.address, "monitoring", port_name, labels=labels))

    vllm = serve("10.99.2.4", 8000, {"/metrics": 'vllm:num_requests_running{model_name="qwen"} 3\n'})
    engine = pod("qwen", vllm.address, "ml", "container-port")
    [container] = engine["spec"]["containers"]
    container["name"] = "vllm"
    container["ports"].append({"name": "zmq-port", "containerPort": 55555})
    api.apply(engine, pod("web", serve("10.99.2.5", 8000, {}).address, "ml", "http"))
    for host, port, path, image in [
        ("10.99.2.6", 30000, "/metrics", "lmsysorg/sglang:v0.5.0"),
        ("10.99.2.7", 8002, "/metrics", "nvcr.io/nvidia/tritonserver:25.01-vllm-python-py3"),
        ("10.99.2.8", 8000, "/prometheus/metrics", "nvcr.io/nvidia/tensorrt-llm/release:1.1.0"),
    ]:
        engine = pod(f"engine-{port}", serve(host, port, {path: ""}).address, "ml", "http")
        engine["spec"]["containers"][0]["image"] = image
        api.apply(engine)
    return kubelet


def check_the_defaults(server, release: Release, kubelet: Exporter) -> None:
    wait_until(lambda: server.values("up") == [1] * 10, "the built-in jobs")
    assert scraped(server) == [
        ("tocsin/cadvisor", "https://10.99.1.1:10250/metrics/cadvisor"),
        ("tocsin/dcgm-exporter", "http://10.99.2.1:9400/metrics"),
        ("tocsin/dcgm-exporter", "http://10.99.2.2:9400/metrics"),
        ("tocsin/kube-state-metrics", "http://10.99.2.3:8080/metrics"),
        ("tocsin/kubelet", "https://10.99.1.1:10250/metrics"),
        ("tocsin/node-exporter", "http://10.99.1.1:9100/metrics"),
        ("tocsin/sglang", "http://10.99.2.6:30000/metrics"),
        ("tocsin/tensorrt-llm", "http://10.99.2.8:8000/prometheus/metrics"),
        ("tocsin/triton", "http://10.99.2.7:8002/metrics"),
        ("tocsin/vllm", "http://10.99.2.4:8000/metrics"),
    ]
    assert server.values('vllm:num_requests_running{namespace="ml", pod="qwen"}') == [3]
    # What the Jobs page shows: dcgm-exporter, kube-state-metrics and the kubelet, joined.
    job = '{namespace="ml", training_job="llama"}'
    wait_until(lambda: server.values(f"job:memory_percent{job}") == [25], "the job's memory")
    wait_until(lambda: server.values(f"job:gpu_utilization_percent{job}") == [87], "the job's use of its card")
    assert server.values('card:gpu_utilization_percent{node="node-1"}') == [87]
    shown = {request.headers["Authorization"] for request in kubelet.requests}
    assert shown == {f"Bearer {release.secret('tocsin-scrape')['token']}"}


def check_the_rights(api: ApiServer, server, release: Release) -> None:
    assert may(api, "tocsin-scrape", "get", "nodes/metrics", "") and may(api, "tocsin", "get", "secrets")
    assert not any(may(api, "tocsin-scrape", *asked) for asked in [("get", "secrets"), ("list", "pods")])
    for asked in [("list", "secrets"), ("create", "pods"), ("get", "nodes/proxy")]:
        assert not may(api, "tocsin", *asked)

    [source] = yaml.safe_load(release.secret("tocsin-tocsin-datasource")["tocsin.yaml"])["datasources"]
    headers = {"Authorization": source["secureJsonData"]["httpHeaderValue1"], "Host": source["url"].split("//")[1]}
    assert server.get("/api/v1/query?query=up", headers=headers).status_code == 200
    assert server.post("/api/v1/import/prometheus", headers=headers, data="x 1").status_code == 403
    assert server.get("/api/v1/query?query=up", token="").status_code == 401


def check_kube_prometheus_is_adopted(api: ApiServer, server, kubelet: Exporter) -> None:
    objects = documents(*sorted(shared("data/kube-prometheus").glob("*.yaml")))
    rules = [item for item in objects if item["kind"] == "PrometheusRule"]
    monitors = [item for item in objects if item["kind"] == "ServiceMonitor"]
    # The operator made these two.
    labels, ports = {"app.kubernetes.io/name": "kubelet"}, [{"name": "https-metrics", "port": 10250}]
    address = {"ip": "10.99.1.1", "targetRef": {"kind": "Node", "name": "node-1"}}
    api.apply(
        named("Service", "kubelet", "kube-system", labels=labels, spec={"clusterIP": "None", "ports": ports}),
        named("Endpoints", "kubelet", "kube-system", labels=labels, subsets=[{"addresses": [address], "ports": ports}]),
        *monitors,
        *rules,
    )

    def names(groups: list[dict]) -> set[tuple[str, str]]:
        return {(g["name"], r.get("name") or r.get("alert") or r["record"]) for g in groups for r in g["rules"]}

    wanted = names([group for item in rules for group in item["spec"]["groups"]])
    wait_until(lambda: wanted <= names(server.api("rules")["groups"]), "kube-prometheus's rules")
    pools = {
        f"serviceMonitor/monitoring/{item['metadata']['name']}/{number}"
        for item in monitors
        for number in range(len(item["spec"]["endpoints"]))
    }
    wait_until(lambda: pools <= set(server.api("scrape_pools")["scrapePools"]), "kube-prometheus's monitors")

    # The kubelet's monitor takes the place of the two built-in jobs.
    urls = [f"https://{kubelet.address}/metrics{path}" for path in ("", "/cadvisor", "/probes", "/slis")]
    once = [(f"serviceMonitor/monitoring/kubelet/{number}", url) for number, url in enumerate(urls)]
    wait_until(lambda: [target for target in scraped(server) if kubelet.address in target[1]] == once, "the monitor")
    wait_until(lambda: not server.query('up{job="kubelet", service=""}'), "the built-in jobs to go stale")


@in_own_network
def test_one_install_replaces_prometheus_and_alertmanager(api, start, serve, receiver):
    kubelet = add_gpu_node(api, serve)
    release = Release(api)
    values = QUICK | {
        "packs": {"gpu": {"interval": "1s", "query_offset": "0s"}},
        "prometheusYml": "global: {external_labels: {site: lab}}",
        "alertmanagerYml": alertmanager_yml(),
        "files": {"urls/pager": receiver.url},
    }
    release.install(values)
    server = start(ServerPod, release=release)
    server.wait_for_startup_probe()
    check_the_defaults(server, release, kubelet)
    check_the_rights(api, server, release)
    check_kube_prometheus_is_adopted(api, server, kubelet)

    shop = pod("shop-1", serve("10.99.3.1", 8080, {"/metrics": "jobs 9\n"}).address, "ml", labels={"app": "shop"})
    api.apply(shop_monitor(), shop)
    wait_until(lambda: server.values('jobs{pod="shop-1"}') == [9], "the new pod's series")
    api.apply(backlog_rule())
    labels = receiver.wait_for(1)[0].json()["commonLabels"]
    assert (labels["alertname"], labels["pod"], labels["site"]) == ("Backlog", "shop-1", "lab")
    api.delete(shop)
    wait_until(lambda: not server.query('{pod="shop-1", __name__=~"up|jobs"}'), "the pod's series to go stale")

    # An upgrade keeps the tokens and the pod, which loads the new rules.
    tokens, template = release.secret("tocsin"), release.get("StatefulSet", "tocsin", "apps/v1")["spec"]
    rules = {"groups": [{"name": "own", "rules": [{"record": "answer", "expr": "vector(42)"}]}]}
    release.install(values | {"rules": {"own": rules}, "operator": {"secretNamespaces": ["monitoring"]}})
    assert (tokens, template) == (release.secret("tocsin"), release.get("StatefulSet", "tocsin", "apps/v1")["spec"])
    server.update_volumes()
    wait_until(lambda: "own" in [group["name"] for group in server.api("rules")["groups"]], "the new rules")
    assert may(api, "tocsin", "get", "secrets", "monitoring") and not may(api, "tocsin", "get", "secrets", "ml")
    assert "forbidden" not in server.log().lower()


@in_own_network
def test_the_cluster_forms_scrapes_and_pages(api, start, serve, receiver):
    release = Release(api)
    release.install(QUICK | {
        "cluster": {"enabled": True, "nodes": 2},
        "extraArgs": ["--rules.grace=0s", "--cluster.partitions=2", "--cluster.log-size=64MB"],
        "ingress": {"host": "tocsin.example.org", "tlsSecret": "certificate"},
        "alertmanagerYml": alertmanager_yml(),
        "files": {"urls/pager": receiver.url},
    })
    shop = pod("shop-1", serve("10.99.3.1", 8080, {"/metrics": "jobs 9\n"}).address, "ml", labels={"app": "shop"})
    api.apply(shop_monitor(), shop, backlog_rule())
    brokers = [start(Pod, release=release, owner="tocsin-nats", number=n, ip=f"10.99.0.{20 + n}") for n in range(3)]
    nodes = [start(ServerPod, release=release, number=n) for n in range(2)]
    for each in brokers + nodes:
        each.wait_for_startup_probe()
        assert each.get(each.container["livenessProbe"]["httpGet"]["path"]).ok

    assert receiver.wait_for(1, timeout=60)[0].json()["externalURL"] == "https://tocsin.example.org"
    for node in nodes:
        assert node.values("jobs") == [9]
        assert node.get("/api/v1/query?query=up", token="").status_code == 401


def helm(*arguments: object) -> subprocess.CompletedProcess:
    return subprocess.run([conda_binary("helm"), *arguments], capture_output=True, text=True, timeout=60)


@pytest.mark.parametrize(
    "setting, cause", [("retension=9d", "retension"), ("retention=9", "retention"), ("packs.gpus.enabled=true", "gpus")]
)
def test_a_wrong_value_is_refused(setting, cause):
    result = helm("template", CHART, "--set", setting)
    assert result.returncode == 1 and cause in result.stderr


def test_a_secret_of_ones_own_makes_the_output_repeatable():
    first, second = (helm("template", CHART, "--set", "existingSecret=mine") for _ in range(2))
    assert first.returncode == 0 and first.stdout == second.stdout and "secretName: mine" in first.stdout


def test_the_chart_has_the_servers_version():
    version = yaml.safe_load((CHART / "Chart.yaml").read_text())["appVersion"]
    assert CommandLine("")("--version").out == f"tocsin {version}\n"
