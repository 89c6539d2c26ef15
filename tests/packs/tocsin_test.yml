# With short windows. All data is made up.
packs:
  - {name: tocsin, params: {window: 2m, trouble_for: 1m, storage_for: 1m, target_for: 1m}}
tests:
  - name: a store that refuses samples, for longer than the look-back
    input_series:
      - {series: 'tocsin_storage_writable', values: 1x3}
    alert_rule_test:
      - {alertname: TocsinCannotStore, eval_time: 4m, exp_alerts: []}
      - alertname: TocsinCannotStore
        eval_time: 6m
        exp_alerts:
          - exp_labels: {cause: tocsin, severity: critical}
      - alertname: TocsinCannotStore
        eval_time: 20m
        exp_alerts:
          - exp_labels: {cause: tocsin, severity: critical}

  - name: old failures are quiet, and new ones fire
    input_series:
      - {series: 'tocsin_storage_failures_total{task="sync"}', values: 2 2 2 3 4}
      - {series: 'tocsin_ingest_deferred_requests_total', values: 2 2 2 3 4}
      - {series: 'tocsin_rule_group_missed_checks_total', values: 2 2 2 3 4}
      - {series: 'tocsin_rules_failing', values: 0 0 0 1}
      - {series: 'tocsin_ingest_refused_samples_total{protocol="text"}', values: 2 2 2 3 4}
      - {series: 'tocsin_ingest_unreadable_entries_total{protocol="text"}', values: 0x4}
      - {series: 'tocsin_config_last_reload_successful', values: 1 1 1 0}
      - {series: 'tocsin_definition_problems', values: 0 0 0 1}
      - {series: 'tocsin_notices_total{outcome="rejected"}', values: 2 2 2 3 4}
      - {series: 'tocsin_notices_total{outcome="delivered"}', values: 0+5x4}
      - {series: 'tocsin_notices_waiting', values: 1x4}
      - {series: 'tocsin_notice_failed_attempts_total', values: 2 2 2 3 4}
      - {series: 'tocsin_alerts_reaching_no_one', values: 0 0 0 1}
      - {series: 'up{job="dcgm", instance="n:9400"}', values: 1 1 1 0}
    alert_rule_test:
      - {alertname: TocsinStorageFailures, eval_time: 2m, exp_alerts: []}
      - alertname: TocsinStorageFailures
        eval_time: 4m
        exp_alerts:
          - exp_labels: {task: sync, cause: tocsin, severity: critical}
      - {alertname: TocsinOverloaded, eval_time: 2m, exp_alerts: []}
      - alertname: TocsinOverloaded
        eval_time: 4m
        exp_alerts:
          - exp_labels: {cause: tocsin, severity: warning}
      - {alertname: TocsinChecksMissed, eval_time: 2m, exp_alerts: []}
      - alertname: TocsinChecksMissed
        eval_time: 4m
        exp_alerts:
          - exp_labels: {cause: tocsin, severity: warning}
      - {alertname: TocsinRulesFailing, eval_time: 2m, exp_alerts: []}
      - alertname: TocsinRulesFailing
        eval_time: 4m
        exp_alerts:
          - exp_labels: {cause: tocsin, severity: warning}
      - {alertname: TocsinSamplesRefused, eval_time: 2m, exp_alerts: []}
      - alertname: TocsinSamplesRefused
        eval_time: 4m
        exp_alerts:
          - exp_labels: {protocol: text, severity: warning}
      - {alertname: TocsinReloadFailed, eval_time: 2m, exp_alerts: []}
      - alertname: TocsinReloadFailed
        eval_time: 4m
        exp_alerts:
          - exp_labels: {severity: warning}
      - {alertname: TocsinDefinitionProblems, eval_time: 2m, exp_alerts: []}
      - alertname: TocsinDefinitionProblems
        eval_time: 4m
        exp_alerts:
          - exp_labels: {severity: warning}
      - {alertname: TocsinNoticesLost, eval_time: 2m, exp_alerts: []}
      - alertname: TocsinNoticesLost
        eval_time: 4m
        exp_alerts:
          - exp_labels: {outcome: rejected, severity: critical}
      - {alertname: TocsinNoticesStuck, eval_time: 2m, exp_alerts: []}
      - alertname: TocsinNoticesStuck
        eval_time: 4m
        exp_alerts:
          - exp_labels: {severity: warning}
      - {alertname: TocsinAlertsReachNoOne, eval_time: 2m, exp_alerts: []}
      - alertname: TocsinAlertsReachNoOne
        eval_time: 4m
        exp_alerts:
          - exp_labels: {severity: warning}
      - {alertname: TargetDown, eval_time: 2m, exp_alerts: []}
      - alertname: TargetDown
        eval_time: 4m
        exp_alerts:
          - exp_labels: {job: dcgm, instance: "n:9400", severity: warning}

  - name: a target may be down while its pod starts, or while its node is cordoned
    input_series:
      - {series: 'up{job="a", instance="starting", pod="p"}', values: 0}
      - {series: 'kube_pod_status_phase{pod="p", phase="Pending"}', values: 1}
      - {series: 'kube_node_spec_unschedulable{node="n"}', values: 1}
      - {series: 'up{job="a", instance="by-label", node="n"}', values: 0}
      - {series: 'up{job="a", instance="n"}', values: 0}
      - {series: 'up{job="a", instance="by-pod", pod="q"}', values: 0}
      - {series: 'kube_pod_info{pod="q", node="n"}', values: 1}
      - {series: 'up{job="a", instance="broken", node="m"}', values: 0}
    alert_rule_test:
      - alertname: TargetDown
        eval_time: 1m
        exp_alerts:
          - exp_labels: {job: a, instance: broken, node: m, severity: warning}

  - name: refused series name their cause, unless it is in another workspace
    input_series:
      - series: 'tocsin_storage_refused_series{limit="max-series", workspace="default", metric="requests_total", label="request_id", sender_job="api"}'
        values: _ _ 40 90 stale
      - {series: 'tocsin_storage_refused_series{limit="max-series-memory"}', values: _ _ 7 7 stale}
      - {series: 'tocsin_storage_writable', values: 1x8}
    alert_rule_test:
      - {alertname: TocsinSeriesLimit, eval_time: 1m, exp_alerts: []}
      - alertname: TocsinSeriesLimit
        eval_time: 3m
        exp_alerts:
          - exp_labels: {limit: max-series, workspace: default, metric: requests_total, label: request_id, sender_job: api, severity: warning}
            exp_annotations:
              summary: 'New series of requests_total from the job api are refused near --storage.max-series: the label request_id keeps taking new values'
          - exp_labels: {limit: max-series-memory, severity: warning}
            exp_annotations:
              summary: New series of another workspace are refused near --storage.max-series-memory
      - {alertname: TocsinSeriesLimit, eval_time: 8m, exp_alerts: []}

  - name: a backup is overdue two hours after it was due, until one succeeds
    interval: 1m
    input_series:
      - {series: 'tocsin_storage_writable', values: 1x140}
      - {series: 'tocsin_backup_due_timestamp_seconds', values: 300x130 29000x9}
    alert_rule_test:
      - {alertname: TocsinBackupOverdue, eval_time: 124m, exp_alerts: []}
      - alertname: TocsinBackupOverdue
        eval_time: 127m
        exp_alerts:
          - exp_labels: {severity: warning}
      - {alertname: TocsinBackupOverdue, eval_time: 133m, exp_alerts: []}

  - name: alerts go on while Tocsin's own metrics are missing
    input_series:
      - {series: 'tocsin_storage_writable', values: 1x3}
      - {series: 'tocsin_storage_failures_total{task="sync"}', values: 0+1x3}
      - {series: 'tocsin_storage_refused_series{limit="max-series"}', values: 7x3}
      - {series: 'tocsin_notices_waiting', values: 1x3}
      - {series: 'tocsin_notice_failed_attempts_total', values: 0+1x3}
      - {series: 'tocsin_rules_failing', values: 1x3}
    alert_rule_test:
      - alertname: TocsinStorageFailures
        eval_time: 30m
        exp_alerts:
          - exp_labels: {task: sync, cause: tocsin, severity: critical}
      - alertname: TocsinSeriesLimit
        eval_time: 30m
        exp_alerts:
          - exp_labels: {limit: max-series, severity: warning}
      - alertname: TocsinNoticesStuck
        eval_time: 30m
        exp_alerts:
          - exp_labels: {severity: warning}
      - alertname: TocsinRulesFailing
        eval_time: 30m
        exp_alerts:
          - exp_labels: {cause: tocsin, severity: warning}
