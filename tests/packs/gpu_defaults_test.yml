# Real exporters' defaults against the pack's own. All data is made up.
packs: [gpu]
evaluation_interval: 2m
tests:
  # A card at 99 degrees with a failed remap, under DCGM's newer field names.
  - name: dcgm_new_names
    interval: 30s
    input_series:
    - {series: 'DCGM_FI_DEV_GPU_UTIL_RATIO{gpu="0",UUID="GPU-a",hostname="n1",modelName="H100",instance="n1:9400",job="dcgm"}', values: 90x40}
    - {series: 'DCGM_FI_DEV_GPU_TEMP_CELSIUS{gpu="0",UUID="GPU-a",hostname="n1",modelName="H100",instance="n1:9400",job="dcgm"}', values: 99x40}
    - {series: 'DCGM_FI_DEV_ROW_REMAP_FAILED{gpu="0",UUID="GPU-a",hostname="n1",modelName="H100",instance="n1:9400",job="dcgm"}', values: 1x40}
    - {series: 'DCGM_FI_DEV_BOARD_POWER_WATTS{gpu="0",UUID="GPU-a",hostname="n1",modelName="H100",instance="n1:9400",job="dcgm"}', values: 600x40}
    promql_expr_test:
    - expr: count(ALERTS{alertname="GpuOverheating",alertstate="firing"})
      eval_time: 10m
      exp_samples:
      - {labels: '{}', value: 1}
    - expr: count(ALERTS{alertname="GpuRowRemapFailed",alertstate="firing"})
      eval_time: 10m
      exp_samples:
      - {labels: '{}', value: 1}
    - expr: count(card:power_watts)
      eval_time: 10m
      exp_samples:
      - {labels: '{}', value: 1}
    - expr: sum(card:health_percent)
      eval_time: 10m
      exp_samples:
      - {labels: '{}', value: 0}
  # A training card's memory is nearly full, while vLLM runs on another machine.
  - name: memory_high_other_host
    interval: 30s
    input_series:
    - {series: 'DCGM_FI_DEV_FB_USED{gpu="0",UUID="GPU-a",hostname="n1",modelName="H100",instance="n1:9400",job="dcgm"}', values: 79000x80}
    - {series: 'DCGM_FI_DEV_FB_FREE{gpu="0",UUID="GPU-a",hostname="n1",modelName="H100",instance="n1:9400",job="dcgm"}', values: 1000x80}
    - {series: 'vllm:num_requests_running{model_name="m",engine="0",instance="other-host:8000",job="vllm"}', values: 1x80}
    promql_expr_test:
    - expr: count(ALERTS{alertname="GpuMemoryHigh",alertstate="firing"})
      eval_time: 30m
      exp_samples:
      - {labels: '{}', value: 1}
  # Two pods share one healthy card by time-slicing, and the exporter names only one of them.
  - name: time_slicing
    interval: 30s
    input_series:
    - {series: 'DCGM_FI_DEV_GPU_UTIL{gpu="0",UUID="GPU-a",hostname="n1",modelName="H100",instance="n1:9400",job="dcgm",pod="j-1",namespace="ml",container="c"}', values: 90x40}
    - {series: 'kube_pod_container_resource_limits{namespace="ml",pod="j-0",uid="j-0",container="c",node="n1",resource="nvidia_com_gpu",unit="integer"}', values: 1x40}
    - {series: 'kube_pod_owner{namespace="ml",pod="j-0",uid="j-0",owner_kind="Job",owner_name="j"}', values: 1x40}
    - {series: 'kube_pod_info{namespace="ml",pod="j-0",uid="j-0",node="n1"}', values: 1x40}
    - {series: 'kube_pod_status_phase{namespace="ml",pod="j-0",uid="j-0",phase="Running"}', values: 1x40}
    - {series: 'kube_pod_container_resource_limits{namespace="ml",pod="j-1",uid="j-1",container="c",node="n1",resource="nvidia_com_gpu",unit="integer"}', values: 1x40}
    - {series: 'kube_pod_owner{namespace="ml",pod="j-1",uid="j-1",owner_kind="Job",owner_name="j"}', values: 1x40}
    - {series: 'kube_pod_info{namespace="ml",pod="j-1",uid="j-1",node="n1"}', values: 1x40}
    - {series: 'kube_pod_status_phase{namespace="ml",pod="j-1",uid="j-1",phase="Running"}', values: 1x40}
    alert_rule_test:
    - alertname: GpuCountLow
      eval_time: 10m
      exp_alerts: []
    promql_expr_test:
    - expr: sum(job:health_percent)
      eval_time: 10m
      exp_samples:
      - {labels: '{}', value: 100}
    - expr: sum(job:gpus_allocated)
      eval_time: 10m
      exp_samples:
      - {labels: '{}', value: 1}
  # XID 45 with no other code beside it. The gauge holds only the last code, so the real cause may be hidden: someone must be told.
  - name: xid45
    interval: 30s
    input_series:
    - {series: 'DCGM_FI_DEV_GPU_UTIL{gpu="0",UUID="GPU-a",hostname="n1",modelName="H100",instance="n1:9400",job="dcgm"}', values: 90x40}
    - {series: 'DCGM_FI_DEV_GPU_TEMP{gpu="0",UUID="GPU-a",hostname="n1",modelName="H100",instance="n1:9400",job="dcgm"}', values: 60x40}
    - {series: 'DCGM_FI_DEV_XID_ERRORS{gpu="0",UUID="GPU-a",hostname="n1",modelName="H100",instance="n1:9400",job="dcgm",err_code="45"}', values: _x10 45x30}
    promql_expr_test:
    - expr: count(ALERTS{alertstate="firing"}) > bool 0
      eval_time: 8m
      exp_samples:
      - {labels: '{}', value: 1}
