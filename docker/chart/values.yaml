# docs/kubernetes.md shows how to use these.

# Build it from docker/Dockerfile, and push it where your cluster can pull it.
image:
  repository: tocsin
  tag: ""  # the chart's appVersion
  pullPolicy: IfNotPresent
imagePullSecrets: []

# --- The configuration. It is kept in Secrets, and a change is loaded without a restart. ---

# Any keys of tocsin.yml, such as contacts, contact_groups and remote_write.
config: {}
# Your own files, as text or as YAML: --set-file prometheusYml=prometheus.yml
prometheusYml: ""
alertmanagerYml: ""
# Rule files by name: --set-file rules.gpu=gpu-rules.yml
rules: {}
# What those name, by its path relative to them, such as templates/slack.tmpl.
# Adding or removing a path restarts the server.
files: {}

# Each also takes the keys of an item of `packs`, such as notify, params and disabled_rules.
packs:
  gpu: {enabled: true}
  training: {enabled: true}
  inference: {enabled: true}
  kubernetes: {enabled: true}
  tocsin: {enabled: true}

# Built-in scrape jobs. They leave a target alone while another job or a monitor scrapes it.
scrape:
  interval: 30s
  dcgmExporter: true
  vllm: true
  sglang: true
  triton: true
  tensorrtLlm: true
  kubelet: true
  kubeStateMetrics: true
  nodeExporter: true
  # Many clusters' kubelets sign their own certificates.
  verifyKubeletCertificate: false

# Follow ServiceMonitor, PodMonitor, Probe, ScrapeConfig, PrometheusRule and AlertmanagerConfig.
operator:
  enabled: true
  # Keys of `prometheus_operator`, such as selector and namespace_selector.
  settings: {}
  # Where the server may read the Secrets and ConfigMaps that those objects name. * is everywhere.
  secretNamespaces: ["*"]

# --- The server ---

retention: 31d
# The base of the links in notices. By default, the Ingress or else the Service.
externalUrl: ""
extraArgs: []
# Set it if pods' addresses are IPv6.
ipv6: false

storage:
  size: 20Gi
  className: ""

# A Secret of yours with the keys admin-token and read-token, and for a cluster nats-password: each
# of at least 32 letters and digits. Needed with `helm template` and Argo CD, which cannot see the
# Secret that the chart made before.
existingSecret: ""

# For the sidecar of Grafana's chart, which looks for these labels.
grafana:
  datasource: true
  datasourceLabels: {grafana_datasource: "1"}
  dashboards: true
  dashboardLabels: {grafana_dashboard: "1"}
  namespace: ""  # the release's

service:
  type: ClusterIP
  annotations: {}

ingress:
  host: ""  # no Ingress without one
  className: ""
  tlsSecret: ""
  annotations: {}

rbac:
  # Further rules of the ClusterRole, such as for jobs that scrape through the API server's proxy.
  extraRules: []
serviceAccountAnnotations: {}

resources:
  requests: {cpu: 250m, memory: 1Gi}
  # New series are refused once the active ones take half of this.
  limits: {memory: 4Gi}
# On OpenShift, set the three numbers to null.
podSecurityContext:
  runAsNonRoot: true
  runAsUser: 9480
  runAsGroup: 9480
  fsGroup: 9480
  fsGroupChangePolicy: OnRootMismatch
  seccompProfile: {type: RuntimeDefault}
podAnnotations: {}
nodeSelector: {}
tolerations: []
affinity: {}  # by default, a cluster's pods avoid sharing a machine
priorityClassName: ""
extraEnv: []
extraVolumes: []
extraVolumeMounts: []

# Several nodes and three NATS brokers, in place of one node. Choose at the first install.
cluster:
  enabled: false
  nodes: 3
  nats:
    image: nats:2.15-alpine
    storage:
      size: 20Gi
      className: ""
    resources:
      requests: {cpu: 250m, memory: 512Mi}
