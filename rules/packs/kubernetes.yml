name: kubernetes
description: Use of nodes and containers against requests and limits, the state of nodes and pods, and the control plane.
interval: 1m
# One notice for a job, or else for a rule. A node's alert stands for those of its pods.
incident:
  by: [[training_job, namespace, cluster], [alertname, cluster], [node, cluster]]
  caused_by: []  # nothing stands for an alert unless its rule says so

params:
  rate_window: {default: 5m, description: What rates of counters cover. At least two scrape intervals.}
  use_for: {default: 15m, description: How long a resource must be short.}
  node_for: {default: 2m, description: "How long a node that runs a GPU job, or three nodes at once, must be not ready."}
  node_grace: {default: 13m, description: How much longer any other node may be not ready.}
  pressure_for: {default: 10m, description: How long a node must be under pressure.}
  node_cpu_percent: {default: 95, description: The use of a node's CPU that is too high.}
  node_memory_percent: {default: 95, description: The use of a node's memory that is too high.}
  node_disk_percent: {default: 90, description: The use of a file system that is too high.}
  requested_percent: {default: 95, description: The share of a node's CPU or memory that leaves no room when requested.}
  limit_percent: {default: 95, description: The share of its memory limit that a container should stay under.}
  throttled_percent: {default: 50, description: The share of periods in which a container may hit its CPU limit.}
  unused_percent: {default: 10, description: The share of a request of four cores or more below which it is wasted.}
  unused_for: {default: 6h, description: How long a request must be wasted.}
  restart_window: {default: 30m, description: What restarts and OOM kills are counted over.}
  restarts: {default: 3, description: The restarts within restart_window that make a loop.}
  restart_grace: {default: 15m, description: How long a new pod may restart while it waits for what it needs.}
  pending_for: {default: 30m, description: "How long a pod may be pending, or run without being ready."}
  start_for: {default: 15m, description: How long a container may fail to get its image or configuration.}
  control_for: {default: 10m, description: How long the control plane must be slow or failing.}
  leader_for: {default: 1m, description: How long etcd may be without a leader.}
  api_error_percent: {default: 5, description: The share of requests that the API server may fail.}
  api_seconds: {default: 1, description: The P99 of the API server that is too slow.}
  queue_depth: {default: 100, description: The items in a controller's queue that make a backlog.}
  fsync_seconds: {default: 0.5, description: The P99 of etcd's fsync that is too slow.}

rules:
  # ---- Nodes. ----

  - record: instance:used_percent
    labels: {resource: cpu}
    unit: percent
    help: The use of a machine's CPU, memory or a file system, under the labels of its node_exporter.
    expr: 100 - 100 * avg by (cluster, node, instance) (sum without (mode) (rate(node_cpu_seconds_total{mode=~"idle|iowait"}[<<rate_window>>])))
  - record: instance:used_percent
    labels: {resource: memory}
    expr: max by (cluster, node, instance) (100 - 100 * node_memory_MemAvailable_bytes / node_memory_MemTotal_bytes)
  - record: instance:used_percent
    labels: {resource: disk}
    expr: |
      max by (cluster, node, instance, mountpoint) (
        100 - 100 * node_filesystem_avail_bytes{fstype!~"tmpfs|ramfs|overlay|squashfs|iso9660"}
          / (node_filesystem_size_bytes > 0)
        unless node_filesystem_readonly == 1)
  - record: node:used_percent
    unit: percent
    help: The use of a node's CPU, memory or a file system, by `resource`.
    expr: |
      max by (cluster, node, resource, mountpoint) (label_replace(label_join(
        instance:used_percent * on (cluster, instance) group_left (nodename)
          topk by (cluster, instance) (1, node_uname_info{instance!=""})
        or ignoring (nodename) instance:used_percent,
        "node", ";", "node", "nodename", "instance"),
        "node", "$1", "node", ";*([^;]*?)(:[0-9]+)?(;.*)?"))
  - record: node:requested_percent
    unit: percent
    help: What a node's pods request of its CPU, memory or GPUs, by `resource`. Pods that have ended do not count.
    expr: |
      100 * sum by (cluster, node, resource) (max by (cluster, node, resource, namespace, pod, container) (
        kube_pod_container_resource_requests{resource=~"cpu|memory|nvidia_com_gpu", node!=""}
        unless on (cluster, namespace, pod, uid) kube_pod_status_phase{phase=~"Succeeded|Failed"} == 1))
      / (max by (cluster, node, resource) (kube_node_status_allocatable) > 0)

  # The taints are those of the autoscalers and of a cloud's notice that it takes a machine back.
  - record: node:condition
    help: Whether a `condition` of a node holds, unless the node is cordoned or being removed.
    expr: |
      max by (cluster, node, condition) (kube_node_status_condition{condition=~"Ready|.+Pressure", status="true"})
      unless on (cluster, node) (
        kube_node_spec_unschedulable == 1
        or kube_node_spec_taint{key=~"ToBeDeletedByClusterAutoscaler|karpenter.sh/disrupt(ed|ion)|cloud.google.com/impending-node-termination|aws-node-termination-handler/.+"})
  - record: node:long_not_ready
    help: Each such node that has not been ready through node_grace. Always 0.
    expr: |
      max by (cluster, node) (max_over_time(kube_node_status_condition{condition="Ready", status="true"}[<<node_grace>>])) == 0
      and on (cluster, node) last_over_time(node:condition{condition="Ready"}[1d] offset <<node_grace>>)
  - record: node:ready
    help: Whether such a node is ready. A new one has no value until it is, or until node_grace has passed.
    expr: |
      max without (condition) (node:condition{condition="Ready"}) and on (cluster, node) (
        max_over_time(kube_node_status_condition{condition="Ready", status="true"}[<<node_grace>>]) == 1 or node:long_not_ready)

  # ---- Containers. cAdvisor's series without a container are totals and pause containers. ----

  - record: container:used
    labels: {resource: cpu}
    help: The cores or bytes that a container uses, by `resource`.
    expr: |
      max by (cluster, namespace, pod, container) (sum without (cpu) (
        rate(container_cpu_usage_seconds_total{container!~"|POD"}[<<rate_window>>])))
  - record: container:used
    labels: {resource: memory}
    expr: max by (cluster, namespace, pod, container) (container_memory_working_set_bytes{container!~"|POD"})
  - record: container:request_used_percent
    unit: percent
    help: What a container uses of its request, by `resource`.
    expr: |
      100 * container:used
      / (max by (cluster, namespace, pod, container, resource) (kube_pod_container_resource_requests) > 0)
  - record: container:limit_used_percent
    unit: percent
    help: What a container uses of its limit, by `resource`.
    expr: |
      100 * container:used
      / (max by (cluster, namespace, pod, container, resource) (kube_pod_container_resource_limits) > 0)

  # ---- Problems of pods, which are then given their node and job all at once. ----

  - record: kubernetes:problem
    labels: {problem: oom_killed}
    help: A problem of a pod or a container, named by `problem`, with its size.
    expr: |
      group by (cluster, namespace, pod, container) (
        kube_pod_container_status_last_terminated_reason{reason="OOMKilled"} == 1
          and ignoring (reason) increase(kube_pod_container_status_restarts_total[<<restart_window>>]) > 0
        or kube_pod_container_status_terminated_reason{reason="OOMKilled"} == 1
          unless last_over_time(kube_pod_container_status_terminated_reason{reason="OOMKilled"}[1d] offset <<restart_window>>) == 1
        or increase(container_oom_events_total{container!~"|POD"}[<<restart_window>>]) > 0)
  # On a new node, the pods that need the GPU driver fail until it is installed.
  - record: container:restarted
    help: Each container that has just restarted, in a pod older than restart_grace. Always 1.
    expr: |
      group by (cluster, namespace, pod, container) (
        kube_pod_container_status_restarts_total > min_over_time(kube_pod_container_status_restarts_total[<<rate_window>>])
        unless on (cluster, namespace, pod) time() - kube_pod_start_time < <<restart_grace>>)
  - record: kubernetes:problem
    labels: {problem: restarting}
    expr: |
      max by (cluster, namespace, pod, container) (
        kube_pod_container_status_restarts_total
        - min_over_time(kube_pod_container_status_restarts_total[<<restart_window>>])) >= <<restarts>>
      and last_over_time(container:restarted[<<restart_window>>])
  - record: kubernetes:problem
    labels: {problem: cannot_start}
    expr: |
      group by (cluster, namespace, pod, container) (kube_pod_container_status_waiting_reason{
        reason=~"ErrImage(Never)?Pull|ImagePullBackOff|InvalidImageName|CreateContainer(Config)?Error"} == 1)
  - record: kubernetes:problem
    labels: {problem: pending}
    expr: group by (cluster, namespace, pod) (kube_pod_status_phase{phase="Pending"} == 1)
  # A pod of a Job is not ready once one of its containers has finished.
  - record: kubernetes:problem
    labels: {problem: not_ready}
    expr: |
      group by (cluster, namespace, pod) (
        kube_pod_status_ready{condition="true"} == 0
        and on (cluster, namespace, pod, uid) kube_pod_status_phase{phase="Running"} == 1
        unless on (cluster, namespace, pod) kube_pod_owner{owner_kind=~".*Job"}
        unless on (cluster, namespace, pod) (kube_pod_info and on (cluster, node) kube_node_spec_unschedulable == 1))
  - record: kubernetes:problem
    labels: {problem: near_memory_limit}
    expr: max without (resource) (container:limit_used_percent{resource="memory"}) > <<limit_percent>>
  - record: kubernetes:problem
    labels: {problem: throttled}
    expr: |
      max by (cluster, namespace, pod, container) (
        100 * rate(container_cpu_cfs_throttled_periods_total{container!~"|POD"}[<<rate_window>>])
        / rate(container_cpu_cfs_periods_total[<<rate_window>>])) > <<throttled_percent>>
  - record: kubernetes:problem
    labels: {problem: request_unused}
    expr: |
      max without (resource) (container:request_used_percent{resource="cpu"}) < <<unused_percent>>
      and on (cluster, namespace, pod, container) kube_pod_container_resource_requests{resource="cpu"} >= 4

  # The gpu pack records pod:info. It is remembered for a while, since a problem often ends the pod.
  - record: pod:problem
    help: A problem of a pod or a container, with its node and, if the gpu pack knows it, its job.
    expr: |
      kubernetes:problem * on (cluster, namespace, pod) group_left (node, training_job)
        topk by (cluster, namespace, pod) (1,
          pod:info
          or on (cluster, namespace, pod) last_over_time(pod:info[<<restart_window>>])
          or on (cluster, namespace, pod) kube_pod_info)
      or ignoring (node, training_job) kubernetes:problem

  - record: pod:problem_gone
    help: Each problem that a pod has had lately and that is not seen now. Always 0.
    expr: |
      0 * last_over_time(pod:problem[<<restart_window>>])
      unless on (cluster, namespace, pod, container, problem) kubernetes:problem

  - record: pod:oom_shown_seconds
    unit: seconds
    help: The time, for each OOM kill that is within restart_window.
    expr: time() * pod:problem{problem="oom_killed"}

  # ---- The control plane. A sum over its replicas shows health only while all of them report. ----

  - record: kubernetes:replica_age_seconds
    labels: {component: apiserver}
    unit: seconds
    help: The age of the latest sample of a replica of the control plane, by `component`.
    expr: |
      time() - max by (cluster, job, instance) (
        timestamp(apiserver_request_total) or timestamp(apiserver_request_duration_seconds_bucket{le="+Inf"})
        or timestamp(apiserver_request_duration_seconds))
  - record: kubernetes:replica_age_seconds
    labels: {component: scheduler}
    expr: time() - max by (cluster, job, instance) (timestamp(scheduler_schedule_attempts_total))
  - record: kubernetes:replica_age_seconds
    labels: {component: controller}
    expr: time() - max by (cluster, job, instance, name) (timestamp(workqueue_depth))
  # A replica whose target was removed has left. One whose last sample grew too old to be seen has not.
  - record: kubernetes:replica_silent
    help: Each component with a replica that has gone silent or cannot be scraped. Always 1.
    expr: |
      group by (cluster, component, name) (
        last_over_time(kubernetes:replica_age_seconds[<<restart_window>>]) > <<rate_window>> / 2
        or last_over_time(kubernetes:replica_age_seconds[<<restart_window>>]) >= 3m
        or last_over_time(kubernetes:replica_age_seconds[<<restart_window>>]) and on (cluster, job, instance) up == 0)

  - record: cluster:api_error_percent
    unit: percent
    help: The share of the API servers' answers that have a 5xx status.
    expr: |
      100 * sum by (cluster) (rate(apiserver_request_total{code=~"5.."}[<<rate_window>>]))
      / sum by (cluster) (rate(apiserver_request_total[<<rate_window>>]))
  - record: cluster:api_latency_p99_seconds
    unit: seconds
    help: The P99 of the API servers' requests, without those that stay open.
    expr: |
      max by (cluster) (
        histogram_quantile(0.99, sum by (cluster, le) (rate(
          apiserver_request_duration_seconds_bucket{verb!~"WATCH.*|CONNECT", subresource!~"log|exec|attach|portforward|proxy"}[<<rate_window>>])))
        or label_replace(histogram_quantile(0.99, sum by (cluster) (
          rate(apiserver_request_duration_seconds{verb!~"WATCH.*|CONNECT", subresource!~"log|exec|attach|portforward|proxy"}[<<rate_window>>])
          unless ignoring (le) rate(apiserver_request_duration_seconds_bucket{le="+Inf"}[<<rate_window>>]))), "buckets", "native", "buckets", ""))

  - record: instance:etcd_fsync_p99_seconds
    unit: seconds
    help: The P99 of the time in which an etcd member syncs its log.
    expr: |
      histogram_quantile(0.99, sum by (cluster, instance, le) (
        rate(etcd_disk_wal_fsync_duration_seconds_bucket[<<rate_window>>])
        and ignoring (le) time() - max_over_time(timestamp(etcd_disk_wal_fsync_duration_seconds_bucket{le="+Inf"})[<<rate_window>>:15s]) <= <<rate_window>> / 2))
      or histogram_quantile(0.99, sum by (cluster, instance) (
        rate(etcd_disk_wal_fsync_duration_seconds[<<rate_window>>])
        and time() - max_over_time(timestamp(etcd_disk_wal_fsync_duration_seconds)[<<rate_window>>:15s]) <= <<rate_window>> / 2))

  # ---- Alerts on nodes. ----

  - alert: KubernetesManyNodesNotReady
    expr: sum by (cluster) (node:ready == bool 0) >= 3
    for: <<node_for>>
    incident: {rank: 5, by: [cause, cluster]}
    labels: {severity: critical, cause: nodes}
    annotations:
      summary: '{{ $value }} nodes are not ready'
      action: Look for what they share, such as a switch, a power feed or an upgrade.

  - alert: KubernetesNodeNotReady
    expr: |
      (node:ready and on (cluster, node) (
        node:ready == 1
        or node:long_not_ready
        or max_over_time(node:requested_percent{resource="nvidia_com_gpu"}[<<node_grace>>]) > 0
        or last_over_time(card:share[<<node_grace>>]))
      ) == 0
    for: <<node_for>>
    incident:
      rank: 10
      by: [[node, cluster], [cause, cluster]]
      caused_by:
        - {alerts: [KubernetesManyNodesNotReady], equal: [cause, cluster], within: 15m}
    labels: {severity: critical, cause: nodes}
    annotations:
      summary: >-
        Node {{ $labels.node }} is not ready
        {{- with query (printf "last_over_time(node:job{cluster=%q, node=%q}[15m])" $labels.cluster $labels.node) }}
        (job {{ . | first | label "training_job" }}){{ end }}
      action: Run `kubectl describe node`, and read the kubelet's log. Restart its jobs elsewhere if it stays down.

  - alert: KubernetesNodePressure
    expr: node:condition{condition!="Ready"} == 1
    for: <<pressure_for>>
    incident: {rank: 36, by: [node, cluster]}
    labels: {severity: warning}
    annotations:
      summary: 'Node {{ $labels.node }} has {{ $labels.condition }}, and may evict pods'
      action: Find the pods that use more than they request, and free the resource or move them.

  - alert: NodeMemoryLow
    expr: node:used_percent{resource="memory"} > <<node_memory_percent>>
    for: <<use_for>>
    labels: {severity: warning}
    annotations:
      summary: 'Node {{ $labels.node }} uses {{ $value | printf "%.0f" }}% of its memory'
      action: Find the largest processes. Give pods limits, so that one cannot have the others killed.

  - alert: NodeDiskFull
    expr: node:used_percent{resource="disk"} > <<node_disk_percent>>
    for: <<use_for>>
    labels: {severity: warning}
    annotations:
      summary: '{{ $labels.mountpoint }} on {{ $labels.node }} is {{ $value | printf "%.0f" }}% full'
      action: Remove old checkpoints, images and logs, or grow the volume.

  - alert: NodeCpuHigh
    expr: node:used_percent{resource="cpu"} > <<node_cpu_percent>>
    for: <<use_for>>
    labels: {severity: info}
    annotations:
      summary: 'Node {{ $labels.node }} uses {{ $value | printf "%.0f" }}% of its CPU'
      action: If its GPUs wait for data, use fewer loader workers or move other work away.

  - alert: KubernetesNodeFullyRequested
    expr: node:requested_percent{resource=~"cpu|memory"} > <<requested_percent>>
    for: <<use_for>>
    labels: {severity: info}
    annotations:
      summary: 'Pods request {{ $value | printf "%.0f" }}% of the {{ $labels.resource }} of {{ $labels.node }}'
      action: No more pods fit, even if cards are free. Lower the requests that are not used, or add a node.

  # ---- Alerts on pods. ----
  # A problem that is gone counts as recovered only while the series that showed it go on.
  # `+ 0` drops the metric name, so that both sides of `or` give the same series.

  - alert: KubernetesOomKilled
    expr: |
      (
        pod:problem{problem="oom_killed"} + 0
        # Once the window has passed, it takes a new sample to show that no other kill has followed.
        or last_over_time(pod:oom_shown_seconds[<<restart_window>>]) >= bool on (cluster, namespace, pod, container) group_left ()
          max by (cluster, namespace, pod, container) (
            timestamp(kube_pod_container_status_restarts_total)
            or timestamp(kube_pod_container_status_terminated_reason)
            or timestamp(container_oom_events_total))
          and pod:problem_gone{problem="oom_killed"}
      ) > 0
    incident: {rank: 45}
    labels: {severity: warning}
    annotations:
      summary: '{{ $labels.container }} in {{ $labels.namespace }}/{{ $labels.pod }} was killed for lack of memory'
      action: Raise its memory limit, or find the leak. This is the machine's memory, not the GPU's.

  - alert: KubernetesContainerCannotStart
    expr: |
      (
        pod:problem{problem="cannot_start"} + 0
        or pod:problem_gone{problem="cannot_start"} + 0 and on (cluster, namespace, pod, container)
          {__name__=~"kube_pod_container_status_(restarts_total|running|waiting_reason)"}
      ) > 0
    for: <<start_for>>
    incident:
      rank: 64
      caused_by:
        - &dead_node {alerts: [KubernetesNodeNotReady], equal: [node, cluster]}
    labels: {severity: warning}
    annotations:
      summary: '{{ $labels.container }} in {{ $labels.namespace }}/{{ $labels.pod }} cannot get its image or configuration'
      action: Run `kubectl describe pod`. Check the image's name, the pull secret, and the secrets and config maps it names.

  - alert: KubernetesRestartLoop
    expr: |
      (
        pod:problem{problem="restarting"} + 0
        or pod:problem_gone{problem="restarting"} + on (cluster, namespace, pod, container) group_left () max by (cluster, namespace, pod, container) (
          kube_pod_container_status_restarts_total - min_over_time(kube_pod_container_status_restarts_total[<<restart_window>>]))
      ) >= <<restarts>>
    incident:
      rank: 66
      caused_by:
        - *dead_node
        - {alerts: [KubernetesOomKilled], equal: [container, pod, namespace, cluster]}
        - {alerts: [GpuXidCardLost, GpuXidMemory, GpuXidDriver, GpuXidInterconnect, GpuDoubleBitError, GpuMissing, GpuCountLow, FabricPortDown],
           equal: [training_job, namespace, cluster], within: 30m}
        - {alerts: [TrainingRestartLoop], equal: [training_job, namespace, cluster]}
    labels: {severity: warning}
    annotations:
      summary: '{{ $labels.container }} in {{ $labels.namespace }}/{{ $labels.pod }} restarted {{ $value }} times in <<restart_window>>'
      action: Read `kubectl logs --previous` of the pod that failed first.

  - alert: KubernetesPodPending
    expr: |
      (
        pod:problem{problem="pending"} + 0
        or pod:problem_gone{problem="pending"} + 0 and on (cluster, namespace, pod) kube_pod_status_phase
      ) > 0
    for: <<pending_for>>
    incident:
      rank: 67
      caused_by:
        - *dead_node
        - {alerts: [KubernetesContainerCannotStart], equal: [pod, namespace, cluster]}
        - {alerts: [TrainingPending], equal: [training_job, namespace, cluster]}
    labels: {severity: warning}
    annotations:
      summary: '{{ $labels.namespace }}/{{ $labels.pod }} has been pending for <<pending_for>>'
      action: Read its events. Usually no node has the GPUs, memory or tolerations that it asks for, or a quota is used up.

  - alert: KubernetesPodNotReady
    expr: |
      (
        pod:problem{problem="not_ready"} + 0
        or pod:problem_gone{problem="not_ready"} + 0 and on (cluster, namespace, pod) kube_pod_status_ready{condition="true"} == 1
      ) > 0
    for: <<pending_for>>
    incident:
      rank: 68
      caused_by:
        - *dead_node
        - {alerts: [KubernetesOomKilled, KubernetesContainerCannotStart, KubernetesRestartLoop], equal: [pod, namespace, cluster]}
    labels: {severity: warning}
    annotations:
      summary: '{{ $labels.namespace }}/{{ $labels.pod }} has run for <<pending_for>> without being ready'
      action: Run `kubectl describe pod` to see which probe fails, and read the container's log.

  - alert: KubernetesNearMemoryLimit
    expr: |
      (
        pod:problem{problem="near_memory_limit"} + 0
        or pod:problem_gone{problem="near_memory_limit"}
          + on (cluster, namespace, pod, container) group_left () container:limit_used_percent{resource="memory"}
      ) > <<limit_percent>>
    for: <<use_for>>
    labels: {severity: warning}
    annotations:
      summary: '{{ $labels.container }} in {{ $labels.namespace }}/{{ $labels.pod }} uses {{ $value | printf "%.0f" }}% of its memory limit'
      action: Raise the limit before the container is killed.

  - alert: KubernetesCpuThrottled
    expr: |
      (
        pod:problem{problem="throttled"} + 0
        or pod:problem_gone{problem="throttled"} + on (cluster, namespace, pod, container) group_left () max by (cluster, namespace, pod, container) (
          100 * rate(container_cpu_cfs_throttled_periods_total[<<rate_window>>]) / rate(container_cpu_cfs_periods_total[<<rate_window>>]))
      ) > <<throttled_percent>>
    for: <<use_for>>
    labels: {severity: info}
    annotations:
      summary: '{{ $labels.container }} in {{ $labels.namespace }}/{{ $labels.pod }} hits its CPU limit {{ $value | printf "%.0f" }}% of the time'
      action: Raise or remove the limit. A throttled data loader starves the GPUs.

  - alert: KubernetesRequestUnused
    expr: |
      (
        pod:problem{problem="request_unused"} + 0
        or pod:problem_gone{problem="request_unused"}
          + on (cluster, namespace, pod, container) group_left () container:request_used_percent{resource="cpu"}
      ) < <<unused_percent>>
    for: <<unused_for>>
    labels: {severity: info}
    annotations:
      summary: '{{ $labels.container }} in {{ $labels.namespace }}/{{ $labels.pod }} uses {{ $value | printf "%.0f" }}% of the CPU it requests'
      action: Lower the request, so that other pods fit on the node.

  # ---- The control plane is one incident, with etcd as the likeliest cause. ----

  - alert: EtcdNoLeader
    expr: min by (cluster, instance) (etcd_server_has_leader) == 0
    for: <<leader_for>>
    incident: {rank: 1, by: [cause, cluster]}
    labels: {severity: critical, cause: control_plane}
    annotations:
      summary: 'The etcd member {{ $labels.instance }} has no leader'
      action: Check that most members run and can reach each other. Nothing can be scheduled meanwhile.

  # A P99 that only interpolation within a bucket puts over the limit is taken to be at the limit.
  - alert: EtcdSlowDisk
    expr: |
      (
        instance:etcd_fsync_p99_seconds + 0 and on (cluster, instance)
          sum by (cluster, instance) (
            histogram_count_above(<<fsync_seconds>>, rate(etcd_disk_wal_fsync_duration_seconds_bucket[<<rate_window>>]))
            or histogram_count_above(<<fsync_seconds>>, rate(etcd_disk_wal_fsync_duration_seconds[<<rate_window>>])))
          > 0.01 * sum by (cluster, instance) (
            histogram_count_above(-Inf, rate(etcd_disk_wal_fsync_duration_seconds_bucket[<<rate_window>>]))
            or histogram_count_above(-Inf, rate(etcd_disk_wal_fsync_duration_seconds[<<rate_window>>])))
        or clamp_max(instance:etcd_fsync_p99_seconds, <<fsync_seconds>>)
      ) > <<fsync_seconds>>
    for: <<control_for>>
    incident: {rank: 2, by: [cause, cluster]}
    labels: {severity: warning, cause: control_plane}
    annotations:
      summary: 'The etcd member {{ $labels.instance }} takes {{ $value | humanizeDuration }} to sync its log (P99)'
      action: Give etcd a fast disk of its own.

  - alert: EtcdNearQuota
    expr: max by (cluster, instance) (100 * etcd_mvcc_db_total_size_in_bytes / etcd_server_quota_backend_bytes) > 80
    for: <<control_for>>
    labels: {severity: warning}
    annotations:
      summary: 'The etcd member {{ $labels.instance }} has used {{ $value | printf "%.0f" }}% of its quota'
      action: Delete finished jobs and old events, then compact and defragment. At the quota, writes stop.

  - alert: KubernetesApiErrors
    expr: |
      (
        cluster:api_error_percent > <<api_error_percent>>
        or cluster:api_error_percent unless on (cluster) kubernetes:replica_silent{component="apiserver"}
      ) + 0 > <<api_error_percent>>
    for: <<control_for>>
    incident:
      rank: 3
      by: [cause, cluster]
      caused_by:
        - &no_leader {alerts: [EtcdNoLeader], equal: [cause, cluster], within: 30m}
    labels: {severity: critical, cause: control_plane}
    annotations:
      summary: 'The API server fails {{ $value | printf "%.0f" }}% of its requests'
      action: Read its log, and check etcd and the admission webhooks.

  # WATCH and CONNECT, and following a log, last as long as the client likes.
  - alert: KubernetesApiSlow
    expr: |
      (
        cluster:api_latency_p99_seconds > <<api_seconds>>
        or cluster:api_latency_p99_seconds unless on (cluster) kubernetes:replica_silent{component="apiserver"}
      ) + 0 > <<api_seconds>>
    for: <<control_for>>
    incident:
      rank: 4
      by: [cause, cluster]
      caused_by:
        - *no_leader
        - {alerts: [EtcdSlowDisk], equal: [cause, cluster]}
    labels: {severity: warning, cause: control_plane}
    annotations:
      summary: 'The API server takes {{ $value | humanizeDuration }} to answer (P99)'
      action: Look for clients that list everything again and again, and check the disk of etcd.

  # A binding fails now and then as pods and nodes go, so it takes more than one error a minute.
  - alert: KubernetesSchedulerErrors
    expr: |
      (
        sum by (cluster) (rate(scheduler_schedule_attempts_total{result="error"}[<<rate_window>>])) > 0.02
        or sum by (cluster) (rate(scheduler_schedule_attempts_total{result="error"}[<<rate_window>>]))
          unless on (cluster) kubernetes:replica_silent{component="scheduler"}
      ) > 0.02
    for: <<control_for>>
    incident:
      rank: 6
      by: [cause, cluster]
      caused_by:
        - *no_leader
        - &slow_api {alerts: [EtcdSlowDisk, KubernetesApiErrors, KubernetesApiSlow], equal: [cause, cluster]}
    labels: {severity: warning, cause: control_plane}
    annotations:
      summary: The scheduler keeps failing, which is not the same as finding no room
      action: Read the scheduler's log for the plugin or the request that fails.

  - alert: KubernetesControllerBacklog
    expr: |
      (
        max by (cluster, name) (workqueue_depth) > <<queue_depth>>
        or max by (cluster, name) (workqueue_depth) unless on (cluster, name) kubernetes:replica_silent{component="controller"}
      ) > <<queue_depth>>
    for: <<control_for>>
    incident:
      rank: 7
      by: [cause, cluster]
      caused_by:
        - *no_leader
        - *slow_api
    labels: {severity: warning, cause: control_plane}
    annotations:
      summary: 'The queue {{ $labels.name }} of a controller holds {{ $value }} items'
      action: Read that controller's log, and check whether the API server limits its rate.
