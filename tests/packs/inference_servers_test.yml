# Each server's own names, buckets and habits. All series are made up.
packs: [{name: inference, params: {rate_window: 2m, stall_window: 2m, latency_for: 1m, error_for: 1m, burn_for: 1m, kv_cache_for: 1m, drop_for: 1m, gone_for: 1m}}]
evaluation_interval: 1m
tests:
  - name: Ray Serve's buckets jump from 10 s to 60 s, so only the mean can show that 30 s is passed
    input_series:
      # 30% take 11 s.
      - {series: 'ray_serve_http_request_latency_ms_bucket{application="fine", le="10000.0"}', values: "0+42x6"}
      - {series: 'ray_serve_http_request_latency_ms_bucket{application="fine", le="60000.0"}', values: "0+60x6"}
      - {series: 'ray_serve_http_request_latency_ms_bucket{application="fine", le="+Inf"}', values: "0+60x6"}
      - {series: 'ray_serve_http_request_latency_ms_sum{application="fine"}', values: "0+500000x6"}
      - {series: 'ray_serve_num_http_requests_total{application="fine"}', values: "0+60x6"}
      - {series: 'ray_serve_num_http_error_requests_total{application="fine", error_code="disconnection"}', values: "0+10x6"}
      - {series: 'ray_serve_num_http_error_requests_total{application="fine", error_code="499"}', values: "0+10x6"}
      # All take 50 s, or time out.
      - {series: 'ray_serve_http_request_latency_ms_bucket{application="slow", le="10000.0"}', values: "0x6"}
      - {series: 'ray_serve_http_request_latency_ms_bucket{application="slow", le="60000.0"}', values: "0+60x6"}
      - {series: 'ray_serve_http_request_latency_ms_bucket{application="slow", le="+Inf"}', values: "0+60x6"}
      - {series: 'ray_serve_http_request_latency_ms_sum{application="slow"}', values: "0+3000000x6"}
      - {series: 'ray_serve_num_http_requests_total{application="slow"}', values: "0+60x6"}
      - {series: 'ray_serve_num_http_error_requests_total{application="slow", error_code="408"}', values: "0+10x6"}
    alert_rule_test:
      - {eval_time: 6m, alertname: InferenceLatencyHigh, exp_alerts: [{exp_labels: {model_name: slow, severity: warning}}]}
      - {eval_time: 6m, alertname: InferenceErrorRateHigh, exp_alerts: [{exp_labels: {model_name: slow, severity: critical}}]}
      - {eval_time: 6m, alertname: InferenceBudgetBurnsFast, exp_alerts: [{exp_labels: {model_name: slow, objective: success, severity: critical}}]}

  - name: SGLang
    input_series:
      - {series: 'sglang:num_running_reqs{model_name="stalled", instance="a"}', values: "8x6"}
      - {series: 'sglang:generation_tokens_total{model_name="stalled", instance="a"}', values: "1000x6"}
      # One long answer, whose tokens are counted at its end. Two ranks report it.
      - {series: 'sglang_num_running_reqs{model_name="long", instance="b", tp_rank="0"}', values: "1x6"}
      - {series: 'sglang_num_running_reqs{model_name="long", instance="b", tp_rank="1"}', values: "1x6"}
      - {series: 'sglang_num_used_tokens{model_name="long", instance="b", tp_rank="0"}', values: "0+3000x6"}
      - {series: 'sglang_generation_tokens_total{model_name="long", instance="b"}', values: "1000x6"}
      - {series: 'sglang:num_requests_total{model_name="busy", instance="c"}', values: "0+54x6"}
      - {series: 'sglang:http_responses_total{instance="c", endpoint="/generate", status_code="503"}', values: "0+6x6"}
      - {series: 'sglang:http_responses_total{instance="c", endpoint="/health_generate", status_code="503"}', values: "0+60x6"}
      - {series: 'sglang:token_usage{model_name="busy", instance="c", tp_rank="0"}', values: "0.97x6"}
      - {series: 'sglang:num_queue_reqs{model_name="busy", instance="c", tp_rank="0"}', values: "40x6"}
      - {series: 'sglang:prompt_tokens_total{model_name="busy", instance="c"}', values: "0+600x6"}
      - {series: 'sglang:cached_tokens_total{model_name="busy", instance="c"}', values: "0+150x6"}
      - {series: 'sglang:time_to_first_token_seconds_bucket{model_name="busy", instance="c", le="4.0"}', values: "0x6"}
      - {series: 'sglang:time_to_first_token_seconds_bucket{model_name="busy", instance="c", le="6.0"}', values: "0+54x6"}
      - {series: 'sglang:time_to_first_token_seconds_bucket{model_name="busy", instance="c", le="+Inf"}', values: "0+54x6"}
    promql_expr_test:
      - {expr: round(model:error_percent), eval_time: 6m, exp_samples: [{labels: '{model_name="busy"}', value: 10}]}
      - {expr: round(model:kv_cache_hit_percent), eval_time: 6m, exp_samples: [{labels: '{model_name="busy"}', value: 25}]}
      - {expr: 'round(model:requests_running{model_name="long"})', eval_time: 6m, exp_samples: [{labels: '{model_name="long"}', value: 1}]}
    alert_rule_test:
      - {eval_time: 6m, alertname: InferenceStalled, exp_alerts: [{exp_labels: {model_name: stalled, instance: a, severity: critical}}]}
      - {eval_time: 6m, alertname: InferenceKvCacheSaturated, exp_alerts: [{exp_labels: {model_name: busy, instance: c, severity: warning}}]}
      - {eval_time: 6m, alertname: InferenceFirstTokenSlow, exp_alerts: [{exp_labels: {model_name: busy, severity: warning}}]}

  - name: Triton, also with TensorRT-LLM behind it
    input_series:
      - {series: 'nv_inference_request_success{model="failing", version="1"}', values: "0x6"}
      - {series: 'nv_inference_request_failure{model="failing", version="1", reason="BACKEND"}', values: "0+60x6"}
      - {series: 'nv_inference_request_success{model="slow", version="1"}', values: "0+60x6"}
      - {series: 'nv_inference_request_failure{model="slow", version="1", reason="CANCELED"}', values: "0+60x6"}
      - {series: 'nv_inference_request_duration_us{model="slow", version="1"}', values: "0+2400e6x6"}
      - {series: 'nv_inference_pending_request_count{model="slow", version="1"}', values: "5x6"}
      - {series: 'nv_inference_exec_count{model="slow", version="1"}', values: "0+60x6"}
      - {series: 'nv_inference_pending_request_count{model="stuck", version="1"}', values: "5x6"}
      - {series: 'nv_inference_exec_count{model="stuck", version="1"}', values: "9x6"}
      - {series: 'nv_trt_llm_request_metrics{model="trt", version="1", request_type="active"}', values: "3x6"}
      - {series: 'nv_trt_llm_request_metrics{model="trt", version="1", request_type="waiting"}', values: "2x6"}
      - {series: 'nv_trt_llm_general_metrics{model="trt", version="1", general_type="iteration_counter"}', values: "70x6"}
      - {series: 'nv_trt_llm_kv_cache_block_metrics{model="trt", version="1", kv_cache_block_type="used"}', values: "95x6"}
      - {series: 'nv_trt_llm_kv_cache_block_metrics{model="trt", version="1", kv_cache_block_type="max"}', values: "100x6"}
    alert_rule_test:
      - {eval_time: 6m, alertname: InferenceErrorRateHigh, exp_alerts: [{exp_labels: {model_name: failing, severity: critical}}]}
      - eval_time: 6m
        alertname: InferenceLatencyHigh
        exp_alerts:
          - exp_labels: {model_name: slow, statistic: mean, severity: warning}
            exp_annotations: {summary: Model slow takes about 40s for a request (mean)}
      - eval_time: 6m
        alertname: InferenceStalled
        exp_alerts:
          - exp_labels: {model_name: stuck, model: stuck, version: "1", severity: critical}
            exp_annotations: {summary: "Model stuck has made no progress for 2m, with requests in hand: 5"}
          - exp_labels: {model_name: trt, model: trt, version: "1", severity: critical}
      - {eval_time: 6m, alertname: InferenceKvCacheSaturated, exp_alerts: [{exp_labels: {model_name: trt, model: trt, version: "1", severity: warning}}]}

  - name: trtllm-serve, whose gauges keep their last values while it is idle
    input_series:
      - {series: 'trtllm_num_requests_running{model_name="idle"}', values: "1x6"}
      - {series: 'trtllm_num_requests_waiting{model_name="idle"}', values: "0x6"}
      - {series: 'trtllm_generation_tokens_total{model_name="idle"}', values: "0+60x3 180x2"}
      - {series: 'trtllm_num_requests_waiting{model_name="stalled"}', values: "4x6"}
      - {series: 'trtllm_generation_tokens_total{model_name="stalled"}', values: "9x6"}
      - {series: 'trtllm_request_success_total{model_name="busy", finished_reason="stop"}', values: "0+48x6"}
      - {series: 'trtllm_request_error_total{model_name="busy", http_code="500"}', values: "0+12x6"}
      - {series: 'trtllm_request_error_total{model_name="busy", http_code="400"}', values: "0+60x6"}
      - {series: 'trtllm_time_per_output_token_seconds_count{model_name="busy"}', values: "0+48x6"}
      - {series: 'trtllm_time_per_output_token_seconds_sum{model_name="busy"}', values: "0+24x6"}
    promql_expr_test:
      - {expr: round(model:error_percent), eval_time: 6m, exp_samples: [{labels: '{model_name="busy"}', value: 20}]}
    alert_rule_test:
      - {eval_time: 6m, alertname: InferenceStalled, exp_alerts: [{exp_labels: {model_name: stalled, severity: critical}}]}
      - {eval_time: 3m, alertname: InferenceTokensSlow, exp_alerts: [{exp_labels: {model_name: busy, severity: warning}}]}

  - name: the last server of a model goes, unless it was idle or pushes only with requests
    input_series:
      - {series: 'vllm:request_success_total{model_name="lost", instance="a"}', values: "0+60x3 stale"}
      - {series: 'vllm:request_success_total{model_name="scaled", instance="b"}', values: "9x3 stale"}
      - {series: 'vllm:request_success_total{model_name="crashed", instance="c"}', values: "9x3 stale"}
      - {series: 'up{instance="c"}', values: "1x3 0x4"}
      - {series: 'vllm:request_success_total{model_name="rolled", instance="d"}', values: "0+60x3 stale"}
      - {series: 'vllm:request_success_total{model_name="rolled", instance="e"}', values: "_x4 0+60x4"}
      - {series: 'inference_request_duration_seconds_bucket{model="pushed", le="+Inf"}', values: "0+60x3"}
    alert_rule_test:
      - {eval_time: 3m, alertname: InferenceModelGone, exp_alerts: []}
      - eval_time: 8m
        alertname: InferenceModelGone
        exp_alerts:
          - exp_labels: {model_name: lost, severity: critical}
            exp_annotations: {summary: Model lost has no server that reports}
          - exp_labels: {model_name: crashed, severity: critical}

  - name: a busy model that is deleted, scaled to zero or renamed is not missed; one that should run is
    input_series:
      - {series: 'vllm:request_success_total{model_name="deleted", pod="a"}', values: "0+60x2 stale"}
      - {series: 'kube_pod_owner{pod="a", owner_kind="ReplicaSet", owner_name="a-b-5d8f"}', values: "1x2 stale"}
      - {series: 'kube_deployment_spec_replicas{deployment="a-b"}', values: "1x2 stale"}
      # It is wanted again, and has not loaded yet.
      - {series: 'vllm:request_success_total{model_name="scaled", pod="b"}', values: "0+60x2 stale"}
      - {series: 'kube_pod_owner{pod="b", owner_kind="StatefulSet", owner_name="b"}', values: "1x2 stale"}
      - {series: 'kube_statefulset_replicas{statefulset="b"}', values: "1x2 0 1x2"}
      - {series: 'vllm:request_success_total{model_name="old", pod="c"}', values: "0+60x2 stale"}
      - {series: 'vllm:request_success_total{model_name="new", pod="d"}', values: "_ 0+60x5"}
      - {series: 'kube_pod_owner{pod="c", owner_kind="ReplicaSet", owner_name="c-1"}', values: "1x2 stale"}
      - {series: 'kube_pod_owner{pod="d", owner_kind="ReplicaSet", owner_name="c-2"}', values: "_ 1x5"}
      - {series: 'kube_deployment_spec_replicas{deployment="c"}', values: "1x6"}
      - {series: 'vllm:request_success_total{model_name="before", instance="e"}', values: "0+60x2 stale"}
      - {series: 'vllm:request_success_total{model_name="after", instance="e"}', values: "_x3 0+60x3"}
      # Its two replicas are lost one after the other.
      - {series: 'vllm:request_success_total{model_name="lost", pod="f"}', values: "0+60x1 stale"}
      - {series: 'vllm:request_success_total{model_name="lost", pod="g"}', values: "0+60x2 stale"}
      - {series: 'kube_pod_owner{pod="f", owner_kind="ReplicaSet", owner_name="f-1"}', values: "1x1 stale"}
      - {series: 'kube_pod_owner{pod="g", owner_kind="ReplicaSet", owner_name="f-1"}', values: "1x2 stale"}
      - {series: 'kube_deployment_spec_replicas{deployment="f"}', values: "2x6"}
      - {series: 'vllm:request_success_total{model_name="one of two", instance="h"}', values: "0+60x2 stale"}
      - {series: 'vllm:request_success_total{model_name="the other", instance="h"}', values: "0+60x6"}
      # kube-state-metrics went with it.
      - {series: 'vllm:request_success_total{cluster="x", model_name="unknown", pod="i"}', values: "0+60x2 stale"}
      - {series: 'kube_pod_owner{cluster="x", pod="i", owner_kind="ReplicaSet", owner_name="i-1"}', values: "1x2 stale"}
      - {series: 'kube_deployment_spec_replicas{cluster="x", deployment="i"}', values: "1x2 stale"}
    alert_rule_test:
      - eval_time: 6m
        alertname: InferenceModelGone
        exp_alerts:
          - exp_labels: {model_name: lost, severity: critical}
          - exp_labels: {model_name: one of two, severity: critical}
          - exp_labels: {model_name: unknown, cluster: x, severity: critical}

  - name: custom and exponential buckets in one model, and a restore from EMF
    input_series:
      - {series: 'vllm:e2e_request_latency_seconds{model_name="m", pod="a"}', values: "{{}}+{{count:60 sum:3000 offset:6 buckets:[60]}}x4"}
      - {series: 'vllm:e2e_request_latency_seconds{model_name="m", pod="b"}', values: "{{schema:-53 custom_values:[1]}}+{{schema:-53 custom_values:[1] count:60 sum:30 buckets:[60]}}x4"}
      - {series: 'checkpoint_restore_duration_seconds_bucket{aws_namespace="ML/Chat", ServiceName="Unknown", le="30"}', values: "_ 0x3"}
      - {series: 'checkpoint_restore_duration_seconds_bucket{aws_namespace="ML/Chat", ServiceName="Unknown", le="60"}', values: "_ 1x3"}
      - {series: 'checkpoint_restore_duration_seconds_bucket{aws_namespace="ML/Chat", ServiceName="Unknown", le="+Inf"}', values: "_ 1x3"}
    promql_expr_test:
      - {expr: round(model:latency_p95_seconds), eval_time: 4m, exp_samples: [{labels: '{model_name="m"}', value: 62}]}
      - {expr: round(model:requests_per_second), eval_time: 4m, exp_samples: [{labels: '{model_name="m"}', value: 2}]}
    alert_rule_test:
      - {eval_time: 4m, alertname: InferenceLatencyHigh, exp_alerts: [{exp_labels: {model_name: m, severity: warning}}]}
      - eval_time: 4m
        alertname: InferenceRestoreSlow
        exp_alerts:
          - exp_labels: {model_name: ML/Chat, severity: warning}
            exp_annotations: {summary: "Model ML/Chat takes about 58.5s to load its checkpoint (P95, from buckets)"}
