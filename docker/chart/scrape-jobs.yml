# The built-in scrape jobs, under their names in values.yaml. templates/config.yaml completes them.
# `job` and `metrics_path` are as in kube-prometheus, whose rules and dashboards select by them.

# NVIDIA's chart for it, and the GPU Operator.
dcgmExporter:
  - job_name: tocsin/dcgm-exporter
    kubernetes_sd_configs: &pods [{role: pod}]
    # The page names the pod that holds each card, so the target does not name the exporter's.
    honor_labels: true
    relabel_configs:
      - source_labels: [__meta_kubernetes_pod_label_app_kubernetes_io_name, __meta_kubernetes_pod_label_app]
        regex: (nvidia-)?dcgm-exporter;.*|.*;(nvidia-)?dcgm-exporter
        action: keep
      - source_labels: [__meta_kubernetes_pod_container_port_name, __meta_kubernetes_pod_container_port_number]
        regex: metrics;.*|.*;9400
        action: keep
      - &running
        source_labels: [__meta_kubernetes_pod_phase, __meta_kubernetes_pod_container_init]
        regex: Running;false
        action: keep
      - &node {source_labels: [__meta_kubernetes_pod_node_name], target_label: node}
      - {target_label: job, replacement: dcgm-exporter}

# vLLM's own chart and its production stack have no telling label, but name the container vllm.
vllm:
  - job_name: tocsin/vllm
    kubernetes_sd_configs: *pods
    relabel_configs:
      - source_labels: [__meta_kubernetes_pod_container_name, __meta_kubernetes_pod_container_image]
        regex: vllm;.*|.*;(.*/)?vllm[^/]*
        action: keep
      - source_labels: [__meta_kubernetes_pod_container_port_name, __meta_kubernetes_pod_container_port_number]
        regex: container-port;.*|.*;8000
        action: keep
      - *running
      - *node
      - &namespace {source_labels: [__meta_kubernetes_namespace], target_label: namespace}
      - &pod {source_labels: [__meta_kubernetes_pod_name], target_label: pod}
      - &container {source_labels: [__meta_kubernetes_pod_container_name], target_label: container}
      - {target_label: job, replacement: vllm}

sglang:
  - job_name: tocsin/sglang
    kubernetes_sd_configs: *pods
    relabel_configs:
      - source_labels: [__meta_kubernetes_pod_container_name, __meta_kubernetes_pod_container_image]
        regex: sglang;.*|.*;(.*/)?sglang([:@][^/]*)?
        action: keep
      - {source_labels: [__meta_kubernetes_pod_container_port_number], regex: "30000|8000", action: keep}
      - *running
      - *node
      - *namespace
      - *pod
      - *container
      - {target_label: job, replacement: sglang}

triton:
  - job_name: tocsin/triton
    kubernetes_sd_configs: *pods
    relabel_configs:
      - source_labels: [__meta_kubernetes_pod_container_name, __meta_kubernetes_pod_container_image]
        regex: triton(-?server|-inference-server)?;.*|.*;(.*/)?tritonserver[^/]*
        action: keep
      - source_labels: [__meta_kubernetes_pod_container_port_name, __meta_kubernetes_pod_container_port_number]
        regex: metrics;.*|.*;8002
        action: keep
      - *running
      - *node
      - *namespace
      - *pod
      - *container
      - {target_label: job, replacement: triton}

# trtllm-serve, whose /metrics is JSON. Behind Triton, the job above has it.
tensorrtLlm:
  - job_name: tocsin/tensorrt-llm
    kubernetes_sd_configs: *pods
    metrics_path: /prometheus/metrics
    relabel_configs:
      - source_labels: [__meta_kubernetes_pod_container_name, __meta_kubernetes_pod_container_image]
        regex: trtllm-serve;.*|.*;(.*/)?tensorrt-llm/release[^/]*
        action: keep
      - {source_labels: [__meta_kubernetes_pod_container_port_number], regex: "8000", action: keep}
      - *running
      - *node
      - *namespace
      - *pod
      - *container
      - {target_label: job, replacement: tensorrt-llm}

kubeStateMetrics:
  - job_name: tocsin/kube-state-metrics
    kubernetes_sd_configs: *pods
    honor_labels: true
    relabel_configs:
      - source_labels:
          - __meta_kubernetes_pod_label_app_kubernetes_io_name
          - __meta_kubernetes_pod_container_port_name
        regex: kube-state-metrics;(http|http-metrics)
        action: keep
      # Behind kube-rbac-proxy it needs TLS and a token, which its ServiceMonitor gives.
      - &no_proxy {source_labels: [__meta_kubernetes_pod_container_name], regex: kube-rbac-proxy.*, action: drop}
      - *running
      - {target_label: job, replacement: kube-state-metrics}

nodeExporter:
  - job_name: tocsin/node-exporter
    kubernetes_sd_configs: *pods
    relabel_configs:
      - source_labels:
          - __meta_kubernetes_pod_label_app_kubernetes_io_name
          - __meta_kubernetes_pod_container_port_name
        regex: (prometheus-)?node-exporter;(metrics|http-metrics)
        action: keep
      - *no_proxy
      - *running
      - *node
      - {target_label: job, replacement: node-exporter}

kubelet:
  - job_name: tocsin/kubelet
    kubernetes_sd_configs: &nodes [{role: node}]
    honor_labels: true
    relabel_configs: &kubelet_labels
      - {source_labels: [__meta_kubernetes_node_name], target_label: node}
      - {source_labels: [__metrics_path__], target_label: metrics_path}
      - {target_label: job, replacement: kubelet}
  - job_name: tocsin/cadvisor
    kubernetes_sd_configs: *nodes
    metrics_path: /metrics/cadvisor
    honor_labels: true
    # Its samples have their own times, and would otherwise outlast their pod by five minutes.
    track_timestamps_staleness: true
    relabel_configs: *kubelet_labels
