# Native histograms. All series are made up. At schema 0, the bucket at offset i ends at 2^i.
packs: [{name: kubernetes, params: {control_for: 1m, rate_window: 2m}}]
tests:
  - name: a slow control plane with native histograms, and one with both forms
    input_series:
      - {series: 'etcd_disk_wal_fsync_duration_seconds{cluster="native"}', values: &slow "{{}}+{{count:60 offset:3 buckets:[60]}}x3"}
      - {series: 'apiserver_request_duration_seconds{cluster="native", verb="GET"}', values: *slow}
      - {series: 'apiserver_request_duration_seconds{cluster="native", verb="WATCH"}', values: "{{}}+{{count:60 offset:9 buckets:[60]}}x3"}
      - {series: 'etcd_disk_wal_fsync_duration_seconds{cluster="both"}', values: *slow}
      - {series: 'etcd_disk_wal_fsync_duration_seconds_bucket{cluster="both", le="4"}', values: 0x3}
      - {series: 'etcd_disk_wal_fsync_duration_seconds_bucket{cluster="both", le="5"}', values: 0+60x3}
      - {series: 'etcd_disk_wal_fsync_duration_seconds_bucket{cluster="both", le="+Inf"}', values: 0+60x3}
      - {series: 'apiserver_request_duration_seconds{cluster="both", verb="GET"}', values: *slow}
      - {series: 'apiserver_request_duration_seconds_bucket{cluster="both", verb="GET", le="5"}', values: 0+60x3}
      - {series: 'apiserver_request_duration_seconds_bucket{cluster="both", verb="GET", le="+Inf"}', values: 0+60x3}
    promql_expr_test:
      - expr: round(cluster:api_latency_p99_seconds)
        eval_time: 3m
        exp_samples: [{labels: '{cluster="native"}', value: 8}, {labels: '{cluster="both"}', value: 5}]
    alert_rule_test:
      - alertname: EtcdSlowDisk
        eval_time: 3m
        exp_alerts: &each
          - exp_labels: {cluster: native, cause: control_plane, severity: warning}
          - exp_labels: {cluster: both, cause: control_plane, severity: warning}
      - {alertname: KubernetesApiSlow, eval_time: 3m, exp_alerts: *each}
