# All series are made up.
rule_files: [shop.yml]
evaluation_interval: 5m
tests:
  - name: the budget is weighted by traffic, and outlasts gaps and idle times
    interval: 5m
    input_series:
      # 9,990 good requests, then 10 bad ones that take as long, then nothing.
      - {series: 'requests_total{service="gap", code="200"}', values: "0+1665x6 9990x5"}
      - {series: 'requests_total{service="gap", code="500"}', values: "0x7 2+2x4"}
      - {series: 'requests_total{service="idle", code="200"}', values: "5x24"}
      # Nothing ever succeeded, so there is no series of good requests.
      - {series: 'requests_total{service="down", code="500"}', values: "0+300x24"}
      - {series: 'requests_total{service="down", code="501"}', values: "NaN NaN NaN"}
    promql_expr_test:
      - expr: round(sum by (service) (objective:budget_remaining_percent{objective="success"}))
        eval_time: 2h
        exp_samples:
          - {labels: '{service="gap"}', value: 90}
          - {labels: '{service="idle"}', value: 100}
          - {labels: '{service="down"}', value: -9900}
      - {expr: round(sum by (service) (objective:burn)), eval_time: 2h, exp_samples: [{labels: '{service="down"}', value: 100}]}
    alert_rule_test:
      # All that "gap" gets now fails, but over the hour that is little.
      - eval_time: 55m
        alertname: ObjectiveBurnsFast
        exp_alerts:
          - exp_labels: {objective: success, service: down, severity: critical}
            exp_annotations:
              summary: The objective success for service down spends its budget at 100.0 times the pace that lasts 1d
              action: Find what changed, and roll it back or add capacity now.

  - name: a low target still alerts, and the short window ends the alert
    interval: 5m
    input_series:
      - {series: jobs_total, values: "0+30x8"}
      - {series: failed_total, values: "0+30x5 150x2"}
    alert_rule_test:
      - eval_time: 25m
        alertname: JobsFail
        exp_alerts:
          - exp_labels: {objective: jobs, team: batch, severity: critical}
            exp_annotations: {summary: Jobs fail, action: Look.}
      - {eval_time: 30m, alertname: JobsFail, exp_alerts: []}
      - {eval_time: 30m, alertname: ObjectiveBurnsSlowly, exp_alerts: [{exp_labels: {objective: jobs, severity: warning}, exp_annotations: {summary: Jobs fail, action: Look.}}]}

  - name: each form of a histogram counts once, and only what lies surely above the limit is bad
    interval: 5m
    input_series:
      - {series: 'took_seconds_bucket{pod="both", le="1"}', values: "0+50x3"}
      - {series: 'took_seconds_bucket{pod="both", le="5"}', values: "0+90x3"}
      - {series: 'took_seconds_bucket{pod="both", le="+Inf"}', values: "0+100x3"}
      - {series: 'took_seconds{pod="both"}', values: &native "{{}}+{{count:100 offset:2 buckets:[95 5]}}x3"}
      - {series: 'took_seconds{pod="exponential"}', values: *native}
      - {series: 'took_seconds{pod="custom"}', values: "{{schema:-53 custom_values:[3]}}+{{schema:-53 custom_values:[3] count:100 buckets:[100]}}x3"}
    promql_expr_test:
      - {expr: round(sum(objective:budget_remaining_percent)), eval_time: 15m, exp_samples: [{labels: "{}", value: 50}]}
