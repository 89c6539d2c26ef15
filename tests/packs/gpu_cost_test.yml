# Prices, and what they add to series and notices. All data is made up.
packs:
  - name: gpu
    params: {idle_window: 2m, currency: EUR, prices: {A100: 60, a100 80GB: 120, A10: 6}}
tests:
  - name: a model gets the price that has most of its words, and one without a price is not guessed
    input_series:
      - {series: 'DCGM_FI_DEV_GPU_UTIL{Hostname="a", gpu="0", modelName="NVIDIA A100-SXM4-80GB", pod="p", training_job="j"}', values: 0x2}
      - {series: 'DCGM_FI_DEV_GPU_UTIL{Hostname="a", gpu="1", modelName="NVIDIA A100-SXM4-40GB", pod="p", training_job="j"}', values: 90x2}
      - {series: 'DCGM_FI_DEV_GPU_UTIL{Hostname="b", gpu="0", modelName="NVIDIA A10G", pod="q", training_job="j"}', values: 90x2}
      - {series: 'DCGM_FI_DEV_GPU_UTIL{Hostname="c", gpu="0", modelName="NVIDIA A10", pod="r"}', values: 90x2}
      - {series: 'DCGM_FI_DEV_GPU_UTIL{Hostname="c", gpu="0", modelName="NVIDIA A10", pod="s"}', values: 90x2}
    promql_expr_test:
      - expr: '{__name__=~"job:(.*cost_per_hour|gpus_priced)", training_job=~"j|r"}'
        exp_samples:
          - {labels: 'job:cost_per_hour{training_job="j", currency="EUR"}', value: 180}
          - {labels: 'job:idle_cost_per_hour{training_job="j", currency="EUR"}', value: 120}
          - {labels: 'job:gpus_priced{training_job="j", currency="EUR"}', value: 2}
          - {labels: 'job:cost_per_hour{training_job="r", currency="EUR"}', value: 3}
          - {labels: 'job:idle_cost_per_hour{training_job="r", currency="EUR"}', value: 0}
          - {labels: 'job:gpus_priced{training_job="r", currency="EUR"}', value: 0.5}
    alert_rule_test:
      - alertname: GpuIdle
        eval_time: 2m
        exp_alerts:
          - exp_labels: {training_job: j, severity: warning}
            exp_annotations:
              summary: 'Job j has left 1 card(s) idle for 2m, such as card 0 of a: 0.1 GPU-hours wasted in the last day, which cost 6.00 EUR'

  - name: an idle machine
    input_series:
      - {series: 'DCGM_FI_DEV_GPU_UTIL{Hostname="n", gpu="0", modelName="A10"}', values: 0x2}
    alert_rule_test:
      - alertname: GpuMachineIdle
        eval_time: 2m
        exp_alerts:
          - exp_labels: {node: n, severity: info}
            exp_annotations: {summary: '1 card(s) of n have been idle for 2m, at 6.00 EUR an hour'}
