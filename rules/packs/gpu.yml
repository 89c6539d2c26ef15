name: gpu
description: Job, pod and card series from dcgm-exporter or nvidia-smi, and alerts on the cards and their fabric.
interval: 30s
incident:
  by: [[training_job, namespace, cluster], [node, cluster]]
  caused_by: []  # nothing stands for an alert unless its rule says so

params:
  job_label:
    {type: name, default: training_job, description: "A label that names the job, on GPU series or on pods. It wins over the launchers' labels."}
  exporter_pods:
    {default: ".*(dcgm|gpu)-exporter.*", description: "The exporter's own pods, which hold no card. A regular expression."}
  rate_window: {default: 3m, description: What rates of counters cover. At least two scrape intervals.}
  idle_percent: {default: 5, description: A card whose use is below this is idle.}
  idle_window: {default: 30m, description: How long a card must have been idle on average.}
  fault_window: {default: 15m, description: How long an XID or a new error counts against a card or a port.}
  error_memory: {default: 1d, description: The longest gap in the data after which a card's old errors are still known.}
  corrected_errors: {default: 100, description: Single-bit errors within fault_window that deserve a ticket.}
  link_errors: {default: 100, description: Errors of a link within fault_window that count as degraded.}
  missing_window: {default: 6h, description: How long a card or a port that has gone is remembered.}
  missing_for: {default: 2m, description: How long a card or a port must be gone.}
  mig_window: {default: 30m, description: How much longer a card that no job holds may be gone from a node with MIG slices.}
  silent_for: {default: 10m, description: How long a node must report no card.}
  count_for: {default: 5m, description: How long a node must report fewer cards than it should.}
  cards_per_node: {default: 0, description: The cards that every GPU node should have. 0 means as many as it has had.}
  hot_celsius: {default: 85, description: The GPU's temperature of a warning.}
  too_hot_celsius: {default: 92, description: The temperature that is critical.}
  memory_hot_celsius: {default: 95, description: The temperature of its memory that is too high.}
  hot_for: {default: 2m, description: How long a card must be hot or throttled.}
  cooling_percent: {default: 25, description: "The share of all cards, on three nodes or more, whose heat points to the room."}
  memory_percent: {default: 95, description: The P95 of GPU memory that is too high.}
  memory_window: {default: 15m, description: What the P95 covers. The forecast needs growth in two such windows.}
  memory_horizon: {default: 1h, description: How far the forecast looks ahead.}
  memory_for: {default: 10m, description: How long memory must be high or growing.}
  prices:
    {type: lookup, metric: "gpu:model", label: model, default: "",
     description: "What a card costs an hour, by words of its model's name, such as H100=2.5, A100 80GB=1.8, default=1."}
  currency: {default: USD, description: The currency of the prices.}

rules:
  # ---- Readings: every exporter's spelling of a card becomes (cluster, node, uuid). ----
  # Joining labels with ";" and then matching ";*([^;]*).*" picks the first that is not empty.

  # Most series pass through this first rule, which is much cheaper for having no `or`.
  - record: gpu:reading
    help: A field of a GPU exporter, without blank values and without the pod, so that it outlasts jobs.
    expr: |
      max by (cluster, node, uuid, GPU_I_ID, field, xid) (
        label_replace(label_join(label_replace(label_join(label_replace(
          {__name__=~"DCGM_FI_DEV_(GPU_UTIL(_RATIO)?|MEM_COPY_UTIL|MEMORY_UTIL_RATIO|FB_(USED|FREE|USED_PERCENT|USED_RATIO)|POWER_USAGE|BOARD_POWER_WATTS|(GPU|MEMORY)_TEMP(_CELSIUS)?|SLOWDOWN_TEMP|GPU_TEMP_SLOWDOWN_CELSIUS|GPU_THERMAL_THROTTLE_SECONDS_TOTAL|XID_ERRORS?|ROW_REMAP_(FAILURE|FAILED|PENDING|(UN)?CORRECTABLE_TOTAL)|(UN)?CORRECTABLE_REMAPPED_ROWS|ECC_[SD]BE_VOL_TOTAL|PCIE_REPLAY_(COUNTER|TOTAL)|NVLINK_((CRC_FLIT|RECOVERY)_ERROR(_COUNT)?|CRC_ERROR|RECOVERY)_TOTAL|CLOCKS_EVENT_REASONS|CLOCK_THROTTLE_REASONS)|DCGM_FI_PROF_((GR_ENGINE|SM|DRAM|PIPE_TENSOR)_ACTIVE|(GR_ENGINE|SM|DRAM|TENSOR)_UTIL_RATIO)|DCGM_EXP_(GPU_HEALTH_STATUS|XID_ERRORS_(COUNT|TOTAL))"}
            < 2147483632,
          "field", "$1", "__name__", "DCGM_(?:FI_DEV|FI_PROF|EXP)_(.+)"),
          "node", ";", "node", "kubernetes_node", "hostname", "Hostname", "NodeName", "host", "InstanceId", "instance"),
          "node", "$1", "node", ";*([^;]*).*"),
          "uuid", ";", "UUID", "gpu_uuid", "uuid", "gpu", "index"),
          "uuid", "$1", "uuid", ";*([^;]*).*"))
  - record: gpu:reading
    expr: |
      max by (cluster, node, uuid, GPU_I_ID, field, xid) (
        label_replace(label_join(label_replace(label_join(
            # Real values of these pass DCGM's 32-bit marker for "blank".
            label_replace(
              {__name__=~"DCGM_FI_PROF_(PCIE|NVLINK)_[RT]X_BYTES|DCGM_FI_DEV_(THERMAL_VIOLATION|FB_(USED|FREE)_BYTES)"} < 140737488355328,
              "field", "$1", "__name__", "DCGM_FI_(?:DEV|PROF)_(.+)")
          or
            label_replace(
              {__name__=~"nvidia_smi_(utilization_(gpu|memory)(_ratio)?|memory_(used|free|total)(_bytes)?|power_draw(_watts)?|temperature_(gpu|memory)|ecc_errors_(un)?corrected_volatile_total|remapped_rows_(failure|pending|(un)?correctable)|clocks_(event|throttle)_reasons_active)"},
              "field", "$1", "__name__", "nvidia_smi_(.+)")
          or
            # A sender that stops without stale markers still shows its last values for five minutes.
            label_replace(
              (time() - (timestamp(DCGM_FI_DEV_GPU_UTIL) or timestamp(DCGM_FI_DEV_GPU_UTIL_RATIO) or timestamp(DCGM_FI_DEV_GPU_TEMP)
                or timestamp(DCGM_FI_DEV_GPU_TEMP_CELSIUS) or timestamp(nvidia_smi_temperature_gpu)) > <<rate_window>> / 2)
                unless {__name__=~"DCGM_FI_DEV_GPU_(UTIL(_RATIO)?|TEMP(_CELSIUS)?)"} >= 2147483632,
              "field", "silent_seconds", "", "")
          or
            label_replace(
              timestamp(DCGM_FI_DEV_GPU_UTIL) or timestamp(DCGM_FI_DEV_GPU_UTIL_RATIO) or timestamp(DCGM_FI_DEV_GPU_TEMP)
                or timestamp(DCGM_FI_DEV_GPU_TEMP_CELSIUS) or timestamp(nvidia_smi_temperature_gpu),
              "field", "sample_seconds", "", "")
          or
            # For a card that the pack sees for the first time: a code that its gauge did not have before.
            label_replace(
              count_values by (cluster, node, kubernetes_node, hostname, Hostname, NodeName, host, InstanceId, instance, UUID, uuid, gpu) ("xid",
                {__name__=~"DCGM_FI_DEV_XID_ERRORS?"} > 0 < 2147483632)
              unless on (cluster, node, hostname, Hostname, instance, UUID, gpu, xid)
              count_values by (cluster, node, hostname, Hostname, instance, UUID, gpu) ("xid",
                last_over_time({__name__=~"DCGM_FI_DEV_XID_ERRORS?"}[10m] offset <<fault_window>>) > 0),
              "field", "new_xid", "", ""),
          "node", ";", "node", "kubernetes_node", "hostname", "Hostname", "NodeName", "host", "InstanceId", "instance"),
          "node", "$1", "node", ";*([^;]*).*"),
          "uuid", ";", "UUID", "gpu_uuid", "uuid", "gpu", "index"),
          "uuid", "$1", "uuid", ";*([^;]*).*"))

  - record: gpu:source
    help: Each card or MIG slice that reports, with what its exporter says of its holder. Always 1.
    expr: |
      group by (cluster, node, gpu, uuid, model, GPU_I_ID, namespace, pod, relayed_pod, training_job) (
        label_replace(label_join(label_replace(label_join(label_replace(label_join(
        label_replace(label_join(label_replace(label_join(label_replace(label_join(label_join(
          group by (
            cluster, node, kubernetes_node, hostname, Hostname, NodeName, host, InstanceId, instance,
            UUID, uuid, gpu, index, modelName, name, GPU_I_ID,
            pod, exported_pod, pod_name, namespace, exported_namespace, pod_namespace,
            <<job_label>>, hpc_job, training_kubeflow_org_job_name, jobset_sigs_k8s_io_jobset_name,
            volcano_sh_job_name, ray_io_cluster
          ) (
            nvidia_smi_gpu_info
            or on (cluster, node, instance, uuid, UUID, gpu)
            {__name__=~"nvidia_smi_(utilization_gpu|memory_used|temperature_gpu|power_draw)(_ratio|_bytes|_watts)?"}
            or
            {__name__=~"DCGM_FI_DEV_(GPU_UTIL(_RATIO)?|GPU_TEMP(_CELSIUS)?|FB_USED(_BYTES)?)", gpu=""}
            or
            # Those left out are sent by default, and would only take time: the pack reads none of them.
            {__name__=~"DCGM_(FI|EXP)_.+", __name__!~".+_CLOCK|.+_ENERGY_.+|.+_LICENSE_.+", gpu!="", gpu_uuid=""}
          ),
          "relayed_pod", "", "exported_pod", "pod_name"),
          "node", ";", "node", "kubernetes_node", "hostname", "Hostname", "NodeName", "host", "InstanceId", "instance"),
          "node", "$1", "node", ";*([^;]*).*"),
          "uuid", ";", "UUID", "uuid", "gpu", "index"),
          "uuid", "$1", "uuid", ";*([^;]*).*"),
          "gpu", ";", "gpu", "index"),
          "gpu", "$1", "gpu", ";*([^;]*).*"),
          "model", ";", "modelName", "name"),
          "model", "$1", "model", ";*([^;]*).*"),
          "namespace", ";", "exported_namespace", "pod_namespace", "namespace"),
          "namespace", "$1", "namespace", ";*([^;]*).*"),
          "training_job", ";", "<<job_label>>", "hpc_job", "training_kubeflow_org_job_name",
            "jobset_sigs_k8s_io_jobset_name", "volcano_sh_job_name", "ray_io_cluster"),
          "training_job", "$1", "training_job", ";*([^;]*).*"))
      and on (cluster, node, uuid) gpu:reading

  - record: node:exporter
    help: The target that reports a node's cards. Always 1.
    expr: |
      group by (cluster, node, job, instance) (label_replace(label_join(
          group by (cluster, job, instance, node, kubernetes_node, hostname, Hostname, NodeName, host, InstanceId) (
            {__name__=~"DCGM_FI_DEV_(GPU_UTIL(_RATIO)?|GPU_TEMP(_CELSIUS)?|FB_USED(_BYTES)?)|nvidia_smi_memory_used(_bytes)?", gpu=~"0|"}),
        "node", ";", "node", "kubernetes_node", "hostname", "Hostname", "NodeName", "host", "InstanceId", "instance"),
        "node", "$1", "node", ";*([^;]*).*"))
  - record: node:scraped
    help: The same, where the target has an `up` series. Always 1.
    expr: node:exporter and on (cluster, job, instance) up

  # ---- Who holds what. ----

  # Where the scraper has put the exporter's own pod into `pod`, a free card has nothing else.
  - record: gpu:claim
    help: Each card or MIG slice that a pod or a batch job holds. Always 1.
    expr: |
      group without (relayed_pod) (
        label_replace(group without (pod) (gpu:source{relayed_pod!=""}), "pod", "$1", "relayed_pod", "(.+)"))
      or (
        gpu:source{relayed_pod="", pod!="", pod!~"<<exporter_pods>>"}
        unless on (cluster, pod) last_over_time(gpu:source{relayed_pod!=""}[<<missing_window>>])
        unless on (cluster, namespace, pod) kube_pod_owner{owner_kind="DaemonSet"})
      or gpu:source{relayed_pod="", pod="", training_job!=""}
      or on (cluster, node, uuid, GPU_I_ID, training_job)
      group without (namespace, pod) (gpu:source{relayed_pod="", training_job!=""})

  - record: pod:gpus_requested
    help: The GPUs that Kubernetes has given to a pod that has started and not ended.
    expr: |
      sum by (cluster, namespace, pod) (max by (cluster, namespace, pod, container) (
        {__name__=~"kube_pod_container_resource_(limits|requests)", resource=~"nvidia_com_gpu(_shared)?"} > 0
        unless on (cluster, namespace, pod, uid) kube_pod_status_phase{phase=~"Pending|Succeeded|Failed"} == 1))

  # topk leaves one name for a pod, even while its old and its new uid are both known.
  - record: pod:training_job
    help: The job of a pod, by the exporter's labels, the pod's labels, its owner, or else its own name. Always 1.
    expr: |
      topk by (cluster, namespace, pod) (1, group by (cluster, namespace, pod, training_job) (
          gpu:claim{pod!="", training_job!=""}
        or on (cluster, namespace, pod)
          (last_over_time(gpu:claim{pod!="", training_job!=""}[<<missing_window>>]) and on (cluster, namespace, pod) pod:gpus_requested)
        or on (cluster, namespace, pod)
          label_replace(label_join(
            kube_pod_labels{label_<<job_label>>!=""}
              or kube_pod_labels{label_training_kubeflow_org_job_name!=""}
              or kube_pod_labels{label_jobset_sigs_k8s_io_jobset_name!=""}
              or kube_pod_labels{label_volcano_sh_job_name!=""}
              or kube_pod_labels{label_ray_io_cluster!=""},
            "training_job", ";", "label_<<job_label>>", "label_training_kubeflow_org_job_name",
              "label_jobset_sigs_k8s_io_jobset_name", "label_volcano_sh_job_name", "label_ray_io_cluster"),
            "training_job", "$1", "training_job", ";*([^;]*).*")
        or on (cluster, namespace, pod)
          label_replace(kube_pod_owner{owner_kind="Job"}, "job_name", "$1", "owner_name", "(.+)")
            * on (cluster, namespace, job_name) group_left (training_job)
            topk by (cluster, namespace, job_name) (1,
              label_replace(kube_job_owner{owner_kind=~"JobSet|MPIJob"}, "training_job", "$1", "owner_name", "(.+)"))
        or on (cluster, namespace, pod)
          (label_replace(
            kube_pod_owner{owner_kind=~"(PyTorch|TF|MPI|XGBoost|Paddle|JAX|MX)?Job|RayCluster"},
            "training_job", "$1", "owner_name", "(.+)")
          unless on (cluster, namespace, training_job)
          label_replace(kube_job_owner{owner_kind="CronJob"}, "training_job", "$1", "job_name", "(.+)"))
        or on (cluster, namespace, pod)
          label_replace(gpu:claim{pod!=""} or pod:gpus_requested, "training_job", "$1", "pod", "(.+)")))

  - record: gpu:holder
    help: Each card or MIG slice with each of its holders, and each free card. Always 1.
    expr: |
      gpu:claim{training_job!=""}
      or gpu:claim{training_job=""} * on (cluster, namespace, pod) group_left (training_job) pod:training_job
      or on (cluster, node, uuid) group by (cluster, node, gpu, uuid, model, GPU_I_ID) (gpu:source)

  - record: card:info
    help: Each card that reports, once for each of its holders. Always 1.
    expr: group without (GPU_I_ID) (gpu:holder)

  - record: card:share
    unit: ratio
    help: How much of a card its holder has. Less than 1 with MIG, and where pods share it.
    expr: |
      sum without (GPU_I_ID) (
        gpu:holder{training_job!=""}
        / on (cluster, node, uuid, GPU_I_ID) group_left count by (cluster, node, uuid, GPU_I_ID) (gpu:holder))
      / on (cluster, node, uuid) group_left () (
        count by (cluster, node, uuid) (group by (cluster, node, uuid, GPU_I_ID) (gpu:source{GPU_I_ID!=""}))
        or group by (cluster, node, uuid) (gpu:source))

  - record: pod:info
    help: Each pod of a job, launchers too. A batch job has one for each node, without `pod`. Always 1.
    expr: |
      group by (cluster, namespace, training_job, node) (card:info{training_job!="", pod=""})
      or topk by (cluster, namespace, pod) (1, group by (cluster, namespace, training_job, pod, node) (
          card:info{pod!=""}
        or on (cluster, namespace, pod)
          (kube_pod_info unless on (cluster, namespace, pod, uid) kube_pod_status_phase{phase=~"Succeeded|Failed"} == 1)
            * on (cluster, namespace, pod) group_left (training_job) pod:training_job
        or on (cluster, namespace, pod)
          (pod:training_job unless on (cluster, namespace, pod) kube_pod_info)))

  - record: node:job
    help: The job that alone holds cards on a node. Always 1.
    expr: |
      group by (cluster, node, namespace, training_job) (card:info{training_job!=""})
      and on (cluster, node)
      count by (cluster, node) (group by (cluster, node, namespace, training_job) (card:info{training_job!=""})) == 1

  # ---- Cards that are gone. ----

  - record: gpu:present
    help: Each physical card that reports. Always 1.
    expr: topk by (cluster, node, uuid) (1, group by (cluster, node, gpu, uuid, model) (card:info))

  - record: node:gpus
    help: The physical cards that a node reports.
    expr: count by (cluster, node) (gpu:present)

  # The taints are those of the autoscalers and of a cloud's notice that it takes a machine back.
  - record: node:maintenance
    help: Each node that has been drained, is being removed, or has its MIG slices changed. Always 1.
    expr: |
      group by (cluster, node) (
        kube_node_spec_unschedulable == 1 unless on (cluster, node) (pod:info and on (cluster, namespace, pod) pod:gpus_requested)
        or kube_node_spec_taint{key=~"ToBeDeletedByClusterAutoscaler|karpenter.sh/disrupt(ed|ion)|cloud.google.com/impending-node-termination|aws-node-termination-handler/.+"}
        or kube_node_labels{label_nvidia_com_mig_config_state=~"pending|rebooting"})

  - record: gpu:gone
    help: Each card that has reported within missing_window, and does not now. Always 1.
    expr: last_over_time(gpu:present[<<missing_window>>]) unless on (cluster, node, uuid) gpu:present

  # The count tells a card that is gone from one that was replaced.
  - record: gpu:missing
    help: Each card that has stopped reporting while others of its node go on. Always 1.
    expr: gpu:gone and on (cluster, node) node:gpus < max_over_time(node:gpus[<<missing_window>>])

  # Without kube-state-metrics, a node has left once its target is removed while the job has others.
  - record: gpu:silent
    help: Each card of a node that reports none, and has neither left nor changed its name. Always 1.
    expr: |
      gpu:gone
      unless on (cluster, node) node:gpus
      unless on (cluster, uuid) gpu:present{uuid=~"GPU-.+"}
      unless on (cluster, node) (
        last_over_time(kube_node_info[<<missing_window>>]) unless on (cluster, node) kube_node_info
          unless on (cluster) up{job=~".*kube-state-metrics.*"} == 0)
      unless on (cluster, node) (
        last_over_time(node:scraped[<<missing_window>>]) and on (cluster, job) up
          unless on (cluster, node) (last_over_time(node:scraped[<<missing_window>>]) and on (cluster, job, instance) up)
          unless on (cluster, node) kube_node_info)

  - record: card:past_holder
    help: Each missing or silent card, with each holder that it had within missing_window. Always 1.
    expr: |
      last_over_time(card:info{training_job!=""}[<<missing_window>>]) and on (cluster, node, uuid) (gpu:missing or gpu:silent)
  # Without kube-state-metrics, the pods of a silent node are taken to run while their job does.
  - record: card:missing
    help: Each missing or silent card, with the pod that held it if that still runs. Always 1.
    expr: |
      card:past_holder and on (cluster, namespace, training_job, pod) pod:info
      or on (cluster, node, uuid) topk by (cluster, node, uuid) (1,
        card:past_holder and on (cluster, node, uuid) gpu:silent and on (cluster, namespace, training_job) card:info
          unless on (cluster) pod:gpus_requested)
      or on (cluster, node, uuid) (gpu:missing or gpu:silent)

  - record: pod:gpus_unnamed
    help: The cards that a pod was given, beyond those that the exporter names it for.
    expr: |
      pod:info * on (cluster, namespace, pod) group_left () (
        pod:gpus_requested - (count by (cluster, namespace, pod) (gpu:holder) or 0 * pod:gpus_requested) > 0)

  # With time-slicing, a node offers each card several times, and the exporter names one of its pods.
  - record: node:time_sliced
    help: Each node whose pods share cards without the exporter saying how. Always 1.
    expr: |
      group by (cluster, node) (
        pod:gpus_unnamed and on (cluster, node)
          sum by (cluster, node) (max by (cluster, node, resource) (kube_node_status_capacity{resource=~"nvidia_com_gpu(_shared)?"})) >= 2 * node:gpus
        or (pod:gpus_unnamed == on (cluster, namespace, pod) group_left pod:gpus_requested
          and on (cluster, node) node:gpus
          unless on (cluster, node) kube_node_status_capacity{resource=~"nvidia_com_gpu(_shared)?"}))
      unless on (cluster, node) gpu:missing

  - record: pod:gpus_time_sliced
    unit: gpus
    help: A pod's part of the cards of such a node, by its request.
    expr: |
      pod:info * on (cluster, namespace, pod) group_left () pod:gpus_requested
      * on (cluster, node) group_left () clamp_max(
        node:gpus * node:time_sliced / sum by (cluster, node) (pod:info * on (cluster, namespace, pod) group_left () pod:gpus_requested), 1)

  # A request counts only in a job whose cards the exporter has named, which not every exporter does.
  - record: pod:gpus_missing
    help: The cards that a pod was given and that do not report.
    expr: |
      (pod:gpus_unnamed unless on (cluster, node) node:time_sliced)
        and on (cluster, namespace, training_job) last_over_time(card:info[<<fault_window>>])
      or on (cluster, namespace, training_job, pod) count by (cluster, namespace, training_job, pod, node) (card:missing{training_job!=""})

  # ---- The quantities of a card, and their roll-ups. A job counts each physical card once. ----

  # GPU_UTIL_RATIO is from 0 to 1 in the exporters that give memory in bytes. In those before, it is
  # another name for the percentage.
  - record: card:gpu_utilization_percent
    unit: percent
    help: Time in which a kernel ran.
    expr: |
      avg without (GPU_I_ID) (gpu:holder * on (cluster, node, uuid, GPU_I_ID) group_left max without (field) (
        100 * gpu:reading{field=~"GR_ENGINE_(ACTIVE|UTIL_RATIO)", GPU_I_ID!=""}
        or ignoring (field) gpu:reading{field=~"GPU_UTIL|utilization_gpu"}
        or ignoring (field) (
          (gpu:reading{field="GPU_UTIL_RATIO"} > 1 or gpu:reading{field="GPU_UTIL_RATIO"} and ignoring (field) gpu:reading{field="FB_USED"})
          unless ignoring (field) gpu:reading{field="FB_USED_BYTES"})
        or ignoring (field) clamp_max(100 * gpu:reading{field=~"GPU_UTIL_RATIO|utilization_gpu_ratio"}, 100)
        or ignoring (field) 100 * gpu:reading{field=~"GR_ENGINE_(ACTIVE|UTIL_RATIO)"}))
  - record: pod:gpu_utilization_percent
    unit: percent
    help: Time in which a kernel ran, the mean of a pod's cards.
    expr: avg without (gpu, uuid, model) (card:gpu_utilization_percent{training_job!=""})
  - record: job:gpu_utilization_percent
    unit: percent
    help: Time in which a kernel ran, the mean of a job's cards.
    expr: |
      avg by (cluster, namespace, training_job) (
        avg without (pod) (card:gpu_utilization_percent{training_job!=""}))

  - record: card:sm_active_percent
    unit: percent
    help: Activity of the streaming multiprocessors.
    expr: |
      avg without (GPU_I_ID) (gpu:holder * on (cluster, node, uuid, GPU_I_ID) group_left max without (field) (
        100 * gpu:reading{field=~"SM_ACTIVE|SM_UTIL_RATIO"}))
  - record: pod:sm_active_percent
    unit: percent
    help: Activity of the streaming multiprocessors, the mean of a pod's cards.
    expr: avg without (gpu, uuid, model) (card:sm_active_percent{training_job!=""})
  - record: job:sm_active_percent
    unit: percent
    help: Activity of the streaming multiprocessors, the mean of a job's cards.
    expr: |
      avg by (cluster, namespace, training_job) (
        avg without (pod) (card:sm_active_percent{training_job!=""}))

  - record: card:tensor_active_percent
    unit: percent
    help: Activity of the tensor cores.
    expr: |
      avg without (GPU_I_ID) (gpu:holder * on (cluster, node, uuid, GPU_I_ID) group_left max without (field) (
        100 * gpu:reading{field=~"PIPE_TENSOR_ACTIVE|TENSOR_UTIL_RATIO"}))
  - record: pod:tensor_active_percent
    unit: percent
    help: Activity of the tensor cores, the mean of a pod's cards.
    expr: avg without (gpu, uuid, model) (card:tensor_active_percent{training_job!=""})
  - record: job:tensor_active_percent
    unit: percent
    help: Activity of the tensor cores, the mean of a job's cards.
    expr: |
      avg by (cluster, namespace, training_job) (
        avg without (pod) (card:tensor_active_percent{training_job!=""}))

  - record: card:memory_interface_percent
    unit: percent
    help: Traffic on the GPU's memory interface.
    expr: |
      avg without (GPU_I_ID) (gpu:holder * on (cluster, node, uuid, GPU_I_ID) group_left max without (field) (
        100 * gpu:reading{field=~"DRAM_(ACTIVE|UTIL_RATIO)|utilization_memory_ratio"}
        or ignoring (field) 100 * gpu:reading{field="MEMORY_UTIL_RATIO"}
        or ignoring (field) gpu:reading{field=~"MEM_COPY_UTIL|utilization_memory"}))
  - record: pod:memory_interface_percent
    unit: percent
    help: Traffic on the GPU's memory interface, the mean of a pod's cards.
    expr: avg without (gpu, uuid, model) (card:memory_interface_percent{training_job!=""})
  - record: job:memory_interface_percent
    unit: percent
    help: Traffic on the GPU's memory interface, the mean of a job's cards.
    expr: |
      avg by (cluster, namespace, training_job) (
        avg without (pod) (card:memory_interface_percent{training_job!=""}))

  - record: card:gpu_memory_used_bytes
    unit: bytes
    help: GPU memory in use.
    expr: |
      sum without (GPU_I_ID) (gpu:holder * on (cluster, node, uuid, GPU_I_ID) group_left max without (field) (
        2^20 * gpu:reading{field=~"FB_USED|memory_used"}
        or ignoring (field) gpu:reading{field=~"FB_USED_BYTES|memory_used_bytes"}))
  - record: card:gpu_memory_usable_bytes
    unit: bytes
    help: GPU memory in use or free, which leaves out what the driver reserves.
    expr: |
      card:gpu_memory_used_bytes + sum without (GPU_I_ID) (gpu:holder * on (cluster, node, uuid, GPU_I_ID) group_left max without (field) (
        2^20 * gpu:reading{field=~"FB_FREE|memory_free"}
        or ignoring (field) gpu:reading{field=~"FB_FREE_BYTES|memory_free_bytes"}))
      or sum without (GPU_I_ID) (gpu:holder * on (cluster, node, uuid, GPU_I_ID) group_left max without (field) (
        2^20 * gpu:reading{field="memory_total"}
        or ignoring (field) gpu:reading{field="memory_total_bytes"}))
  - record: card:gpu_memory_percent
    unit: percent
    help: How full the GPU's memory is.
    expr: |
      100 * card:gpu_memory_used_bytes / (card:gpu_memory_usable_bytes > 0)
      or avg without (GPU_I_ID) (gpu:holder * on (cluster, node, uuid, GPU_I_ID) group_left max without (field) (
        100 * gpu:reading{field=~"FB_USED_(PERCENT|RATIO)"}))
  - record: pod:gpu_memory_percent
    unit: percent
    help: How full the memory of a pod's cards is, taken together.
    expr: |
      100 * sum by (cluster, namespace, training_job, pod, node) (card:gpu_memory_used_bytes and card:gpu_memory_usable_bytes)
        / (sum by (cluster, namespace, training_job, pod, node) (card:gpu_memory_usable_bytes{training_job!=""} and card:gpu_memory_used_bytes) > 0)
      or avg by (cluster, namespace, training_job, pod, node) (card:gpu_memory_percent{training_job!=""})
  - record: job:gpu_memory_percent
    unit: percent
    help: How full the memory of a job's cards is, taken together.
    expr: |
      100 * sum by (cluster, namespace, training_job) (card:gpu_memory_used_bytes and card:gpu_memory_usable_bytes)
        / (sum by (cluster, namespace, training_job) (card:gpu_memory_usable_bytes{training_job!=""} and card:gpu_memory_used_bytes) > 0)
      or avg by (cluster, namespace, training_job) (card:gpu_memory_percent{training_job!=""})

  - record: card:power_watts
    unit: watts
    help: Power drawn.
    expr: |
      card:info * on (cluster, node, uuid) group_left
      max by (cluster, node, uuid) (gpu:reading{field=~"POWER_USAGE|BOARD_POWER_WATTS|power_draw(_watts)?"})
  - record: pod:power_watts
    unit: watts
    help: Power drawn, the sum over a pod's cards.
    expr: sum without (gpu, uuid, model) (card:power_watts{training_job!=""})
  - record: job:power_watts
    unit: watts
    help: Power drawn, the sum over a job's cards.
    expr: |
      sum by (cluster, namespace, training_job) (
        max without (pod) (card:power_watts{training_job!=""}))

  - record: card:core_temperature_celsius
    unit: celsius
    help: Temperature of the GPU without its memory, which is made to run hotter.
    expr: |
      card:info * on (cluster, node, uuid) group_left
      max by (cluster, node, uuid) (gpu:reading{field=~"GPU_TEMP|GPU_TEMP_CELSIUS|temperature_gpu"})
  - record: card:temperature_celsius
    unit: celsius
    help: Temperature of the GPU or of its memory.
    expr: |
      card:info * on (cluster, node, uuid) group_left
      max by (cluster, node, uuid) (gpu:reading{field=~"(GPU|MEMORY)_TEMP(_CELSIUS)?|temperature_(gpu|memory)"})
  - record: pod:temperature_celsius
    unit: celsius
    help: Temperature of the GPU or of its memory, the highest of a pod's cards.
    expr: max without (gpu, uuid, model) (card:temperature_celsius{training_job!=""})
  - record: job:temperature_celsius
    unit: celsius
    help: Temperature of the GPU or of its memory, the highest of a job's cards.
    expr: max by (cluster, namespace, training_job) (card:temperature_celsius{training_job!=""})

  - record: card:nvlink_receive_bytes_per_second
    unit: bytes_per_second
    help: Bytes received over NVLink.
    expr: |
      card:info * on (cluster, node, uuid) group_left
      max by (cluster, node, uuid) (gpu:reading{field="NVLINK_RX_BYTES"})
  - record: pod:nvlink_receive_bytes_per_second
    unit: bytes_per_second
    help: Bytes received over NVLink, the sum over a pod's cards.
    expr: sum without (gpu, uuid, model) (card:nvlink_receive_bytes_per_second{training_job!=""})
  - record: job:nvlink_receive_bytes_per_second
    unit: bytes_per_second
    help: Bytes received over NVLink, the sum over a job's cards.
    expr: |
      sum by (cluster, namespace, training_job) (
        max without (pod) (card:nvlink_receive_bytes_per_second{training_job!=""}))

  - record: card:nvlink_transmit_bytes_per_second
    unit: bytes_per_second
    help: Bytes sent over NVLink.
    expr: |
      card:info * on (cluster, node, uuid) group_left
      max by (cluster, node, uuid) (gpu:reading{field="NVLINK_TX_BYTES"})
  - record: pod:nvlink_transmit_bytes_per_second
    unit: bytes_per_second
    help: Bytes sent over NVLink, the sum over a pod's cards.
    expr: sum without (gpu, uuid, model) (card:nvlink_transmit_bytes_per_second{training_job!=""})
  - record: job:nvlink_transmit_bytes_per_second
    unit: bytes_per_second
    help: Bytes sent over NVLink, the sum over a job's cards.
    expr: |
      sum by (cluster, namespace, training_job) (
        max without (pod) (card:nvlink_transmit_bytes_per_second{training_job!=""}))

  - record: card:pcie_receive_bytes_per_second
    unit: bytes_per_second
    help: Bytes received over PCIe.
    expr: |
      card:info * on (cluster, node, uuid) group_left
      max by (cluster, node, uuid) (gpu:reading{field="PCIE_RX_BYTES"})
  - record: pod:pcie_receive_bytes_per_second
    unit: bytes_per_second
    help: Bytes received over PCIe, the sum over a pod's cards.
    expr: sum without (gpu, uuid, model) (card:pcie_receive_bytes_per_second{training_job!=""})
  - record: job:pcie_receive_bytes_per_second
    unit: bytes_per_second
    help: Bytes received over PCIe, the sum over a job's cards.
    expr: |
      sum by (cluster, namespace, training_job) (
        max without (pod) (card:pcie_receive_bytes_per_second{training_job!=""}))

  - record: card:pcie_transmit_bytes_per_second
    unit: bytes_per_second
    help: Bytes sent over PCIe.
    expr: |
      card:info * on (cluster, node, uuid) group_left
      max by (cluster, node, uuid) (gpu:reading{field="PCIE_TX_BYTES"})
  - record: pod:pcie_transmit_bytes_per_second
    unit: bytes_per_second
    help: Bytes sent over PCIe, the sum over a pod's cards.
    expr: sum without (gpu, uuid, model) (card:pcie_transmit_bytes_per_second{training_job!=""})
  - record: job:pcie_transmit_bytes_per_second
    unit: bytes_per_second
    help: Bytes sent over PCIe, the sum over a job's cards.
    expr: |
      sum by (cluster, namespace, training_job) (
        max without (pod) (card:pcie_transmit_bytes_per_second{training_job!=""}))

  # ---- Allocated and idle. ----

  # After an XID, a profiling field can stay at 0 on a busy card.
  - record: card:gpu_idle
    help: 1 if the card does next to nothing, and 0 if it works.
    expr: |
      card:gpu_utilization_percent < bool <<idle_percent>>
      unless on (cluster, node, uuid) (
        gpu:reading{field=~"XID_ERRORS?"} > 0 unless on (cluster, node, uuid) gpu:reading{field=~"GPU_UTIL(_RATIO)?"})
  - record: card:long_idle
    unit: ratio
    help: Each card that has been idle through idle_window, with its holder's share of it.
    expr: |
      (card:share or card:info)
      and card:gpu_idle
      and avg_over_time(card:gpu_utilization_percent[<<idle_window>>]) < <<idle_percent>>
      and card:gpu_utilization_percent offset <<idle_window>>
  - record: pod:gpus_allocated
    unit: gpus
    help: The cards that a pod holds, those that are missing too.
    expr: |
      pod:gpus_time_sliced
      or sum by (cluster, namespace, training_job, pod, node) (card:share or pod:gpus_missing)
      or on (cluster, namespace, pod) pod:info * on (cluster, namespace, pod) group_left pod:gpus_requested
  - record: job:gpus_allocated
    unit: gpus
    help: The cards that a job holds, those that are missing too.
    expr: sum by (cluster, namespace, training_job) (pod:gpus_allocated)
  - record: pod:gpus_idle
    unit: gpus
    help: The cards of a pod that do next to nothing.
    expr: |
      pod:gpus_time_sliced * on (cluster, node) group_left avg by (cluster, node) (card:gpu_idle{training_job!=""})
      or sum without (gpu, uuid, model) (card:share * card:gpu_idle)
  - record: job:gpus_idle
    unit: gpus
    help: The cards of a job that do next to nothing.
    expr: sum by (cluster, namespace, training_job) (pod:gpus_idle)

  # ---- Cost. Without `prices`, there is none of these series but the first. ----

  - record: gpu:model
    help: Each model of card. Always 1.
    expr: group by (model) (gpu:present or card:missing)
  - record: gpu:price_per_hour
    labels: {currency: <<currency>>}
    help: What a card of a model costs an hour.
    expr: <<prices>>
  - record: card:price_per_hour
    labels: {currency: <<currency>>}
    help: What the whole card costs an hour.
    expr: (card:info or card:missing) * on (model) group_left max by (model) (gpu:price_per_hour)

  # Where it is not known which cards a pod has, it gets the mean price of those of its node.
  - record: pod:gpu_price_per_hour
    labels: {currency: <<currency>>}
    help: The mean price of a pod's cards.
    expr: |
      avg by (cluster, namespace, training_job, pod, node) (card:price_per_hour{training_job!=""})
      or pod:gpus_unnamed ^ 0 * on (cluster, node) group_left avg by (cluster, node) (card:price_per_hour)
  - record: pod:gpus_priced
    labels: {currency: <<currency>>}
    unit: gpus
    help: The cards of a pod that have a price.
    expr: |
      pod:gpus_allocated * (
        count by (cluster, namespace, training_job, pod, node) (card:price_per_hour)
          / count by (cluster, namespace, training_job, pod, node) (card:info or card:missing)
        or group without (currency) (pod:gpu_price_per_hour))
  - record: job:gpus_priced
    unit: gpus
    help: The cards of a job that have a price.
    expr: sum without (pod, node) (pod:gpus_priced)
  - record: pod:cost_per_hour
    help: What the cards that a pod holds cost an hour.
    expr: pod:gpus_priced * pod:gpu_price_per_hour
  - record: job:cost_per_hour
    help: What the cards that a job holds cost an hour.
    expr: sum without (pod, node) (pod:cost_per_hour)
  - record: pod:idle_cost_per_hour
    help: What the idle cards of a pod cost an hour.
    expr: |
      (pod:gpu_price_per_hour and ignoring (currency) pod:gpus_time_sliced) * ignoring (currency) group_left pod:gpus_idle
      or sum without (gpu, uuid, model) (
        card:price_per_hour * ignoring (currency) group_left card:share * ignoring (currency) group_left card:gpu_idle)
  - record: job:idle_cost_per_hour
    help: What the idle cards of a job cost an hour.
    expr: sum without (pod, node) (pod:idle_cost_per_hour)

  # ---- Faults and health. ----

  # The XID gauge keeps its last code, and the counters their totals. An error is new in the one check
  # that sees a change, however long ago the check before it was. The next code does not end it.
  - record: gpu:last_xid
    help: The code in a card's XID gauge. 0 if it has none, as after a start of the exporter.
    expr: max by (cluster, node, uuid) (gpu:reading{field=~"XID_ERRORS?"} or 0 * gpu:present)
  # Few cards have a code, so it is cheap to look far back for these.
  - record: gpu:set_xid
    help: The same, only for the cards that have a code.
    expr: gpu:last_xid > 0
  # Here and for double-bit errors, a card whose node has a new name is known by its UUID.
  - record: gpu:previous_xid
    help: What the gauge of each of those held at the check before.
    expr: |
      gpu:set_xid * 0 + (last_over_time(gpu:last_xid[<<missing_window>>] offset 1ms) or last_over_time(gpu:set_xid[<<error_memory>>] offset 1ms))
      or gpu:set_xid * 0 + on (cluster, uuid) group_left max by (cluster, uuid) (
        last_over_time(gpu:set_xid{uuid=~"GPU-.+|.{36}"}[<<error_memory>>] offset 1ms))
  - record: gpu:error_count
    help: A card's counters of XIDs and of double-bit errors that are not 0, without the MIG slices that repeat them.
    expr: |
      max without (GPU_I_ID) (gpu:reading{field=~"XID_ERRORS_TOTAL|ECC_DBE_VOL_TOTAL|ecc_errors_uncorrected_volatile_total"} > 0)
  - record: gpu:new_error
    labels: {fault: xid}
    help: An error that this check is the first to see, named by `fault`. Always 1.
    expr: |
      group by (cluster, node, uuid, xid) (
        count_values by (cluster, node, uuid) ("xid", gpu:set_xid != gpu:previous_xid)
        or (gpu:reading{field="new_xid"} unless on (cluster, node, uuid) gpu:previous_xid)
        or (gpu:error_count{xid!~"0?"}
          unless gpu:error_count{xid!=""} == last_over_time(gpu:error_count{xid!=""}[<<error_memory>>] offset 1ms)))
  - record: gpu:new_error
    labels: {fault: double_bit_error}
    expr: |
      group by (cluster, node, uuid) (
        gpu:error_count{field!="XID_ERRORS_TOTAL"}
          unless gpu:error_count{xid=""} == (
            max without (GPU_I_ID) (last_over_time(gpu:reading{field=~"ECC_DBE_VOL_TOTAL|ecc_errors_uncorrected_volatile_total"}[<<missing_window>>] offset 1ms))
            or last_over_time(gpu:error_count{xid=""}[<<error_memory>>] offset 1ms)
            or gpu:error_count{xid=""} * 0 + on (cluster, uuid, field) group_left max by (cluster, uuid, field) (
              last_over_time(gpu:error_count{xid="", uuid=~"GPU-.+|.{36}"}[<<error_memory>>] offset 1ms)))
        or gpu:reading{field=~"UNCORRECTABLE_REMAPPED_ROWS|ROW_REMAP_UNCORRECTABLE_TOTAL|remapped_rows_uncorrectable"}
          > last_over_time(gpu:reading{field=~"UNCORRECTABLE_REMAPPED_ROWS|ROW_REMAP_UNCORRECTABLE_TOTAL|remapped_rows_uncorrectable"}[<<missing_window>>] offset 1ms))

  - record: gpu:fault
    help: A fault of a physical card, named by `fault`. Always 1.
    expr: |
      group by (cluster, node, uuid, fault, xid) (
        last_over_time(gpu:new_error[<<fault_window>>])
        or label_replace(gpu:reading{field="XID_ERRORS_COUNT", xid!~"0?"} > 0, "fault", "xid", "", ""))
  - record: gpu:fault
    labels: {fault: single_bit_errors}
    expr: |
      group by (cluster, node, uuid) (
        gpu:reading{field=~"ECC_SBE_VOL_TOTAL|ecc_errors_corrected_volatile_total"}
          - min_over_time(gpu:reading{field=~"ECC_SBE_VOL_TOTAL|ecc_errors_corrected_volatile_total"}[<<fault_window>>]) >= <<corrected_errors>>
        or gpu:reading{field=~"CORRECTABLE_REMAPPED_ROWS|ROW_REMAP_CORRECTABLE_TOTAL|remapped_rows_correctable"}
          - min_over_time(gpu:reading{field=~"CORRECTABLE_REMAPPED_ROWS|ROW_REMAP_CORRECTABLE_TOTAL|remapped_rows_correctable"}[<<fault_window>>]) > 0)
  - record: gpu:fault
    labels: {fault: remap_failed}
    expr: |
      group by (cluster, node, uuid) (
        gpu:reading{field=~"ROW_REMAP_FAIL(URE|ED)|remapped_rows_failure"} > 0)
  - record: gpu:fault
    labels: {fault: remap_pending}
    expr: |
      group by (cluster, node, uuid) (
        gpu:reading{field=~"ROW_REMAP_PENDING|remapped_rows_pending"} > 0)
  - record: gpu:fault
    labels: {fault: health_check}
    expr: |
      group by (cluster, node, uuid) (
        gpu:reading{field="GPU_HEALTH_STATUS"} >= 20)
  - record: gpu:fault
    labels: {fault: link_errors}
    expr: |
      group by (cluster, node, uuid) (
        gpu:reading{field=~"PCIE_REPLAY_.+|NVLINK_CRC_.+"}
          - min_over_time(gpu:reading{field=~"PCIE_REPLAY_.+|NVLINK_CRC_.+"}[<<fault_window>>]) >= <<link_errors>>
        or gpu:reading{field=~"NVLINK_RECOVERY_.+"}
          - min_over_time(gpu:reading{field=~"NVLINK_RECOVERY_.+"}[<<fault_window>>]) > 0)
  - record: gpu:fault
    labels: {fault: missing}
    expr: |
      group by (cluster, node, uuid) (
        gpu:missing)

  - record: card:fault_seen_seconds
    unit: seconds
    help: When a fault was seen, with the card's holder at that time.
    expr: |
      time() * gpu:fault * on (cluster, node, uuid) group_left (gpu, model, namespace, training_job, pod)
      topk by (cluster, node, uuid) (1, card:info or card:missing)
  # A fault usually ends the job. Its alert must go on naming that job, and not start anew.
  - record: card:fault
    help: A fault of a card, with the first holder that it had within fault_window. Always 1.
    expr: |
      sgn(1 + bottomk by (cluster, node, uuid, fault, xid) (1, min_over_time(card:fault_seen_seconds[<<fault_window>>])))
      and on (cluster, node, uuid, fault, xid) gpu:fault

  - record: card:fault_shown_seconds
    unit: seconds
    help: The time, for each series of card:fault.
    expr: time() * card:fault
  - record: card:fault_state
    help: 1 for a fault of a card. 0 for one that has ended lately, once the card has reported again.
    expr: |
      card:fault
      or ((
          last_over_time(card:fault_shown_seconds[<<fault_window>>]) >= bool on (cluster, node, uuid) group_left ()
            max by (cluster, node, uuid) (gpu:reading{field="sample_seconds"})
          or 0 * last_over_time(card:fault[<<fault_window>>]))
        and on (cluster, node, uuid) gpu:present
        unless on (cluster, node, uuid) gpu:reading{field="silent_seconds"}
        unless on (cluster, node, uuid, fault, xid) gpu:fault)

  - record: card:health_percent
    unit: percent
    help: 100 for a sound card. 0 for one that is missing or silent, fails its health check, or has a hardware XID, a double-bit error or a failed remap.
    expr: |
      0 * (card:info or card:missing) and on (cluster, node, uuid) (
        gpu:fault{fault=~"missing|health_check|double_bit_error|remap_failed"}
        or gpu:fault{xid=~"48|62|64|74|79|95|109|119|120|140|14[3-9]|150"})
      or 100 * card:info
      or 0 * card:missing
  - record: pod:health_percent
    unit: percent
    help: The sound cards among those that a pod was given.
    expr: |
      sum by (cluster, namespace, training_job, pod, node) (card:health_percent{training_job!=""} or 0 * pod:gpus_missing)
      / sum by (cluster, namespace, training_job, pod, node) (card:info or pod:gpus_missing)
  - record: job:health_percent
    unit: percent
    help: The sound cards among those that a job was given. Under 100 means at least one bad card.
    expr: |
      sum by (cluster, namespace, training_job) (min without (pod) (card:health_percent{training_job!=""}) or 0 * pod:gpus_missing)
      / sum by (cluster, namespace, training_job) (group without (pod) (card:info) or pod:gpus_missing)

  # ---- CPU, memory, disk and network, from cAdvisor. ----
  # It reports a pod as a whole, its pause container and its containers; only the last are summed.
  # A container that was restarted has two series for a while.

  - record: pod:cpu_cores
    unit: cores
    help: CPU in use.
    expr: |
      pod:info{pod!=""} * on (cluster, namespace, pod) group_left () (
        sum by (cluster, namespace, pod) (max by (cluster, namespace, pod, container, id, cpu) (
          rate(container_cpu_usage_seconds_total{container!~"|POD"}[<<rate_window>>]))))
  - record: pod:cpu_limit_cores
    unit: cores
    help: A pod's limit of CPU, or else its request, or else what its node has.
    expr: |
      pod:info{pod!=""} * on (cluster, namespace, pod) group_left () (
        sum by (cluster, namespace, pod) (max by (cluster, namespace, pod, container) (
          kube_pod_container_resource_limits{resource="cpu"}
          or on (cluster, namespace, pod, container) kube_pod_container_resource_requests{resource="cpu"}
          or on (cluster, namespace, pod, container) container_spec_cpu_quota{container!~"|POD"} / container_spec_cpu_period > 0)) > 0)
      or pod:info{pod!=""} * on (cluster, node) group_left max by (cluster, node) (kube_node_status_allocatable{resource="cpu"})
  - record: pod:cpu_percent
    unit: percent
    help: CPU in use, of the pod's limit.
    expr: 100 * pod:cpu_cores / pod:cpu_limit_cores
  - record: job:cpu_percent
    unit: percent
    help: CPU in use, of the sum of the limits of a job's pods.
    expr: |
      100 * sum by (cluster, namespace, training_job) (pod:cpu_cores and pod:cpu_limit_cores)
      / sum by (cluster, namespace, training_job) (pod:cpu_limit_cores and pod:cpu_cores)

  - record: pod:memory_bytes
    unit: bytes
    help: The working set of a pod's containers.
    expr: |
      pod:info{pod!=""} * on (cluster, namespace, pod) group_left () (
        sum by (cluster, namespace, pod) (max by (cluster, namespace, pod, container) (
          container_memory_working_set_bytes{container!~"|POD"})))
  - record: pod:memory_limit_bytes
    unit: bytes
    help: A pod's limit of memory, or else its request, or else what its node has.
    expr: |
      pod:info{pod!=""} * on (cluster, namespace, pod) group_left () (
        sum by (cluster, namespace, pod) (max by (cluster, namespace, pod, container) (
          kube_pod_container_resource_limits{resource="memory"}
          or on (cluster, namespace, pod, container) kube_pod_container_resource_requests{resource="memory"}
          or on (cluster, namespace, pod, container) container_spec_memory_limit_bytes{container!~"|POD"} > 0)) > 0)
      or pod:info{pod!=""} * on (cluster, node) group_left max by (cluster, node) (kube_node_status_allocatable{resource="memory"})
  - record: pod:memory_percent
    unit: percent
    help: Memory in use, of the pod's limit.
    expr: 100 * pod:memory_bytes / pod:memory_limit_bytes
  - record: job:memory_percent
    unit: percent
    help: Memory in use, of the sum of the limits of a job's pods.
    expr: |
      100 * sum by (cluster, namespace, training_job) (pod:memory_bytes and pod:memory_limit_bytes)
      / sum by (cluster, namespace, training_job) (pod:memory_limit_bytes and pod:memory_bytes)
  - record: job:worst_pod_memory_percent
    unit: percent
    help: Memory in use in the fullest pod of a job.
    expr: max by (cluster, namespace, training_job) (pod:memory_percent)

  - record: pod:disk_read_bytes_per_second
    unit: bytes_per_second
    help: Bytes read from block devices.
    expr: |
      pod:info{pod!=""} * on (cluster, namespace, pod) group_left () (
        sum by (cluster, namespace, pod) (max by (cluster, namespace, pod, container, id, device) (
          rate(container_fs_reads_bytes_total{container!~"|POD"}[<<rate_window>>])))
        or sum by (cluster, namespace, pod) (max by (cluster, namespace, pod, container, id, device) (
          rate(container_fs_reads_bytes_total{container="", image=""}[<<rate_window>>]))))
  - record: job:disk_read_bytes_per_second
    unit: bytes_per_second
    help: Bytes read from block devices, the sum over a job's pods.
    expr: sum by (cluster, namespace, training_job) (pod:disk_read_bytes_per_second)

  - record: pod:disk_write_bytes_per_second
    unit: bytes_per_second
    help: Bytes written to block devices.
    expr: |
      pod:info{pod!=""} * on (cluster, namespace, pod) group_left () (
        sum by (cluster, namespace, pod) (max by (cluster, namespace, pod, container, id, device) (
          rate(container_fs_writes_bytes_total{container!~"|POD"}[<<rate_window>>])))
        or sum by (cluster, namespace, pod) (max by (cluster, namespace, pod, container, id, device) (
          rate(container_fs_writes_bytes_total{container="", image=""}[<<rate_window>>]))))
  - record: job:disk_write_bytes_per_second
    unit: bytes_per_second
    help: Bytes written to block devices, the sum over a job's pods.
    expr: sum by (cluster, namespace, training_job) (pod:disk_write_bytes_per_second)

  # These sit on the pause container. In the host's network, other pods' interfaces show too.
  - record: pod:network_receive_bytes_per_second
    unit: bytes_per_second
    help: Bytes received over the network, without RDMA.
    expr: |
      pod:info{pod!=""} * on (cluster, namespace, pod) group_left () (
        sum by (cluster, namespace, pod) (max by (cluster, namespace, pod, interface) (
          rate(container_network_receive_bytes_total{interface!~"lo|(veth|cali|lxc|cni|docker).*"}[<<rate_window>>]))))
  - record: job:network_receive_bytes_per_second
    unit: bytes_per_second
    help: Bytes received over the network, without RDMA, the sum over a job's pods.
    expr: sum by (cluster, namespace, training_job) (pod:network_receive_bytes_per_second)

  - record: pod:network_transmit_bytes_per_second
    unit: bytes_per_second
    help: Bytes sent over the network, without RDMA.
    expr: |
      pod:info{pod!=""} * on (cluster, namespace, pod) group_left () (
        sum by (cluster, namespace, pod) (max by (cluster, namespace, pod, interface) (
          rate(container_network_transmit_bytes_total{interface!~"lo|(veth|cali|lxc|cni|docker).*"}[<<rate_window>>]))))
  - record: job:network_transmit_bytes_per_second
    unit: bytes_per_second
    help: Bytes sent over the network, without RDMA, the sum over a job's pods.
    expr: sum by (cluster, namespace, training_job) (pod:network_transmit_bytes_per_second)

  # ---- RDMA and parallel file systems. These are counted by node. ----

  # The EFA series are bytes since the sample before, not running totals. Sent as EMF, they get a `_sum`.
  - record: instance:reading
    labels: {field: rdma_receive}
    help: Traffic or a fault of a port, named by `field`, under the labels of its exporter.
    expr: |
      sum by (cluster, node, NodeName, host, InstanceId, instance) (
        rate(node_infiniband_port_data_received_bytes_total[<<rate_window>>])
        or rate(efa_rx_bytes_sum[<<rate_window>>])
        or sum_over_time(efa_rx_bytes[<<rate_window>>]) / <<rate_window>>
        or rate(efa_rdma_read_bytes_sum[<<rate_window>>])
        or sum_over_time(efa_rdma_read_bytes[<<rate_window>>]) / <<rate_window>>)
  - record: instance:reading
    labels: {field: rdma_transmit}
    expr: |
      sum by (cluster, node, NodeName, host, InstanceId, instance) (
        rate(node_infiniband_port_data_transmitted_bytes_total[<<rate_window>>])
        or rate(efa_tx_bytes_sum[<<rate_window>>])
        or sum_over_time(efa_tx_bytes[<<rate_window>>]) / <<rate_window>>
        or rate(efa_rdma_write_bytes_sum[<<rate_window>>])
        or sum_over_time(efa_rdma_write_bytes[<<rate_window>>]) / <<rate_window>>)
  - record: instance:reading
    labels: {field: parallel_fs_read}
    expr: |
      sum by (cluster, node, NodeName, host, InstanceId, instance) (
        rate(node_mountstats_nfs_total_read_bytes_total[<<rate_window>>])
        or rate(lustre_read_bytes_total[<<rate_window>>]))
  - record: instance:reading
    labels: {field: parallel_fs_write}
    expr: |
      sum by (cluster, node, NodeName, host, InstanceId, instance) (
        rate(node_mountstats_nfs_total_write_bytes_total[<<rate_window>>])
        or rate(lustre_write_bytes_total[<<rate_window>>]))
  - record: instance:reading
    labels: {field: port_down}
    expr: |
      group by (cluster, node, NodeName, host, InstanceId, instance, device, port) (
        node_infiniband_state_id != 4
        and max_over_time(node_infiniband_state_id[<<missing_window>>]) >= 4)
  - record: instance:reading
    labels: {field: port_flapping}
    expr: |
      group by (cluster, node, NodeName, host, InstanceId, instance, device, port) (
        increase(node_infiniband_link_downed_total[<<fault_window>>]) > 0
        or increase(node_infiniband_link_error_recovery_total[<<fault_window>>]) > 0)
  # This hardware counter stops at 65535, and would then look healthy.
  - record: instance:reading
    labels: {field: port_errors}
    expr: |
      group by (cluster, node, NodeName, host, InstanceId, instance, device, port) (
        increase(node_infiniband_port_errors_received_total[<<fault_window>>]) >= <<link_errors>>
        or node_infiniband_port_errors_received_total == 65535)
  # A port's peers have its name and, where node_exporter tells, its kind of adapter.
  - record: instance:port_bytes_per_second
    unit: bytes_per_second
    help: The speed of an InfiniBand port, with its adapter's `board_id`.
    expr: |
      node_infiniband_rate_bytes_per_second * on (cluster, instance, device) group_left (board_id)
        topk by (cluster, instance, device) (1, node_infiniband_info)
      or ignoring (board_id) node_infiniband_rate_bytes_per_second
  - record: instance:reading
    labels: {field: port_slow}
    expr: |
      group by (cluster, node, NodeName, host, InstanceId, instance, device, port) (
        (node_infiniband_rate_bytes_per_second < max_over_time(node_infiniband_rate_bytes_per_second[<<missing_window>>])
          or instance:port_bytes_per_second < on (cluster, device, port, board_id) group_left
            0.75 * quantile by (cluster, device, port, board_id) (0.5, instance:port_bytes_per_second))
        unless on (cluster, instance, node, device, port) node_infiniband_state_id != 4)
  - record: instance:reading
    labels: {field: active_port}
    expr: |
      group by (cluster, node, NodeName, host, InstanceId, instance, device, port) (
        {__name__=~"node_infiniband_(state_id|link_downed_total|port_errors_received_total|rate_bytes_per_second)"}
        unless node_infiniband_state_id != 4)

  - record: node:reading
    help: Traffic or a fault of a port, named by `field`, under the name of its node.
    expr: |
      max by (cluster, node, field, device, port) (label_replace(label_join(
        instance:reading * on (cluster, instance) group_left (nodename)
          topk by (cluster, instance) (1, node_uname_info{instance!=""})
        or ignoring (nodename) instance:reading,
        "node", ";", "node", "nodename", "NodeName", "host", "InstanceId", "instance"),
        "node", "$1", "node", ";*([^;]*?)(:[0-9]+)?(;.*)?"))
  - record: node:port_fault
    help: A fault of an InfiniBand port, with the job that has the node to itself. Always 1.
    expr: |
      node:reading{field=~"port_.+"} * on (cluster, node) group_left (namespace, training_job)
        topk by (cluster, node) (1, last_over_time(node:job[<<fault_window>>]))
      or on (cluster, node, field, device, port) node:reading{field=~"port_.+"}
  - record: node:port_fault_state
    help: 1 for a fault of a port. 0 for one that has ended lately, if the port reports as active.
    expr: |
      node:port_fault
      or (0 * last_over_time(node:port_fault[<<fault_window>>]) and on (cluster, node, device, port) node:reading{field="active_port"}
        unless on (cluster, node, field, device, port) node:port_fault)
  - record: pod:node_share
    unit: ratio
    help: A pod's part of its node's traffic, by its cards, if its job has the node to itself.
    expr: |
      sum by (cluster, namespace, training_job, pod, node) (card:share and on (cluster, node) node:job)
      / on (cluster, node) group_left sum by (cluster, node) (card:share)

  - record: pod:rdma_receive_bytes_per_second
    unit: bytes_per_second
    help: Bytes received over InfiniBand or EFA, on a node that the job has to itself.
    expr: pod:node_share * on (cluster, node) group_left node:reading{field="rdma_receive"}
  - record: job:rdma_receive_bytes_per_second
    unit: bytes_per_second
    help: Bytes received over InfiniBand or EFA, the sum over a job's pods.
    expr: sum by (cluster, namespace, training_job) (pod:rdma_receive_bytes_per_second)

  - record: pod:rdma_transmit_bytes_per_second
    unit: bytes_per_second
    help: Bytes sent over InfiniBand or EFA, on a node that the job has to itself.
    expr: pod:node_share * on (cluster, node) group_left node:reading{field="rdma_transmit"}
  - record: job:rdma_transmit_bytes_per_second
    unit: bytes_per_second
    help: Bytes sent over InfiniBand or EFA, the sum over a job's pods.
    expr: sum by (cluster, namespace, training_job) (pod:rdma_transmit_bytes_per_second)

  - record: pod:parallel_fs_read_bytes_per_second
    unit: bytes_per_second
    help: Bytes read from NFS or Lustre, on a node that the job has to itself.
    expr: pod:node_share * on (cluster, node) group_left node:reading{field="parallel_fs_read"}
  - record: job:parallel_fs_read_bytes_per_second
    unit: bytes_per_second
    help: Bytes read from NFS or Lustre, the sum over a job's pods.
    expr: |
      sum by (cluster, namespace, training_job) (pod:parallel_fs_read_bytes_per_second)
      or group by (cluster, namespace, training_job) (pod:info) * on (cluster, training_job) group_left sum by (cluster, training_job) (
        label_replace(rate(lustre_job_read_bytes_total[<<rate_window>>]), "training_job", "$1", "jobid", "(.+)"))

  - record: pod:parallel_fs_write_bytes_per_second
    unit: bytes_per_second
    help: Bytes written to NFS or Lustre, on a node that the job has to itself.
    expr: pod:node_share * on (cluster, node) group_left node:reading{field="parallel_fs_write"}
  - record: job:parallel_fs_write_bytes_per_second
    unit: bytes_per_second
    help: Bytes written to NFS or Lustre, the sum over a job's pods.
    expr: |
      sum by (cluster, namespace, training_job) (pod:parallel_fs_write_bytes_per_second)
      or group by (cluster, namespace, training_job) (pod:info) * on (cluster, training_job) group_left sum by (cluster, training_job) (
        label_replace(rate(lustre_job_write_bytes_total[<<rate_window>>]), "training_job", "$1", "jobid", "(.+)"))

  # ---- Inference servers, which reserve their memory at the start. ----

  - record: instance:inference_server
    help: Each inference server, with the `host` of its address. Always 1.
    expr: |
      label_replace(group by (cluster, namespace, pod, node, instance) (
          {__name__=~"(ray_)?vllm[:_]num_requests_running|sglang[:_]num_running_reqs|tgi_queue_size|nv_inference_pending_request_count|trtllm_num_requests_running"}),
        "host", "$1", "instance", "(.+?)(:[0-9]+)?")
  - record: node:inference_server
    help: Each node that runs one, by the server's labels, its pod or its address. Always 1.
    expr: |
      group by (cluster, node) (
        instance:inference_server{node!=""}
        or label_replace(instance:inference_server{host!=""}, "node", "$1", "host", "(.+)")
        or pod:info and on (cluster, namespace, pod) instance:inference_server{pod!=""}
        or label_replace(node:exporter, "host", "$1", "instance", "(.+?)(:[0-9]+)?") and on (cluster, host) instance:inference_server{host!=""})

  # ---- Alerts. ----
  # Each compares a value that is 0 only where data shows health. Where the data is missing there is
  # no value, so the alert ends as "data stopped", not as recovered. `+ 0` drops a metric name, so that
  # both sides of an `or` give the same series.

  - alert: GpuXidCardLost
    expr: card:fault_state{xid=~"79"} > 0
    incident: {rank: 11}
    labels: {severity: critical, xid_class: card_lost}
    annotations:
      summary: 'XID {{ $labels.xid }} on card {{ $labels.gpu }} of {{ $labels.node }}{{ with $labels.training_job }} (job {{ . }}){{ end }}: the card has dropped off the bus'
      action: Drain the node and reboot it. If it happens again, have the card reseated or replaced.

  - alert: GpuXidMemory
    expr: card:fault_state{xid=~"48|64|95|140"} > 0
    incident: {rank: 12}
    labels: {severity: critical, xid_class: memory}
    annotations:
      summary: 'XID {{ $labels.xid }} on card {{ $labels.gpu }} of {{ $labels.node }}{{ with $labels.training_job }} (job {{ . }}){{ end }}: its memory has an error that was not contained'
      action: Drain the node, reset the card and run `dcgmi diag -r 3`. Restart the job from its last checkpoint.

  - alert: GpuXidDriver
    expr: card:fault_state{xid=~"62|109|119|120|143"} > 0
    incident:
      rank: 13
      caused_by:
        - {alerts: [GpuXidCardLost], equal: [uuid, node, cluster]}
    labels: {severity: critical, xid_class: driver}
    annotations:
      summary: 'XID {{ $labels.xid }} on card {{ $labels.gpu }} of {{ $labels.node }}{{ with $labels.training_job }} (job {{ . }}){{ end }}: its firmware or driver has stopped'
      action: Drain the node and reset the card. Keep the output of nvidia-bug-report.sh.

  - alert: GpuXidInterconnect
    expr: card:fault_state{xid=~"74|14[4-9]|150"} > 0
    incident:
      rank: 14
      caused_by:
        - {alerts: [GpuXidCardLost], equal: [node, cluster]}
    labels: {severity: critical, xid_class: interconnect}
    annotations:
      summary: 'XID {{ $labels.xid }} on card {{ $labels.gpu }} of {{ $labels.node }}{{ with $labels.training_job }} (job {{ . }}){{ end }}: an NVLink has failed'
      action: Drain the node, read `nvidia-smi nvlink -e` on both ends of the link, and reset the cards.

  - alert: GpuXidContained
    expr: card:fault_state{xid=~"94"} > 0
    incident:
      rank: 20
      caused_by:
        - {alerts: [GpuXidMemory, GpuDoubleBitError], equal: [uuid, node, cluster]}
    labels: {severity: warning, xid_class: contained}
    annotations:
      summary: 'XID {{ $labels.xid }} on card {{ $labels.gpu }} of {{ $labels.node }}{{ with $labels.training_job }} (job {{ . }}){{ end }}: a memory error has ended the process that used it'
      action: Restart the job, and open a ticket to reset the card when it is free.

  - alert: GpuXidApplication
    expr: card:fault_state{xid=~"13|31|32|69"} > 0
    incident:
      rank: 40
      caused_by:
        - {alerts: [GpuXidCardLost, GpuXidMemory, GpuXidDriver, GpuXidInterconnect, GpuDoubleBitError, GpuXidContained],
           equal: [uuid, node, cluster]}
        - {alerts: [GpuXidCardLost, GpuXidMemory, GpuXidDriver, GpuXidInterconnect, GpuDoubleBitError, GpuXidContained],
           equal: [training_job, namespace, cluster]}
    labels: {severity: warning, xid_class: application}
    annotations:
      summary: 'XID {{ $labels.xid }} on card {{ $labels.gpu }} of {{ $labels.node }}{{ with $labels.training_job }} (job {{ . }}){{ end }}: most likely a bug in the application'
      action: Restart the job and look for a bad memory access. Suspect the card only if other jobs fail on it too.

  - alert: GpuXidEarlyWarning
    expr: card:fault_state{xid=~"63|92"} > 0
    labels: {severity: info, xid_class: early_warning}
    annotations:
      summary: 'XID {{ $labels.xid }} on card {{ $labels.gpu }} of {{ $labels.node }}{{ with $labels.training_job }} (job {{ . }}){{ end }}: its memory is wearing'
      action: Nothing at once. Open a ticket to reset the card when it is free, and watch for more.

  # 43, 45 and 154 follow other errors. The gauge holds only the last code, so they may be all that is seen.
  - alert: GpuXidRecoveryNeeded
    expr: card:fault_state{xid="154"} > 0
    incident:
      rank: 33
      caused_by:
        - {alerts: [GpuXidCardLost, GpuXidMemory, GpuXidDriver, GpuXidInterconnect, GpuDoubleBitError, GpuXidContained, GpuMissing],
           equal: [node, cluster]}
    labels: {severity: warning, xid_class: follow_up}
    annotations:
      summary: 'XID {{ $labels.xid }} on card {{ $labels.gpu }} of {{ $labels.node }}{{ with $labels.training_job }} (job {{ . }}){{ end }}: after another error, the driver may ask for a reset or a reboot'
      action: Search the node's kernel log for Xid. This code's line names the remedy, and the one before it the cause.

  # A process that is killed gives 45 too, so it is no warning.
  - alert: GpuXidFollowUp
    expr: card:fault_state{xid=~"43|45"} > 0
    incident:
      rank: 41
      caused_by:
        - alerts: &named_errors [GpuXidCardLost, GpuXidMemory, GpuXidDriver, GpuXidInterconnect, GpuDoubleBitError, GpuXidContained,
                                 GpuXidRecoveryNeeded, GpuXidApplication, GpuMissing]
          equal: [node, cluster]
        - {alerts: *named_errors, equal: [training_job, namespace, cluster]}
    labels: {severity: info, xid_class: follow_up}
    annotations:
      summary: 'XID {{ $labels.xid }} on card {{ $labels.gpu }} of {{ $labels.node }}{{ with $labels.training_job }} (job {{ . }}){{ end }}: its work was stopped, perhaps after an error whose code was overwritten'
      action: Unless the job was ended on purpose, search the node's kernel log for the Xid before this one. Turn on DCGM_EXP_XID_ERRORS_COUNT to see every code.

  - alert: GpuXidOther
    expr: card:fault_state{fault="xid", xid!~"13|31|32|43|45|48|62|63|64|69|74|79|92|94|95|109|119|120|140|14[3-9]|150|154"} > 0
    labels: {severity: info, xid_class: other}
    annotations:
      summary: 'XID {{ $labels.xid }} on card {{ $labels.gpu }} of {{ $labels.node }}{{ with $labels.training_job }} (job {{ . }}){{ end }}'
      action: Look the code up in NVIDIA's XID catalogue, and read the node's kernel log around it.

  - alert: GpuDoubleBitError
    expr: card:fault_state{fault="double_bit_error"} > 0
    incident:
      rank: 15
      caused_by:
        - {alerts: [GpuXidMemory], equal: [uuid, node, cluster]}
    labels: {severity: critical}
    annotations:
      summary: 'Card {{ $labels.gpu }} of {{ $labels.node }}{{ with $labels.training_job }} (job {{ . }}){{ end }} has a new uncorrectable memory error'
      action: Drain the node and reset the card. Restart the job from a checkpoint older than the error.

  - alert: GpuRowRemapFailed
    expr: card:fault_state{fault="remap_failed"} > 0
    incident:
      rank: 16
      caused_by:
        - {alerts: [GpuXidMemory, GpuDoubleBitError], equal: [uuid, node, cluster]}
    labels: {severity: critical}
    annotations:
      summary: 'Card {{ $labels.gpu }} of {{ $labels.node }}{{ with $labels.training_job }} (job {{ . }}){{ end }} could not repair its memory'
      action: Take the card out of service and have it replaced.

  - alert: GpuRowRemapPending
    expr: card:fault_state{fault="remap_pending"} > 0
    labels: {severity: warning}
    annotations:
      summary: 'Card {{ $labels.gpu }} of {{ $labels.node }}{{ with $labels.training_job }} (job {{ . }}){{ end }} has a memory repair waiting'
      action: Open a ticket to reset the card when it is free. The repair takes effect then.

  - alert: GpuSingleBitErrors
    expr: card:fault_state{fault="single_bit_errors"} > 0
    labels: {severity: info}
    annotations:
      summary: 'Card {{ $labels.gpu }} of {{ $labels.node }}{{ with $labels.training_job }} (job {{ . }}){{ end }} is correcting more and more memory errors'
      action: Open a ticket to run `dcgmi diag -r 3` when the card is free.

  # The exporter hides a card while it has no MIG slice. Slices cannot be changed under a job.
  - alert: GpuMissing
    expr: |
      (
        card:fault_state{fault="missing"}
        unless on (cluster, node) node:maintenance
        unless on (cluster, node, uuid) (
          card:missing{training_job=""}
          and on (cluster, node) last_over_time(gpu:source{GPU_I_ID!=""}[<<mig_window>>])
          and on (cluster, node, uuid) last_over_time(gpu:present[<<mig_window>>]))
      ) > 0
    for: <<missing_for>>
    incident:
      rank: 17
      caused_by:
        - {alerts: [GpuXidCardLost, GpuXidDriver], equal: [uuid, node, cluster]}
    labels: {severity: critical}
    annotations:
      summary: 'Card {{ $labels.gpu }} of {{ $labels.node }}{{ with $labels.training_job }} (job {{ . }}){{ end }} has stopped reporting, while the other cards go on'
      action: Run nvidia-smi on the node and search its kernel log for Xid. Drain and reboot it if the card is gone.

  - alert: GpuHealthCheckFailed
    expr: card:fault_state{fault="health_check"} > 0
    incident:
      rank: 18
      caused_by:
        - {alerts: [GpuXidCardLost, GpuXidMemory, GpuXidDriver, GpuXidInterconnect, GpuDoubleBitError, GpuRowRemapFailed],
           equal: [uuid, node, cluster], within: 30m}
    labels: {severity: critical}
    annotations:
      summary: 'Card {{ $labels.gpu }} of {{ $labels.node }}{{ with $labels.training_job }} (job {{ . }}){{ end }} fails the health check of DCGM'
      action: Run `dcgmi health -c` on the node to see which part fails, and drain the node.

  # A node none of whose cards report has lost its exporter, which is the next rule.
  - alert: GpuCountLow
    expr: |
      (
        (pod:gpus_missing + 0 and on (cluster, namespace, training_job) card:info and on (cluster, node) node:gpus
          or on (cluster, node) <<cards_per_node>> - node:gpus > 0
          or 0 * (pod:info and on (cluster, namespace, pod) pod:gpus_requested or node:gpus) and on (cluster, node) node:gpus)
        unless on (cluster, node) (gpu:missing or node:maintenance)
      ) > 0
    for: <<count_for>>
    incident:
      rank: 19
      caused_by:
        - {alerts: [KubernetesNodeNotReady, GpuXidCardLost, GpuXidDriver], equal: [node, cluster]}
    labels: {severity: critical}
    annotations:
      summary: >-
        {{ $labels.node }} reports {{ $value }} card(s) fewer than it
        should{{ with $labels.training_job }} (job {{ . }}){{ end }}
      action: Run nvidia-smi on the node. If all cards are there, restart its exporter; if not, drain and reboot it.

  - alert: GpuExporterSilent
    expr: (count by (cluster, node) (gpu:silent) unless node:maintenance or 0 * node:gpus) > 0
    for: <<silent_for>>
    incident:
      rank: 22
      by: [[alertname, cluster], [node, cluster]]
      caused_by:
        - {alerts: [KubernetesNodeNotReady, GpuXidCardLost, GpuXidDriver], equal: [node, cluster]}
    labels: {severity: warning}
    annotations:
      summary: '{{ $labels.node }} {{ if $value }}has stopped reporting its {{ $value }} card(s){{ else }}reports its cards again{{ end }}'
      action: Check that the node is up and its GPU exporter runs. If the node was retired, silence this.

  - alert: GpuLinkErrors
    expr: card:fault_state{fault="link_errors"} > 0
    incident:
      rank: 34
      caused_by:
        - {alerts: [GpuXidCardLost, GpuXidInterconnect], equal: [node, cluster]}
    labels: {severity: warning}
    annotations:
      summary: 'Card {{ $labels.gpu }} of {{ $labels.node }}{{ with $labels.training_job }} (job {{ . }}){{ end }} has errors on its NVLink or PCIe link'
      action: Read `nvidia-smi nvlink -e` and the PCIe replay count. If they keep growing, have the card reseated.

  - alert: FabricPortDown
    expr: (node:port_fault_state{field="port_down"} unless on (cluster, node) node:maintenance) > 0
    for: <<missing_for>>
    incident: {rank: 21}
    labels: {severity: critical}
    annotations:
      summary: '{{ $labels.device }} port {{ $labels.port }} of {{ $labels.node }}{{ with $labels.training_job }} (job {{ . }}){{ end }} was active and is down'
      action: Run ibstat on the node, and check the cable and the port of the switch. Keep new jobs off the node.

  # A reboot counts as a lost link until fault_window has passed.
  - alert: FabricPortDegraded
    expr: (node:port_fault_state{field!="port_down"} unless on (cluster, node) last_over_time(node:maintenance[<<fault_window>>])) > 0
    for: <<missing_for>>
    incident:
      rank: 35
      caused_by:
        - {alerts: [FabricPortDown], equal: [device, port, node, cluster]}
    labels: {severity: warning}
    annotations:
      summary: >-
        {{ $labels.device }} port {{ $labels.port }} of {{ $labels.node }}{{ with $labels.training_job }} (job {{ . }}){{ end }}
        {{ if eq $labels.field "port_slow" }}is slower than it was, or than its peers
        {{- else if eq $labels.field "port_errors" }}gathers errors{{ else }}has lost its link of late{{ end }}
      action: Run mlxlink on the port, then clean or replace its cable, and reset its counters.

  # It fires before the alerts of single cards, and stands for them. A hot card that has gone silent
  # has not cooled down.
  - alert: GpuCoolingFailure
    expr: |
      (
        100 * count by (cluster) (max by (cluster, node, uuid) (card:core_temperature_celsius) >= <<hot_celsius>>)
          / sum by (cluster) (node:gpus) >= <<cooling_percent>>
        and count by (cluster) (max by (cluster, node) (card:core_temperature_celsius) >= <<hot_celsius>>) >= 3
        or 0 * group by (cluster) (card:core_temperature_celsius) unless on (cluster) (
          last_over_time(card:core_temperature_celsius[<<fault_window>>]) >= <<hot_celsius>>
          unless on (cluster, node, uuid) card:core_temperature_celsius)
      ) > 0
    keep_firing_for: <<hot_for>>
    incident: {rank: 25, by: [cause, cluster]}
    labels: {severity: critical, cause: heat}
    annotations:
      summary: '{{ if $value }}{{ $value | printf "%.0f" }}% of the cards are at <<hot_celsius>> °C or more, on several nodes{{ else }}Heat is no longer widespread among the cards{{ end }}'
      action: Check the cooling of the room or the racks, not the cards. Lower the power limits until it works.

  - alert: GpuOverheating
    metric: card:core_temperature_celsius
    statistic: last
    period: 2m
    op: ">="
    levels:
      warning: {threshold: <<hot_celsius>>}
      critical: {threshold: <<too_hot_celsius>>}
    for: <<hot_for>>
    keep_firing_for: <<hot_for>>
    incident:
      rank: 30
      by: [[training_job, namespace, cluster], [node, cluster], [cause, cluster]]
      caused_by:
        - {alerts: [GpuCoolingFailure], equal: [cause, cluster]}
        # The driver can no longer slow a card that it has lost, nor trust its readings.
        - {alerts: [GpuXidCardLost], equal: [uuid, node, cluster]}
    labels: {cause: heat}
    annotations:
      summary: 'Card {{ $labels.gpu }} of {{ $labels.node }}{{ with $labels.training_job }} (job {{ . }}){{ end }} is at {{ $value }} °C'
      action: Check the node's fans, airflow and inlet temperature. If only this card is hot, have its heat sink checked.

  - alert: GpuMemoryOverheating
    expr: |
      card:info * on (cluster, node, uuid) group_left max by (cluster, node, uuid) (
        gpu:reading{field=~"MEMORY_TEMP|MEMORY_TEMP_CELSIUS|temperature_memory"})
      >= <<memory_hot_celsius>>
    for: <<hot_for>>
    keep_firing_for: <<hot_for>>
    incident:
      rank: 31
      by: [[training_job, namespace, cluster], [node, cluster], [cause, cluster]]
      caused_by:
        - {alerts: [GpuCoolingFailure], equal: [cause, cluster]}
        - {alerts: [GpuOverheating, GpuXidCardLost], equal: [uuid, node, cluster]}
    labels: {severity: warning, cause: heat}
    annotations:
      summary: 'The memory of card {{ $labels.gpu }} of {{ $labels.node }}{{ with $labels.training_job }} (job {{ . }}){{ end }} is at {{ $value }} °C'
      action: Check the node's fans and airflow. If only this card is hot, have its heat sink checked.

  # Bits 32 and 64 of the mask are thermal. The power cap, bit 4, is normal at full load.
  - alert: GpuThermalThrottling
    expr: |
      (
        group without () (card:gpu_utilization_percent >= <<idle_percent>>) and on (cluster, node, uuid) (
          floor(gpu:reading{field=~"CLOCKS_EVENT_REASONS|CLOCK_THROTTLE_REASONS|clocks_.+_reasons_active"} / 32) % 4 > 0
          or delta(gpu:reading{field="THERMAL_VIOLATION"}[<<rate_window>>]) / 1e9 > 0.05 * <<rate_window>>
          or delta(gpu:reading{field="GPU_THERMAL_THROTTLE_SECONDS_TOTAL"}[<<rate_window>>]) > 0.05 * <<rate_window>>
          or max without (field) (gpu:reading{field=~"GPU_TEMP(_CELSIUS)?"})
            >= max without (field) (gpu:reading{field=~"SLOWDOWN_TEMP|GPU_TEMP_SLOWDOWN_CELSIUS"} > 0))
        or 0 * card:gpu_utilization_percent and on (cluster, node, uuid)
          gpu:reading{field=~"CLOCKS_EVENT_REASONS|CLOCK_THROTTLE_REASONS|clocks_.+_reasons_active|.*THERMAL_.+|.*SLOWDOWN_.+"}
          unless on (cluster, node, uuid) gpu:reading{field="silent_seconds"}
      ) > 0
    for: <<hot_for>>
    keep_firing_for: <<hot_for>>
    incident:
      rank: 31
      by: [[training_job, namespace, cluster], [node, cluster], [cause, cluster]]
      caused_by:
        - {alerts: [GpuCoolingFailure], equal: [cause, cluster]}
        - {alerts: [GpuOverheating], equal: [uuid, node, cluster]}
    labels: {severity: warning, cause: heat}
    annotations:
      summary: 'Card {{ $labels.gpu }} of {{ $labels.node }}{{ with $labels.training_job }} (job {{ . }}){{ end }} is slowed down by heat'
      action: Check the node's cooling. A synchronous job runs at this card's pace, so move it if that lasts.

  # One spike lifts the P95 for a whole window, so the peaks must go on.
  # An inference server is known by its pod or, for a card without a pod, by its machine.
  - alert: GpuMemoryHigh
    expr: |
      (
        (max_over_time(card:gpu_memory_percent[<<rate_window>>]) <= <<memory_percent>>
          or quantile_over_time(0.95, card:gpu_memory_percent[<<memory_window>>]) and max_over_time(card:gpu_memory_percent[<<rate_window>>]))
        unless on (cluster, namespace, pod) instance:inference_server{pod!=""}
        unless on (cluster, node, pod) node:inference_server
      ) > <<memory_percent>>
    for: <<memory_for>>
    labels: {severity: warning}
    annotations:
      summary: 'The memory of card {{ $labels.gpu }} of {{ $labels.node }}{{ with $labels.training_job }} (job {{ . }}){{ end }} is {{ $value | printf "%.0f" }}% full (P95)'
      action: Lower the batch size or the sequence length, or turn on activation checkpointing, before the job runs out.

  # A ramp at the start, or one step, does not grow alike in two windows in a row.
  - alert: GpuMemoryRunningOut
    expr: |
      (
        card:gpu_memory_percent + 0
        and predict_linear(card:gpu_memory_percent[<<memory_window>>], <<memory_horizon>>) > 100
        and deriv(card:gpu_memory_percent[<<memory_window>>] offset <<memory_window>>) > (deriv(card:gpu_memory_percent[<<memory_window>>]) > 0) / 3
        or 0 * card:gpu_memory_percent unless on (cluster, node, uuid) gpu:reading{field="silent_seconds"}
      ) > 0
    for: <<memory_for>>
    labels: {severity: warning}
    annotations:
      summary: >-
        The memory of card {{ $labels.gpu }} of {{ $labels.node }}{{ with $labels.training_job }} (job {{ . }}){{ end }}
        {{ if $value }}is {{ $value | printf "%.0f" }}% full, and will run out within <<memory_horizon>>{{ else }}is no longer running out{{ end }}
      action: Save a checkpoint now. Look for tensors that are kept from step to step, such as a loss with its graph.

  # A pod without a limit may grow past its request.
  - alert: JobMemoryRunningOut
    expr: |
      (
        pod:memory_percent + 0
        and predict_linear(pod:memory_percent[<<memory_window>>], <<memory_horizon>>) > 100
        and deriv(pod:memory_percent[<<memory_window>>] offset <<memory_window>>) > (deriv(pod:memory_percent[<<memory_window>>]) > 0) / 3
        unless on (cluster, namespace, pod) (
          kube_pod_container_resource_requests{resource="memory"} unless on (cluster, namespace, pod) kube_pod_container_resource_limits{resource="memory"})
        or 0 * pod:memory_percent and on (cluster, namespace, pod)
          timestamp(container_memory_working_set_bytes) >= time() - <<rate_window>> / 2
      ) > 0
    for: <<memory_for>>
    labels: {severity: warning}
    annotations:
      summary: >-
        Pod {{ $labels.pod }} on {{ $labels.node }} (job {{ $labels.training_job }})
        {{ if $value }}has used {{ $value | printf "%.0f" }}% of its memory, and will run out within <<memory_horizon>>{{ else }}is no longer running out of memory{{ end }}
      action: Save a checkpoint now. Look for a leak in the data loader's workers, or raise the limit.

  - alert: GpuIdle
    expr: |
      (
        sum by (cluster, namespace, training_job) (card:long_idle{training_job!=""})
        or 0 * group by (cluster, namespace, training_job) (
          last_over_time(card:gpu_idle{training_job!=""}[<<rate_window>>]) and on (cluster, node, uuid) card:gpu_idle)
      ) > 0
    incident:
      rank: 90
      caused_by:
        - {alerts: [GpuXidCardLost, GpuXidMemory, GpuXidDriver, GpuXidInterconnect, GpuDoubleBitError, GpuMissing, GpuCountLow, FabricPortDown],
           equal: [training_job, namespace, cluster], within: 1h}
        - {alerts: [TrainingHung, TrainingRestartLoop, TrainingPending, KubernetesContainerCannotStart, KubernetesRestartLoop, KubernetesPodPending],
           equal: [training_job, namespace, cluster]}
    labels: {severity: warning}
    annotations:
      summary: >-
        {{ $job := printf "{cluster=%q, namespace=%q, training_job=%q}" $labels.cluster $labels.namespace $labels.training_job -}}
        Job {{ $labels.training_job }} has left {{ $value | printf "%.3g" }} card(s) idle for <<idle_window>>
        {{- with query (printf "topk(1, card:long_idle%s)" $job) }}, such as card {{ . | first | label "gpu" }} of {{ . | first | label "node" }}{{ end }}
        {{- with query (printf "sum_over_time(job:gpus_idle%s[1d:1m]) / 60" $job) }}: {{ . | first | value | printf "%.1f" }} GPU-hours wasted in the last day{{ end }}
        {{- with query (printf "sum_over_time(job:idle_cost_per_hour%s[1d:1m]) / 60 and job:idle_cost_per_hour" $job) }},
        which cost {{ . | first | value | printf "%.2f" }} {{ . | first | label "currency" }}{{ end }}
      action: Ask the job's owner to end it or to ask for fewer cards. If it should be working, look at its data loading.

  # Where no scheduler hands cards out, whoever has the machine holds them.
  - alert: GpuMachineIdle
    expr: |
      (
        (count by (cluster, node) (card:long_idle{training_job=""}) or 0 * group by (cluster, node) (card:gpu_idle))
        unless on (cluster) (
          last_over_time(gpu:source{pod!=""}[<<missing_window>>])
          or last_over_time(gpu:claim[<<missing_window>>])
          or kube_node_info)
      ) > 0
    incident: {by: []}
    labels: {severity: info}
    annotations:
      summary: >-
        {{ $value }} card(s) of {{ $labels.node }} have been idle for <<idle_window>>
        {{- with query (printf "sum by (currency) (card:price_per_hour{cluster=%q, node=%q} and ignoring (currency) card:long_idle)" $labels.cluster $labels.node) }},
        at {{ . | first | value | printf "%.2f" }} {{ . | first | label "currency" }} an hour{{ end }}
      action: Give the machine work, or shut it down if it is paid for by the hour.
