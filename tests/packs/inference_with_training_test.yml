# The series are made up.
packs: [inference, training]
evaluation_interval: 1m
tests:
  - name: one slow restore raises one alert
    input_series:
      - {series: 'checkpoint_restore_duration_seconds_bucket{job="j", le="30"}', values: "0x3"}
      - {series: 'checkpoint_restore_duration_seconds_bucket{job="j", le="60"}', values: "1x3"}
      - {series: 'checkpoint_restore_duration_seconds_bucket{job="j", le="+Inf"}', values: "1x3"}
      - {series: 'checkpoint_restore_duration_seconds_bucket{job="k", model="m", le="30"}', values: "0x3"}
      - {series: 'checkpoint_restore_duration_seconds_bucket{job="k", model="m", le="60"}', values: "1x3"}
      - {series: 'checkpoint_restore_duration_seconds_bucket{job="k", model="m", le="+Inf"}', values: "1x3"}
    alert_rule_test:
      - {eval_time: 1m, alertname: InferenceRestoreSlow, exp_alerts: [{exp_labels: &model {model_name: m, severity: warning}}]}
      - {eval_time: 3m, alertname: InferenceRestoreSlow, exp_alerts: [{exp_labels: *model}]}
      - {eval_time: 3m, alertname: TrainingRestoreSlow, exp_alerts: [{exp_labels: {training_job: j, severity: warning}}]}
