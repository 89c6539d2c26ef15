name: inference
description: Series for each model and alerts on latency, errors, tokens and the KV cache, for vLLM, SGLang, TensorRT-LLM, Triton, TGI, Ray Serve and your own histograms.
interval: 30s
incident:
  by: [[model_name, namespace, cluster], [node, cluster]]
  caused_by: []  # nothing stands for an alert unless its rule says so

params:
  rate_window: {default: 5m, description: What rates and quantiles cover. At least two scrape intervals.}
  silent_window: {default: 1h, description: How long a silent server still counts as one of its model.}
  gone_for: {default: 2m, description: How long a model must have no server that reports.}
  min_requests_per_second: {default: 0.05, description: "The traffic below which a model's latency, errors and objectives are not judged."}
  first_token_seconds: {default: 2.5, description: The longest good time to the first token. Best a bucket's bound.}
  latency_seconds: {default: 30, description: The longest good time of a whole request. Best a bucket's bound.}
  latency_for: {default: 5m, description: How long a P95 must be too high.}
  error_percent: {default: 5, description: The share of failed requests that is too high.}
  error_for: {default: 2m, description: How long it must be.}
  latency_objective_percent: {default: 99, description: The share of requests that should meet first_token_seconds and latency_seconds.}
  success_objective_percent: {default: 99.5, description: The share of requests that should not fail.}
  objective_window: {default: 30d, description: What the budgets of the objectives cover.}
  burn_for: {default: 2m, description: How long the budget of an objective must burn.}
  min_tokens_per_second: {default: 5, description: The slowest good generation for one request.}
  drop_percent: {default: 50, description: "The share of its usual level below which throughput, or the cache's hit rate, has dropped."}
  baseline_window: {default: 6h, description: The past whose median is the usual level.}
  drop_for: {default: 10m, description: How long tokens must be slow or a level low.}
  kv_cache_percent: {default: 90, description: The fullness at which the KV cache may be the limit.}
  kv_cache_for: {default: 5m, description: How long it must be full and under pressure.}
  stall_window: {default: 3m, description: How long a server with requests must make no token. At least two scrape intervals.}
  stall_for: {default: 1m, description: How much longer it must stand still.}
  pod_request_seconds: {default: 0.5, description: The highest good P95 of inference_request_duration_seconds.}
  pod_token_seconds: {default: 0.1, description: The highest good P95 of token_processing_duration_seconds.}
  pod_memory_bytes: {default: 30e9, description: The highest good P95 of gpu_memory_usage_bytes. It must lie below the last bucket.}
  restore_seconds: {default: 30, description: The highest good P95 of checkpoint_restore_duration_seconds.}
  restore_window: {default: 30m, description: What that P95 covers.}

# (ray_)?vllm[:_] matches vLLM's names and both of their spellings under Ray. SGLang and TensorRT-LLM
# share many of them, and nv_ is Triton's. Each label_replace(label_join(...)) sets `model_name`, where
# a series lacks it, to Ray Serve's `application`, to `model`, or else to `job`; for your own
# histograms, also to a dimension or the namespace of CloudWatch EMF.
rules:
  # ---- Which servers report. A model is not called healthy while one of them does not. ----

  - record: inference:server_age_seconds
    unit: seconds
    help: The age of a server's latest sample.
    expr: |
      time() - max by (cluster, namespace, model_name, job, instance, pod) (label_replace(label_join(
          timestamp({__name__=~"((ray_)?vllm|sglang|trtllm)[:_]num_requests_running"})
          or timestamp({__name__=~"((ray_)?vllm|sglang|trtllm)[:_]request_success_total"})
          or timestamp({__name__=~"((ray_)?vllm|sglang|trtllm)[:_]generation_tokens_total"})
          or timestamp({__name__=~"(ray_)?vllm[:_]kv_cache_usage_perc"})
          or timestamp({__name__=~"(ray_)?vllm[:_]gpu_cache_usage_perc"})
          or timestamp({__name__=~"((ray_)?vllm|sglang|trtllm)[:_]e2e_request_latency_seconds(_bucket)?", le=~"[+]Inf|"})
          or timestamp({__name__=~"((ray_)?vllm|sglang|trtllm)[:_]time_to_first_token_seconds(_bucket)?", le=~"[+]Inf|"})
          or timestamp({__name__=~"sglang[:_]num_running_reqs"})
          or timestamp({__name__=~"sglang[:_]num_requests_total"})
          or timestamp({__name__=~"sglang[:_]token_usage"})
          or timestamp(trtllm_kv_cache_utilization)
          or timestamp(trtllm_request_error_total)
          or timestamp(nv_inference_request_success)
          or timestamp(nv_trt_llm_kv_cache_block_metrics{kv_cache_block_type="max"})
          or timestamp(tgi_request_count)
          or timestamp(tgi_queue_size)
          or timestamp(ray_serve_num_http_requests_total{route!~"/-/.*"})
          or timestamp(inference_request_duration_seconds_bucket{le="+Inf"})
          or timestamp(inference_request_duration_seconds) and histogram_count(inference_request_duration_seconds),
        "model_name", ";", "model_name", "application", "model", "ModelName", "job", "ServiceName", "aws_namespace"), "model_name", "$1", "model_name", "(?:;|Unknown;)*([^;]*).*"))

  # A server whose target was removed has left its model. One whose target is down has not, nor
  # has one whose last sample only grew too old to be seen.
  - record: inference:server_reporting
    help: 1 for a server with recent samples, and 0 for one that has gone silent or cannot be scraped.
    expr: |
      inference:server_age_seconds <= bool <<rate_window>> / 2
      or (0 * last_over_time(inference:server_age_seconds[<<silent_window>>]) and on (cluster, job, instance) up == 0)
      or 0 * (last_over_time(inference:server_age_seconds[<<silent_window>>]) >= 3m)

  - record: inference:model_reporting
    help: Each model all of whose servers report. Always 1.
    expr: min by (cluster, namespace, model_name) (inference:server_reporting) == 1

  # ---- Which servers were removed on purpose. ----

  - record: inference:server_seen_seconds
    unit: seconds
    help: The time, for each server that reports.
    expr: time() * (inference:server_reporting == 1)

  # A ReplicaSet is named after its Deployment, with a hash at the end.
  - record: inference:server_workload
    help: The Deployment or StatefulSet of each server that reports. Always 1.
    expr: |
      (inference:server_reporting == 1) * on (cluster, namespace, pod) group_left (deployment, statefulset) topk by (cluster, namespace, pod) (1,
        label_replace(kube_pod_owner{owner_kind="ReplicaSet"}, "deployment", "$1", "owner_name", "(.+)-.+")
          and on (cluster, namespace, deployment) kube_deployment_spec_replicas
        or label_replace(kube_pod_owner{owner_kind="StatefulSet"}, "statefulset", "$1", "owner_name", "(.+)")
          and on (cluster, namespace, statefulset) kube_statefulset_replicas)

  # A workload is gone only if kube-state-metrics is not. A target has changed its model only if all
  # that it reports is new, since one of several models may fail by itself.
  - record: inference:server_removed_seconds
    unit: seconds
    help: The time, for each silent server whose workload was deleted, was scaled to zero or has other servers, or whose target has changed its model.
    expr: |
      time() * group without (deployment, statefulset) (
        (
          last_over_time(inference:server_workload[<<silent_window>>])
            unless on (cluster, namespace, deployment, statefulset) (kube_deployment_spec_replicas > 0 or kube_statefulset_replicas > 0)
            and on (cluster) kube_pod_owner
            unless on (cluster) up{job=~".*kube-state-metrics.*"} == 0
          or last_over_time(inference:server_workload[<<silent_window>>]) and on (cluster, namespace, deployment, statefulset) inference:server_workload
          or last_over_time(inference:server_seen_seconds{instance!=""}[<<silent_window>>]) < on (cluster, namespace, job, instance, pod) group_left
            min without (model_name) (min_over_time(inference:server_seen_seconds[<<silent_window>>]) and inference:server_seen_seconds)
        ) unless ignoring (deployment, statefulset) inference:server_seen_seconds)

  - record: inference:model_removed
    help: Each model all of whose servers were removed. Always 1.
    expr: |
      group by (cluster, namespace, model_name) (last_over_time(inference:server_removed_seconds[<<silent_window>>]))
      unless on (cluster, namespace, model_name) (
        last_over_time(inference:server_seen_seconds[<<silent_window>>])
          unless last_over_time(inference:server_removed_seconds[<<silent_window>>]) > last_over_time(inference:server_seen_seconds[<<silent_window>>]))

  # ---- Latency. Servers differ in their buckets, so `server` keeps them apart. SGLang and
  # TensorRT-LLM go with vLLM, whose names they have, and differ from it in `engine_type`. ----

  - record: inference:first_token_bucket:rate
    help: First tokens a second, by model and cumulative bucket of seconds.
    labels: {server: vllm}
    expr: |
      sum by (cluster, namespace, model_name, engine_type, le) (label_replace(label_join(
          rate({__name__=~"((ray_)?vllm|sglang|trtllm)[:_]time_to_first_token_seconds_bucket"}[<<rate_window>>]),
        "model_name", ";", "model_name", "application", "model", "job"), "model_name", "$1", "model_name", ";*([^;]*).*"))

  - record: inference:latency_bucket:rate
    help: Requests a second, by model, kind of server and cumulative bucket of seconds.
    labels: {server: vllm}
    expr: |
      sum by (cluster, namespace, model_name, engine_type, le) (label_replace(label_join(
          rate({__name__=~"((ray_)?vllm|sglang|trtllm)[:_]e2e_request_latency_seconds_bucket"}[<<rate_window>>]),
        "model_name", ";", "model_name", "application", "model", "job"), "model_name", "$1", "model_name", ";*([^;]*).*"))
  - record: inference:latency_bucket:rate
    help: Requests a second, by model, kind of server and cumulative bucket of seconds.
    labels: {server: tgi}
    expr: |
      sum by (cluster, namespace, model_name, le) (label_replace(label_join(
          rate(tgi_request_duration_bucket[<<rate_window>>]),
        "model_name", ";", "model_name", "application", "model", "job"), "model_name", "$1", "model_name", ";*([^;]*).*"))
  - record: inference:latency_bucket:rate
    help: Requests a second, by model, kind of server and cumulative bucket of seconds.
    labels: {server: own}
    expr: |
      sum by (cluster, namespace, model_name, le) (label_replace(label_join(
          rate(inference_request_duration_seconds_bucket[<<rate_window>>]),
        "model_name", ";", "model_name", "application", "model", "ModelName", "job", "ServiceName", "aws_namespace"), "model_name", "$1", "model_name", "(?:;|Unknown;)*([^;]*).*"))

  - record: inference:latency_ms_bucket:rate
    help: Ray Serve's requests a second, by application and cumulative bucket of milliseconds.
    expr: |
      sum by (cluster, namespace, model_name, le) (label_replace(label_join(
          rate(ray_serve_http_request_latency_ms_bucket{route!~"/-/.*"}[<<rate_window>>]),
        "model_name", ";", "model_name", "application", "model", "job"), "model_name", "$1", "model_name", ";*([^;]*).*"))

  # The same from native histograms, which cannot be added to classic ones: `buckets` keeps them
  # apart. Where a server sends both, the classic one counts. Custom and exponential buckets have
  # no sum, so the servers of a model that has both stay apart.
  - record: inference:first_token:rate
    help: First tokens a second, by model, as a native histogram of seconds.
    labels: {server: vllm, buckets: native}
    expr: |
      sum by (cluster, namespace, model_name, engine_type) (label_replace(label_join(
          rate({__name__=~"((ray_)?vllm|sglang|trtllm)[:_]time_to_first_token_seconds"}[<<rate_window>>])
          unless ignoring (le) rate({__name__=~"((ray_)?vllm|sglang|trtllm)[:_]time_to_first_token_seconds_bucket", le="+Inf"}[<<rate_window>>]),
        "model_name", ";", "model_name", "application", "model", "job"), "model_name", "$1", "model_name", ";*([^;]*).*"))
      or on (cluster, namespace, model_name, engine_type) label_replace(label_join(
          rate({__name__=~"((ray_)?vllm|sglang|trtllm)[:_]time_to_first_token_seconds"}[<<rate_window>>])
          unless ignoring (le) rate({__name__=~"((ray_)?vllm|sglang|trtllm)[:_]time_to_first_token_seconds_bucket", le="+Inf"}[<<rate_window>>]),
        "model_name", ";", "model_name", "application", "model", "job"), "model_name", "$1", "model_name", ";*([^;]*).*")

  - record: inference:latency:rate
    help: Requests a second, by model and kind of server, as a native histogram of seconds.
    labels: {server: vllm, buckets: native}
    expr: |
      sum by (cluster, namespace, model_name, engine_type) (label_replace(label_join(
          rate({__name__=~"((ray_)?vllm|sglang|trtllm)[:_]e2e_request_latency_seconds"}[<<rate_window>>])
          unless ignoring (le) rate({__name__=~"((ray_)?vllm|sglang|trtllm)[:_]e2e_request_latency_seconds_bucket", le="+Inf"}[<<rate_window>>]),
        "model_name", ";", "model_name", "application", "model", "job"), "model_name", "$1", "model_name", ";*([^;]*).*"))
      or on (cluster, namespace, model_name, engine_type) label_replace(label_join(
          rate({__name__=~"((ray_)?vllm|sglang|trtllm)[:_]e2e_request_latency_seconds"}[<<rate_window>>])
          unless ignoring (le) rate({__name__=~"((ray_)?vllm|sglang|trtllm)[:_]e2e_request_latency_seconds_bucket", le="+Inf"}[<<rate_window>>]),
        "model_name", ";", "model_name", "application", "model", "job"), "model_name", "$1", "model_name", ";*([^;]*).*")
  - record: inference:latency:rate
    help: Requests a second, by model and kind of server, as a native histogram of seconds.
    labels: {server: tgi, buckets: native}
    expr: |
      sum by (cluster, namespace, model_name) (label_replace(label_join(
          rate(tgi_request_duration[<<rate_window>>])
          unless ignoring (le) rate(tgi_request_duration_bucket{le="+Inf"}[<<rate_window>>]),
        "model_name", ";", "model_name", "application", "model", "job"), "model_name", "$1", "model_name", ";*([^;]*).*"))
      or on (cluster, namespace, model_name) label_replace(label_join(
          rate(tgi_request_duration[<<rate_window>>])
          unless ignoring (le) rate(tgi_request_duration_bucket{le="+Inf"}[<<rate_window>>]),
        "model_name", ";", "model_name", "application", "model", "job"), "model_name", "$1", "model_name", ";*([^;]*).*")
  - record: inference:latency:rate
    help: Requests a second, by model and kind of server, as a native histogram of seconds.
    labels: {server: own, buckets: native}
    expr: |
      sum by (cluster, namespace, model_name) (label_replace(label_join(
          rate(inference_request_duration_seconds[<<rate_window>>]) and histogram_count(rate(inference_request_duration_seconds[<<rate_window>>]))
          unless ignoring (le) rate(inference_request_duration_seconds_bucket{le="+Inf"}[<<rate_window>>]),
        "model_name", ";", "model_name", "application", "model", "ModelName", "job", "ServiceName", "aws_namespace"), "model_name", "$1", "model_name", "(?:;|Unknown;)*([^;]*).*"))
      or on (cluster, namespace, model_name) label_replace(label_join(
          rate(inference_request_duration_seconds[<<rate_window>>]) and histogram_count(rate(inference_request_duration_seconds[<<rate_window>>]))
          unless ignoring (le) rate(inference_request_duration_seconds_bucket{le="+Inf"}[<<rate_window>>]),
        "model_name", ";", "model_name", "application", "model", "ModelName", "job", "ServiceName", "aws_namespace"), "model_name", "$1", "model_name", "(?:;|Unknown;)*([^;]*).*")

  - record: inference:latency_ms:rate
    help: Ray Serve's requests a second, by application, as a native histogram of milliseconds.
    labels: {buckets: native}
    expr: |
      sum by (cluster, namespace, model_name) (label_replace(label_join(
          rate(ray_serve_http_request_latency_ms{route!~"/-/.*"}[<<rate_window>>])
          unless ignoring (le) rate(ray_serve_http_request_latency_ms_bucket{le="+Inf"}[<<rate_window>>]),
        "model_name", ";", "model_name", "application", "model", "job"), "model_name", "$1", "model_name", ";*([^;]*).*"))
      or on (cluster, namespace, model_name) label_replace(label_join(
          rate(ray_serve_http_request_latency_ms{route!~"/-/.*"}[<<rate_window>>])
          unless ignoring (le) rate(ray_serve_http_request_latency_ms_bucket{le="+Inf"}[<<rate_window>>]),
        "model_name", ";", "model_name", "application", "model", "job"), "model_name", "$1", "model_name", ";*([^;]*).*")

  # An idle server gives 0/0, which `>= 0` drops.
  - record: model:time_to_first_token_p95_seconds
    unit: seconds
    help: The P95 of the time to the first token. For TGI it is an estimate, the sum of the P95 of queueing and of prefill.
    expr: |
      max by (cluster, namespace, model_name) (histogram_quantile(0.95, inference:first_token_bucket:rate or inference:first_token:rate) >= 0)
      or max by (cluster, namespace, model_name) (label_replace(label_join(
          histogram_quantile(0.95, rate(nv_inference_first_response_histogram_ms_bucket[<<rate_window>>]) or ignoring (le) rate(nv_inference_first_response_histogram_ms[<<rate_window>>])) / 1000 >= 0,
        "model_name", ";", "model_name", "application", "model", "job"), "model_name", "$1", "model_name", ";*([^;]*).*"))
      or (
        histogram_quantile(0.95, sum by (cluster, namespace, model_name, le) (label_replace(label_join(
          rate(tgi_request_queue_duration_bucket[<<rate_window>>]),
        "model_name", ";", "model_name", "application", "model", "job"), "model_name", "$1", "model_name", ";*([^;]*).*")))
        or max by (cluster, namespace, model_name) (label_replace(label_join(
          histogram_quantile(0.95, rate(tgi_request_queue_duration[<<rate_window>>])),
        "model_name", ";", "model_name", "application", "model", "job"), "model_name", "$1", "model_name", ";*([^;]*).*")))
      + (
        histogram_quantile(0.95, sum by (cluster, namespace, model_name, le) (label_replace(label_join(
          rate(tgi_batch_inference_duration_bucket{method="prefill"}[<<rate_window>>]),
        "model_name", ";", "model_name", "application", "model", "job"), "model_name", "$1", "model_name", ";*([^;]*).*")))
        or max by (cluster, namespace, model_name) (label_replace(label_join(
          histogram_quantile(0.95, rate(tgi_batch_inference_duration{method="prefill"}[<<rate_window>>])),
        "model_name", ";", "model_name", "application", "model", "job"), "model_name", "$1", "model_name", ";*([^;]*).*"))) >= 0

  - record: model:latency_p95_seconds
    unit: seconds
    help: The P95 of the time of a whole request.
    expr: |
      max by (cluster, namespace, model_name) (
        histogram_quantile(0.95, inference:latency_bucket:rate or inference:latency:rate) >= 0
        or histogram_quantile(0.95, inference:latency_ms_bucket:rate or inference:latency_ms:rate) / 1000 >= 0)

  # Inside its bucket a P95 is a guess. These series are exact, and alerts need their word too.
  - record: inference:first_tokens:rate
    help: The first tokens a second whose time is known.
    expr: |
      sum by (cluster, namespace, model_name) (
        histogram_count_above(-Inf, inference:first_token_bucket:rate or inference:first_token:rate) >= 0
        or label_replace(label_join(
          histogram_count_above(-Inf, rate(nv_inference_first_response_histogram_ms_bucket[<<rate_window>>]) or ignoring (le) rate(nv_inference_first_response_histogram_ms[<<rate_window>>])) >= 0,
        "model_name", ";", "model_name", "application", "model", "job"), "model_name", "$1", "model_name", ";*([^;]*).*"))

  - record: inference:late_first_tokens:rate
    help: Those of them that lie in buckets wholly above first_token_seconds.
    expr: |
      sum by (cluster, namespace, model_name) (label_replace(label_join(
          histogram_count_above(<<first_token_seconds>>,
            rate({__name__=~"((ray_)?vllm|sglang|trtllm)[:_]time_to_first_token_seconds_bucket"}[<<rate_window>>])
            or ignoring (le) rate({__name__=~"((ray_)?vllm|sglang|trtllm)[:_]time_to_first_token_seconds"}[<<rate_window>>])) >= 0
          or histogram_count_above(<<first_token_seconds>> * 1000,
            rate(nv_inference_first_response_histogram_ms_bucket[<<rate_window>>]) or ignoring (le) rate(nv_inference_first_response_histogram_ms[<<rate_window>>])) >= 0,
        "model_name", ";", "model_name", "application", "model", "job"), "model_name", "$1", "model_name", ";*([^;]*).*"))

  - record: inference:first_token_mean_seconds
    unit: seconds
    help: The mean time to the first token.
    expr: |
      sum by (cluster, namespace, model_name) (label_replace(label_join(
          rate({__name__=~"((ray_)?vllm|sglang|trtllm)[:_]time_to_first_token_seconds_sum"}[<<rate_window>>])
          or histogram_sum(rate({__name__=~"((ray_)?vllm|sglang|trtllm)[:_]time_to_first_token_seconds"}[<<rate_window>>]))
          or (rate(nv_inference_first_response_histogram_ms_sum[<<rate_window>>]) or histogram_sum(rate(nv_inference_first_response_histogram_ms[<<rate_window>>]))) / 1000,
        "model_name", ";", "model_name", "application", "model", "job"), "model_name", "$1", "model_name", ";*([^;]*).*")) / (inference:first_tokens:rate > 0)

  - record: inference:timed_requests:rate
    help: The requests a second whose time is in a histogram.
    expr: |
      sum by (cluster, namespace, model_name) (histogram_count_above(-Inf,
        inference:latency_bucket:rate or inference:latency:rate or inference:latency_ms_bucket:rate or inference:latency_ms:rate) >= 0)

  - record: inference:late_requests:rate
    help: Those of them that lie in buckets wholly above latency_seconds.
    expr: |
      sum by (cluster, namespace, model_name) (label_replace(label_join(
          histogram_count_above(<<latency_seconds>>,
            rate({__name__=~"((ray_)?vllm|sglang|trtllm)[:_]e2e_request_latency_seconds_bucket"}[<<rate_window>>])
            or ignoring (le) rate({__name__=~"((ray_)?vllm|sglang|trtllm)[:_]e2e_request_latency_seconds"}[<<rate_window>>])) >= 0
          or histogram_count_above(<<latency_seconds>>, rate(tgi_request_duration_bucket[<<rate_window>>]) or ignoring (le) rate(tgi_request_duration[<<rate_window>>])) >= 0
          or histogram_count_above(<<latency_seconds>>,
            rate(inference_request_duration_seconds_bucket[<<rate_window>>])
            or ignoring (le) (rate(inference_request_duration_seconds[<<rate_window>>]) and histogram_count(rate(inference_request_duration_seconds[<<rate_window>>])))) >= 0
          or histogram_count_above(<<latency_seconds>> * 1000,
            rate(ray_serve_http_request_latency_ms_bucket{route!~"/-/.*"}[<<rate_window>>])
            or ignoring (le) rate(ray_serve_http_request_latency_ms{route!~"/-/.*"}[<<rate_window>>])) >= 0,
        "model_name", ";", "model_name", "application", "model", "ModelName", "job", "ServiceName", "aws_namespace"), "model_name", "$1", "model_name", "(?:;|Unknown;)*([^;]*).*"))

  # By default Triton has no histogram, only the total time of its requests.
  - record: model:latency_mean_seconds
    unit: seconds
    help: The mean time of a whole request.
    expr: |
      sum by (cluster, namespace, model_name) (label_replace(label_join(
          rate({__name__=~"((ray_)?vllm|sglang|trtllm)[:_]e2e_request_latency_seconds_sum"}[<<rate_window>>])
          or histogram_sum(rate({__name__=~"((ray_)?vllm|sglang|trtllm)[:_]e2e_request_latency_seconds"}[<<rate_window>>]))
          or rate(tgi_request_duration_sum[<<rate_window>>]) or histogram_sum(rate(tgi_request_duration[<<rate_window>>]))
          or (rate(inference_request_duration_seconds_sum[<<rate_window>>]) and ignoring (le) inference_request_duration_seconds_bucket{le="+Inf"})
          or histogram_sum(rate(inference_request_duration_seconds[<<rate_window>>]))
          or (rate(ray_serve_http_request_latency_ms_sum{route!~"/-/.*"}[<<rate_window>>]) or histogram_sum(rate(ray_serve_http_request_latency_ms{route!~"/-/.*"}[<<rate_window>>]))) / 1000,
        "model_name", ";", "model_name", "application", "model", "ModelName", "job", "ServiceName", "aws_namespace"), "model_name", "$1", "model_name", "(?:;|Unknown;)*([^;]*).*")) / (inference:timed_requests:rate > 0)
      or sum by (cluster, namespace, model_name) (label_replace(label_join(
          rate(nv_inference_request_duration_us[<<rate_window>>]) / 1e6,
        "model_name", ";", "model_name", "application", "model", "job"), "model_name", "$1", "model_name", ";*([^;]*).*")) / (sum by (cluster, namespace, model_name) (label_replace(label_join(
          rate(nv_inference_request_success[<<rate_window>>]),
        "model_name", ";", "model_name", "application", "model", "job"), "model_name", "$1", "model_name", ";*([^;]*).*")) > 0)

  # ---- Requests and errors. What the client got wrong is no error. ----

  # A counter of failures often appears with its first one, which a rate misses. So it counts in
  # full if its server was known at the start of the window.
  - record: inference:http_errors:rate
    help: The answers of vLLM's or SGLang's HTTP server with a 5xx status, a second.
    expr: |
      sum by (cluster, namespace, model_name) (
        (
          http_requests_total{status=~"5..", handler!~"/(health|metrics|ping).*"} - http_requests_total{status=~"5.."} offset <<rate_window>> >= 0
          or (http_requests_total{status=~"5..", handler!~"/(health|metrics|ping).*"}
            and on (cluster, job, instance) {__name__=~"(ray_)?vllm[:_]num_requests_running"} offset <<rate_window>>)
          or increase(http_requests_total{status=~"5..", handler!~"/(health|metrics|ping).*"}[<<rate_window>>])
          or {__name__=~"sglang[:_]http_responses_total", status_code=~"5..", endpoint!~"/(health|metrics|ping).*"}
            - {__name__=~"sglang[:_]http_responses_total", status_code=~"5.."} offset <<rate_window>> >= 0
          or ({__name__=~"sglang[:_]http_responses_total", status_code=~"5..", endpoint!~"/(health|metrics|ping).*"}
            and on (cluster, job, instance) {__name__=~"sglang[:_]num_running_reqs"} offset <<rate_window>>)
          or increase({__name__=~"sglang[:_]http_responses_total", status_code=~"5..", endpoint!~"/(health|metrics|ping).*"}[<<rate_window>>])
        ) * on (cluster, namespace, job, instance) group_left (model_name) topk by (cluster, namespace, job, instance) (1,
          group by (cluster, namespace, model_name, job, instance) (
            last_over_time({__name__=~"(ray_)?vllm[:_](request_success_total|num_requests_running)|sglang[:_]num_(requests_total|running_reqs)"}[<<rate_window>>])))
      ) / <<rate_window>>

  # Of Ray Serve's 4xx codes, 408 is its own timeout.
  - record: inference:engine_errors:rate
    help: The requests that vLLM's engine, TensorRT-LLM, Triton, TGI or Ray Serve failed, a second.
    expr: |
      sum by (cluster, namespace, model_name) (label_replace(label_join(
          {__name__=~"(ray_)?vllm[:_]request_success_total", finished_reason="error"}
            - {__name__=~"(ray_)?vllm[:_]request_success_total", finished_reason="error"} offset <<rate_window>> >= 0
          or ({__name__=~"(ray_)?vllm[:_]request_success_total", finished_reason="error"}
            and on (cluster, job, instance) {__name__=~"(ray_)?vllm[:_]request_success_total"} offset <<rate_window>>)
          or increase({__name__=~"(ray_)?vllm[:_]request_success_total", finished_reason="error"}[<<rate_window>>])
          or trtllm_request_error_total{http_code!~"4.."} - trtllm_request_error_total offset <<rate_window>> >= 0
          or (trtllm_request_error_total{http_code!~"4.."} and on (cluster, job, instance) trtllm_request_success_total offset <<rate_window>>)
          or increase(trtllm_request_error_total{http_code!~"4.."}[<<rate_window>>])
          or increase(nv_inference_request_failure{reason!="CANCELED"}[<<rate_window>>])
          or tgi_request_failure{err!~"validation|template|dropped"} - tgi_request_failure offset <<rate_window>> >= 0
          or (tgi_request_failure{err!~"validation|template|dropped"} and on (cluster, job, instance) tgi_request_count offset <<rate_window>>)
          or increase(tgi_request_failure{err!~"validation|template|dropped"}[<<rate_window>>])
          or ray_serve_num_http_error_requests_total{error_code!~"3..|40[^8]|4[^0].|(?i:disconnect.*)", route!~"/-/.*"}
            - ray_serve_num_http_error_requests_total offset <<rate_window>> >= 0
          or (ray_serve_num_http_error_requests_total{error_code!~"3..|40[^8]|4[^0].|(?i:disconnect.*)", route!~"/-/.*"}
            and on (cluster, job, instance) ray_serve_num_http_requests_total offset <<rate_window>>)
          or increase(ray_serve_num_http_error_requests_total{error_code!~"3..|40[^8]|4[^0].|(?i:disconnect.*)", route!~"/-/.*"}[<<rate_window>>]),
        "model_name", ";", "model_name", "application", "model", "job"), "model_name", "$1", "model_name", ";*([^;]*).*")) / <<rate_window>>

  # One failure may show in both, so it is the greater and not the sum.
  - record: inference:errors:rate
    help: The requests of a model that fail, a second.
    expr: inference:http_errors:rate > inference:engine_errors:rate or inference:engine_errors:rate or inference:http_errors:rate

  # vLLM's "success" counts aborted and failed requests too, but not those that its engine never saw.
  - record: model:requests_per_second
    unit: requests_per_second
    help: The requests that a model finishes, failed ones too.
    expr: |
      sum by (cluster, namespace, model_name) (
        label_replace(label_replace(label_join(
            rate({__name__=~"((ray_)?vllm|trtllm)[:_]request_success_total", finished_reason!="error"}[<<rate_window>>])
            or rate({__name__=~"sglang[:_]num_requests_total"}[<<rate_window>>])
            or rate(nv_inference_request_success[<<rate_window>>]),
          "model_name", ";", "model_name", "application", "model", "job"), "model_name", "$1", "model_name", ";*([^;]*).*"), "outcome", "served", "", "")
        or inference:errors:rate)
      and group by (cluster, namespace, model_name) (label_replace(label_join(
          last_over_time({__name__=~"((ray_)?vllm|trtllm)[:_]request_success_total|sglang[:_]num_(requests_total|running_reqs)"}[<<rate_window>>])
          or trtllm_request_error_total or nv_inference_request_success,
        "model_name", ";", "model_name", "application", "model", "job"), "model_name", "$1", "model_name", ";*([^;]*).*"))
      or sum by (cluster, namespace, model_name) (label_replace(label_join(
          rate(tgi_request_count[<<rate_window>>])
          or rate(ray_serve_num_http_requests_total{route!~"/-/.*"}[<<rate_window>>]),
        "model_name", ";", "model_name", "application", "model", "job"), "model_name", "$1", "model_name", ";*([^;]*).*"))
      or max by (cluster, namespace, model_name) (sum by (cluster, namespace, model_name, server) (histogram_count_above(-Inf,
        inference:latency_bucket:rate or inference:latency:rate or inference:latency_ms_bucket:rate or inference:latency_ms:rate) >= 0))
      or inference:first_tokens:rate

  - record: model:error_percent
    unit: percent
    help: The share of a model's requests that fail. 0 until the first failure, and absent without requests or without a server that reports.
    expr: |
      clamp_max(100 * (inference:errors:rate > 0 or (0 * model:requests_per_second and on (cluster, namespace, model_name) inference:server_reporting == 1))
        / (model:requests_per_second > 0), 100)

  # ---- Tokens, queue and cache. ----

  - record: model:input_tokens_per_second
    unit: tokens_per_second
    help: The prompt tokens that a model takes in.
    expr: |
      sum by (cluster, namespace, model_name) (label_replace(label_join(
          rate({__name__=~"((ray_)?vllm|sglang|trtllm)[:_]prompt_tokens_total"}[<<rate_window>>])
          or rate(nv_llm_input_token_len_sum[<<rate_window>>])
          or rate(tgi_request_input_length_sum[<<rate_window>>])
          or histogram_sum(rate(tgi_request_input_length[<<rate_window>>])),
        "model_name", ";", "model_name", "application", "model", "job"), "model_name", "$1", "model_name", ";*([^;]*).*"))

  - record: model:output_tokens_per_second
    unit: tokens_per_second
    help: The tokens that a model generates.
    expr: |
      sum by (cluster, namespace, model_name) (label_replace(label_join(
          rate({__name__=~"((ray_)?vllm|sglang|trtllm)[:_]generation_tokens_total"}[<<rate_window>>])
          or rate(nv_llm_output_token_len_sum[<<rate_window>>])
          or rate(tgi_request_generated_tokens_sum[<<rate_window>>])
          or histogram_sum(rate(tgi_request_generated_tokens[<<rate_window>>])),
        "model_name", ";", "model_name", "application", "model", "job"), "model_name", "$1", "model_name", ";*([^;]*).*"))

  # Each of SGLang's ranks may report the same requests, and again by their priority.
  - record: model:requests_running
    unit: requests
    help: The requests that a model is working on.
    expr: |
      sum by (cluster, namespace, model_name) (label_replace(label_join(
          {__name__=~"((ray_)?vllm|sglang|trtllm)[:_]num_requests_running"} or tgi_batch_current_size
          or max without (tp_rank, pp_rank, moe_ep_rank) ({__name__=~"sglang[:_]num_running_reqs", priority=""})
          or nv_trt_llm_request_metrics{request_type="active"},
        "model_name", ";", "model_name", "application", "model", "job"), "model_name", "$1", "model_name", ";*([^;]*).*"))

  - record: model:requests_waiting
    unit: requests
    help: The requests in a model's queues.
    expr: |
      sum by (cluster, namespace, model_name) (label_replace(label_join(
          {__name__=~"((ray_)?vllm|sglang|trtllm)[:_]num_requests_waiting"} or tgi_queue_size
          or max without (tp_rank, pp_rank, moe_ep_rank) ({__name__=~"sglang[:_]num_queue_reqs", priority=""})
          or nv_trt_llm_request_metrics{request_type="waiting"} or nv_inference_pending_request_count,
        "model_name", ";", "model_name", "application", "model", "job"), "model_name", "$1", "model_name", ";*([^;]*).*"))

  # Some versions send the old name and the new one; `or` takes the new.
  - record: inference:kv_cache_percent
    unit: percent
    help: How full the KV cache of one engine is.
    expr: |
      100 * label_replace(label_join(
          {__name__=~"(ray_)?vllm[:_]kv_cache_usage_perc"} or {__name__=~"(ray_)?vllm[:_]gpu_cache_usage_perc"}
          or max without (tp_rank, pp_rank, moe_ep_rank) ({__name__=~"sglang[:_]token_usage", priority=""}) or trtllm_kv_cache_utilization
          or nv_trt_llm_kv_cache_block_metrics{kv_cache_block_type="used"}
            / ignoring (kv_cache_block_type) (nv_trt_llm_kv_cache_block_metrics{kv_cache_block_type="max"} > 0),
        "model_name", ";", "model_name", "application", "model", "job"), "model_name", "$1", "model_name", ";*([^;]*).*")

  - record: model:kv_cache_percent
    unit: percent
    help: How full the fullest KV cache of a model is.
    expr: max by (cluster, namespace, model_name) (inference:kv_cache_percent)

  - record: model:kv_cache_hit_percent
    unit: percent
    help: The share of prompt tokens that are found in the prefix cache.
    expr: |
      100 * (
        sum by (cluster, namespace, model_name) (
          rate({__name__=~"(ray_)?vllm[:_]prefix_cache_hits_total"}[<<rate_window>>])
          or rate({__name__=~"(ray_)?vllm[:_]gpu_prefix_cache_hits_total"}[<<rate_window>>])
          or rate({__name__=~"sglang[:_]cached_tokens_total"}[<<rate_window>>])
          or rate(trtllm_kv_cache_reused_blocks_total[<<rate_window>>]))
        / (sum by (cluster, namespace, model_name) (
          rate({__name__=~"(ray_)?vllm[:_]prefix_cache_queries_total"}[<<rate_window>>])
          or rate({__name__=~"(ray_)?vllm[:_]gpu_prefix_cache_queries_total"}[<<rate_window>>])
          or rate({__name__=~"sglang[:_]prompt_tokens_total"}[<<rate_window>>])
          or rate(trtllm_kv_cache_reused_blocks_total[<<rate_window>>]) + rate(trtllm_kv_cache_missed_blocks_total[<<rate_window>>])) > 0)
        or avg by (cluster, namespace, model_name) ({__name__=~"(ray_)?vllm[:_]gpu_prefix_cache_hit_rate"} >= 0))

  # ---- What a model is getting now, against what it usually gets. ----

  - record: inference:token_seconds:rate
    help: The seconds that a model's requests spend between tokens, a second.
    expr: |
      sum by (cluster, namespace, model_name) (
        rate({__name__=~"((ray_)?vllm|sglang|trtllm)[:_]inter_token_latency_seconds_sum"}[<<rate_window>>])
        or histogram_sum(rate({__name__=~"((ray_)?vllm|sglang|trtllm)[:_]inter_token_latency_seconds"}[<<rate_window>>]))
        or rate({__name__=~"((ray_)?vllm|sglang|trtllm)[:_]time_per_output_token_seconds_sum"}[<<rate_window>>])
        or histogram_sum(rate({__name__=~"((ray_)?vllm|sglang|trtllm)[:_]time_per_output_token_seconds"}[<<rate_window>>])))

  # Without the time between tokens, long prompts and short answers would look like slow tokens.
  # TensorRT-LLM's count of running requests keeps its last value while the server is idle.
  - record: inference:tokens_per_request:rate
    unit: tokens_per_second
    help: The tokens that a model generates for each running request.
    expr: |
      sum by (cluster, namespace, model_name) (
        rate({__name__=~"((ray_)?vllm|sglang|trtllm)[:_]inter_token_latency_seconds_count"}[<<rate_window>>])
        or histogram_count(rate({__name__=~"((ray_)?vllm|sglang|trtllm)[:_]inter_token_latency_seconds"}[<<rate_window>>]))
        or rate({__name__=~"((ray_)?vllm|sglang|trtllm)[:_]time_per_output_token_seconds_count"}[<<rate_window>>])
        or histogram_count(rate({__name__=~"((ray_)?vllm|sglang|trtllm)[:_]time_per_output_token_seconds"}[<<rate_window>>]))) / (inference:token_seconds:rate > 0)
      or (model:output_tokens_per_second > 0) / (avg_over_time(model:requests_running[<<rate_window>>]) >= 1)
        unless on (cluster, namespace, model_name) (inference:token_seconds:rate or trtllm_num_requests_running)

  # Only while requests wait: otherwise fewer tokens are just less demand.
  - record: inference:usual_tokens_percent
    unit: percent
    help: The tokens that a model generates, as a share of their median over baseline_window. 100 while no request waits.
    expr: |
      (100 * model:output_tokens_per_second / (quantile_over_time(0.5, model:output_tokens_per_second[<<baseline_window>>]) > 0)
        and min_over_time(model:requests_waiting[<<rate_window>>]) > 0)
      or 100 + 0 * model:output_tokens_per_second

  - record: inference:usual_cache_hits_percent
    unit: percent
    help: The hit rate of the prefix cache, as a share of its median over baseline_window.
    expr: 100 * model:kv_cache_hit_percent / (quantile_over_time(0.5, model:kv_cache_hit_percent[<<baseline_window>>]) >= 10)

  # Your own histograms may be pushed only when there are requests, so their silence says nothing.
  - record: inference:model_in_use
    help: For each model with a server that reports, 0 if it is idle and otherwise 1.
    expr: |
      (model:requests_running > bool 0 > 0 or model:requests_per_second > bool 0 or group by (cluster, namespace, model_name) (inference:server_reporting))
      and on (cluster, namespace, model_name) inference:server_reporting == 1
      unless on (cluster, namespace, model_name) (label_replace(label_join(
          inference_request_duration_seconds_bucket{le="+Inf"} or histogram_count(inference_request_duration_seconds),
        "model_name", ";", "model_name", "application", "model", "ModelName", "job", "ServiceName", "aws_namespace"), "model_name", "$1", "model_name", "(?:;|Unknown;)*([^;]*).*")
        unless on (cluster, namespace, model_name) (inference:server_reporting and on (cluster, job, instance) up))

  # ---- Alerts. ----
  # In `(x > limit or x and inference:model_reporting) > limit`, a bad value always counts, and a good
  # one only while all servers report. Otherwise the alert ends as "data stopped", not as recovered.

  # A model that was idle when its last target was removed has been scaled to zero or deleted.
  - alert: InferenceModelGone
    expr: |
      (
        sum by (cluster, namespace, model_name) (inference:server_reporting) > 0
        or (0 * group by (cluster, namespace, model_name) (
            last_over_time(inference:model_in_use[<<silent_window>>]) == 1
            or inference:server_reporting and on (cluster, job, instance) up == 0)
          unless on (cluster, namespace, model_name) (inference:server_reporting == 1 or inference:model_removed))
      ) < 1
    for: <<gone_for>>
    incident: {rank: 50}
    labels: {severity: critical}
    annotations:
      summary: 'Model {{ or $labels.model_name "without a name" }} {{ if $value }}reports again{{ else }}has no server that reports{{ end }}'
      action: Find out why its pods or processes ended, or cannot be scraped. If you removed the model, silence this.

  # A frozen server finishes no request, so its latency shows nothing. A model that only embeds
  # makes no token but takes some in, and TGI counts tokens only at a request's end. So do SGLang
  # and TensorRT-LLM, whose gauges move as they work. An idle TensorRT-LLM may still show running
  # requests, so only those that wait count.
  - alert: InferenceStalled
    expr: |
      label_replace(label_join(
          (min_over_time({__name__=~"(ray_)?vllm[:_]num_requests_running"}[<<stall_window>>]) + min_over_time({__name__=~"(ray_)?vllm[:_]num_requests_waiting"}[<<stall_window>>])
            or min_over_time({__name__=~"(ray_)?vllm[:_]num_requests_running"}[<<stall_window>>]))
          * (increase({__name__=~"(ray_)?vllm[:_]generation_tokens_total"}[<<stall_window>>]) + increase({__name__=~"(ray_)?vllm[:_]prompt_tokens_total"}[<<stall_window>>]) == bool 0
            or increase({__name__=~"(ray_)?vllm[:_]generation_tokens_total"}[<<stall_window>>]) == bool 0)
          or (min_over_time(tgi_batch_current_size[<<stall_window>>]) + min_over_time(tgi_queue_size[<<stall_window>>]))
          * (sum without (method) (increase(tgi_batch_inference_count[<<stall_window>>])) == bool 0
            or increase(tgi_request_generated_tokens_sum[<<stall_window>>]) == bool 0
            or histogram_sum(increase(tgi_request_generated_tokens[<<stall_window>>])) == bool 0)
          or sum by (cluster, namespace, model_name, job, instance, pod, node) (max without (tp_rank, pp_rank, moe_ep_rank) (
            min_over_time({__name__=~"sglang[:_]num_running_reqs", priority=""}[<<stall_window>>]) + min_over_time({__name__=~"sglang[:_]num_queue_reqs"}[<<stall_window>>])
            or min_over_time({__name__=~"sglang[:_]num_running_reqs", priority=""}[<<stall_window>>])))
          * (sum by (cluster, namespace, model_name, job, instance, pod, node) (
            changes({__name__=~"sglang[:_]realtime_tokens_total"}[<<stall_window>>]) > 0
            or changes({__name__=~"sglang[:_]generation_tokens_total"}[<<stall_window>>]) > 0
            or changes({__name__=~"sglang[:_]prompt_tokens_total"}[<<stall_window>>]) > 0
            or changes({__name__=~"sglang[:_]num_used_tokens"}[<<stall_window>>]) > 0
            or changes({__name__=~"sglang[:_]gen_throughput"}[<<stall_window>>]) > 0
            or 0 * delta({__name__=~"sglang[:_]num_running_reqs"}[<<stall_window>>])) == bool 0)
          or sum by (cluster, namespace, model_name, job, instance, pod, node) (min_over_time(trtllm_num_requests_waiting[<<stall_window>>]))
          * (sum by (cluster, namespace, model_name, job, instance, pod, node) (
            changes(trtllm_iteration_latency_seconds[<<stall_window>>]) > 0
            or changes(trtllm_generation_tokens_total[<<stall_window>>]) > 0
            or 0 * delta(trtllm_num_requests_waiting[<<stall_window>>])) == bool 0)
          or sum without (request_type) (min_over_time(nv_trt_llm_request_metrics{request_type=~"active|waiting"}[<<stall_window>>]))
          * ignoring (general_type) (delta(nv_trt_llm_general_metrics{general_type="iteration_counter"}[<<stall_window>>]) == bool 0)
          or min_over_time(nv_inference_pending_request_count[<<stall_window>>])
          * (increase(nv_inference_exec_count[<<stall_window>>]) == bool 0 or increase(nv_inference_request_success[<<stall_window>>]) == bool 0),
        "model_name", ";", "model_name", "application", "model", "job"), "model_name", "$1", "model_name", ";*([^;]*).*") > 0
    for: <<stall_for>>
    incident:
      rank: 50
      caused_by:
        - {alerts: [GpuXidCardLost, GpuXidMemory, GpuXidDriver, GpuXidInterconnect, GpuDoubleBitError, GpuMissing],
           equal: [pod, namespace, cluster], within: 30m}
        - {alerts: [KubernetesNodeNotReady], equal: [node, cluster]}
    labels: {severity: critical}
    annotations:
      summary: 'Model {{ or $labels.model_name "without a name" }}{{ with or $labels.pod $labels.instance }} in {{ . }}{{ end }}{{ with $labels.node }} on {{ . }}{{ end }} {{ if $value }}has made no {{ if $labels.version }}progress{{ else }}token{{ end }} for <<stall_window>>, with requests in hand: {{ $value }}{{ else }}no longer stands still{{ end }}'
      action: Restart that server, and check its log and its cards for an XID or a hung collective.

  # Fullness alone is no fault. Without pressure the value is held at the limit, so the alert ends.
  - alert: InferenceKvCacheSaturated
    expr: |
      (
        (inference:kv_cache_percent and ignoring (request_type, tp_rank, pp_rank, moe_ep_rank) label_replace(label_join(
          rate({__name__=~"(ray_)?vllm[:_]num_preemptions_total|sglang[:_]num_retracted_requests_total"}[<<rate_window>>]) > 0
          or delta({__name__=~"((ray_)?vllm|trtllm)[:_]num_requests_waiting|sglang[:_]num_queue_reqs"}[<<rate_window>>]) > 0
          or min_over_time({__name__=~"((ray_)?vllm|trtllm)[:_]num_requests_waiting|sglang[:_]num_queue_reqs"}[<<rate_window>>]) > 0
          or min_over_time(nv_trt_llm_request_metrics{request_type="waiting"}[<<rate_window>>]) > 0,
        "model_name", ";", "model_name", "application", "model", "job"), "model_name", "$1", "model_name", ";*([^;]*).*"))
        or (clamp_max(inference:kv_cache_percent, <<kv_cache_percent>>)
          and on (cluster, namespace, job, instance, pod) inference:server_reporting == 1)
      ) + 0 > <<kv_cache_percent>>
    for: <<kv_cache_for>>
    incident:
      rank: 55
      caused_by:
        - {alerts: [InferenceStalled], equal: [model_name, namespace, cluster, instance, pod]}
    labels: {severity: warning}
    annotations:
      summary: 'The KV cache of model {{ or $labels.model_name "without a name" }}{{ with or $labels.pod $labels.instance }} in {{ . }}{{ end }}{{ with $labels.node }} on {{ . }}{{ end }} is {{ printf "%.0f" $value }}% full{{ if gt $value <<kv_cache_percent>> }}, and requests are preempted or pile up{{ end }}'
      action: Add replicas, or lower the number of sequences at once or the longest context.

  - alert: InferenceErrorRateHigh
    expr: |
      (
        (model:error_percent > <<error_percent>> or model:error_percent and inference:model_reporting)
        and model:requests_per_second >= <<min_requests_per_second>>
      ) > <<error_percent>>
    for: <<error_for>>
    incident:
      rank: 60
      caused_by:
        - &stalled {alerts: [InferenceStalled], equal: [model_name, namespace, cluster], within: 30m}
    labels: {severity: critical}
    annotations:
      summary: 'Model {{ or $labels.model_name "without a name" }} fails {{ printf "%.1f" $value }}% of its requests'
      action: Read the servers' logs. Roll back if it began with a release, and add replicas if they are overloaded.

  # A P95 counts as too high only if its whole bucket is, or the mean is too. Otherwise it is held at
  # the limit. It cannot pass the last bound, so clamp_min lifts it. Each of TGI's bounds is 1.5 times the last.
  - alert: InferenceFirstTokenSlow
    expr: |
      (
        (
          clamp_min(model:time_to_first_token_p95_seconds, <<first_token_seconds>> * 1.001) and (
            inference:late_first_tokens:rate > 0.05 * inference:first_tokens:rate
            or inference:first_token_mean_seconds > <<first_token_seconds>> and model:time_to_first_token_p95_seconds >= <<first_token_seconds>>
            or model:time_to_first_token_p95_seconds > 1.5 * <<first_token_seconds>> unless inference:first_tokens:rate)
          or clamp_max(model:time_to_first_token_p95_seconds, <<first_token_seconds>>) and inference:model_reporting
        )
        and model:requests_per_second >= <<min_requests_per_second>>
      ) > <<first_token_seconds>>
    for: <<latency_for>>
    incident:
      rank: 70
      caused_by:
        - &busy_model {alerts: [InferenceStalled, InferenceKvCacheSaturated], equal: [model_name, namespace, cluster]}
    labels: {severity: warning}
    annotations:
      summary: 'Model {{ or $labels.model_name "without a name" }} takes about {{ $value | humanizeDuration }} to its first token (P95, from buckets)'
      action: If requests are waiting, add replicas. If not, look for longer prompts or a lower hit rate of the prefix cache.

  - alert: InferenceLatencyHigh
    expr: |
      (
        (
          clamp_min(model:latency_p95_seconds, <<latency_seconds>> * 1.001) and (
            inference:late_requests:rate > 0.05 * inference:timed_requests:rate
            or model:latency_mean_seconds > <<latency_seconds>> and model:latency_p95_seconds >= <<latency_seconds>>)
          or clamp_max(model:latency_p95_seconds, <<latency_seconds>>) and inference:model_reporting
          or label_replace(
            (model:latency_mean_seconds > <<latency_seconds>> or model:latency_mean_seconds and inference:model_reporting) + 0
            unless model:latency_p95_seconds, "statistic", "mean", "", "")
        )
        and ignoring (statistic) model:requests_per_second >= <<min_requests_per_second>>
      ) > <<latency_seconds>>
    for: <<latency_for>>
    incident:
      rank: 70
      caused_by:
        - *busy_model
    labels: {severity: warning}
    annotations:
      summary: 'Model {{ or $labels.model_name "without a name" }} takes about {{ $value | humanizeDuration }} for a request ({{ or $labels.statistic "P95, from buckets" }})'
      action: If requests are waiting, add replicas. If not, look for longer answers or a throttled card.

  - alert: InferenceTokensSlow
    expr: |
      (inference:tokens_per_request:rate < <<min_tokens_per_second>> or inference:tokens_per_request:rate and inference:model_reporting)
      < <<min_tokens_per_second>>
    for: <<drop_for>>
    incident:
      rank: 70
      caused_by:
        - *busy_model
    labels: {severity: warning}
    annotations:
      summary: 'Model {{ or $labels.model_name "without a name" }} makes {{ printf "%.1f" $value }} tokens a second for each running request'
      action: Lower the number of sequences at once or add replicas, and check the cards for throttling.

  - alert: InferenceThroughputDropped
    expr: |
      (inference:usual_tokens_percent < <<drop_percent>> or inference:usual_tokens_percent and inference:model_reporting)
      < <<drop_percent>>
    for: <<drop_for>>
    incident:
      rank: 70
      caused_by:
        - *busy_model
        - {alerts: [InferenceErrorRateHigh], equal: [model_name, namespace, cluster]}
    labels: {severity: warning}
    annotations:
      summary: 'Model {{ or $labels.model_name "without a name" }} {{ if lt $value <<drop_percent>> }}makes {{ printf "%.0f" $value }}% of its usual tokens a second, although requests are waiting{{ else }}keeps up again{{ end }}'
      action: Check that all replicas are up, and look for much longer prompts or a throttled card.

  - alert: InferenceCacheHitRateDropped
    expr: |
      (
        (inference:usual_cache_hits_percent < <<drop_percent>> or inference:usual_cache_hits_percent and inference:model_reporting)
        and model:requests_per_second >= <<min_requests_per_second>>
      ) < <<drop_percent>>
    for: <<drop_for>>
    incident:
      rank: 75
      caused_by:
        - {alerts: [InferenceKvCacheSaturated], equal: [model_name, namespace, cluster]}
    labels: {severity: info}
    annotations:
      summary: 'The prefix cache of model {{ or $labels.model_name "without a name" }} has {{ printf "%.0f" $value }}% of its usual hit rate'
      action: Look for a changed system prompt, or routing that no longer keeps a session on one replica.

  # ---- Objectives. ----

  - &objective
    objective: first_token
    target_percent: <<latency_objective_percent>>
    total: inference:first_tokens:rate
    bad: inference:late_first_tokens:rate
    by: [model_name, namespace, cluster]
    window: <<objective_window>>
    min_rate: <<min_requests_per_second>>
    reporting: inference:model_reporting
    for: <<burn_for>>
    annotations:
      summary: 'Model {{ or $labels.model_name "without a name" }} spends the budget of its {{ $labels.objective }} objective {{ printf "%.1f" $value }} times too fast'
    fast_burn:
      alert: InferenceBudgetBurnsFast
      incident:
        caused_by:
          - *stalled
          - &errors {alerts: [InferenceErrorRateHigh], equal: [model_name, namespace, cluster], only_if: {objective: success}}
      annotations: {action: At this pace a month's budget lasts two days. Add replicas or roll back now.}
    slow_burn:
      alert: InferenceBudgetBurnsSlowly
      incident:
        caused_by:
          - *stalled
          - *errors
          - {alerts: [InferenceFirstTokenSlow], equal: [model_name, namespace, cluster], only_if: {objective: first_token}}
          - {alerts: [InferenceLatencyHigh], equal: [model_name, namespace, cluster], only_if: {objective: latency}}
          - {alerts: [InferenceBudgetBurnsFast], equal: [model_name, namespace, cluster, objective]}
      annotations: {action: At this pace a month's budget lasts five days. Find the cause today.}

  - objective: latency
    <<: *objective
    target_percent: <<latency_objective_percent>>
    total: inference:timed_requests:rate
    bad: inference:late_requests:rate

  - objective: success
    <<: *objective
    target_percent: <<success_objective_percent>>
    total: model:requests_per_second
    bad: inference:errors:rate

  - record: inference:burn
    unit: ratio
    help: The objective:burn of a model's three objectives.
    expr: max without (objective_group) (objective:burn{objective=~"first_token|latency|success"} and on (cluster, namespace, model_name) model:requests_per_second)
  - record: inference:fast_burn
    unit: ratio
    help: The objective:fast_burn of a model's three objectives.
    expr: max without (objective_group) (objective:fast_burn{objective=~"first_token|latency|success"} and on (cluster, namespace, model_name) model:requests_per_second)
  - record: inference:slow_burn
    unit: ratio
    help: The objective:slow_burn of a model's three objectives.
    expr: max without (objective_group) (objective:slow_burn{objective=~"first_token|latency|success"} and on (cluster, namespace, model_name) model:requests_per_second)

  # ---- Histograms that your own code sends, for each pod. ----

  # These three leave out a silent pod, whose last few requests may look like a recovery.
  - record: inference:pod_request:rate
    help: The observations a second of inference_request_duration_seconds in a pod, by cumulative bucket or as a native histogram.
    expr: |
      sum by (cluster, namespace, model_name, pod, node, instance, le) (label_replace(label_join(
          rate(inference_request_duration_seconds_bucket[<<rate_window>>])
            and ignoring (le) time() - max_over_time(timestamp(inference_request_duration_seconds_bucket{le="+Inf"})[<<rate_window>>:15s]) <= <<rate_window>> / 2,
        "model_name", ";", "model_name", "application", "model", "ModelName", "job", "ServiceName", "aws_namespace"), "model_name", "$1", "model_name", "(?:;|Unknown;)*([^;]*).*"))
      or ignoring (le) sum by (cluster, namespace, model_name, pod, node, instance) (label_replace(label_join(
          rate(inference_request_duration_seconds[<<rate_window>>]) and histogram_count(inference_request_duration_seconds)
            and time() - max_over_time(timestamp(inference_request_duration_seconds)[<<rate_window>>:15s]) <= <<rate_window>> / 2,
        "model_name", ";", "model_name", "application", "model", "ModelName", "job", "ServiceName", "aws_namespace"), "model_name", "$1", "model_name", "(?:;|Unknown;)*([^;]*).*"))

  - alert: InferencePodRequestsSlow
    expr: |
      (
        clamp_min(histogram_quantile(0.95, inference:pod_request:rate), <<pod_request_seconds>> * 1.001) and (
          histogram_count_above(<<pod_request_seconds>>, inference:pod_request:rate) > 0.05 * histogram_count_above(-Inf, inference:pod_request:rate)
          or histogram_quantile(0.95, inference:pod_request:rate) >= <<pod_request_seconds>> and (
            sum by (cluster, namespace, model_name, pod, node, instance) (label_replace(label_join(
              rate(inference_request_duration_seconds_sum[<<rate_window>>]) or histogram_sum(rate(inference_request_duration_seconds[<<rate_window>>])),
            "model_name", ";", "model_name", "application", "model", "ModelName", "job", "ServiceName", "aws_namespace"), "model_name", "$1", "model_name", "(?:;|Unknown;)*([^;]*).*")) > <<pod_request_seconds>> * histogram_count_above(-Inf, inference:pod_request:rate)))
        or clamp_max(histogram_quantile(0.95, inference:pod_request:rate), <<pod_request_seconds>>)
      ) > <<pod_request_seconds>>
    for: <<latency_for>>
    incident:
      rank: 70
      caused_by:
        - &busy_server {alerts: [InferenceStalled, InferenceKvCacheSaturated], equal: [model_name, namespace, cluster, instance, pod]}
        - &hot_card {alerts: [GpuOverheating, GpuThermalThrottling], equal: [pod, namespace, cluster]}
    labels: {severity: warning}
    annotations:
      summary: 'Model {{ or $labels.model_name "without a name" }}{{ with or $labels.pod $labels.instance }} in {{ . }}{{ end }}{{ with $labels.node }} on {{ . }}{{ end }} takes about {{ $value | humanizeDuration }} for a request (P95, from buckets)'
      action: If it is one pod, check its card and its node. If it is all, add replicas.

  - record: inference:pod_token:rate
    help: The observations a second of token_processing_duration_seconds in a pod, by cumulative bucket or as a native histogram.
    expr: |
      sum by (cluster, namespace, model_name, pod, node, instance, le) (label_replace(label_join(
          rate(token_processing_duration_seconds_bucket[<<rate_window>>])
            and ignoring (le) time() - max_over_time(timestamp(token_processing_duration_seconds_bucket{le="+Inf"})[<<rate_window>>:15s]) <= <<rate_window>> / 2,
        "model_name", ";", "model_name", "application", "model", "ModelName", "job", "ServiceName", "aws_namespace"), "model_name", "$1", "model_name", "(?:;|Unknown;)*([^;]*).*"))
      or ignoring (le) sum by (cluster, namespace, model_name, pod, node, instance) (label_replace(label_join(
          rate(token_processing_duration_seconds[<<rate_window>>]) and histogram_count(token_processing_duration_seconds)
            and time() - max_over_time(timestamp(token_processing_duration_seconds)[<<rate_window>>:15s]) <= <<rate_window>> / 2,
        "model_name", ";", "model_name", "application", "model", "ModelName", "job", "ServiceName", "aws_namespace"), "model_name", "$1", "model_name", "(?:;|Unknown;)*([^;]*).*"))

  - alert: InferencePodTokensSlow
    expr: |
      (
        clamp_min(histogram_quantile(0.95, inference:pod_token:rate), <<pod_token_seconds>> * 1.001) and (
          histogram_count_above(<<pod_token_seconds>>, inference:pod_token:rate) > 0.05 * histogram_count_above(-Inf, inference:pod_token:rate)
          or histogram_quantile(0.95, inference:pod_token:rate) >= <<pod_token_seconds>> and (
            sum by (cluster, namespace, model_name, pod, node, instance) (label_replace(label_join(
              rate(token_processing_duration_seconds_sum[<<rate_window>>]) or histogram_sum(rate(token_processing_duration_seconds[<<rate_window>>])),
            "model_name", ";", "model_name", "application", "model", "ModelName", "job", "ServiceName", "aws_namespace"), "model_name", "$1", "model_name", "(?:;|Unknown;)*([^;]*).*")) > <<pod_token_seconds>> * histogram_count_above(-Inf, inference:pod_token:rate)))
        or clamp_max(histogram_quantile(0.95, inference:pod_token:rate), <<pod_token_seconds>>)
      ) > <<pod_token_seconds>>
    for: <<latency_for>>
    incident:
      rank: 70
      caused_by:
        - *busy_server
        - *hot_card
    labels: {severity: warning}
    annotations:
      summary: 'Model {{ or $labels.model_name "without a name" }}{{ with or $labels.pod $labels.instance }} in {{ . }}{{ end }}{{ with $labels.node }} on {{ . }}{{ end }} takes about {{ $value | humanizeDuration }} for a token (P95, from buckets)'
      action: Add replicas, or let KEDA add them on this P95.

  - record: inference:pod_memory:rate
    help: The observations a second of gpu_memory_usage_bytes in a pod, by cumulative bucket or as a native histogram.
    expr: |
      sum by (cluster, namespace, model_name, pod, node, instance, gpu_index, le) (label_replace(label_join(
          rate(gpu_memory_usage_bytes_bucket[<<rate_window>>])
            and ignoring (le) time() - max_over_time(timestamp(gpu_memory_usage_bytes_bucket{le="+Inf"})[<<rate_window>>:15s]) <= <<rate_window>> / 2,
        "model_name", ";", "model_name", "application", "model", "ModelName", "job", "ServiceName", "aws_namespace"), "model_name", "$1", "model_name", "(?:;|Unknown;)*([^;]*).*"))
      or ignoring (le) sum by (cluster, namespace, model_name, pod, node, instance, gpu_index) (label_replace(label_join(
          rate(gpu_memory_usage_bytes[<<rate_window>>]) and histogram_count(gpu_memory_usage_bytes)
            and time() - max_over_time(timestamp(gpu_memory_usage_bytes)[<<rate_window>>:15s]) <= <<rate_window>> / 2,
        "model_name", ";", "model_name", "application", "model", "ModelName", "job", "ServiceName", "aws_namespace"), "model_name", "$1", "model_name", "(?:;|Unknown;)*([^;]*).*"))

  - alert: InferencePodMemoryHigh
    expr: |
      (
        clamp_min(histogram_quantile(0.95, inference:pod_memory:rate), <<pod_memory_bytes>> * 1.001) and (
          histogram_count_above(<<pod_memory_bytes>>, inference:pod_memory:rate) > 0.05 * histogram_count_above(-Inf, inference:pod_memory:rate)
          or histogram_quantile(0.95, inference:pod_memory:rate) >= <<pod_memory_bytes>> and (
            sum by (cluster, namespace, model_name, pod, node, instance, gpu_index) (label_replace(label_join(
              rate(gpu_memory_usage_bytes_sum[<<rate_window>>]) or histogram_sum(rate(gpu_memory_usage_bytes[<<rate_window>>])),
            "model_name", ";", "model_name", "application", "model", "ModelName", "job", "ServiceName", "aws_namespace"), "model_name", "$1", "model_name", "(?:;|Unknown;)*([^;]*).*")) > <<pod_memory_bytes>> * histogram_count_above(-Inf, inference:pod_memory:rate)))
        or clamp_max(histogram_quantile(0.95, inference:pod_memory:rate), <<pod_memory_bytes>>)
      ) > <<pod_memory_bytes>>
    for: <<latency_for>>
    labels: {severity: info}
    annotations:
      summary: 'Model {{ or $labels.model_name "without a name" }}{{ with or $labels.pod $labels.instance }} in {{ . }}{{ end }}{{ with $labels.node }} on {{ . }}{{ end }} uses about {{ $value | humanize }}B of card {{ $labels.gpu_index }} (P95, which cannot pass the last bucket)'
      action: Lower the batch size. On a card larger than the last bucket, add buckets and raise pod_memory_bytes.

  # A restore happens once, as a process starts, so a rate misses it. All of a histogram is new if
  # it has just appeared, or if its sum changed and its count did not grow.
  - record: inference:restores
    help: The restores of each sender in restore_window, by cumulative bucket or as a native histogram.
    expr: |
      label_replace(label_join(
        (
          (last_over_time(checkpoint_restore_duration_seconds_bucket{training_job=""}[<<restore_window>>]) and ignoring (le) (
            last_over_time(checkpoint_restore_duration_seconds_sum[<<restore_window>>]) != last_over_time(checkpoint_restore_duration_seconds_sum[1h] offset <<restore_window>>)
            and last_over_time(checkpoint_restore_duration_seconds_count[<<restore_window>>]) <= last_over_time(checkpoint_restore_duration_seconds_count[1h] offset <<restore_window>>)))
          or clamp_min(last_over_time(checkpoint_restore_duration_seconds_bucket{training_job=""}[<<restore_window>>])
            - last_over_time(checkpoint_restore_duration_seconds_bucket[1h] offset <<restore_window>>), 0)
          or last_over_time(checkpoint_restore_duration_seconds_bucket{training_job=""}[<<restore_window>>])
          or ignoring (le) (
            last_over_time(checkpoint_restore_duration_seconds{training_job=""}[<<restore_window>>]) and (
              resets(checkpoint_restore_duration_seconds[<<restore_window>>]) > 0
              or histogram_sum(last_over_time(checkpoint_restore_duration_seconds[<<restore_window>>])) != histogram_sum(last_over_time(checkpoint_restore_duration_seconds[1h] offset <<restore_window>>))
              and histogram_count(last_over_time(checkpoint_restore_duration_seconds[<<restore_window>>])) <= histogram_count(last_over_time(checkpoint_restore_duration_seconds[1h] offset <<restore_window>>)))
            or last_over_time(checkpoint_restore_duration_seconds{training_job=""}[<<restore_window>>]) - last_over_time(checkpoint_restore_duration_seconds[1h] offset <<restore_window>>)
            or last_over_time(checkpoint_restore_duration_seconds{training_job=""}[<<restore_window>>])
          ) and histogram_count(last_over_time(checkpoint_restore_duration_seconds[<<restore_window>>]))
        ) * 1
        # If the training pack is on, a restore that names no model is left to it.
        unless (last_over_time({__name__=~"checkpoint_restore_duration_seconds(_bucket)?", model_name="", application="", model=""}[<<restore_window>>])
          and on (cluster, namespace) training:restore_p95_seconds),
        "model_name", ";", "model_name", "application", "model", "ModelName", "job", "ServiceName", "aws_namespace"), "model_name", "$1", "model_name", "(?:;|Unknown;)*([^;]*).*")

  # `for` gives the training pack the time to claim a restore.
  - alert: InferenceRestoreSlow
    expr: |
      (
        clamp_min(max by (cluster, namespace, model_name) (histogram_quantile(0.95, inference:restores) >= 0), <<restore_seconds>> * 1.001) and (
          sum by (cluster, namespace, model_name) (histogram_count_above(<<restore_seconds>>, inference:restores))
            > 0.05 * sum by (cluster, namespace, model_name) (histogram_count_above(-Inf, inference:restores))
          or max by (cluster, namespace, model_name) (histogram_quantile(0.95, inference:restores) >= <<restore_seconds>> and (
            histogram_avg(inference:restores) or label_replace(label_join(
              last_over_time(checkpoint_restore_duration_seconds_sum[<<restore_window>>]) / last_over_time(checkpoint_restore_duration_seconds_count[<<restore_window>>]),
            "model_name", ";", "model_name", "application", "model", "ModelName", "job", "ServiceName", "aws_namespace"), "model_name", "$1", "model_name", "(?:;|Unknown;)*([^;]*).*")) > <<restore_seconds>>))
        or clamp_max(max by (cluster, namespace, model_name) (histogram_quantile(0.95, inference:restores) >= 0), <<restore_seconds>>)
      ) > <<restore_seconds>>
    for: 1m
    labels: {severity: warning}
    annotations:
      summary: 'Model {{ or $labels.model_name "without a name" }} takes about {{ $value | humanizeDuration }} to load its checkpoint (P95, from buckets)'
      action: Keep the weights on or near the nodes, so that new replicas come up in time.
