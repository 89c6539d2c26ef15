# While a workspace has this pack, the server stores its own /metrics there, without `instance`.
name: tocsin
description: Tocsin's own health, and that of the targets that it scrapes.
interval: 1m
incident:
  caused_by: []  # nothing stands for an alert unless its rule says so

params:
  window: {default: 10m, description: What failures are counted over.}
  trouble_for: {default: 5m, description: How long trouble must last.}
  storage_for: {default: 2m, description: How long the store may refuse samples.}
  backup_late: {default: 2h, description: How long after it is due a scheduled backup may take to succeed.}
  target_for: {default: 10m, description: How long a scrape target may be down.}

# Each rule is one comparison, so that metrics which are missing are not taken for a recovery.
rules:
  # A store that refuses samples cannot take the one that says so, but the last one grows old.
  - alert: TocsinCannotStore
    expr: |
      (
        61 + (tocsin_storage_writable == 0)
        or time() - (timestamp(tocsin_storage_writable{instance=""})
          or max_over_time(timestamp(tocsin_storage_writable{instance=""})[1d:1m]))
        or 0 * tocsin_storage_writable
      ) > 60
    for: <<storage_for>>
    on_no_data: keep
    forget_after: 1h
    incident: {rank: 1, by: &tocsin [cause, instance]}
    labels: {severity: critical, cause: tocsin}
    annotations:
      summary: Tocsin stores no samples, so its rules see nothing new
      action: Free space in the data folder, and read the log. Writing goes on by itself.

  - alert: TocsinStorageFailures
    expr: (increase(tocsin_storage_failures_total[<<window>>]) or increase(tocsin_rule_commit_failures_total[<<window>>])) > 0
    on_no_data: keep
    forget_after: 1h
    incident: {rank: 2, by: *tocsin, caused_by: [{alerts: [TocsinCannotStore], equal: *tocsin}]}
    labels: {severity: critical, cause: tocsin}
    annotations:
      summary: 'Tocsin fails to write to its disk ({{ or $labels.task "alert state" }})'
      action: Read the log, and check the disk of the data folder.

  - alert: TocsinOverloaded
    expr: increase(tocsin_ingest_deferred_requests_total[<<window>>]) > 0
    for: <<trouble_for>>
    on_no_data: keep
    forget_after: 1h
    incident: {rank: 3, by: *tocsin, caused_by: [{alerts: [TocsinCannotStore, TocsinStorageFailures], equal: *tocsin}]}
    labels: {severity: warning, cause: tocsin}
    annotations:
      summary: Tocsin has told senders to try again later
      action: Give it more CPU or a faster disk, or drop series that no one reads.

  - alert: TocsinChecksMissed
    expr: increase(tocsin_rule_group_missed_checks_total[<<window>>]) > 0
    for: <<trouble_for>>
    on_no_data: keep
    forget_after: 1h
    incident: {rank: 4, by: *tocsin, caused_by: [{alerts: [TocsinCannotStore, TocsinOverloaded], equal: *tocsin}]}
    labels: {severity: warning, cause: tocsin}
    annotations:
      summary: Checks of rules take longer than their interval, and some were skipped
      action: Find the slow group in /api/v1/rules, and lengthen its interval or narrow its queries.

  - alert: TocsinRulesFailing
    expr: tocsin_rules_failing > 0
    for: <<trouble_for>>
    on_no_data: keep
    forget_after: 1h
    incident: {rank: 5, by: *tocsin, caused_by: [{alerts: [TocsinCannotStore], equal: *tocsin}]}
    labels: {severity: warning, cause: tocsin}
    annotations:
      summary: '{{ $value }} rule(s) fail, and so can neither fire nor resolve'
      action: Read their errors in /api/v1/rules.

  - alert: TocsinSamplesRefused
    expr: |
      increase(tocsin_ingest_refused_samples_total[<<window>>])
      + increase(tocsin_ingest_unreadable_entries_total[<<window>>]) > 0
    for: <<trouble_for>>
    on_no_data: keep
    forget_after: 1h
    labels: {severity: warning}
    annotations:
      summary: 'Samples that came by {{ $labels.protocol }} were refused for good'
      action: The sender's log, or else Tocsin's, has the series and the cause. Often a clock is wrong.

  # Another workspace's refusals come without their names. A cause's series ends with its refusals,
  # which is a recovery only if Tocsin's other metrics go on. `1 *` drops the name, as `0 *` does.
  - alert: TocsinSeriesLimit
    expr: |
      (
        1 * tocsin_storage_refused_series
        or 0 * last_over_time(tocsin_storage_refused_series[2h]) and on (instance) tocsin_storage_writable
      ) > 0
    keep_firing_for: <<window>>
    on_no_data: keep
    forget_after: 1h
    labels: {severity: warning}
    annotations:
      summary: >-
        New series of {{ or $labels.metric "another workspace" }}
        {{- with $labels.sender_job }} from the job {{ . }}{{ end }} are refused near --storage.{{ $labels.limit }}
        {{- with $labels.label }}: the label {{ . }} keeps taking new values{{ end }}
      action: Drop the growing label where it is made, or raise the limit. `tocsin status` in that workspace tells more.

  # Without a schedule the series ends, which is a recovery only if Tocsin's other metrics go on.
  - alert: TocsinBackupOverdue
    expr: |
      (
        time() - tocsin_backup_due_timestamp_seconds
        or 0 * last_over_time(tocsin_backup_due_timestamp_seconds[2h]) and on (instance) tocsin_storage_writable
      ) > <<backup_late>>
    on_no_data: keep
    forget_after: 1h
    labels: {severity: warning}
    annotations:
      summary: 'The scheduled backup is {{ $value | humanizeDuration }} late'
      action: '`tocsin status` gives the cause. The server keeps trying.'

  - alert: TocsinReloadFailed
    expr: tocsin_config_last_reload_successful == 0
    for: <<trouble_for>>
    on_no_data: keep
    forget_after: 1h
    labels: {severity: warning}
    annotations:
      summary: The configuration does not load. The old one still runs, but a restart would fail
      action: Run `tocsin check config` on it, mend it and reload.

  - alert: TocsinDefinitionProblems
    expr: tocsin_definition_problems > 0
    for: <<trouble_for>>
    on_no_data: keep
    forget_after: 1h
    labels: {severity: warning}
    annotations:
      summary: '{{ $value }} definition(s) made through the API no longer fit the files'
      action: Call DefinitionService/List with `with_problem`, and mend what each says.

  - alert: TocsinNoticesLost
    expr: increase(tocsin_notices_total{outcome=~"rejected|dropped"}[<<window>>]) > 0
    on_no_data: keep
    forget_after: 1h
    labels: {severity: critical}
    annotations:
      summary: 'Notices were {{ $labels.outcome }}, so someone may not have been told yet'
      action: Call AlertService/ListChannels with `failing`, and mend the channel. What it still owes is tried again.

  - alert: TocsinNoticesStuck
    expr: min_over_time(tocsin_notices_waiting[<<window>>]) * (increase(tocsin_notice_failed_attempts_total[<<window>>]) > bool 0) > 0
    for: <<trouble_for>>
    on_no_data: keep
    forget_after: 1h
    labels: {severity: warning}
    annotations:
      summary: '{{ $value }} notice(s) wait for a channel that keeps failing'
      action: Call AlertService/ListChannels with `failing`. They are sent once the channel works.

  - alert: TocsinAlertsReachNoOne
    expr: tocsin_alerts_reaching_no_one > 0
    for: <<trouble_for>>
    on_no_data: keep
    forget_after: 1h
    labels: {severity: warning}
    annotations:
      summary: '{{ $value }} alert(s) fire with no one to tell'
      action: Give their rules or packs a `notify`, or the route a receiver.

  - record: node:leaving
    help: Each Kubernetes node that is cordoned or being removed. Always 1.
    expr: |
      group by (cluster, node) (
        kube_node_spec_unschedulable == 1
        or kube_node_spec_taint{key=~"ToBeDeletedByClusterAutoscaler|karpenter.sh/disrupt(ed|ion)|cloud.google.com/impending-node-termination|aws-node-termination-handler/.+"})

  # Not for a pod that has yet to start or has ended, nor on a node that is cordoned or being removed.
  # kube-prometheus names a node's exporter after the node.
  - alert: TargetDown
    expr: |
      (
        up unless on (cluster, job, instance) (
          up == 0 and on (cluster, namespace, pod) kube_pod_status_phase{phase=~"Pending|Succeeded|Failed"} == 1
          or up == 0 and on (cluster, node) node:leaving
          or up == 0 and on (cluster, instance) label_replace(node:leaving, "instance", "$1", "node", "(.+)")
          or up == 0 and on (cluster, namespace, pod) (kube_pod_info and on (cluster, node) node:leaving))
      ) == 0
    for: <<target_for>>
    incident:
      rank: 23
      by: [[alertname, cluster], [node, cluster]]
      caused_by: [{alerts: [KubernetesNodeNotReady], equal: [node, cluster]}]
    labels: {severity: warning}
    annotations:
      summary: '{{ $labels.job }} at {{ $labels.instance }} cannot be scraped'
      action: Read its last error in /api/v1/targets. The alerts that need its series are blind meanwhile.
