groups:
  - name: shop
    interval: 5m
    rules:
      - objective: success
        target_percent: 99
        window: 1d
        good: requests_total{code!~"5.."}
        total: requests_total
        by: [service]
        period: 10m
        for: 0s
      - objective: jobs
        target_percent: 80
        bad: sum(rate(failed_total[10m]))
        total: sum(rate(jobs_total[10m]))
        for: 0s
        annotations: {summary: Jobs fail, action: Look.}
        fast_burn: {alert: JobsFail, labels: {team: batch}}
      - {objective: speed, target_percent: 90, histogram: took_seconds, limit: 3, period: 10m}
