# Exporters' defaults and the routine of a fleet, with short windows. All data is made up.
packs:
  - name: gpu
    params: {fault_window: 3m, missing_window: 10m, missing_for: 1m, mig_window: 4m, silent_for: 2m, count_for: 1m, hot_for: 1m, memory_for: 1m}
tests:
  - name: the names and units of dcgm-exporter 4.9
    input_series:
      - {series: 'DCGM_FI_DEV_GPU_UTIL_RATIO{hostname="n", gpu="0", pod="w"}', values: 0.75x2}
      - {series: 'DCGM_FI_DEV_FB_USED_BYTES{hostname="n", gpu="0", pod="w"}', values: 6e10x2}
      - {series: 'DCGM_FI_DEV_FB_FREE_BYTES{hostname="n", gpu="0", pod="w"}', values: 2e10x2}
      - {series: 'DCGM_FI_DEV_GPU_TEMP_CELSIUS{hostname="n", gpu="0", pod="w"}', values: 99x2}
      - {series: 'DCGM_FI_DEV_BOARD_POWER_WATTS{hostname="n", gpu="0", pod="w"}', values: 600x2}
      - {series: 'DCGM_FI_DEV_MEMORY_UTIL_RATIO{hostname="n", gpu="0", pod="w"}', values: 0.25x2}
      - {series: 'DCGM_FI_PROF_TENSOR_UTIL_RATIO{hostname="n", gpu="0", pod="w"}', values: 0.5x2}
      - {series: 'DCGM_FI_DEV_ROW_REMAP_FAILED{hostname="n", gpu="0", pod="w"}', values: 1x2}
      - {series: 'DCGM_FI_DEV_ROW_REMAP_UNCORRECTABLE_TOTAL{hostname="n", gpu="0", pod="w"}', values: 0 1 1}
      - {series: 'DCGM_FI_DEV_PCIE_REPLAY_TOTAL{hostname="n", gpu="0", pod="w"}', values: 0+500x2}
      - {series: 'DCGM_FI_DEV_GPU_THERMAL_THROTTLE_SECONDS_TOTAL{hostname="n", gpu="0", pod="w"}', values: 0+30x2}
      - {series: 'DCGM_FI_DEV_XID_ERROR{hostname="n", gpu="0", pod="w"}', values: _ 79 79}
    promql_expr_test:
      - expr: '{__name__=~"job:.+_(percent|watts|celsius)"}'
        exp_samples:
          - {labels: 'job:gpu_utilization_percent{training_job="w"}', value: 75}
          - {labels: 'job:gpu_memory_percent{training_job="w"}', value: 75}
          - {labels: 'job:memory_interface_percent{training_job="w"}', value: 25}
          - {labels: 'job:tensor_active_percent{training_job="w"}', value: 50}
          - {labels: 'job:temperature_celsius{training_job="w"}', value: 99}
          - {labels: 'job:power_watts{training_job="w"}', value: 600}
          - {labels: 'job:health_percent{training_job="w"}', value: 0}
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 2m
        exp_samples:
          - {labels: '{alertname="GpuOverheating"}', value: 1}
          - {labels: '{alertname="GpuRowRemapFailed"}', value: 1}
          - {labels: '{alertname="GpuDoubleBitError"}', value: 1}
          - {labels: '{alertname="GpuLinkErrors"}', value: 1}
          - {labels: '{alertname="GpuThermalThrottling"}', value: 1}
          - {labels: '{alertname="GpuXidCardLost"}', value: 1}

  - name: in an older exporter, GPU_UTIL_RATIO is a percentage
    input_series:
      - {series: 'DCGM_FI_DEV_GPU_UTIL_RATIO{gpu="0"}', values: 90}
      - {series: 'DCGM_FI_DEV_GPU_UTIL_RATIO{gpu="1"}', values: 1}
      - {series: 'DCGM_FI_DEV_FB_USED{gpu="1"}', values: 500}
    promql_expr_test:
      - {expr: sum(card:gpu_utilization_percent), exp_samples: [{value: 91}]}

  - name: an XID that the next code overwrites goes on, and one that comes again after a reboot is new
    input_series:
      - {series: 'DCGM_FI_DEV_XID_ERRORS{gpu="0"}', values: 0 79 45x3}
      - {series: 'DCGM_FI_DEV_XID_ERRORS{gpu="1"}', values: 119x2 stale 119}
      - {series: 'DCGM_FI_DEV_GPU_UTIL{gpu="1"}', values: 90x4}
      - {series: 'DCGM_EXP_XID_ERRORS_TOTAL{gpu="2", xid="48"}', values: 1x3 2}
    promql_expr_test:
      - {expr: count by (xid) (gpu:fault), eval_time: 3m, exp_samples: [{labels: '{xid="79"}', value: 1}, {labels: '{xid="45"}', value: 1}]}
      - expr: count by (xid) (gpu:fault)
        eval_time: 4m
        exp_samples: [{labels: '{xid="45"}', value: 1}, {labels: '{xid="119"}', value: 1}, {labels: '{xid="48"}', value: 1}]

  - name: after a long gap, old errors are no news, and those of the gap are
    input_series:
      - {series: 'DCGM_FI_DEV_XID_ERRORS{gpu="0"}', values: 79 stale _x14 79}
      - {series: 'DCGM_FI_DEV_ECC_DBE_VOL_TOTAL{gpu="0"}', values: 2 stale _x14 2}
      - {series: 'DCGM_FI_DEV_XID_ERRORS{gpu="1"}', values: 31 stale _x14 48}
      - {series: 'DCGM_FI_DEV_ECC_DBE_VOL_TOTAL{gpu="1"}', values: 0 stale _x14 1}
    promql_expr_test:
      - expr: gpu:fault + 0
        eval_time: 16m
        exp_samples:
          - {labels: '{uuid="1", fault="xid", xid="48"}', value: 1}
          - {labels: '{uuid="1", fault="double_bit_error"}', value: 1}

  - name: time-slicing, where the exporter names one pod of a card, loses no card; a node without it does
    input_series:
      - {series: 'DCGM_FI_DEV_GPU_UTIL{Hostname="sliced", gpu="0", pod="a"}', values: 0}
      - {series: 'DCGM_FI_DEV_GPU_UTIL{Hostname="unknown", gpu="0", pod="c", training_job="j"}', values: 90}
      - {series: 'DCGM_FI_DEV_GPU_UTIL{Hostname="short", gpu="0", pod="e", training_job="k"}', values: 90}
      - {series: 'DCGM_FI_DEV_GPU_UTIL{Hostname="short", gpu="1", pod="e", training_job="k"}', values: 90}
      - {series: 'kube_node_status_capacity{node="sliced", resource="nvidia_com_gpu_shared"}', values: 4}
      - {series: 'kube_node_status_capacity{node="short", resource="nvidia_com_gpu"}', values: 3}
      - {series: 'kube_pod_container_resource_limits{pod="a", resource="nvidia_com_gpu_shared"}', values: 1}
      - {series: 'kube_pod_container_resource_limits{pod="b", resource="nvidia_com_gpu_shared"}', values: 3}
      - {series: 'kube_pod_container_resource_limits{pod="c", resource="nvidia_com_gpu"}', values: 1}
      - {series: 'kube_pod_container_resource_limits{pod="d", resource="nvidia_com_gpu"}', values: 1}
      - {series: 'kube_pod_container_resource_limits{pod="f", resource="nvidia_com_gpu"}', values: 1}
      - {series: 'kube_pod_info{pod="b", node="sliced"}', values: 1}
      - {series: 'kube_pod_info{pod="d", node="unknown"}', values: 1}
      - {series: 'kube_pod_info{pod="f", node="short"}', values: 1}
      - {series: 'kube_pod_labels{pod="d", label_training_job="j"}', values: 1}
      - {series: 'kube_pod_labels{pod="f", label_training_job="k"}', values: 1}
    promql_expr_test:
      - expr: job:gpus_allocated + 0
        exp_samples:
          - {labels: '{training_job="a"}', value: 0.25}
          - {labels: '{training_job="b"}', value: 0.75}
          - {labels: '{training_job="j"}', value: 1}
          - {labels: '{training_job="k"}', value: 3}
      - {expr: sum(job:gpus_idle), exp_samples: [{value: 1}]}
      - {expr: 'sum(job:health_percent{training_job="j"})', exp_samples: [{value: 100}]}
    alert_rule_test:
      - alertname: GpuCountLow
        eval_time: 1m
        exp_alerts:
          - exp_labels: {node: short, pod: f, training_job: k, severity: critical}

  - name: an inference server excuses the memory of its own machine only
    input_series:
      - {series: 'DCGM_FI_DEV_FB_USED{Hostname="trains", instance="10.0.0.1:9400", gpu="0"}', values: 99}
      - {series: 'DCGM_FI_DEV_FB_FREE{Hostname="trains", instance="10.0.0.1:9400", gpu="0"}', values: 1}
      - {series: 'DCGM_FI_DEV_FB_USED{Hostname="serves", instance="10.0.0.2:9400", gpu="0"}', values: 99}
      - {series: 'DCGM_FI_DEV_FB_FREE{Hostname="serves", instance="10.0.0.2:9400", gpu="0"}', values: 1}
      - {series: 'DCGM_FI_DEV_FB_USED_PERCENT{Hostname="named", gpu="0"}', values: 0.99}
      - {series: 'vllm:num_requests_running{instance="10.0.0.2:8000"}', values: 1}
      - {series: 'sglang:num_running_reqs{instance="named:8000"}', values: 1}
    alert_rule_test:
      - alertname: GpuMemoryHigh
        eval_time: 1m
        exp_alerts:
          - exp_labels: {node: trains, gpu: 0, uuid: 0, severity: warning}

  - name: the cards of a node whose exporter is down are missing from their job; those of a removed target are not
    input_series:
      - {series: 'DCGM_FI_DEV_GPU_UTIL{job="d", instance="a", gpu="0", hpc_job="7"}', values: 90x3}
      - {series: 'DCGM_FI_DEV_GPU_UTIL{job="d", instance="down", gpu="0", hpc_job="7"}', values: 90 stale}
      - {series: 'DCGM_FI_DEV_GPU_UTIL{job="d", instance="removed", gpu="0", hpc_job="7"}', values: 90 stale}
      - {series: 'DCGM_FI_DEV_GPU_UTIL{job="d", instance="a", gpu="1", pod="p0", training_job="j"}', values: 90x3}
      - {series: 'DCGM_FI_DEV_GPU_UTIL{job="d", instance="down", gpu="1", pod="p1", training_job="j"}', values: 90 stale}
      - {series: 'up{job="d", instance="a"}', values: 1x3}
      - {series: 'up{job="d", instance="down"}', values: 1 0x2}
      - {series: 'up{job="d", instance="removed"}', values: 1 stale}
    promql_expr_test:
      - expr: job:health_percent + 0
        eval_time: 3m
        exp_samples: [{labels: '{training_job="7"}', value: 50}, {labels: '{training_job="j"}', value: 50}]
      - {expr: count by (node) (card:missing), eval_time: 3m, exp_samples: [{labels: '{node="down"}', value: 2}]}
      - expr: count by (alertname, node) (ALERTS)
        eval_time: 3m
        exp_samples: [{labels: '{alertname="GpuExporterSilent", node="down"}', value: 1}]

  - name: a rolling update of the exporter, a drain and a change of MIG slices tell no one
    input_series:
      - {series: 'DCGM_FI_DEV_GPU_UTIL{Hostname="a", gpu="0", pod="p0", training_job="j"}', values: 90x4}
      - {series: 'DCGM_FI_DEV_GPU_UTIL{Hostname="updated", gpu="0", pod="p1", training_job="j"}', values: 90 stale _ 90 90}
      - {series: 'kube_pod_container_resource_limits{pod="p1", resource="nvidia_com_gpu"}', values: 1x4}
      - {series: 'kube_pod_info{pod="p1", node="updated"}', values: 1x4}
      - {series: 'DCGM_FI_DEV_GPU_UTIL{Hostname="drained", gpu="0"}', values: 0 stale}
      - {series: 'node_infiniband_state_id{node="drained", device="d", port="1"}', values: 4 1x3}
      - {series: 'kube_node_spec_unschedulable{node="drained"}', values: 1x4}
      - {series: 'DCGM_FI_DEV_GPU_UTIL{Hostname="mig", gpu="0"}', values: 0x4}
      - {series: 'DCGM_FI_DEV_GPU_UTIL{Hostname="mig", gpu="1"}', values: 0 stale _ _}
      - {series: 'DCGM_FI_PROF_GR_ENGINE_ACTIVE{Hostname="mig", gpu="1", GPU_I_ID="1"}', values: _x4 0}
      - {series: 'kube_node_labels{node="mig", label_nvidia_com_mig_config_state="pending"}', values: _ 1x2 stale}
    promql_expr_test:
      - {expr: job:health_percent + 0, eval_time: 2m, exp_samples: [{labels: '{training_job="j"}', value: 50}]}
      - {expr: 'last_over_time(ALERTS{alertstate="firing"}[5m])', eval_time: 4m, exp_samples: []}

  - name: a free card without MIG slices gets time; one that a job holds, or that stays away, does not
    input_series:
      - {series: 'DCGM_FI_DEV_GPU_UTIL{Hostname="n", gpu="0"}', values: 0x6}
      - {series: 'DCGM_FI_PROF_GR_ENGINE_ACTIVE{Hostname="n", gpu="1", GPU_I_ID="1"}', values: 0 stale _ _ 0x2}
      - {series: 'DCGM_FI_PROF_GR_ENGINE_ACTIVE{Hostname="n", gpu="2", GPU_I_ID="1"}', values: 0 stale}
      - {series: 'DCGM_FI_PROF_GR_ENGINE_ACTIVE{Hostname="n", gpu="3", GPU_I_ID="1", pod="p"}', values: 1 stale}
      - {series: 'kube_pod_container_resource_limits{pod="p", resource="nvidia_com_gpu"}', values: 1x6}
    promql_expr_test:
      - {expr: 'count by (gpu) (ALERTS{alertname="GpuMissing"})', eval_time: 3m, exp_samples: [{labels: '{gpu="3"}', value: 1}]}
      - expr: count by (gpu) (ALERTS{alertname="GpuMissing", alertstate="firing"})
        eval_time: 6m
        exp_samples: [{labels: '{gpu="2"}', value: 1}, {labels: '{gpu="3"}', value: 1}]

  - name: old errors are no news under the exporter's new hostname, but one after a reset is
    input_series:
      - {series: 'DCGM_FI_DEV_ECC_DBE_VOL_TOTAL{Hostname="dcgm-old", UUID="GPU-a"}', values: 1x3 stale}
      - {series: 'DCGM_FI_DEV_XID_ERRORS{Hostname="dcgm-old", UUID="GPU-a", gpu="0"}', values: 48x3 stale}
      - {series: 'DCGM_FI_DEV_ECC_DBE_VOL_TOTAL{Hostname="dcgm-new", UUID="GPU-a"}', values: _x4 1 0 1}
      - {series: 'DCGM_FI_DEV_XID_ERRORS{Hostname="dcgm-new", UUID="GPU-a", gpu="0"}', values: _x4 48 0 48}
    promql_expr_test:
      - {expr: gpu:fault, eval_time: 5m, exp_samples: []}
      - {expr: count by (node) (gpu:fault), eval_time: 6m, exp_samples: [{labels: '{node="dcgm-new"}', value: 2}]}

  - name: a card's memory may be hotter than its GPU
    input_series:
      - {series: 'DCGM_FI_DEV_GPU_TEMP{gpu="0"}', values: 78}
      - {series: 'DCGM_FI_DEV_MEMORY_TEMP{gpu="0"}', values: 93}
      - {series: 'DCGM_FI_DEV_GPU_TEMP{gpu="1"}', values: 80}
      - {series: 'DCGM_FI_DEV_MEMORY_TEMP{gpu="1"}', values: 96}
    alert_rule_test:
      - {eval_time: 0m, alertname: GpuMemoryOverheating, exp_alerts: []}
      - {eval_time: 1m, alertname: GpuOverheating, exp_alerts: []}
      - {eval_time: 1m, alertname: GpuMemoryOverheating, exp_alerts: [{exp_labels: {gpu: 1, uuid: 1, cause: heat, severity: warning}}]}
