# The demo's configuration. Waits are cut short, so that its incidents are told within two minutes.
contacts:
  - &contact {name: primary, webhook: "http://OWN_ADDRESS/api/v1/demo/inbox"}
  - {<<: *contact, name: secondary}
  - {<<: *contact, name: lead}
rotas:
  - name: demo-oncall
    layers:
      - {name: weeks, contacts: [primary, secondary], turn: 1w, start: 2024-01-01 09:00}
      - {name: weekends, contacts: [lead], start: 2024-01-01, hours: [{days: [sat-sun]}]}
contact_groups:
  - {name: demo-team, rotas: [demo-oncall]}
route: {group_wait: 0s, group_interval: 15s}
notifiers:
  # Contacts that are made in the console may send to the inbox too.
  api_receivers: {allow_networks: [127.0.0.1]}
packs:
  - &pack {name: kubernetes, notify: [demo-team], interval: 15s, query_offset: 2s}
  - {<<: *pack, name: tocsin}
  - {<<: *pack, name: gpu, params: {hot_for: 15s, prices: {H100: 2.5}}}
  - {<<: *pack, name: training, params: {progress_window: 15s, hang_after: 30s, hang_patience: 30s, hang_for: 0s, straggler_for: 15s}}
  - {<<: *pack, name: inference, params: {rate_window: 45s, latency_for: 0s, kv_cache_for: 90s}}
rule_templates:
  - name: traffic
    description: Requests that are unlike those of other days
    rules:
      - {alert: UnusualTraffic, metric: gateway_requests_total, statistic: rate, period: 5m, by: [region], anomaly: {}}
  - name: answers
    description: An objective for the time of an answer
    rules:
      - {objective: answered-in-10s, target_percent: 98, histogram: "vllm:e2e_request_latency_seconds", limit: 10, by: [model_name]}
apply_templates:
  - {template: answers, notify: [demo-team], interval: 15s, query_offset: 2s}
  - {template: traffic, notify: [demo-team], interval: 15s, query_offset: 2s}
scrape_configs:
  # One real target to look at. The pack `tocsin` already stores the rest of that page.
  - job_name: demo
    scrape_interval: 15s
    static_configs: [{targets: ["OWN_ADDRESS"]}]
    metric_relabel_configs: [{source_labels: [__name__], regex: tocsin_build_info, action: keep}]
