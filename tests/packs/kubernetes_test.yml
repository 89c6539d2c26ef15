# With short windows. All data is made up.
packs:
  - name: gpu
  - name: kubernetes
    params: {use_for: 1m, node_for: 1m, node_grace: 3m, pressure_for: 1m, restart_grace: 4m, unused_for: 1m, pending_for: 2m, start_for: 1m, control_for: 1m, rate_window: 2m, restart_window: 3m}
tests:
  - name: nodes that are not ready or under pressure
    input_series:
      - {series: 'kube_node_status_condition{node="a", condition="Ready", status="true"}', values: 1 0 0 0}
      - {series: 'kube_node_status_condition{node="b", condition="Ready", status="true"}', values: 1 1 0}
      - {series: 'kube_node_status_condition{node="c", condition="Ready", status="true"}', values: 1 1 0}
      - {series: 'kube_node_status_condition{node="d", condition="DiskPressure", status="true"}', values: 0 1 1}
      - {series: 'DCGM_FI_DEV_GPU_UTIL{Hostname="a", gpu="0", pod="w"}', values: 90 stale}
    alert_rule_test:
      - {alertname: KubernetesNodeNotReady, eval_time: 1m, exp_alerts: []}
      - alertname: KubernetesNodeNotReady
        eval_time: 2m
        exp_alerts:
          - exp_labels: {node: a, cause: nodes, severity: critical}
            exp_annotations: {summary: 'Node a is not ready (job w)'}
      - {alertname: KubernetesManyNodesNotReady, eval_time: 2m, exp_alerts: []}
      - alertname: KubernetesManyNodesNotReady
        eval_time: 3m
        exp_alerts:
          - exp_labels: {cause: nodes, severity: critical}
      - {alertname: KubernetesNodePressure, eval_time: 0m, exp_alerts: []}
      - alertname: KubernetesNodePressure
        eval_time: 2m
        exp_alerts:
          - exp_labels: {node: d, condition: DiskPressure, severity: warning}

  - name: a drain, a scale-down, a new node and a short reboot are quiet; a node that stays down is not
    input_series:
      - {series: 'kube_node_status_condition{node="drained", condition="Ready", status="true"}', values: 1 0x5}
      - {series: 'kube_node_status_condition{node="drained", condition="DiskPressure", status="true"}', values: 1x6}
      - {series: 'kube_node_spec_unschedulable{node="drained"}', values: 1x6}
      - {series: 'kube_node_status_condition{node="surplus", condition="Ready", status="true"}', values: 1 0x5}
      - {series: 'kube_node_spec_taint{node="surplus", key="ToBeDeletedByClusterAutoscaler"}', values: 1x6}
      - {series: 'kube_node_status_condition{node="new", condition="Ready", status="true"}', values: 0x2 1x3}
      - {series: 'kube_node_status_condition{node="rebooted", condition="Ready", status="true"}', values: 1 0 0 1x3}
      - {series: 'kube_node_status_condition{node="dead", condition="Ready", status="true"}', values: 1 0x5}
      - {series: 'kube_pod_container_status_restarts_total{pod="waits-for-driver", container="c"}', values: 0 3 5x4}
      - {series: 'kube_pod_start_time{pod="waits-for-driver"}', values: 0x6}
    promql_expr_test:
      - expr: count by (alertname, node) (last_over_time(ALERTS{alertstate="firing"}[10m]))
        eval_time: 6m
        exp_samples: [{labels: '{alertname="KubernetesNodeNotReady", node="dead"}', value: 1}]

  - name: a pod that runs without being ready, unless it belongs to a Job
    input_series:
      - {series: 'kube_pod_status_ready{pod="web", condition="true"}', values: 0}
      - {series: 'kube_pod_status_phase{pod="web", phase="Running"}', values: 1}
      - {series: 'kube_pod_status_ready{pod="batch", condition="true"}', values: 0}
      - {series: 'kube_pod_status_phase{pod="batch", phase="Running"}', values: 1}
      - {series: 'kube_pod_owner{pod="batch", owner_kind="Job", owner_name="j"}', values: 1}
    alert_rule_test:
      - {alertname: KubernetesPodNotReady, eval_time: 1m, exp_alerts: []}
      - alertname: KubernetesPodNotReady
        eval_time: 2m
        exp_alerts:
          - exp_labels: {pod: web, problem: not_ready, severity: warning}

  - name: syncs that lie in the bucket of the limit are not known to be slow
    input_series:
      - {series: 'etcd_disk_wal_fsync_duration_seconds_bucket{le="0.256"}', values: 0x2}
      - {series: 'etcd_disk_wal_fsync_duration_seconds_bucket{le="0.512"}', values: 0+100x2}
      - {series: 'etcd_disk_wal_fsync_duration_seconds_bucket{le="+Inf"}', values: 0+100x2}
    alert_rule_test:
      - {alertname: EtcdSlowDisk, eval_time: 2m, exp_alerts: []}

  - name: the use of a node, and what its pods request
    input_series:
      - {series: 'node_uname_info{instance="10.0.0.1:9100", nodename="n"}', values: 1}
      - {series: 'node_cpu_seconds_total{instance="10.0.0.1:9100", cpu="0", mode="idle"}', values: 600 630 631 632}
      - {series: 'node_memory_MemTotal_bytes{instance="10.0.0.1:9100"}', values: 100}
      - {series: 'node_memory_MemAvailable_bytes{instance="10.0.0.1:9100"}', values: 50 50 2}
      - {series: 'node_filesystem_size_bytes{instance="10.0.0.1:9100", mountpoint="/", fstype="ext4"}', values: 100}
      - {series: 'node_filesystem_avail_bytes{instance="10.0.0.1:9100", mountpoint="/", fstype="ext4"}', values: 50 50 5}
      - {series: 'kube_node_status_allocatable{node="n", resource="cpu"}', values: 100}
      - {series: 'kube_pod_container_resource_requests{namespace="ml", pod="a", container="c", resource="cpu", node="n"}', values: 50}
      - {series: 'kube_pod_container_resource_requests{namespace="ml", pod="ended", container="c", resource="cpu", node="n"}', values: 50}
      - {series: 'kube_pod_status_phase{namespace="ml", pod="ended", phase="Succeeded"}', values: 1}
      - {series: 'kube_pod_container_resource_requests{namespace="ml", pod="b", container="c", resource="cpu", node="n"}', values: _ _ 48}
    alert_rule_test:
      - {alertname: NodeCpuHigh, eval_time: 1m, exp_alerts: []}
      - alertname: NodeCpuHigh
        eval_time: 3m
        exp_alerts:
          - exp_labels: {node: n, resource: cpu, severity: info}
      - {alertname: NodeMemoryLow, eval_time: 1m, exp_alerts: []}
      - alertname: NodeMemoryLow
        eval_time: 3m
        exp_alerts:
          - exp_labels: {node: n, resource: memory, severity: warning}
      - {alertname: NodeDiskFull, eval_time: 1m, exp_alerts: []}
      - alertname: NodeDiskFull
        eval_time: 3m
        exp_alerts:
          - exp_labels: {node: n, resource: disk, mountpoint: /, severity: warning}
      - {alertname: KubernetesNodeFullyRequested, eval_time: 1m, exp_alerts: []}
      - alertname: KubernetesNodeFullyRequested
        eval_time: 3m
        exp_alerts:
          - exp_labels: {node: n, resource: cpu, severity: info}
            exp_annotations: {summary: 'Pods request 98% of the cpu of n'}

  - name: containers against their requests and limits
    input_series:
      - {series: 'kube_pod_container_resource_limits{namespace="ml", pod="full", container="c", resource="memory"}', values: 100}
      - {series: 'container_memory_working_set_bytes{namespace="ml", pod="full", container="c"}', values: 60 60 98}
      - {series: 'container_memory_working_set_bytes{namespace="ml", pod="full"}', values: 60 60 98}
      - {series: 'container_cpu_cfs_periods_total{namespace="ml", pod="tight", container="c"}', values: 600+100x3}
      - {series: 'container_cpu_cfs_throttled_periods_total{namespace="ml", pod="tight", container="c"}', values: 600 601 690 780}
      - {series: 'kube_pod_container_resource_requests{namespace="ml", pod="lazy", container="c", resource="cpu"}', values: 8}
      - {series: 'container_cpu_usage_seconds_total{namespace="ml", pod="lazy", container="c"}', values: 600 900 906 912}
      - {series: 'kube_pod_container_resource_requests{namespace="ml", pod="small", container="c", resource="cpu"}', values: 1}
      - {series: 'container_cpu_usage_seconds_total{namespace="ml", pod="small", container="c"}', values: 600x3}
    alert_rule_test:
      - {alertname: KubernetesNearMemoryLimit, eval_time: 1m, exp_alerts: []}
      - alertname: KubernetesNearMemoryLimit
        eval_time: 3m
        exp_alerts:
          - exp_labels: {namespace: ml, pod: full, container: c, problem: near_memory_limit, severity: warning}
      - {alertname: KubernetesCpuThrottled, eval_time: 1m, exp_alerts: []}
      - alertname: KubernetesCpuThrottled
        eval_time: 3m
        exp_alerts:
          - exp_labels: {namespace: ml, pod: tight, container: c, problem: throttled, severity: info}
      - {alertname: KubernetesRequestUnused, eval_time: 1m, exp_alerts: []}
      - alertname: KubernetesRequestUnused
        eval_time: 3m
        exp_alerts:
          - exp_labels: {namespace: ml, pod: lazy, container: c, problem: request_unused, severity: info}

  - name: the state of pods, with their node and job
    input_series:
      - {series: 'kube_pod_labels{namespace="ml", pod="w", label_volcano_sh_job_name="j"}', values: 1}
      - {series: 'kube_pod_info{namespace="ml", pod="w", node="n"}', values: 1}
      - {series: 'kube_pod_container_status_restarts_total{namespace="ml", pod="w", container="c"}', values: 0 1x3}
      - {series: 'kube_pod_container_status_last_terminated_reason{namespace="ml", pod="w", container="c", reason="OOMKilled"}', values: _ 1}
      - {series: 'kube_pod_container_status_restarts_total{namespace="ml", pod="loop", container="c"}', values: 5+2x3}
      - {series: 'kube_pod_container_status_waiting_reason{namespace="ml", pod="typo", container="c", reason="ErrImagePull"}', values: _ 1 stale}
      - {series: 'kube_pod_container_status_waiting_reason{namespace="ml", pod="typo", container="c", reason="ImagePullBackOff"}', values: _ _ 1}
      - {series: 'kube_pod_status_phase{namespace="ml", pod="queued", phase="Pending"}', values: 1}
      - {series: 'kube_pod_status_phase{namespace="ml", pod="w", phase="Pending"}', values: 0}
    alert_rule_test:
      - {alertname: KubernetesOomKilled, eval_time: 0m, exp_alerts: []}
      - alertname: KubernetesOomKilled
        eval_time: 1m
        exp_alerts:
          - exp_labels: {namespace: ml, pod: w, container: c, node: n, training_job: j, problem: oom_killed, severity: warning}
      - {alertname: KubernetesOomKilled, eval_time: 4m, exp_alerts: []}
      - {alertname: KubernetesRestartLoop, eval_time: 1m, exp_alerts: []}
      - alertname: KubernetesRestartLoop
        eval_time: 2m
        exp_alerts:
          - exp_labels: {namespace: ml, pod: loop, container: c, problem: restarting, severity: warning}
            exp_annotations: {summary: 'c in ml/loop restarted 4 times in 3m'}
      - {alertname: KubernetesContainerCannotStart, eval_time: 1m, exp_alerts: []}
      - alertname: KubernetesContainerCannotStart
        eval_time: 2m
        exp_alerts:
          - exp_labels: {namespace: ml, pod: typo, container: c, problem: cannot_start, severity: warning}
      - {alertname: KubernetesPodPending, eval_time: 1m, exp_alerts: []}
      - alertname: KubernetesPodPending
        eval_time: 2m
        exp_alerts:
          - exp_labels: {namespace: ml, pod: queued, problem: pending, severity: warning}

  - name: the control plane, healthy at first
    input_series:
      - {series: 'etcd_server_has_leader', values: 1 1 0}
      - {series: 'etcd_mvcc_db_total_size_in_bytes', values: 10 10 90}
      - {series: 'etcd_server_quota_backend_bytes', values: 100}
      - {series: 'etcd_disk_wal_fsync_duration_seconds_bucket{le="0.5"}', values: 0 100 100 100}
      - {series: 'etcd_disk_wal_fsync_duration_seconds_bucket{le="1"}', values: 0+100x3}
      - {series: 'etcd_disk_wal_fsync_duration_seconds_bucket{le="+Inf"}', values: 0+100x3}
      - {series: 'apiserver_request_total{code="200"}', values: 0+100x3}
      - {series: 'apiserver_request_total{code="503"}', values: 0 1 50 100}
      - {series: 'apiserver_request_duration_seconds_bucket{verb="GET", le="0.1"}', values: 0 100 100 100}
      - {series: 'apiserver_request_duration_seconds_bucket{verb="GET", le="5"}', values: 0+100x3}
      - {series: 'apiserver_request_duration_seconds_bucket{verb="GET", le="+Inf"}', values: 0+100x3}
      - {series: 'apiserver_request_duration_seconds_bucket{verb="WATCH", le="+Inf"}', values: 0+100x3}
      - {series: 'scheduler_schedule_attempts_total{result="error"}', values: 0 0 5 9}
      - {series: 'scheduler_schedule_attempts_total{result="unschedulable"}', values: 0+9x3}
      - {series: 'workqueue_depth{name="job"}', values: 3 3 500}
    alert_rule_test:
      - {alertname: EtcdNoLeader, eval_time: 2m, exp_alerts: []}
      - alertname: EtcdNoLeader
        eval_time: 3m
        exp_alerts:
          - exp_labels: {cause: control_plane, severity: critical}
      - {alertname: EtcdSlowDisk, eval_time: 2m, exp_alerts: []}
      - alertname: EtcdSlowDisk
        eval_time: 3m
        exp_alerts:
          - exp_labels: {cause: control_plane, severity: warning}
      - {alertname: EtcdNearQuota, eval_time: 2m, exp_alerts: []}
      - alertname: EtcdNearQuota
        eval_time: 3m
        exp_alerts:
          - exp_labels: {severity: warning}
      - {alertname: KubernetesApiErrors, eval_time: 2m, exp_alerts: []}
      - alertname: KubernetesApiErrors
        eval_time: 3m
        exp_alerts:
          - exp_labels: {cause: control_plane, severity: critical}
      - {alertname: KubernetesApiSlow, eval_time: 2m, exp_alerts: []}
      - alertname: KubernetesApiSlow
        eval_time: 3m
        exp_alerts:
          - exp_labels: {cause: control_plane, severity: warning}
      - {alertname: KubernetesSchedulerErrors, eval_time: 2m, exp_alerts: []}
      - alertname: KubernetesSchedulerErrors
        eval_time: 3m
        exp_alerts:
          - exp_labels: {cause: control_plane, severity: warning}
      - {alertname: KubernetesControllerBacklog, eval_time: 2m, exp_alerts: []}
      - alertname: KubernetesControllerBacklog
        eval_time: 3m
        exp_alerts:
          - exp_labels: {name: job, cause: control_plane, severity: warning}
