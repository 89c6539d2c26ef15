groups:
  - name: gpu
    # Short, so that a first notice comes within seconds.
    interval: 2s
    query_offset: 0s
    rules:
      - alert: CardHot
        metric: gpu_temperature
        statistic: last
        period: 5m
        levels:
          warning: {op: ">", threshold: 80}
          critical: {op: ">", threshold: 90}
        annotations: {summary: "GPU {{ $labels.gpu }} is at {{ $value }} degrees"}
        notify: [gpu-team]
