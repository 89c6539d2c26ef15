# All series are made up.
packs: [{name: inference}]
evaluation_interval: 1m
tests:
  - name: the series of a model, whatever the server and its version
    input_series:
      - {series: 'vllm:request_success_total{model_name="new", finished_reason="stop"}', values: "0+540x10"}
      - {series: 'vllm:request_success_total{model_name="new", finished_reason="error"}', values: "0+60x10"}
      - {series: 'vllm:generation_tokens_total{model_name="new"}', values: "0+6000x10"}
      - {series: 'vllm:prompt_tokens_total{model_name="new"}', values: "0+600x10"}
      - {series: 'vllm:kv_cache_usage_perc{model_name="new"}', values: "0.5x10"}
      - {series: 'vllm:gpu_cache_usage_perc{model_name="new"}', values: "0.5x10"}
      - {series: 'vllm:prefix_cache_hits_total{model_name="new"}', values: "0+150x10"}
      - {series: 'vllm:prefix_cache_queries_total{model_name="new"}', values: "0+600x10"}
      - {series: 'vllm:gpu_cache_usage_perc{model_name="old"}', values: "0.25x10"}
      - {series: 'vllm:gpu_prefix_cache_hit_rate{model_name="old"}', values: "0.75x10"}
      - {series: 'ray_vllm_kv_cache_usage_perc{model_name="ray"}', values: "0.75x10"}
      - {series: 'ray_vllm:gpu_prefix_cache_hits_total{model_name="ray"}', values: "0+300x10"}
      - {series: 'ray_vllm:gpu_prefix_cache_queries_total{model_name="ray"}', values: "0+600x10"}
      - {series: 'ray_vllm_num_requests_waiting{model_name="ray"}', values: "3x10"}
      - {series: 'tgi_request_count{job="tgi"}', values: "0+120x10"}
      - {series: 'tgi_request_failure{job="tgi", err="validation"}', values: "0+60x10"}
      - {series: 'tgi_request_generated_tokens_sum{job="tgi"}', values: "0+1200x10"}
      - {series: 'tgi_request_input_length_sum{job="tgi"}', values: "0+2400x10"}
      - {series: 'tgi_queue_size{job="tgi"}', values: "4x10"}
      - {series: 'tgi_batch_current_size{job="tgi"}', values: "2x10"}
      - {series: 'tgi_request_duration_bucket{job="tgi", le="20"}', values: "0+60x10"}
      - {series: 'tgi_request_duration_bucket{job="tgi", le="+Inf"}', values: "0+60x10"}
      - {series: 'tgi_request_queue_duration_bucket{job="tgi", le="20"}', values: "0+60x10"}
      - {series: 'tgi_request_queue_duration_bucket{job="tgi", le="+Inf"}', values: "0+60x10"}
      - {series: 'tgi_batch_inference_duration_bucket{job="tgi", method="prefill", le="40"}', values: "0+60x10"}
      - {series: 'tgi_batch_inference_duration_bucket{job="tgi", method="prefill", le="+Inf"}', values: "0+60x10"}
      - {series: 'ray_serve_num_http_requests_total{application="app", route="/"}', values: "0+240x10"}
      - {series: 'ray_serve_num_http_requests_total{job="ray", route="/-/healthz"}', values: "0+60x10"}
      - {series: 'ray_serve_num_http_error_requests_total{application="app", route="/", error_code="500"}', values: "0+60x10"}
      - {series: 'ray_serve_num_http_error_requests_total{application="app", route="/", error_code="404"}', values: "0+60x10"}
      - {series: 'ray_serve_http_request_latency_ms_bucket{application="app", le="2000.0"}', values: "0+240x10"}
      - {series: 'ray_serve_http_request_latency_ms_bucket{application="app", le="+Inf"}', values: "0+240x10"}
      - {series: 'vllm:e2e_request_latency_seconds_bucket{model_name="idle", le="1.0"}', values: "5x10"}
      - {series: 'vllm:e2e_request_latency_seconds_bucket{model_name="idle", le="+Inf"}', values: "5x10"}
    promql_expr_test:
      - expr: round(model:requests_per_second, 0.5)
        eval_time: 10m
        exp_samples:
          - {labels: '{model_name="new"}', value: 10}
          - {labels: '{model_name="tgi"}', value: 2}
          - {labels: '{model_name="app"}', value: 4}
          - {labels: '{model_name="idle"}', value: 0}
      - expr: round(model:error_percent)
        eval_time: 10m
        exp_samples:
          - {labels: '{model_name="new"}', value: 10}
          - {labels: '{model_name="tgi"}', value: 0}
          - {labels: '{model_name="app"}', value: 25}
      - expr: round(1000 * model:latency_p95_seconds)
        eval_time: 10m
        exp_samples: [{labels: '{model_name="tgi"}', value: 19000}, {labels: '{model_name="app"}', value: 1900}]
      - expr: round(model:time_to_first_token_p95_seconds)
        eval_time: 10m
        exp_samples: [{labels: '{model_name="tgi"}', value: 57}]
      - expr: round(model:output_tokens_per_second)
        eval_time: 10m
        exp_samples: [{labels: '{model_name="new"}', value: 100}, {labels: '{model_name="tgi"}', value: 20}]
      - expr: round(model:input_tokens_per_second)
        eval_time: 10m
        exp_samples: [{labels: '{model_name="new"}', value: 10}, {labels: '{model_name="tgi"}', value: 40}]
      - expr: round(model:kv_cache_percent)
        eval_time: 10m
        exp_samples:
          - {labels: '{model_name="new"}', value: 50}
          - {labels: '{model_name="old"}', value: 25}
          - {labels: '{model_name="ray"}', value: 75}
      - expr: round(model:kv_cache_hit_percent)
        eval_time: 10m
        exp_samples:
          - {labels: '{model_name="new"}', value: 25}
          - {labels: '{model_name="old"}', value: 75}
          - {labels: '{model_name="ray"}', value: 50}
      - expr: round(model:requests_waiting)
        eval_time: 10m
        exp_samples: [{labels: '{model_name="ray"}', value: 3}, {labels: '{model_name="tgi"}', value: 4}]
      - {expr: round(model:requests_running), eval_time: 10m, exp_samples: [{labels: '{model_name="tgi"}', value: 2}]}

  - name: latency degrades, with a bound spelled in two ways
    input_series:
      - {series: 'vllm:time_to_first_token_seconds_bucket{model_name="m", le="2.5"}', values: "0+60x60 3600x60"}
      - {series: 'vllm:time_to_first_token_seconds_bucket{model_name="m", le="5.0"}', values: "0+60x120"}
      - {series: 'vllm:time_to_first_token_seconds_bucket{model_name="m", le="+Inf"}', values: "0+60x120"}
      - {series: 'vllm:time_to_first_token_seconds_bucket{model_name="m", pod="b", le="2.5"}', values: "0+60x60 3600x60"}
      - {series: 'vllm:time_to_first_token_seconds_bucket{model_name="m", pod="b", le="5"}', values: "0+60x120"}
      - {series: 'vllm:time_to_first_token_seconds_bucket{model_name="m", pod="b", le="+Inf"}', values: "0+60x120"}
      - {series: 'vllm:e2e_request_latency_seconds_bucket{model_name="m", le="40.0"}', values: "0+120x60 7200x60"}
      - {series: 'vllm:e2e_request_latency_seconds_bucket{model_name="m", le="60.0"}', values: "0+120x120"}
      - {series: 'vllm:e2e_request_latency_seconds_bucket{model_name="m", le="+Inf"}', values: "0+120x120"}
      - {series: 'vllm:e2e_request_latency_seconds_bucket{model_name="rare", le="60.0"}', values: "0x120"}
      - {series: 'vllm:e2e_request_latency_seconds_bucket{model_name="rare", le="+Inf"}', values: "0+1x120"}
    alert_rule_test:
      - {eval_time: 60m, alertname: InferenceFirstTokenSlow, exp_alerts: []}
      - {eval_time: 60m, alertname: InferenceLatencyHigh, exp_alerts: []}
      - eval_time: 68m
        alertname: InferenceFirstTokenSlow
        exp_alerts:
          - exp_labels: &warned {model_name: m, severity: warning}
            exp_annotations: {summary: "Model m takes about 4.875s to its first token (P95, from buckets)"}
      - {eval_time: 68m, alertname: InferenceLatencyHigh, exp_alerts: [{exp_labels: *warned}]}
      # The short window is bad, but the long one does not agree yet.
      - {eval_time: 68m, alertname: InferenceBudgetBurnsFast, exp_alerts: []}
      - {eval_time: 64m, alertname: InferenceBudgetBurnsSlowly, exp_alerts: []}
      - eval_time: 119m
        alertname: InferenceBudgetBurnsFast
        exp_alerts:
          - exp_labels: {model_name: m, objective: first_token, severity: critical}
            exp_annotations: {summary: Model m spends the budget of its first_token objective 95.8 times too fast}
          - exp_labels: {model_name: m, objective: latency, severity: critical}
            exp_annotations: {summary: Model m spends the budget of its latency objective 95.8 times too fast}
      - eval_time: 90m
        alertname: InferenceBudgetBurnsSlowly
        exp_alerts:
          - exp_labels: {model_name: m, objective: first_token, severity: warning}
          - exp_labels: {model_name: m, objective: latency, severity: warning}

  - name: errors count from the first one, and only once
    input_series:
      - {series: 'vllm:request_success_total{model_name="m", instance="a", finished_reason="stop"}', values: "0+54x40"}
      - {series: 'vllm:request_success_total{model_name="m", instance="a", finished_reason="error"}', values: "0x9 10x30"}
      - {series: 'vllm:num_requests_running{model_name="m", instance="a"}', values: "0x40"}
      - {series: 'http_requests_total{instance="a", handler="/v1/completions", status="5xx"}', values: "_x10 30x30"}
      - {series: 'http_requests_total{instance="a", handler="/health", status="5xx"}', values: "0+60x40"}
      - {series: 'http_requests_total{instance="a-shop", status="5xx"}', values: "0+60x40"}
      - {series: 'tgi_request_count{job="tgi"}', values: "0+60x40"}
      - {series: 'tgi_request_failure{job="tgi", err="overloaded"}', values: "_x10 60x30"}
    promql_expr_test:
      - expr: round(model:error_percent)
        eval_time: 12m
        exp_samples: [{labels: '{model_name="m"}', value: 10}, {labels: '{model_name="tgi"}', value: 20}]
    alert_rule_test:
      - {eval_time: 9m, alertname: InferenceErrorRateHigh, exp_alerts: []}
      - eval_time: 12m
        alertname: InferenceErrorRateHigh
        exp_alerts:
          - exp_labels: {model_name: m, severity: critical}
          - exp_labels: {model_name: tgi, severity: critical}
      # The long window is still bad, but the short one has recovered.
      - {eval_time: 16m, alertname: InferenceBudgetBurnsFast, exp_alerts: []}
      - {eval_time: 16m, alertname: InferenceErrorRateHigh, exp_alerts: []}

  - name: a server stalls; an idle one and one that only embeds do not
    input_series:
      - {series: 'vllm:num_requests_running{model_name="m", pod="p", node="n"}', values: "8x20"}
      - {series: 'vllm:num_requests_waiting{model_name="m", pod="p", node="n"}', values: "2x20"}
      - {series: 'vllm:generation_tokens_total{model_name="m", pod="p", node="n"}', values: "0+6000x10 60000x10"}
      - {series: 'vllm:num_requests_running{model_name="idle"}', values: "0x20"}
      - {series: 'vllm:generation_tokens_total{model_name="idle"}', values: "7x20"}
      - {series: 'vllm:num_requests_running{model_name="embeds"}', values: "8x20"}
      - {series: 'vllm:generation_tokens_total{model_name="embeds"}', values: "0x20"}
      - {series: 'vllm:prompt_tokens_total{model_name="embeds"}', values: "0+6000x20"}
      - {series: 'tgi_batch_current_size{job="tgi"}', values: "1x20"}
      - {series: 'tgi_queue_size{job="tgi"}', values: "0x20"}
      - {series: 'tgi_request_generated_tokens_sum{job="tgi"}', values: "0x20"}
      - {series: 'tgi_batch_inference_count{job="tgi", method="decode"}', values: "0+600x10 6000x10"}
    alert_rule_test:
      - {eval_time: 10m, alertname: InferenceStalled, exp_alerts: []}
      - eval_time: 14m
        alertname: InferenceStalled
        exp_alerts:
          - exp_labels: {model_name: m, pod: p, node: n, severity: critical}
            exp_annotations: {summary: "Model m in p on n has made no token for 3m, with requests in hand: 10"}
          - exp_labels: {model_name: tgi, job: tgi, severity: critical}
            exp_annotations: {summary: "Model tgi has made no token for 3m, with requests in hand: 1"}

  - name: a full KV cache is a fault only under pressure
    input_series:
      - {series: 'vllm:kv_cache_usage_perc{model_name="m"}', values: "0.97x30"}
      - {series: 'vllm:num_preemptions_total{model_name="m"}', values: "0x10 1+1x20"}
      - {series: 'vllm:gpu_cache_usage_perc{model_name="old"}', values: "0.97x30"}
      - {series: 'vllm:num_requests_waiting{model_name="old"}', values: "0x10 5+5x20"}
    alert_rule_test:
      - {eval_time: 10m, alertname: InferenceKvCacheSaturated, exp_alerts: []}
      - eval_time: 17m
        alertname: InferenceKvCacheSaturated
        exp_alerts:
          - exp_labels: *warned
            exp_annotations: {summary: "The KV cache of model m is 97% full, and requests are preempted or pile up"}
          - exp_labels: {model_name: old, severity: warning}
            exp_annotations: {summary: "The KV cache of model old is 97% full, and requests are preempted or pile up"}

  - name: tokens and the hit rate fall; less demand is no fault
    input_series:
      - {series: 'vllm:generation_tokens_total{model_name="m"}', values: "0+60000x60 3601200+1200x30"}
      - {series: 'vllm:num_requests_running{model_name="m"}', values: "10x90"}
      - {series: 'vllm:num_requests_waiting{model_name="m"}', values: "0x60 30x30"}
      - {series: 'vllm:request_success_total{model_name="m"}', values: "0+60x90"}
      - {series: 'vllm:prefix_cache_queries_total{model_name="m"}', values: "0+1000x90"}
      - {series: 'vllm:prefix_cache_hits_total{model_name="m"}', values: "0+600x60 36100+100x30"}
      - {series: 'vllm:generation_tokens_total{model_name="night"}', values: "0+60000x60 3606000+6000x30"}
      - {series: 'vllm:num_requests_running{model_name="night"}', values: "10x60 1x30"}
      - {series: 'vllm:num_requests_waiting{model_name="night"}', values: "0x90"}
    alert_rule_test:
      - {eval_time: 60m, alertname: InferenceTokensSlow, exp_alerts: []}
      - {eval_time: 60m, alertname: InferenceThroughputDropped, exp_alerts: []}
      - {eval_time: 60m, alertname: InferenceCacheHitRateDropped, exp_alerts: []}
      - {eval_time: 80m, alertname: InferenceTokensSlow, exp_alerts: [{exp_labels: *warned}]}
      - {eval_time: 80m, alertname: InferenceThroughputDropped, exp_alerts: [{exp_labels: *warned}]}
      - {eval_time: 80m, alertname: InferenceCacheHitRateDropped, exp_alerts: [{exp_labels: {model_name: m, severity: info}}]}

  - name: your own histograms
    input_series:
      - {series: 'inference_request_duration_seconds_bucket{job="m", pod="p", le="0.5"}', values: "0+60x10 600x20"}
      - {series: 'inference_request_duration_seconds_bucket{job="m", pod="p", le="1"}', values: "0+60x30"}
      - {series: 'inference_request_duration_seconds_bucket{job="m", pod="p", le="+Inf"}', values: "0+60x30"}
      - {series: 'token_processing_duration_seconds_bucket{job="m", pod="p", le="0.1"}', values: "0+60x10 600x20"}
      - {series: 'token_processing_duration_seconds_bucket{job="m", pod="p", le="0.5"}', values: "0+60x30"}
      - {series: 'token_processing_duration_seconds_bucket{job="m", pod="p", le="+Inf"}', values: "0+60x30"}
      - {series: 'gpu_memory_usage_bytes_bucket{job="m", gpu_index="0", le="1.6e+10"}', values: "0+60x10 600x20"}
      - {series: 'gpu_memory_usage_bytes_bucket{job="m", gpu_index="0", le="3.2e+10"}', values: "0+60x30"}
      - {series: 'gpu_memory_usage_bytes_bucket{job="m", gpu_index="0", le="+Inf"}', values: "0+60x30"}
      - {series: 'gpu_memory_usage_bytes_sum{job="m", gpu_index="0"}', values: "0+600e9x10 7860e9+1860e9x19"}
      # A steady 20 GB, whose P95 only interpolation puts over 30 GB.
      - {series: 'gpu_memory_usage_bytes_bucket{job="m", gpu_index="1", le="1.6e+10"}', values: "0x30"}
      - {series: 'gpu_memory_usage_bytes_bucket{job="m", gpu_index="1", le="3.2e+10"}', values: "0+60x30"}
      - {series: 'gpu_memory_usage_bytes_bucket{job="m", gpu_index="1", le="+Inf"}', values: "0+60x30"}
      - {series: 'gpu_memory_usage_bytes_sum{job="m", gpu_index="1"}', values: "0+1200e9x30"}
      - {series: 'checkpoint_restore_duration_seconds_bucket{job="m", le="30"}', values: "_x15 0x15"}
      - {series: 'checkpoint_restore_duration_seconds_bucket{job="m", le="60"}', values: "_x15 1x15"}
      - {series: 'checkpoint_restore_duration_seconds_bucket{job="m", le="+Inf"}', values: "_x15 1x15"}
      - {series: 'checkpoint_restore_duration_seconds_bucket{job="quick", le="30"}', values: "1x30"}
      - {series: 'checkpoint_restore_duration_seconds_bucket{job="quick", le="+Inf"}', values: "1x30"}
    alert_rule_test:
      - {eval_time: 10m, alertname: InferencePodRequestsSlow, exp_alerts: []}
      - {eval_time: 10m, alertname: InferencePodTokensSlow, exp_alerts: []}
      - {eval_time: 10m, alertname: InferencePodMemoryHigh, exp_alerts: []}
      - {eval_time: 10m, alertname: InferenceRestoreSlow, exp_alerts: []}
      - {eval_time: 20m, alertname: InferencePodRequestsSlow, exp_alerts: [{exp_labels: &pod {model_name: m, pod: p, severity: warning}}]}
      - {eval_time: 20m, alertname: InferencePodTokensSlow, exp_alerts: [{exp_labels: *pod}]}
      - {eval_time: 20m, alertname: InferencePodMemoryHigh, exp_alerts: [{exp_labels: {model_name: m, gpu_index: "0", severity: info}}]}
      - {eval_time: 20m, alertname: InferenceRestoreSlow, exp_alerts: [{exp_labels: *warned}]}
