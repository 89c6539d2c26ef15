# Checkpoints, restarts, pipelines and model quality. All series are made up.
packs: [{name: training}]
evaluation_interval: 1m
tests:
  - name: a single restore counts, also a second process's with the same count
    input_series:
      - {series: 'checkpoint_restore_duration_seconds_bucket{training_job="a", le="30"}', values: "_x5 0x90"}
      - {series: 'checkpoint_restore_duration_seconds_bucket{training_job="a", le="60"}', values: "_x5 1x90"}
      - {series: 'checkpoint_restore_duration_seconds_bucket{training_job="a", le="+Inf"}', values: "_x5 1x90"}
      - {series: 'checkpoint_restore_duration_seconds_count{training_job="a"}', values: "_x5 1x90"}
      - {series: 'checkpoint_restore_duration_seconds_sum{training_job="a"}', values: "_x5 45x54 52x35"}
      - {series: 'checkpoint_restore_duration_seconds_bucket{training_job="quick", le="30"}', values: "_x5 1x90"}
      - {series: 'checkpoint_restore_duration_seconds_bucket{training_job="quick", le="+Inf"}', values: "_x5 1x90"}
    alert_rule_test:
      - eval_time: 5m
        alertname: TrainingRestoreSlow
        exp_alerts:
          - exp_labels: &warned {training_job: a, severity: warning}
            exp_annotations: {summary: "Job a takes about 58.5s to restore a checkpoint (P95, from buckets)"}
      - {eval_time: 50m, alertname: TrainingRestoreSlow, exp_alerts: []}
      - {eval_time: 61m, alertname: TrainingRestoreSlow, exp_alerts: [{exp_labels: *warned}]}

  - name: a restore is judged by what is known of it, and one of a model is the inference pack's
    input_series:
      - {series: 'checkpoint_restore_duration_seconds_bucket{training_job="wide-bucket", le="10"}', values: "_ 0x5"}
      - {series: 'checkpoint_restore_duration_seconds_bucket{training_job="wide-bucket", le="60"}', values: "_ 1x5"}
      - {series: 'checkpoint_restore_duration_seconds_bucket{training_job="wide-bucket", le="+Inf"}', values: "_ 1x5"}
      - {series: 'checkpoint_restore_duration_seconds_count{training_job="wide-bucket"}', values: "_ 1x5"}
      - {series: 'checkpoint_restore_duration_seconds_sum{training_job="wide-bucket"}', values: "_ 12x5"}
      - {series: 'checkpoint_restore_duration_seconds_bucket{training_job="a", model_name="m", le="10"}', values: "_ 0x5"}
      - {series: 'checkpoint_restore_duration_seconds_bucket{training_job="a", model_name="m", le="+Inf"}', values: "_ 1x5"}
      - {series: 'checkpoint_restore_duration_seconds_count{training_job="a", model_name="m"}', values: "_ 1x5"}
      - {series: 'checkpoint_restore_duration_seconds_sum{training_job="a", model_name="m"}', values: "_ 300x5"}
      - {series: 'checkpoint_restore_duration_seconds_bucket{job="server", model="m", le="30"}', values: "_ 0x5"}
      - {series: 'checkpoint_restore_duration_seconds_bucket{job="server", model="m", le="+Inf"}', values: "_ 1x5"}
      - {series: 'checkpoint_restore_duration_seconds_count{job="server", model="m"}', values: "_ 1x5"}
      - {series: 'checkpoint_restore_duration_seconds_sum{job="server", model="m"}', values: "_ 45x5"}
    alert_rule_test:
      - {eval_time: 5m, alertname: TrainingRestoreSlow, exp_alerts: [{exp_labels: *warned}]}

  - name: a checkpoint is overdue only while the job runs, its first one too
    input_series:
      - {series: 'checkpoint_last_success_timestamp_seconds{training_job="a"}', values: "_ 60"}
      - {series: 'training_running{training_job="a"}', values: "1x130"}
      - {series: 'checkpoint_last_success_timestamp_seconds{training_job="over"}', values: "_ 60x130"}
      - {series: 'training_running{training_job="over"}', values: "1x10 0x120"}
      - {series: 'checkpoint_last_success_timestamp_seconds{training_job="never"}', values: "0x130"}
      - {series: 'training_running{training_job="never"}', values: "1x130"}
    alert_rule_test:
      - {eval_time: 120m, alertname: TrainingCheckpointOverdue, exp_alerts: []}
      - eval_time: 125m
        alertname: TrainingCheckpointOverdue
        exp_alerts:
          - {exp_labels: *warned, exp_annotations: {summary: Job a last saved a checkpoint 2h 4m 0s ago}}
          - exp_labels: {training_job: never, severity: warning}
            exp_annotations: {summary: Job never has saved no checkpoint in its 2h 5m 0s}

  - name: restarts show in the step or in the pods
    input_series:
      - {series: 'training_step{training_job="a"}', values: "100+10x4 100+10x4 100+10x4 100+10x10"}
      - {series: 'kube_pod_container_status_restarts_total{namespace="ml", pod="b-0"}', values: "0x9 1 2 3 4x10"}
      - {series: 'pod:training_job{namespace="ml", pod="b-0", training_job="b"}', values: "1x30"}
    alert_rule_test:
      - {eval_time: 10m, alertname: TrainingRestartLoop, exp_alerts: []}
      - eval_time: 16m
        alertname: TrainingRestartLoop
        exp_alerts:
          - exp_labels: *warned
          - exp_labels: {namespace: ml, training_job: b, severity: warning}

  - name: a job waits too long
    input_series:
      - {series: 'kube_pod_status_phase{pod="a-0", phase="Pending"}', values: "1x40"}
      - {series: 'pod:training_job{pod="a-0", training_job="a"}', values: "1x40"}
      - {series: 'kube_pod_status_phase{pod="b-0", phase="Pending"}', values: "1x10 0x30"}
      - {series: 'pod:training_job{pod="b-0", training_job="b"}', values: "1x40"}
    alert_rule_test:
      - {eval_time: 20m, alertname: TrainingPending, exp_alerts: []}
      - {eval_time: 35m, alertname: TrainingPending, exp_alerts: [{exp_labels: *warned}]}

  - name: the first failed run counts, and old ones do not
    input_series:
      - {series: 'argo_workflows_total_count{namespace="ml", phase="Succeeded"}', values: "5+1x60"}
      - {series: 'argo_workflows_total_count{namespace="ml", phase="Failed"}', values: "_x20 1x40"}
      - {series: 'argo_workflows_total_count{namespace="old", phase="Failed"}', values: "7x60"}
      - {series: 'training_operator_jobs_failed_total{job_namespace="ml", framework="pytorch"}', values: "3x19 5x40"}
      - {series: 'pipeline_errors_total{pipeline="nightly", stage="export"}', values: "_x20 1"}
    alert_rule_test:
      - {eval_time: 5m, alertname: TrainingPipelineFailed, exp_alerts: []}
      - {eval_time: 19m, alertname: TrainingPipelineFailed, exp_alerts: []}
      - eval_time: 22m
        alertname: TrainingPipelineFailed
        exp_alerts:
          - exp_labels: {namespace: ml, severity: warning}
            exp_annotations: {summary: "Failed runs of pipelines in ml within 15m: 1"}
          - exp_labels: {job_namespace: ml, framework: pytorch, severity: warning}
            exp_annotations: {summary: "Failed runs of pytorch in ml within 15m: 2"}
          - exp_labels: {pipeline: nightly, stage: export, severity: warning}
            exp_annotations: {summary: "Failed runs of nightly at stage export within 15m: 1"}
      - {eval_time: 45m, alertname: TrainingPipelineFailed, exp_alerts: []}

  - name: scores that come once an hour
    interval: 1h
    input_series:
      - {series: 'model_f1{model="ranker", model_version="1"}', values: "0.9 0.89 0.8"}
      - {series: 'model_accuracy{model="ranker", model_version="1"}', values: "0.9 0.89 0.91"}
      - {series: 'model_input_drift_score{model="ranker", feature="age"}', values: "0.1 0.1 0.4"}
    alert_rule_test:
      - {eval_time: 110m, alertname: ModelQualityFalling, exp_alerts: []}
      - {eval_time: 110m, alertname: ModelInputDrift, exp_alerts: []}
      - eval_time: 170m
        alertname: ModelQualityFalling
        exp_alerts:
          - exp_labels: {model: ranker, model_version: "1", metric: model_f1, severity: info}
            exp_annotations: {summary: model_f1 of ranker 1 is 11.1% below its best of the last 1w}
      - eval_time: 170m
        alertname: ModelInputDrift
        exp_alerts: [{exp_labels: {model: ranker, feature: age, severity: info}}]

  - name: only the newest version is compared, with the one before it
    interval: 1h
    input_series:
      - {series: 'model_f1{model="ranker", model_version="9"}', values: "0.7 0.7 0.7"}
      - {series: 'model_f1{model="ranker", model_version="10"}', values: "_ 0.9"}
      - {series: 'model_f1{model="ranker", model_version="11"}', values: "_ _ 0.81"}
    alert_rule_test:
      - {eval_time: 110m, alertname: ModelWorseThanPrevious, exp_alerts: []}
      - eval_time: 140m
        alertname: ModelWorseThanPrevious
        exp_alerts:
          - exp_labels: {model: ranker, model_version: "11", metric: model_f1, severity: info}
            exp_annotations: {summary: model_f1 of ranker 11 is 10.0% below that of the version before}
