# The gpu pack's alerts, with short windows. All data is made up.
packs:
  - name: gpu
    params: {fault_window: 3m, missing_for: 1m, silent_for: 1m, count_for: 1m, hot_for: 1m, idle_window: 4m, memory_window: 4m, memory_for: 3m}
tests:
  - name: each class of XID fires when new and ends while the gauge stays set
    input_series:
      - {series: 'DCGM_FI_DEV_XID_ERRORS{Hostname="n", gpu="0", pod="w"}', values: 0 79x4}
      - {series: 'DCGM_FI_DEV_XID_ERRORS{Hostname="n", gpu="1", pod="w"}', values: 0 95x4}
      - {series: 'DCGM_FI_DEV_XID_ERRORS{Hostname="n", gpu="2", pod="w"}', values: 0 119x4}
      - {series: 'DCGM_FI_DEV_XID_ERRORS{Hostname="n", gpu="3", pod="w"}', values: 0 74x4}
      - {series: 'DCGM_FI_DEV_XID_ERRORS{Hostname="n", gpu="4", pod="w"}', values: 0 94x4}
      - {series: 'DCGM_FI_DEV_XID_ERRORS{Hostname="n", gpu="5", pod="w"}', values: 0 31x4}
      - {series: 'DCGM_FI_DEV_XID_ERRORS{Hostname="n", gpu="6", pod="w"}', values: 0 63x4}
      - {series: 'DCGM_FI_DEV_XID_ERRORS{Hostname="n", gpu="7", pod="w"}', values: 0 8x4}
      - {series: 'DCGM_FI_DEV_XID_ERRORS{Hostname="n", gpu="8", pod="w"}', values: 0 45x4}
      - {series: 'DCGM_FI_DEV_XID_ERRORS{Hostname="n", gpu="9", pod="w"}', values: 0 154x4}
    alert_rule_test:
      - alertname: GpuXidCardLost
        eval_time: 1m
        exp_alerts:
          - exp_labels: {node: n, gpu: 0, uuid: 0, pod: w, training_job: w, fault: xid, xid: 79, xid_class: card_lost, severity: critical}
            exp_annotations: {summary: 'XID 79 on card 0 of n (job w): the card has dropped off the bus'}
      - {alertname: GpuXidCardLost, eval_time: 4m, exp_alerts: []}
      - alertname: GpuXidMemory
        eval_time: 1m
        exp_alerts:
          - exp_labels: {node: n, gpu: 1, uuid: 1, pod: w, training_job: w, fault: xid, xid: 95, xid_class: memory, severity: critical}
      - {alertname: GpuXidMemory, eval_time: 4m, exp_alerts: []}
      - alertname: GpuXidDriver
        eval_time: 1m
        exp_alerts:
          - exp_labels: {node: n, gpu: 2, uuid: 2, pod: w, training_job: w, fault: xid, xid: 119, xid_class: driver, severity: critical}
      - {alertname: GpuXidDriver, eval_time: 4m, exp_alerts: []}
      - alertname: GpuXidInterconnect
        eval_time: 1m
        exp_alerts:
          - exp_labels: {node: n, gpu: 3, uuid: 3, pod: w, training_job: w, fault: xid, xid: 74, xid_class: interconnect, severity: critical}
      - {alertname: GpuXidInterconnect, eval_time: 4m, exp_alerts: []}
      - alertname: GpuXidContained
        eval_time: 1m
        exp_alerts:
          - exp_labels: {node: n, gpu: 4, uuid: 4, pod: w, training_job: w, fault: xid, xid: 94, xid_class: contained, severity: warning}
      - {alertname: GpuXidContained, eval_time: 4m, exp_alerts: []}
      - alertname: GpuXidApplication
        eval_time: 1m
        exp_alerts:
          - exp_labels: {node: n, gpu: 5, uuid: 5, pod: w, training_job: w, fault: xid, xid: 31, xid_class: application, severity: warning}
      - {alertname: GpuXidApplication, eval_time: 4m, exp_alerts: []}
      - alertname: GpuXidEarlyWarning
        eval_time: 1m
        exp_alerts:
          - exp_labels: {node: n, gpu: 6, uuid: 6, pod: w, training_job: w, fault: xid, xid: 63, xid_class: early_warning, severity: info}
      - {alertname: GpuXidEarlyWarning, eval_time: 4m, exp_alerts: []}
      - alertname: GpuXidOther
        eval_time: 1m
        exp_alerts:
          - exp_labels: {node: n, gpu: 7, uuid: 7, pod: w, training_job: w, fault: xid, xid: 8, xid_class: other, severity: info}
      - {alertname: GpuXidOther, eval_time: 4m, exp_alerts: []}
      - alertname: GpuXidFollowUp
        eval_time: 1m
        exp_alerts:
          - exp_labels: {node: n, gpu: 8, uuid: 8, pod: w, training_job: w, fault: xid, xid: 45, xid_class: follow_up, severity: info}
      - {alertname: GpuXidFollowUp, eval_time: 4m, exp_alerts: []}
      - alertname: GpuXidRecoveryNeeded
        eval_time: 1m
        exp_alerts:
          - exp_labels: {node: n, gpu: 9, uuid: 9, pod: w, training_job: w, fault: xid, xid: 154, xid_class: follow_up, severity: warning}
      - {alertname: GpuXidRecoveryNeeded, eval_time: 4m, exp_alerts: []}

  - name: an XID goes on naming the job that it ended, and is no news to the next pod
    input_series:
      - {series: 'DCGM_FI_DEV_XID_ERRORS{Hostname="n", gpu="0", pod="w", err_code="0"}', values: 0 stale}
      - {series: 'DCGM_FI_DEV_XID_ERRORS{Hostname="n", gpu="0", pod="w", err_code="79"}', values: _ 79 stale}
      - {series: 'DCGM_FI_DEV_XID_ERRORS{Hostname="n", gpu="0", err_code="79"}', values: _ _ 79x3 stale}
      - {series: 'DCGM_FI_DEV_XID_ERRORS{Hostname="n", gpu="0", pod="next", err_code="79"}', values: _x6 79}
    alert_rule_test:
      - {alertname: GpuXidCardLost, eval_time: 0m, exp_alerts: []}
      - alertname: GpuXidCardLost
        eval_time: 1m
        exp_alerts:
          - exp_labels: {node: n, gpu: 0, uuid: 0, pod: w, training_job: w, fault: xid, xid: 79, xid_class: card_lost, severity: critical}
      - alertname: GpuXidCardLost
        eval_time: 3m
        exp_alerts:
          - exp_labels: {node: n, gpu: 0, uuid: 0, pod: w, training_job: w, fault: xid, xid: 79, xid_class: card_lost, severity: critical}
      - {alertname: GpuXidCardLost, eval_time: 6m, exp_alerts: []}

  - name: an exporter without host names
    input_series:
      - {series: 'DCGM_FI_DEV_XID_ERRORS{instance="a", gpu="0"}', values: 79x4}
      - {series: 'DCGM_FI_DEV_XID_ERRORS{instance="b", gpu="0"}', values: 0x3 79}
    alert_rule_test:
      - alertname: GpuXidCardLost
        eval_time: 4m
        exp_alerts:
          - exp_labels: {node: b, gpu: 0, uuid: 0, fault: xid, xid: 79, xid_class: card_lost, severity: critical}

  - name: the windowed count shows a repeat of the same code
    input_series:
      - {series: 'DCGM_EXP_XID_ERRORS_COUNT{Hostname="n", gpu="0", pod="w", xid="79"}', values: 1 0 2}
    alert_rule_test:
      - {alertname: GpuXidCardLost, eval_time: 1m, exp_alerts: []}
      - alertname: GpuXidCardLost
        eval_time: 2m
        exp_alerts:
          - exp_labels: {node: n, gpu: 0, uuid: 0, pod: w, training_job: w, fault: xid, xid: 79, xid_class: card_lost, severity: critical}

  - name: ECC, row remaps, the health check and link errors
    input_series:
      - {series: 'DCGM_FI_DEV_ECC_DBE_VOL_TOTAL{Hostname="n", gpu="0", pod="w"}', values: 0 1x4}
      - {series: 'DCGM_FI_DEV_UNCORRECTABLE_REMAPPED_ROWS{Hostname="n", gpu="1", pod="w"}', values: 2 3x4}
      - {series: 'DCGM_FI_DEV_UNCORRECTABLE_REMAPPED_ROWS{Hostname="n", gpu="2", pod="w"}', values: 7x5}
      - {series: 'DCGM_FI_DEV_ROW_REMAP_FAILURE{Hostname="n", gpu="3", pod="w"}', values: 0 1}
      - {series: 'DCGM_FI_DEV_ROW_REMAP_PENDING{Hostname="n", gpu="4", pod="w"}', values: 0 1}
      - {series: 'DCGM_FI_DEV_ECC_SBE_VOL_TOTAL{Hostname="n", gpu="5", pod="w"}', values: 900 1100}
      - {series: 'DCGM_FI_DEV_ECC_SBE_VOL_TOTAL{Hostname="n", gpu="2", pod="w"}', values: 900 901}
      - {series: 'DCGM_EXP_GPU_HEALTH_STATUS{Hostname="n", gpu="6", pod="w", health_watch="PCIE"}', values: 10 20}
      - {series: 'DCGM_EXP_GPU_HEALTH_STATUS{Hostname="n", gpu="6", pod="w", health_watch="MEM"}', values: 0 0}
      - {series: 'DCGM_FI_DEV_NVLINK_RECOVERY_ERROR_COUNT_TOTAL{Hostname="n", gpu="7", pod="w"}', values: 4 5}
      - {series: 'DCGM_FI_DEV_PCIE_REPLAY_COUNTER{Hostname="n", gpu="2", pod="w"}', values: 500 502}
    alert_rule_test:
      - {alertname: GpuDoubleBitError, eval_time: 0m, exp_alerts: []}
      - alertname: GpuDoubleBitError
        eval_time: 1m
        exp_alerts:
          - exp_labels: {node: n, gpu: 0, uuid: 0, pod: w, training_job: w, fault: double_bit_error, severity: critical}
          - exp_labels: {node: n, gpu: 1, uuid: 1, pod: w, training_job: w, fault: double_bit_error, severity: critical}
      - {alertname: GpuDoubleBitError, eval_time: 4m, exp_alerts: []}
      - {alertname: GpuRowRemapFailed, eval_time: 0m, exp_alerts: []}
      - alertname: GpuRowRemapFailed
        eval_time: 1m
        exp_alerts:
          - exp_labels: {node: n, gpu: 3, uuid: 3, pod: w, training_job: w, fault: remap_failed, severity: critical}
      - {alertname: GpuRowRemapPending, eval_time: 0m, exp_alerts: []}
      - alertname: GpuRowRemapPending
        eval_time: 1m
        exp_alerts:
          - exp_labels: {node: n, gpu: 4, uuid: 4, pod: w, training_job: w, fault: remap_pending, severity: warning}
      - {alertname: GpuSingleBitErrors, eval_time: 0m, exp_alerts: []}
      - alertname: GpuSingleBitErrors
        eval_time: 1m
        exp_alerts:
          - exp_labels: {node: n, gpu: 5, uuid: 5, pod: w, training_job: w, fault: single_bit_errors, severity: info}
      - {alertname: GpuHealthCheckFailed, eval_time: 0m, exp_alerts: []}
      - alertname: GpuHealthCheckFailed
        eval_time: 1m
        exp_alerts:
          - exp_labels: {node: n, gpu: 6, uuid: 6, pod: w, training_job: w, fault: health_check, severity: critical}
      - {alertname: GpuLinkErrors, eval_time: 0m, exp_alerts: []}
      - alertname: GpuLinkErrors
        eval_time: 1m
        exp_alerts:
          - exp_labels: {node: n, gpu: 7, uuid: 7, pod: w, training_job: w, fault: link_errors, severity: warning}

  - name: a card that vanishes is missing; one whose job ends, or that is replaced, is not
    input_series:
      - {series: 'DCGM_FI_DEV_GPU_UTIL{Hostname="n", gpu="0", pod="w"}', values: 90x3}
      - {series: 'DCGM_FI_DEV_GPU_UTIL{Hostname="n", gpu="1", pod="w"}', values: 90 stale}
      - {series: 'DCGM_FI_DEV_GPU_UTIL{Hostname="ended", gpu="0", pod="done"}', values: 90 stale}
      - {series: 'DCGM_FI_DEV_GPU_UTIL{Hostname="ended", gpu="0"}', values: _ 0x2}
      - {series: 'DCGM_FI_DEV_GPU_UTIL{Hostname="mended", gpu="0", UUID="old"}', values: 0 stale}
      - {series: 'DCGM_FI_DEV_GPU_UTIL{Hostname="mended", gpu="0", UUID="new"}', values: _ 0x2}
    alert_rule_test:
      - {alertname: GpuMissing, eval_time: 1m, exp_alerts: []}
      - alertname: GpuMissing
        eval_time: 2m
        exp_alerts:
          - exp_labels: {node: n, gpu: 1, uuid: 1, pod: w, training_job: w, fault: missing, severity: critical}
            exp_annotations: {summary: 'Card 1 of n (job w) has stopped reporting, while the other cards go on'}
      - {alertname: GpuCountLow, eval_time: 2m, exp_alerts: []}
      - {alertname: GpuExporterSilent, eval_time: 2m, exp_alerts: []}

  - name: a pod has fewer cards than it was given
    input_series:
      - {series: 'DCGM_FI_DEV_GPU_UTIL{Hostname="n", gpu="0", pod="w"}', values: 90}
      - {series: 'kube_pod_container_resource_limits{pod="w", container="c", resource="nvidia_com_gpu"}', values: 2}
      - {series: 'kube_pod_container_resource_limits{pod="queued", container="c", resource="nvidia_com_gpu"}', values: 8}
      - {series: 'kube_pod_status_phase{pod="queued", phase="Pending"}', values: 1}
    alert_rule_test:
      - alertname: GpuCountLow
        eval_time: 1m
        exp_alerts:
          - exp_labels: {node: n, pod: w, training_job: w, severity: critical}
            exp_annotations: {summary: 'n reports 1 card(s) fewer than it should (job w)'}

  - name: exporters that all fall silent page no job
    input_series:
      - {series: 'DCGM_FI_DEV_GPU_UTIL{Hostname="n", gpu="0", pod="w"}', values: 90 stale}
      - {series: 'kube_pod_container_resource_limits{pod="w", container="c", resource="nvidia_com_gpu"}', values: 1}
    alert_rule_test:
      - {alertname: GpuCountLow, eval_time: 2m, exp_alerts: []}
      - alertname: GpuExporterSilent
        eval_time: 2m
        exp_alerts:
          - exp_labels: {node: n, severity: warning}

  - name: a silent node, but not one that left the cluster or changed its name
    input_series:
      - {series: 'DCGM_FI_DEV_GPU_UTIL{Hostname="n", gpu="0"}', values: 9 stale}
      - {series: 'DCGM_FI_DEV_GPU_UTIL{Hostname="gone", gpu="0"}', values: 9 stale}
      - {series: 'kube_node_info{node="gone"}', values: 1 stale}
      - {series: 'DCGM_FI_DEV_GPU_UTIL{Hostname="3f2a", gpu="0", UUID="GPU-1"}', values: 9 stale}
      - {series: 'DCGM_FI_DEV_GPU_UTIL{Hostname="77b0", gpu="0", UUID="GPU-1"}', values: _ 9}
    alert_rule_test:
      - alertname: GpuExporterSilent
        eval_time: 2m
        exp_alerts:
          - exp_labels: {node: n, severity: warning}
      - {alertname: GpuMissing, eval_time: 2m, exp_alerts: []}

  - name: a card overheats
    input_series:
      - {series: 'DCGM_FI_DEV_GPU_TEMP{Hostname="n", gpu="0", pod="w"}', values: 70 86 86 95}
      - {series: 'DCGM_FI_DEV_GPU_TEMP{Hostname="n", gpu="1", pod="w"}', values: 70 90 70 70}
    alert_rule_test:
      - {alertname: GpuOverheating, eval_time: 1m, exp_alerts: []}
      - alertname: GpuOverheating
        eval_time: 2m
        exp_alerts:
          - exp_labels: {node: n, gpu: 0, uuid: 0, pod: w, training_job: w, cause: heat, severity: warning}
            exp_annotations: {summary: 'Card 0 of n (job w) is at 86 °C'}
      - alertname: GpuOverheating
        eval_time: 3m
        exp_alerts:
          - exp_labels: {node: n, gpu: 0, uuid: 0, pod: w, training_job: w, cause: heat, severity: critical}
      - {alertname: GpuCoolingFailure, eval_time: 3m, exp_alerts: []}

  - name: many hot cards point to the cooling
    input_series:
      - {series: 'DCGM_FI_DEV_GPU_TEMP{Hostname="a", gpu="0"}', values: 88}
      - {series: 'DCGM_FI_DEV_GPU_TEMP{Hostname="b", gpu="0"}', values: 88}
      - {series: 'DCGM_FI_DEV_GPU_TEMP{Hostname="c", gpu="0"}', values: 88}
      - {series: 'DCGM_FI_DEV_GPU_TEMP{Hostname="d", gpu="0"}', values: 60}
    alert_rule_test:
      - alertname: GpuCoolingFailure
        eval_time: 0m
        exp_alerts:
          - exp_labels: {cause: heat, severity: critical}
            exp_annotations: {summary: '75% of the cards are at 85 °C or more, on several nodes'}

  - name: thermal throttling by the mask, by time and by the limit; not a power cap, nor an idle card
    input_series:
      - {series: 'DCGM_FI_DEV_GPU_UTIL{Hostname="n", gpu="0", pod="w"}', values: 99}
      - {series: 'DCGM_FI_DEV_GPU_UTIL{Hostname="n", gpu="1", pod="w"}', values: 99}
      - {series: 'DCGM_FI_DEV_GPU_UTIL{Hostname="n", gpu="2", pod="w"}', values: 99}
      - {series: 'DCGM_FI_DEV_GPU_UTIL{Hostname="n", gpu="3", pod="w"}', values: 99}
      - {series: 'DCGM_FI_DEV_GPU_UTIL{Hostname="n", gpu="4", pod="w"}', values: 0}
      - {series: 'DCGM_FI_DEV_CLOCKS_EVENT_REASONS{Hostname="n", gpu="0", pod="w"}', values: 0 68}
      - {series: 'DCGM_FI_DEV_THERMAL_VIOLATION{Hostname="n", gpu="1", pod="w"}', values: 0+3e10x2}
      - {series: 'DCGM_FI_DEV_GPU_TEMP{Hostname="n", gpu="2", pod="w"}', values: 70 83}
      - {series: 'DCGM_FI_DEV_SLOWDOWN_TEMP{Hostname="n", gpu="2", pod="w"}', values: 83}
      - {series: 'DCGM_FI_DEV_CLOCK_THROTTLE_REASONS{Hostname="n", gpu="3", pod="w"}', values: 132}
      - {series: 'DCGM_FI_DEV_CLOCKS_EVENT_REASONS{Hostname="n", gpu="4", pod="w"}', values: 33}
    alert_rule_test:
      - {alertname: GpuThermalThrottling, eval_time: 1m, exp_alerts: []}
      - alertname: GpuThermalThrottling
        eval_time: 2m
        exp_alerts:
          - exp_labels: {node: n, gpu: 0, uuid: 0, pod: w, training_job: w, cause: heat, severity: warning}
          - exp_labels: {node: n, gpu: 1, uuid: 1, pod: w, training_job: w, cause: heat, severity: warning}
          - exp_labels: {node: n, gpu: 2, uuid: 2, pod: w, training_job: w, cause: heat, severity: warning}

  - name: memory that is nearly full, but not that of an inference server
    input_series:
      - {series: 'DCGM_FI_DEV_FB_USED_PERCENT{Hostname="n", gpu="0", pod="w"}', values: 0.97}
      - {series: 'DCGM_FI_DEV_FB_USED_PERCENT{Hostname="n", gpu="1", pod="w"}', values: 0.8}
      - {series: 'DCGM_FI_DEV_FB_USED_PERCENT{Hostname="n", gpu="2", pod="llm"}', values: 0.97}
      - {series: 'vllm:num_requests_running{pod="llm"}', values: 1}
    alert_rule_test:
      - {alertname: GpuMemoryHigh, eval_time: 2m, exp_alerts: []}
      - alertname: GpuMemoryHigh
        eval_time: 3m
        exp_alerts:
          - exp_labels: {node: n, gpu: 0, uuid: 0, pod: w, training_job: w, severity: warning}
            exp_annotations: {summary: 'The memory of card 0 of n (job w) is 97% full (P95)'}
      - {alertname: GpuMemoryRunningOut, eval_time: 3m, exp_alerts: []}

  - name: one spike of memory that is over
    input_series:
      - {series: 'DCGM_FI_DEV_FB_USED_PERCENT{Hostname="n", gpu="0", pod="w"}', values: 0.96 1 0.9x3}
    alert_rule_test:
      - {alertname: GpuMemoryHigh, eval_time: 4m, exp_alerts: []}

  - name: a leak, but not a ramp at the start, a step, or growth that takes days
    input_series:
      - {series: 'DCGM_FI_DEV_FB_USED_PERCENT{Hostname="n", gpu="0", pod="w"}', values: 0.5+0.01x9}
      - {series: 'DCGM_FI_DEV_FB_USED_PERCENT{Hostname="n", gpu="1", pod="w"}', values: 0 0.3 0.6 0.9x6}
      - {series: 'DCGM_FI_DEV_FB_USED_PERCENT{Hostname="n", gpu="2", pod="w"}', values: 0.5x5 0.9x3}
      - {series: 'DCGM_FI_DEV_FB_USED_PERCENT{Hostname="n", gpu="3", pod="w"}', values: 0.5+0.0001x9}
      - {series: 'container_memory_working_set_bytes{pod="w", container="c"}', values: 50+1x9}
      - {series: 'container_spec_memory_limit_bytes{pod="w", container="c"}', values: 100x9}
    alert_rule_test:
      - {alertname: GpuMemoryRunningOut, eval_time: 7m, exp_alerts: []}
      - alertname: GpuMemoryRunningOut
        eval_time: 9m
        exp_alerts:
          - exp_labels: {node: n, gpu: 0, uuid: 0, pod: w, training_job: w, severity: warning}
            exp_annotations: {summary: 'The memory of card 0 of n (job w) is 59% full, and will run out within 1h'}
      - {alertname: JobMemoryRunningOut, eval_time: 7m, exp_alerts: []}
      - alertname: JobMemoryRunningOut
        eval_time: 9m
        exp_alerts:
          - exp_labels: {node: n, pod: w, training_job: w, severity: warning}

  - name: one alert for a job with idle cards, after its start-up; none for a free card
    input_series:
      - {series: 'DCGM_FI_DEV_GPU_UTIL{Hostname="n", gpu="0", pod="w"}', values: 0 0 10 0 0 90}
      - {series: 'DCGM_FI_DEV_GPU_UTIL{Hostname="n", gpu="1", pod="w"}', values: 0 0 0 0 0 90}
      - {series: 'DCGM_FI_DEV_GPU_UTIL{Hostname="n", gpu="2", pod="w"}', values: 0 90x4}
      - {series: 'DCGM_FI_DEV_GPU_UTIL{Hostname="n", gpu="3"}', values: 0x5}
    alert_rule_test:
      - {alertname: GpuIdle, eval_time: 3m, exp_alerts: []}
      - alertname: GpuIdle
        eval_time: 4m
        exp_alerts:
          - exp_labels: {training_job: w, severity: warning}
            exp_annotations: {summary: 'Job w has left 2 card(s) idle for 4m, such as card 0 of n: 0.2 GPU-hours wasted in the last day'}
      - {alertname: GpuIdle, eval_time: 5m, exp_alerts: []}
      - {alertname: GpuMachineIdle, eval_time: 4m, exp_alerts: []}

  - name: an idle machine without a scheduler
    input_series:
      - {series: 'DCGM_FI_DEV_GPU_UTIL{Hostname="n", gpu="0"}', values: 0x4}
      - {series: 'DCGM_FI_DEV_GPU_UTIL{Hostname="busy", gpu="0"}', values: 50x4}
    alert_rule_test:
      - {alertname: GpuMachineIdle, eval_time: 3m, exp_alerts: []}
      - alertname: GpuMachineIdle
        eval_time: 4m
        exp_alerts:
          - exp_labels: {node: n, severity: info}
      - {alertname: GpuIdle, eval_time: 4m, exp_alerts: []}

  - name: ports that go down, flap, gather errors or run slowly; not one that was never up
    input_series:
      - {series: 'DCGM_FI_DEV_GPU_UTIL{Hostname="n", gpu="0", pod="w"}', values: 90}
      - {series: 'node_infiniband_state_id{instance="n:9100", device="down", port="1"}', values: 4 1 1}
      - {series: 'node_infiniband_state_id{instance="n:9100", device="unused", port="1"}', values: 1 1 1}
      - {series: 'node_infiniband_link_downed_total{instance="n:9100", device="flaps", port="1"}', values: 1 2 2}
      - {series: 'node_infiniband_port_errors_received_total{instance="n:9100", device="errs", port="1"}', values: 0 500 500}
      - {series: 'node_infiniband_port_errors_received_total{instance="n:9100", device="fine", port="1"}', values: 900 901 901}
      - {series: 'node_infiniband_rate_bytes_per_second{instance="n:9100", device="slow", port="1"}', values: 25}
      - {series: 'node_infiniband_rate_bytes_per_second{instance="m:9100", device="slow", port="1"}', values: 50}
      - {series: 'node_infiniband_rate_bytes_per_second{instance="o:9100", device="slow", port="1"}', values: 50}
    alert_rule_test:
      - {alertname: FabricPortDown, eval_time: 1m, exp_alerts: []}
      - alertname: FabricPortDown
        eval_time: 2m
        exp_alerts:
          - exp_labels: {node: n, training_job: w, device: down, port: 1, field: port_down, severity: critical}
            exp_annotations: {summary: 'down port 1 of n (job w) was active and is down'}
      - {alertname: FabricPortDegraded, eval_time: 0m, exp_alerts: []}
      - alertname: FabricPortDegraded
        eval_time: 2m
        exp_alerts:
          - exp_labels: {node: n, training_job: w, device: flaps, port: 1, field: port_flapping, severity: warning}
          - exp_labels: {node: n, training_job: w, device: errs, port: 1, field: port_errors, severity: warning}
          - exp_labels: {node: n, training_job: w, device: slow, port: 1, field: port_slow, severity: warning}
