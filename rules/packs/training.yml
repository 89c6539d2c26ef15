name: training
description: Hangs, stragglers, loss, checkpoints, model quality and pipeline runs, from what training code sends.
interval: 30s
incident:
  by: [[training_job, namespace, cluster], [model, namespace, cluster], [node, cluster]]
  caused_by: []  # nothing stands for an alert unless its rule says so

params:
  job_label: {type: name, default: training_job, description: "The label that names the job. A series without it goes by its `job` label."}
  step_metric: {type: name, default: training_step, description: The number of the current step.}
  running_metric: {type: name, default: training_running, description: "1 while the job runs, and 0 once it has ended."}
  loss_metric: {type: name, default: training_loss, description: The loss.}
  compute_metric: {type: name, default: training_compute_seconds, description: "A worker's time for a step, without its wait for the others. Any unit."}
  step_time_metric: {type: name, default: training_step_duration_seconds, description: "The time of a step, for workers without compute_metric. Any unit."}
  power_metric: {type: name, default: "card:power_watts", description: The power that each card or node of a job draws.}
  checkpoint_metric: {type: name, default: checkpoint_last_success_timestamp_seconds, description: "When the last checkpoint was saved, in Unix seconds."}
  restore_metric: {type: name, default: checkpoint_restore_duration_seconds, description: "The histogram of restore times, without `_bucket`."}
  quality_metrics: {default: "model_(accuracy|precision|recall|f1)", description: Scores of which more is better. A regular expression.}
  drift_metric: {type: name, default: model_input_drift_score, description: How far a feature has moved from the training data.}
  pipeline_errors_metric: {type: name, default: pipeline_errors_total, description: A counter of the failed runs of your own pipelines.}
  memory_window: {default: 24h, description: How long a job that sends nothing is remembered.}
  progress_window: {default: 1m, description: How far back a step is compared. At least the interval.}
  hang_after: {default: 5m, description: The shortest standstill that is a hang.}
  hang_steps: {default: 4, description: How many of its usual steps a job must also have missed.}
  hang_patience: {default: 20m, description: "The most that is allowed for start-up, and for pauses such as the job has made before."}
  hang_for: {default: 1m, description: How much longer it must stand still.}
  spin_power_percent: {default: 50, description: The share of its usual power below which a fully busy job is only waiting.}
  spin_for: {default: 10m, description: How long it must be waiting.}
  straggler_factor: {default: 1.14, description: "The least slowdown that counts, as a multiple of the usual step time. For a worker, beyond what its peers have slowed."}
  straggler_noises: {default: 3.5, description: How many times the usual change of the step time a slowdown must also be.}
  straggler_recovery_factor: {default: 1.08, description: The factor below which it has recovered.}
  straggler_window: {default: 4m, description: What the median of a worker's step times covers.}
  straggler_baseline_window: {default: 12h, description: The past that it is compared with.}
  straggler_for: {default: 2m30s, description: How long that median must be high.}
  slowdown_for: {default: 3m, description: How long a whole job must be slow.}
  out_of_line_factor: {default: 1.4, description: How many times slower than its peers a worker must be.}
  out_of_line_for: {default: 15m, description: How long a worker or a card must be out of line with its peers.}
  low_power_percent: {default: 60, description: The share of its peers' power below which a busy card is held back.}
  loss_spike_noises: {default: 8, description: How many times its usual change in a minute the loss must lie above its level.}
  loss_spike_percent: {default: 20, description: And by how much of that level on top.}
  loss_window: {default: 2h, description: The past whose lowest tenth is that level.}
  loss_collapse_percent: {default: 1, description: The share of what it was minutes before below which the loss has collapsed.}
  restore_seconds: {default: 30, description: The P95 of restores that is too slow. Best a bound of the histogram.}
  restore_window: {default: 30m, description: What that P95 covers.}
  checkpoint_every: {default: 2h, description: The longest time between checkpoints.}
  restarts: {default: 3, description: The restarts within restart_window that are a loop.}
  restart_window: {default: 1h, description: What restarts are counted over.}
  pending_for: {default: 30m, description: How long the pods of a job may wait for a node.}
  pipeline_window: {default: 15m, description: How long a failed run is shown.}
  score_window: {default: 25h, description: How long a quality or drift score holds after it was sent.}
  quality_drop_percent: {default: 5, description: "The fall of a score that deserves a ticket, as a share of the score."}
  quality_window: {default: 7d, description: The past that a score is compared with.}
  quality_for: {default: 10m, description: How long a score must be low.}
  drift_score: {default: 0.25, description: The drift that deserves a ticket. The default suits the population stability index.}
  drift_for: {default: 10m, description: How long it must be high.}

# Each label_replace(label_join(...)) below sets `training_job` to job_label, or else to `job`.
rules:
  # ---- Whether a job runs, and whether it moves. ----

  # A series that was ended, by deleting its Pushgateway group or its target, says that the job is
  # over. One whose target only stopped answering does not.
  - record: training:marked_running
    help: What a job says of itself now. 1 if any of its workers runs, else 0.
    expr: |
      max by (cluster, namespace, training_job) (label_replace(label_join(
          <<running_metric>>
          or (last_over_time(<<running_metric>>[2m]) and on (job, instance) up == 0)
          or 0 * last_over_time(<<running_metric>>[2m]),
        "training_job", ";", "<<job_label>>", "job"), "training_job", "$1", "training_job", ";*([^;]*).*")) > bool 0

  - record: training:node_seen_seconds
    unit: seconds
    help: The time, for each node that reports cards.
    expr: time() * group by (cluster, node) (card:gpu_utilization_percent)

  - record: training:job_seen_seconds
    unit: seconds
    help: The time, for each job and node that reports cards of that job.
    expr: time() * group by (cluster, namespace, training_job, node) (card:gpu_utilization_percent{training_job!=""})

  # If its last node has not reported since the job was seen there, the exporter may be all that ended.
  - record: training:holds_cards
    help: 1 for a job that holds cards, and 0 for one that has given them up.
    expr: |
      job:gpus_allocated > bool 0
      or (0 * last_over_time(job:gpus_allocated[<<memory_window>>]) and on (cluster) card:gpu_utilization_percent
        unless on (cluster, namespace, training_job) (
          topk by (cluster, namespace, training_job) (1, last_over_time(training:job_seen_seconds[<<memory_window>>]))
          >= on (cluster, node) group_left last_over_time(training:node_seen_seconds[<<memory_window>>])))

  # A Pushgateway group goes on after its job, so there a step that is still seen proves nothing.
  - record: training:running
    help: 1 while a job runs and 0 after it, by its last mark and its cards, or else by its step being reported.
    expr: |
      last_over_time(training:marked_running[<<memory_window>>]) * training:holds_cards
      or last_over_time(training:marked_running[<<memory_window>>])
      or training:holds_cards
      or group by (cluster, namespace, training_job) (label_replace(label_join(
          (<<step_metric>> and timestamp(<<step_metric>>) > time() - 2m) unless on (job) push_time_seconds,
        "training_job", ";", "<<job_label>>", "job"), "training_job", "$1", "training_job", ";*([^;]*).*"))

  - record: training:step
    help: The highest step that a worker of the job reports.
    expr: |
      max by (cluster, namespace, training_job) (label_replace(label_join(
          <<step_metric>>,
        "training_job", ";", "<<job_label>>", "job"), "training_job", "$1", "training_job", ";*([^;]*).*"))

  # Any change counts, since a restore takes the step back. So does the first sight of a job.
  - record: training:progress_timestamp_seconds
    unit: seconds
    help: When the step of a job changed. It exists only just after a change.
    expr: |
      max by (cluster, namespace, training_job) (label_replace(label_join(
          timestamp(<<step_metric>>)
          and <<step_metric>> != last_over_time(<<step_metric>>[1h] offset <<progress_window>>),
        "training_job", ";", "<<job_label>>", "job"), "training_job", "$1", "training_job", ";*([^;]*).*"))
      or (timestamp(training:step) unless last_over_time(training:step[1h] offset <<progress_window>>))

  - record: training:step_gap_seconds
    unit: seconds
    help: The time between two changes of a job's step. For quick steps it is about progress_window.
    expr: |
      training:progress_timestamp_seconds
      - max_over_time(training:progress_timestamp_seconds[1h] offset <<progress_window>>)

  - record: training:stalled_seconds
    unit: seconds
    help: How long the step of a job has stood still. 0 once the job has ended.
    expr: |
      (time() - max_over_time(training:progress_timestamp_seconds[<<memory_window>>]))
      * (training:running * min_over_time(training:running[<<hang_patience>>]))

  # Evaluations and checkpoints come again, so half as much again as the longest pause is allowed.
  - record: training:allowed_stall_seconds
    unit: seconds
    help: How long the step of a job may stand still before that is a hang.
    expr: |
      clamp_min(
        <<hang_steps>> * quantile_over_time(0.5, training:step_gap_seconds[<<memory_window>>])
          > clamp_max(1.5 * max_over_time(training:step_gap_seconds[<<memory_window>>]), <<hang_patience>>)
        or clamp_max(1.5 * max_over_time(training:step_gap_seconds[<<memory_window>>]), <<hang_patience>>)
        or 0 * training:stalled_seconds + <<hang_patience>>,
        <<hang_after>>)

  # The two halves make a whole, but only the first counts while senders are catching up.
  - alert: TrainingHung
    expr: |
      (
        (training:stalled_seconds * (training:stalled_seconds > bool training:allowed_stall_seconds) and training:step)
        or (training:stalled_seconds * (training:stalled_seconds > bool training:allowed_stall_seconds) unless training:step)
      ) > 0
    for: <<hang_for>>
    incident:
      rank: 60
      caused_by:
        - &broken_hardware {alerts: [GpuXidCardLost, GpuXidMemory, GpuXidDriver, GpuXidInterconnect, GpuDoubleBitError, GpuMissing, GpuCountLow, FabricPortDown],
           equal: [training_job, namespace, cluster], within: 30m}
        - {alerts: [TrainingLossNotFinite], equal: [training_job, namespace, cluster], within: 30m}
    labels: {severity: critical}
    annotations:
      summary: >-
        Job {{ $labels.training_job }} {{ if $value }}has made no step for {{ $value | humanizeDuration }}{{ else }}no longer stands still{{ end }}
        {{- with printf "bottomk(1, card:gpu_utilization_percent{training_job=%q, namespace=%q, cluster=%q})" $labels.training_job $labels.namespace $labels.cluster | query }};
        its least busy card is {{ . | first | label "gpu" }} of {{ . | first | label "node" }}{{ end }}
      action: Look for a rank that died or a card or link at fault, then restart from the last checkpoint. If the job is over, send <<running_metric>> 0.

  - record: training:mean_power_watts
    unit: watts
    help: The mean power of the cards of a job.
    expr: avg by (cluster, namespace, training_job) (<<power_metric>>{training_job!=""})

  # A card that waits for a dead peer reads 100% busy, but draws little and uses no tensor core.
  - alert: TrainingCardsOnlyWait
    expr: |
      (
        100 * training:mean_power_watts / quantile_over_time(0.9, training:mean_power_watts[<<memory_window>>])
        and max by (cluster, namespace, training_job) (card:gpu_utilization_percent) >= 98
        unless job:tensor_active_percent > 5
        unless last_over_time(training:step[<<memory_window>>])
      ) < <<spin_power_percent>>
    for: <<spin_for>>
    incident:
      rank: 61
      caused_by:
        - *broken_hardware
    labels: {severity: critical}
    annotations:
      summary: 'The cards of job {{ $labels.training_job }} read as fully busy, and draw {{ printf "%.0f" $value }}% of their usual power'
      action: It is probably hung in a collective. Look for a rank that died or a card or link at fault, then restart it.

  # ---- Stragglers. Healthy workers may differ severalfold, so each is compared with its own past. ----

  # A new run under an old name may have another model, so it is not compared with the run before.
  # A process reports step 0 before its restore too, and a step that keeps going back counts epochs.
  - record: training:start_timestamp_seconds
    unit: seconds
    help: When a job began again from its first steps. It exists only just then.
    expr: |
      timestamp(training:step) and training:step > 0 and (
        training:step < 0.1 * last_over_time(training:step[<<straggler_baseline_window>>] offset <<progress_window>>)
        or training:step < 0.1 * max_over_time(training:step[<<straggler_baseline_window>>]) and training:step offset <<progress_window>> == 0)
      unless resets(training:step[<<restart_window>>]) > <<restarts>>

  # In a pause, a scrape repeats the time of the last step, which may have been slow by chance. So
  # something in the job must be moving, unless it sends no step and this time hardly ever changes.
  - record: training:worker_step_time_current
    help: Each worker that reports, in a job that now makes three steps or more in straggler_window. Always 1.
    expr: |
      group without () (label_replace(label_join(
          count_over_time(<<compute_metric>>[<<straggler_window>>]) >= 3
          or count_over_time(<<step_time_metric>>[<<straggler_window>>]) >= 3 unless last_over_time(<<compute_metric>>[1h]),
        "training_job", ";", "<<job_label>>", "job"), "training_job", "$1", "training_job", ";*([^;]*).*"))
      and on (cluster, namespace, training_job) (
        changes(training:step[90s]) > 0 and changes(training:step[<<straggler_window>>]) >= 3
        or label_replace(label_join(
            changes(<<compute_metric>>[90s]) > 0 and changes(<<compute_metric>>[<<straggler_window>>]) >= 3
            or changes(<<step_time_metric>>[90s]) > 0 and changes(<<step_time_metric>>[<<straggler_window>>]) >= 3,
          "training_job", ";", "<<job_label>>", "job"), "training_job", "$1", "training_job", ";*([^;]*).*"))
      or group without () (label_replace(label_join(
          count_over_time(<<compute_metric>>[<<straggler_window>>]) >= 3 and changes(<<compute_metric>>[1h]) <= 4
          or count_over_time(<<step_time_metric>>[<<straggler_window>>]) >= 3 and changes(<<step_time_metric>>[1h]) <= 4 unless last_over_time(<<compute_metric>>[1h]),
        "training_job", ";", "<<job_label>>", "job"), "training_job", "$1", "training_job", ";*([^;]*).*"))
      unless on (cluster, namespace, training_job) training:step

  # Where steps take minutes, the window is longer. Its median is left out while the last step is
  # much slower, or else a slow worker that stops sending would seem to have recovered.
  - record: training:worker_step_time
    help: The median time of a worker's recent steps, in the unit in which it was sent.
    expr: |
      (
        label_replace(label_join(
            quantile_over_time(0.5, <<compute_metric>>[<<straggler_window>>]) or quantile_over_time(0.5, <<step_time_metric>>[<<straggler_window>>]),
          "training_job", ";", "<<job_label>>", "job"), "training_job", "$1", "training_job", ";*([^;]*).*")
        and training:worker_step_time_current
        or label_replace(label_join(
            (quantile_over_time(0.5, <<compute_metric>>[15m]) and changes(<<compute_metric>>[15m]) >= 3 and changes(<<compute_metric>>[1h]) <= 45 and count_over_time(<<compute_metric>>[5m])
              or quantile_over_time(0.5, <<compute_metric>>[1h]) and count_over_time(<<compute_metric>>[1h]) >= 3 and changes(<<compute_metric>>[1h]) <= 12 and count_over_time(<<compute_metric>>[20m]))
            >= last_over_time(<<compute_metric>>[1h]) / <<straggler_factor>>
            or (quantile_over_time(0.5, <<step_time_metric>>[15m]) and changes(<<step_time_metric>>[15m]) >= 3 and changes(<<step_time_metric>>[1h]) <= 45 and count_over_time(<<step_time_metric>>[5m])
              or quantile_over_time(0.5, <<step_time_metric>>[1h]) and count_over_time(<<step_time_metric>>[1h]) >= 3 and changes(<<step_time_metric>>[1h]) <= 12 and count_over_time(<<step_time_metric>>[20m]))
            >= last_over_time(<<step_time_metric>>[1h]) / <<straggler_factor>>
            unless last_over_time(<<compute_metric>>[1h]),
          "training_job", ";", "<<job_label>>", "job"), "training_job", "$1", "training_job", ";*([^;]*).*")
      ) > 0
      unless on (cluster, namespace, training_job) (training:running == 0 or last_over_time(training:start_timestamp_seconds[<<straggler_window>>]))

  - record: training:rerun_step_time
    help: The step time of each worker of a job that began again. The label `started` tells its runs apart.
    expr: |
      training:worker_step_time * on (cluster, namespace, training_job) group_left (started)
        count_values by (cluster, namespace, training_job) ("started", max_over_time(training:start_timestamp_seconds[<<straggler_baseline_window>>]))

  # A low quantile, so that a worker that stays slow does not become its own baseline.
  - record: training:worker_slowdown
    unit: ratio
    help: How many times slower a worker is than in the fastest tenth of its past.
    expr: |
      max without (started) (training:rerun_step_time / quantile_over_time(0.1, training:rerun_step_time[<<straggler_baseline_window>>]))
      or training:worker_step_time / quantile_over_time(0.1, training:worker_step_time[<<straggler_baseline_window>>])

  - record: training:worker_step_change
    unit: ratio
    help: How far a worker's step time has moved in four minutes, or in half an hour if its steps are slow, as a share of it.
    expr: |
      abs(ln(training:worker_step_time / (
        last_over_time(training:worker_step_time[20m] offset 4m) and training:worker_step_time_current
        or last_over_time(training:worker_step_time[20m] offset 30m))))

  # Changes, and not the spread, since a lasting change of level is no noise. The offset keeps
  # the slowdown that is being judged out of it.
  - record: training:worker_noise
    unit: ratio
    help: The change that a worker's step time has stayed within for three quarters of the last two hours.
    expr: quantile_over_time(0.75, training:worker_step_change[2h] offset 5m) and training:worker_step_time

  - record: training:job_noise
    unit: ratio
    help: The median noise of a job's workers in one role.
    expr: quantile by (cluster, namespace, training_job, role) (0.5, training:worker_noise)

  # It is the value of a real worker, since one between two would hide a slowdown from both alerts.
  # Below 1, it takes three quarters of the workers to have become quicker.
  - record: training:shared_slowdown
    unit: ratio
    help: The slowdown that over three quarters of a job's workers in one role share. 1 for a single worker.
    expr: |
      group by (cluster, namespace, training_job, role) (training:worker_slowdown) and count by (cluster, namespace, training_job, role) (training:worker_slowdown) == 1
      or max by (cluster, namespace, training_job, role) (training:worker_slowdown
        <= on (cluster, namespace, training_job, role) group_left quantile by (cluster, namespace, training_job, role) (0.25, training:worker_slowdown)) > 1
      or clamp_max(quantile by (cluster, namespace, training_job, role) (0.75, training:worker_slowdown), 1)
        and count by (cluster, namespace, training_job, role) (training:worker_slowdown) >= 4
      or group by (cluster, namespace, training_job, role) (training:worker_slowdown)

  - record: training:own_slowdown
    unit: ratio
    help: A worker's slowdown, beyond the one that its peers share.
    expr: training:worker_slowdown / on (cluster, namespace, training_job, role) group_left training:shared_slowdown

  # Slow data loading or a slow fabric shows here, and not in compute_metric.
  - record: training:job_step_time
    help: The median step_time_metric of a job's workers in one role, where they send compute_metric too.
    expr: |
      quantile by (cluster, namespace, training_job, role) (0.5, label_replace(label_join(
          quantile_over_time(0.5, <<step_time_metric>>[<<straggler_window>>]) and <<compute_metric>>,
        "training_job", ";", "<<job_label>>", "job"), "training_job", "$1", "training_job", ";*([^;]*).*")
        and training:worker_step_time_current and training:worker_step_time) > 0

  - record: training:job_step_change
    unit: ratio
    help: How far that has moved in four minutes, as a share of it.
    expr: abs(ln(training:job_step_time / last_over_time(training:job_step_time[20m] offset 4m)))

  # Here and for a straggler, a slowdown within the noise is cut off at the threshold. So it
  # raises no alert, and does not end one either.
  - record: training:job_slowdown
    unit: ratio
    help: How many times slower a whole job is than it used to be, if that is beyond its noise and no straggler explains it.
    expr: |
      training:shared_slowdown > <<straggler_factor>> > 1 + <<straggler_noises>> * training:job_noise
      or training:job_step_time / quantile_over_time(0.1, training:job_step_time[<<straggler_baseline_window>>])
        > <<straggler_factor>> > 1 + <<straggler_noises>> * quantile_over_time(0.75, training:job_step_change[2h] offset 5m)
        unless on (cluster, namespace, training_job) (training:rerun_step_time or training:own_slowdown > <<straggler_factor>>)
      or clamp_max(training:shared_slowdown, <<straggler_factor>>) and training:job_noise

  - record: training:cards
    unit: gpus
    help: The cards of a job, by the gpu pack, or else one for each worker.
    expr: job:gpus_allocated > 0 or count by (cluster, namespace, training_job) (training:worker_slowdown)

  - record: training:wasted_gpus
    unit: gpus
    help: The cards' worth of work that a slow job loses, if all its workers wait for the slowest.
    expr: |
      training:cards * (1 - 1 / max by (cluster, namespace, training_job) (
        training:worker_slowdown and training:own_slowdown > <<straggler_factor>> > 1 + <<straggler_noises>> * training:worker_noise
        or training:job_slowdown > <<straggler_factor>>))

  # A pause for an evaluation or a checkpoint gives no data, and does not end these two.
  - alert: TrainingStraggler
    expr: |
      (
        training:own_slowdown + 0 > 1 + <<straggler_noises>> * training:worker_noise
          > on (cluster, namespace, training_job, role) group_left 1 + <<straggler_noises>> * training:job_noise
        or clamp_max(training:own_slowdown, <<straggler_factor>>) and training:worker_noise
      ) > <<straggler_factor>>
    recovery_threshold: <<straggler_recovery_factor>>
    for: <<straggler_for>>
    on_no_data: keep
    forget_after: 20m
    incident:
      rank: 70
      caused_by:
        - &slow_card {alerts: [GpuOverheating, GpuThermalThrottling, GpuLinkErrors],
           equal: [node, training_job, namespace, cluster], equal_if_set: [gpu]}
        - &slow_port {alerts: [FabricPortDown, FabricPortDegraded], equal: [node, cluster], within: 1h}
    labels: {severity: warning}
    annotations:
      summary: >-
        Worker {{ or $labels.rank $labels.worker $labels.pod $labels.instance 0 }} of job {{ $labels.training_job }}
        {{- with $labels.node }} on {{ . }}{{ end }}{{ with $labels.gpu }}, card {{ . }},{{ end }}
        takes {{ printf "%.1f" $value }} times as long for a step as it used to
        {{- $job := printf "{training_job=%q, namespace=%q, cluster=%q}" $labels.training_job $labels.namespace $labels.cluster }}
        {{- $share := printf "(1 - 1 / %f)" $value }}
        {{- if gt $value <<straggler_recovery_factor>> }}
        {{- with query (printf "training:cards%s * %s" $job $share) }}. If the others wait for it, that wastes {{ . | first | value | printf "%.1f" }} GPU-hours
        {{- range query (printf "job:cost_per_hour%s * %s" $job $share) }} ({{ printf "%.2f" .Value }} {{ .Labels.currency }}){{ end }} an hour{{ end }}{{ end }}
        {{- with query (printf "sum_over_time(training:wasted_gpus%s[1d:1m]) / 60" $job) }}; the job has lost {{ . | first | value | printf "%.1f" }} GPU-hours in the last day{{ end }}
      action: Check its card for heat or throttling, and its node for a busy neighbour or a slow link. Move it if it stays slow.

  - alert: TrainingSlowedDown
    expr: training:job_slowdown > <<straggler_factor>>
    recovery_threshold: <<straggler_recovery_factor>>
    for: <<slowdown_for>>
    on_no_data: keep
    forget_after: 20m
    incident:
      rank: 72
      caused_by:
        - {alerts: [GpuOverheating, GpuThermalThrottling, GpuLinkErrors, FabricPortDown, FabricPortDegraded, TrainingStraggler, TrainingCardHeldBack],
           equal: [training_job, namespace, cluster], within: 1h}
    labels: {severity: warning}
    annotations:
      summary: >-
        Most workers of job {{ $labels.training_job }} take {{ printf "%.1f" $value }} times as long for a step as they used to
        {{- $job := printf "{training_job=%q, namespace=%q, cluster=%q}" $labels.training_job $labels.namespace $labels.cluster }}
        {{- $share := printf "(1 - 1 / %f)" $value }}
        {{- if gt $value <<straggler_recovery_factor>> }}
        {{- with query (printf "training:cards%s * %s" $job $share) }}. That wastes {{ . | first | value | printf "%.1f" }} GPU-hours
        {{- range query (printf "job:cost_per_hour%s * %s" $job $share) }} ({{ printf "%.2f" .Value }} {{ .Labels.currency }}){{ end }} an hour{{ end }}{{ end }}
        {{- with query (printf "sum_over_time(training:wasted_gpus%s[1d:1m]) / 60" $job) }}; the job has lost {{ . | first | value | printf "%.1f" }} GPU-hours in the last day{{ end }}
      action: Check data loading, storage and the fabric. Where ranks wait for each other, one slow card does this too, and <<compute_metric>> shows which.

  # For a worker that was slow from the start. It applies only where the middle half agree.
  - record: training:step_time_against_peers
    unit: ratio
    help: A worker's step time, over the median of its peers'.
    expr: |
      training:worker_step_time / on (cluster, namespace, training_job, role) group_left () (
        quantile by (cluster, namespace, training_job, role) (0.5, training:worker_step_time)
        and quantile by (cluster, namespace, training_job, role) (0.75, training:worker_step_time)
          < 1.25 * quantile by (cluster, namespace, training_job, role) (0.25, training:worker_step_time))

  - alert: TrainingWorkerOutOfLine
    expr: |
      training:step_time_against_peers > <<out_of_line_factor>>
    for: <<out_of_line_for>>
    keep_firing_for: 10m
    incident:
      rank: 73
      caused_by:
        - *slow_card
        - *slow_port
        - {alerts: [TrainingStraggler], equal: [training_job, namespace, cluster, role, rank, worker, pod, instance, node, gpu]}
    labels: {severity: info}
    annotations:
      summary: 'Worker {{ or $labels.rank $labels.worker $labels.pod $labels.instance 0 }} of job {{ $labels.training_job }}{{ with $labels.node }} on {{ . }}{{ end }}{{ with $labels.gpu }}, card {{ . }},{{ end }} takes {{ printf "%.1f" $value }} times as long for a step as its peers'
      action: Unless it has other hardware or more work on purpose, check its card and its node.

  # The upper quartile stands for the peers, so that it also works if half of the cards are held back.
  - alert: TrainingCardHeldBack
    expr: |
      (
        100 * quantile_over_time(0.5, <<power_metric>>{training_job!=""}[<<straggler_window>>])
        / on (cluster, namespace, training_job, model) group_left quantile by (cluster, namespace, training_job, model) (0.75,
          quantile_over_time(0.5, <<power_metric>>{training_job!=""}[<<straggler_window>>]))
        unless avg_over_time(card:gpu_utilization_percent[<<straggler_window>>]) < 50
      ) < <<low_power_percent>>
    for: <<out_of_line_for>>
    incident:
      rank: 71
      caused_by:
        - {alerts: [GpuOverheating, GpuThermalThrottling], equal: [node, training_job, namespace, cluster], equal_if_set: [gpu]}
    labels: {severity: warning}
    annotations:
      summary: '{{ with $labels.gpu }}Card {{ . }} of {{ else }}Node {{ end }}{{ $labels.node }} draws {{ printf "%.0f" $value }}% of the power of its peers in job {{ $labels.training_job }}'
      action: Check its clocks, power limit and temperature. In synchronous training it sets the pace of the whole job.

  # ---- Loss. ----

  # One NaN or infinity makes a sum times 0 a NaN, for which only != holds.
  - record: training:loss_not_finite
    help: 1 if a recent loss, or the last one, is NaN or infinite, else 0.
    expr: |
      label_replace(label_join(
          0 * (sum_over_time(<<loss_metric>>[5m]) or last_over_time(<<loss_metric>>[1h])) != bool 0,
        "training_job", ";", "<<job_label>>", "job"), "training_job", "$1", "training_job", ";*([^;]*).*")

  # A job often ends on its NaN, so the alert outlasts it by an hour, but not as long as Pushgateway would.
  - alert: TrainingLossNotFinite
    expr: |
      (
        training:loss_not_finite
          * on (cluster, namespace, training_job) group_left () (max_over_time(training:running[1h]) and training:running offset 1h)
        or training:loss_not_finite
      ) > 0
    incident:
      rank: 50
      caused_by:
        - {alerts: [GpuXidMemory, GpuDoubleBitError], equal: [training_job, namespace, cluster]}
    labels: {severity: critical}
    annotations:
      summary: 'The loss of job {{ $labels.training_job }}{{ with $labels.rank }} at rank {{ . }}{{ end }}{{ with $labels.node }} on {{ . }}{{ end }}{{ with $labels.gpu }}, card {{ . }},{{ end }} is {{ if $value }}NaN or infinite{{ else }}a number again, or the job is over{{ end }}'
      action: Stop the job and restore an earlier checkpoint. Check the learning rate, loss scaling and the last batches; if it is one rank, suspect its card.

  # The lowest loss in the shortest window that holds several steps, so single spikes do not show,
  # however long a scrape or Pushgateway repeats them. A loss that sticks at one value counts too, if
  # it used to change far more often than that window is long. 0 is what a gauge starts with.
  - record: training:sustained_loss
    help: A value that the loss has reached or passed for several steps in a row.
    expr: |
      -Inf < label_replace(label_join(
          max_over_time((min_over_time(<<loss_metric>>[15s]) and (
            changes(<<loss_metric>>[15s]) >= 4
            or count_over_time(<<loss_metric>>[15s]) >= 6 and changes(<<loss_metric>>[10m]) >= 120))[1m:5s])
          or (min_over_time(<<loss_metric>>[1m]) and changes(<<loss_metric>>[1m]) >= 3)
          or (min_over_time(<<loss_metric>>[5m]) and changes(<<loss_metric>>[5m]) >= 3)
          or (min_over_time(<<loss_metric>>[5m]) and count_over_time(<<loss_metric>>[5m]) >= 4 and changes(<<loss_metric>>[1h]) >= 60)
          or (min_over_time(<<loss_metric>>[12m]) and changes(<<loss_metric>>[12m]) >= 3)
          or (min_over_time(<<loss_metric>>[40m]) and changes(<<loss_metric>>[40m]) >= 3),
        "training_job", ";", "<<job_label>>", "job"), "training_job", "$1", "training_job", ";*([^;]*).*") < Inf != 0
      unless on (cluster, namespace, training_job) training:running == 0

  - record: training:loss_change
    help: How far the sustained loss has moved in a minute, if it has.
    expr: abs(training:sustained_loss - last_over_time(training:sustained_loss[1h] offset 1m)) > 0

  # A median would lag far above a falling loss, and its spread would be the fall, not the noise.
  - record: training:loss_level
    help: The usual level of the loss, which is the lowest tenth of loss_window.
    expr: quantile_over_time(0.1, training:sustained_loss[<<loss_window>>]) and training:sustained_loss

  - record: training:loss_margin
    help: How far the loss may lie above its usual level.
    expr: |
      <<loss_spike_noises>> * (quantile_over_time(0.75, training:loss_change[<<loss_window>>] offset 2m)
        or label_replace(label_join(
            stddev_over_time(<<loss_metric>>[40m] offset 10m),
          "training_job", ";", "<<job_label>>", "job"), "training_job", "$1", "training_job", ";*([^;]*).*"))
        + <<loss_spike_percent>> / 100 * abs(training:loss_level)
      and last_over_time(training:sustained_loss[1h] offset 10m)
      unless on (cluster, namespace, training_job) training:step < 0.5 * max_over_time(training:step[<<loss_window>>])

  # At first the loss has no usual level and falls too fast to have a usual noise. But its low
  # values of five minutes must never lie well above its high values of an earlier minute.
  - record: training:early_loss
    help: A high value of the last few losses, in the first quarter of an hour of a run.
    expr: |
      -Inf < label_replace(label_join(
          (quantile_over_time(0.75, <<loss_metric>>[30s]) and changes(<<loss_metric>>[30s]) >= 10)
          or (max_over_time(<<loss_metric>>[1m]) and changes(<<loss_metric>>[1m]) >= 3)
          or (max_over_time(<<loss_metric>>[2m]) and changes(<<loss_metric>>[2m]) >= 3)
          or (max_over_time(<<loss_metric>>[5m]) and changes(<<loss_metric>>[5m]) >= 2)
          or (max_over_time(<<loss_metric>>[40m]) and changes(<<loss_metric>>[40m]) >= 2),
        "training_job", ";", "<<job_label>>", "job"), "training_job", "$1", "training_job", ";*([^;]*).*") < Inf
      unless (last_over_time(training:sustained_loss[1h] offset 15m)
        unless on (cluster, namespace, training_job) training:step < 0.5 * max_over_time(training:step[15m]))

  - record: training:best_early_loss
    help: The lowest that this has been. It exists as long as the above.
    expr: min_over_time(training:early_loss[40m]) and training:early_loss

  - record: training:loss_at_start
    help: The same as of five minutes ago, for the rest of the run.
    expr: |
      last_over_time(training:best_early_loss[<<memory_window>>] offset 5m) != 0
      unless (training:best_early_loss unless training:best_early_loss offset 5m)
      unless on (cluster, namespace, training_job) (training:running == 0 or training:step < 0.5 * max_over_time(training:step[15m]))

  - record: training:loss_above_start
    unit: ratio
    help: How far a low value of the last minutes lies above that, in margins of loss_spike_percent plus twice its own spread.
    expr: |
      (
        (
          label_replace(label_join(
              quantile_over_time(0.1, <<loss_metric>>[5m]) and changes(<<loss_metric>>[5m]) >= 60
              or min_over_time(<<loss_metric>>[5m]) and changes(<<loss_metric>>[5m]) >= 8,
            "training_job", ";", "<<job_label>>", "job"), "training_job", "$1", "training_job", ";*([^;]*).*")
          or label_replace(label_join(
              min_over_time(<<loss_metric>>[15m]) and count_over_time(<<loss_metric>>[15m]) >= 3 and count_over_time(<<loss_metric>>[5m]),
            "training_job", ";", "<<job_label>>", "job"), "training_job", "$1", "training_job", ";*([^;]*).*")
          unless on (cluster, namespace, training_job) training:stalled_seconds > 5m
        ) - training:loss_at_start
      ) / abs(training:loss_at_start) / (<<loss_spike_percent>> / 100 + 2 * abs(label_replace(label_join(
          stddev_over_time(<<loss_metric>>[5m]) / avg_over_time(<<loss_metric>>[5m]) and changes(<<loss_metric>>[5m]) >= 8
          or stddev_over_time(<<loss_metric>>[15m]) / avg_over_time(<<loss_metric>>[15m]),
        "training_job", ";", "<<job_label>>", "job"), "training_job", "$1", "training_job", ";*([^;]*).*"))) < Inf

  # When the loss stops coming, the sustained one falls back to before the spike. So a good value
  # counts only if the last loss is within the margin too. Until then, the alert goes on.
  - alert: TrainingLossSpike
    expr: |
      (
        (training:sustained_loss - training:loss_level) / training:loss_margin > 1
        or training:loss_above_start + 0 > 0.5
        or (training:sustained_loss - training:loss_level) / training:loss_margin > 0.5
        or (training:sustained_loss - training:loss_level) / training:loss_margin
          and label_replace(label_join(
              last_over_time(<<loss_metric>>[1h]),
            "training_job", ";", "<<job_label>>", "job"), "training_job", "$1", "training_job", ";*([^;]*).*")
            <= training:loss_level + min_over_time(training:loss_margin[15m])
            <= (training:loss_at_start + <<loss_spike_percent>> / 100 * abs(training:loss_at_start) or training:loss_level + training:loss_margin)
      ) > 1
    recovery_threshold: 0.5
    on_no_data: keep
    forget_after: 40m
    incident:
      rank: 70
      caused_by:
        - {alerts: [GpuXidMemory, GpuDoubleBitError, TrainingLossNotFinite], equal: [training_job, namespace, cluster], within: 30m}
    labels: {severity: warning}
    annotations:
      summary: 'The loss of job {{ $labels.training_job }}{{ with $labels.rank }} at rank {{ . }}{{ end }}{{ with $labels.node }} on {{ . }}{{ end }}{{ with $labels.gpu }}, card {{ . }},{{ end }} lies above its usual level by {{ printf "%.1f" $value }} times the margin that is allowed'
      action: If it does not come down by itself, restore the checkpoint before it, and skip those batches or lower the learning rate.

  # A process that has just started reports 0 until its first step, so the step must be going up.
  - record: training:recent_peak_loss
    help: The highest loss of the last minutes, if none was negative.
    expr: |
      label_replace(label_join(
          (max_over_time(<<loss_metric>>[3m]) and count_over_time(<<loss_metric>>[3m]) >= 3 or max_over_time(<<loss_metric>>[15m]) and count_over_time(<<loss_metric>>[15m]) >= 2)
          and min_over_time(<<loss_metric>>[15m]) >= 0,
        "training_job", ";", "<<job_label>>", "job"), "training_job", "$1", "training_job", ";*([^;]*).*")
      unless on (cluster, namespace, training_job) (training:running == 0 or training:step <= max_over_time(training:step[3m] offset 3m))

  # A loss that glides towards zero is learning. One that drops at once, or after being steady, has collapsed.
  - record: training:loss_before_collapse
    help: The level from which a loss has just collapsed. It exists only then.
    expr: |
      label_replace(label_join(
          min_over_time(<<loss_metric>>[2m] offset 3m30s) and count_over_time(<<loss_metric>>[2m] offset 3m30s) >= 2,
        "training_job", ";", "<<job_label>>", "job"), "training_job", "$1", "training_job", ";*([^;]*).*") < Inf > 100 / <<loss_collapse_percent>> * training:recent_peak_loss
      or quantile_over_time(0.5, training:sustained_loss[20m] offset 8m) > 100 / <<loss_collapse_percent>> * training:recent_peak_loss
        > max_over_time(training:sustained_loss[20m] offset 8m) / 3
        and training:sustained_loss offset 20m

  - alert: TrainingLossCollapsed
    expr: 100 * training:recent_peak_loss / last_over_time(training:loss_before_collapse[<<memory_window>>]) < <<loss_collapse_percent>>
    on_no_data: keep
    forget_after: 40m
    incident:
      rank: 70
      caused_by:
        - {alerts: [TrainingLossNotFinite], equal: [training_job, namespace, cluster], within: 30m}
    labels: {severity: warning}
    annotations:
      summary: 'The loss of job {{ $labels.training_job }}{{ with $labels.rank }} at rank {{ . }}{{ end }} is at {{ printf "%.1f" $value }}% of what it was before it collapsed'
      action: Check whether every label is masked, the batches are empty or repeat, or the answer leaks into the input. Then restore an earlier checkpoint.

  # ---- Checkpoints, restarts and waiting. ----

  # A restore happens once, as a process starts, so a rate misses it. All of a histogram is new if
  # it has just appeared, or if its sum changed and its count did not grow. One that names a model
  # and no training_job is left to the inference pack.
  - record: training:restores_bucket
    help: The buckets of a job's restores within restore_window, a single one included.
    expr: |
      sum by (cluster, namespace, training_job, le) (label_replace(label_join(
          (
            (last_over_time(<<restore_metric>>_bucket[<<restore_window>>]) and ignoring (le) (
              last_over_time(<<restore_metric>>_sum[<<restore_window>>]) != last_over_time(<<restore_metric>>_sum[1h] offset <<restore_window>>)
              and last_over_time(<<restore_metric>>_count[<<restore_window>>]) <= last_over_time(<<restore_metric>>_count[1h] offset <<restore_window>>)))
            or clamp_min(last_over_time(<<restore_metric>>_bucket[<<restore_window>>])
              - last_over_time(<<restore_metric>>_bucket[1h] offset <<restore_window>>), 0)
            or last_over_time(<<restore_metric>>_bucket[<<restore_window>>])
          )
          unless (last_over_time(<<restore_metric>>_bucket{training_job=""}[<<restore_window>>])
            unless last_over_time(<<restore_metric>>_bucket{model_name="", application="", model=""}[<<restore_window>>])),
        "training_job", ";", "<<job_label>>", "job"), "training_job", "$1", "training_job", ";*([^;]*).*"))

  - record: training:restores
    help: The same, from a native histogram.
    expr: |
      sum by (cluster, namespace, training_job) (label_replace(label_join(
          (
            (
              last_over_time(<<restore_metric>>[<<restore_window>>]) and (
                resets(<<restore_metric>>[<<restore_window>>]) > 0
                or histogram_sum(last_over_time(<<restore_metric>>[<<restore_window>>])) != histogram_sum(last_over_time(<<restore_metric>>[1h] offset <<restore_window>>))
                and histogram_count(last_over_time(<<restore_metric>>[<<restore_window>>])) <= histogram_count(last_over_time(<<restore_metric>>[1h] offset <<restore_window>>)))
              or last_over_time(<<restore_metric>>[<<restore_window>>]) - last_over_time(<<restore_metric>>[1h] offset <<restore_window>>)
              or last_over_time(<<restore_metric>>[<<restore_window>>])
            ) and histogram_count(last_over_time(<<restore_metric>>[<<restore_window>>]))
            unless ignoring (le) last_over_time(<<restore_metric>>_bucket{le="+Inf"}[<<restore_window>>])
          )
          unless (last_over_time(<<restore_metric>>{training_job=""}[<<restore_window>>])
            unless last_over_time(<<restore_metric>>{model_name="", application="", model=""}[<<restore_window>>])),
        "training_job", ";", "<<job_label>>", "job"), "training_job", "$1", "training_job", ";*([^;]*).*"))

  - record: training:restore_p95_seconds
    unit: seconds
    help: The P95 of those restores.
    expr: |
      max without (buckets) (histogram_quantile(0.95, training:restores_bucket) >= 0
        or label_replace(histogram_quantile(0.95, training:restores) >= 0, "buckets", "native", "buckets", ""))

  - record: training:restore_mean_seconds
    unit: seconds
    help: Their mean, which needs no buckets.
    expr: |
      sum by (cluster, namespace, training_job) (label_replace(label_join(
          (
            (last_over_time(<<restore_metric>>_sum[<<restore_window>>])
              and last_over_time(<<restore_metric>>_sum[<<restore_window>>]) != last_over_time(<<restore_metric>>_sum[1h] offset <<restore_window>>)
              and last_over_time(<<restore_metric>>_count[<<restore_window>>]) <= last_over_time(<<restore_metric>>_count[1h] offset <<restore_window>>))
            or clamp_min(last_over_time(<<restore_metric>>_sum[<<restore_window>>]) - last_over_time(<<restore_metric>>_sum[1h] offset <<restore_window>>), 0)
            or last_over_time(<<restore_metric>>_sum[<<restore_window>>])
          )
          unless (last_over_time(<<restore_metric>>_sum{training_job=""}[<<restore_window>>])
            unless last_over_time(<<restore_metric>>_sum{model_name="", application="", model=""}[<<restore_window>>])),
        "training_job", ";", "<<job_label>>", "job"), "training_job", "$1", "training_job", ";*([^;]*).*"))
      / sum by (cluster, namespace, training_job) (label_replace(label_join(
          (
            (last_over_time(<<restore_metric>>_count[<<restore_window>>])
              and last_over_time(<<restore_metric>>_sum[<<restore_window>>]) != last_over_time(<<restore_metric>>_sum[1h] offset <<restore_window>>)
              and last_over_time(<<restore_metric>>_count[<<restore_window>>]) <= last_over_time(<<restore_metric>>_count[1h] offset <<restore_window>>))
            or clamp_min(last_over_time(<<restore_metric>>_count[<<restore_window>>]) - last_over_time(<<restore_metric>>_count[1h] offset <<restore_window>>), 0)
            or last_over_time(<<restore_metric>>_count[<<restore_window>>])
          )
          unless (last_over_time(<<restore_metric>>_count{training_job=""}[<<restore_window>>])
            unless last_over_time(<<restore_metric>>_count{model_name="", application="", model=""}[<<restore_window>>])),
        "training_job", ";", "<<job_label>>", "job"), "training_job", "$1", "training_job", ";*([^;]*).*")) >= 0
      or histogram_avg(training:restores) >= 0

  # Within its bucket, a P95 is a guess. So it counts only if that whole bucket is over the limit, or the mean is.
  - alert: TrainingRestoreSlow
    expr: |
      (
        training:restore_p95_seconds + 0 > <<restore_seconds>> and (
          histogram_count_above(<<restore_seconds>>, training:restores_bucket) > 0.05 * histogram_count_above(-Inf, training:restores_bucket)
          or histogram_count_above(<<restore_seconds>>, training:restores) > 0.05 * histogram_count(training:restores)
          or training:restore_mean_seconds > <<restore_seconds>>)
        or training:restore_mean_seconds + 0
        or clamp_max(training:restore_p95_seconds, <<restore_seconds>>)
      ) > <<restore_seconds>>
    labels: {severity: warning}
    annotations:
      summary: 'Job {{ $labels.training_job }} takes about {{ $value | humanizeDuration }} to restore a checkpoint (P95, from buckets)'
      action: Keep checkpoints nearer to the nodes, shard them, or check the storage's throughput.

  - record: training:checkpoint_timestamp_seconds
    unit: seconds
    help: When a job last saved a checkpoint.
    expr: |
      max by (cluster, namespace, training_job) (label_replace(label_join(
          <<checkpoint_metric>> > 0,
        "training_job", ";", "<<job_label>>", "job"), "training_job", "$1", "training_job", ";*([^;]*).*"))

  # A gauge that is still 0 stands for a job that means to save, and has not since it was first seen.
  - record: training:unsaved_seconds
    unit: seconds
    help: The time, for each job that reports checkpoints and has saved none.
    expr: |
      time() * group by (cluster, namespace, training_job) (label_replace(label_join(
          <<checkpoint_metric>> == 0,
        "training_job", ";", "<<job_label>>", "job"), "training_job", "$1", "training_job", ";*([^;]*).*"))
      unless last_over_time(training:checkpoint_timestamp_seconds[<<memory_window>>])

  - alert: TrainingCheckpointOverdue
    expr: |
      (time() - (max_over_time(training:checkpoint_timestamp_seconds[<<memory_window>>]) or min_over_time(training:unsaved_seconds[<<memory_window>>])))
      * (training:running * min_over_time(training:running[<<checkpoint_every>>]))
      > <<checkpoint_every>>
    incident:
      rank: 85
      caused_by:
        - {alerts: [TrainingHung, TrainingCardsOnlyWait, TrainingRestartLoop], equal: [training_job, namespace, cluster]}
    labels: {severity: warning}
    annotations:
      summary: >-
        Job {{ $labels.training_job }} {{ if not $value }}has ended
        {{- else if printf "training:unsaved_seconds{training_job=%q, namespace=%q, cluster=%q}" $labels.training_job $labels.namespace $labels.cluster | query }}has
        saved no checkpoint in its {{ $value | humanizeDuration }}{{ else }}last saved a checkpoint {{ $value | humanizeDuration }} ago{{ end }}
      action: Check the job's log and the free space of its storage. A fault now would lose all the work since.

  - record: training:restarts
    help: How often a job's step went back, or one of its containers restarted, within restart_window.
    expr: |
      max by (cluster, namespace, training_job) (
        resets(training:step[<<restart_window>>])
        or round(increase(kube_pod_container_status_restarts_total[<<restart_window>>]))
          * on (cluster, namespace, pod) group_left (training_job) pod:training_job)

  # The count also falls while a job sends nothing, which is no recovery.
  - alert: TrainingRestartLoop
    expr: |
      (
        training:restarts >= <<restarts>>
        or training:restarts and on (cluster, namespace, training_job) (
          training:step or pod:training_job and on (cluster, namespace, pod) kube_pod_container_status_restarts_total)
      ) >= <<restarts>>
    incident:
      rank: 58
      caused_by:
        - *broken_hardware
        - {alerts: [GpuXidContained, GpuXidApplication, KubernetesOomKilled, TrainingLossNotFinite],
           equal: [training_job, namespace, cluster]}
    labels: {severity: warning}
    annotations:
      summary: 'Job {{ $labels.training_job }} has restarted {{ $value }} times within <<restart_window>>'
      action: Read the log of the first worker that fails. If it is always on one node, take that node out.

  - alert: TrainingPending
    expr: |
      sum by (cluster, namespace, training_job) (
        max by (cluster, namespace, pod) (kube_pod_status_phase{phase="Pending"})
        * on (cluster, namespace, pod) group_left (training_job) pod:training_job)
      > 0
    for: <<pending_for>>
    incident:
      rank: 65
      caused_by:
        - {alerts: [KubernetesContainerCannotStart], equal: [training_job, namespace, cluster], within: 1h}
    labels: {severity: warning}
    annotations:
      summary: 'Pods of job {{ $labels.training_job }} that wait to start: {{ $value }}'
      action: Read the pods' events. Look for a quota, too few free cards on one node, or an image that cannot be pulled.

  # A counter of failures often appears with its first one. It counts in full if its sender was
  # known before, or if it is the user's own; otherwise its failures may be of any age.
  - record: training:failed_runs
    help: The runs of a pipeline that failed within pipeline_window.
    expr: |
      round(sum by (cluster, namespace, exported_namespace, job_namespace, framework, training_job, pipeline, stage) (
        argo_workflows_total_count{phase=~"Failed|Error"} - argo_workflows_total_count offset <<pipeline_window>> >= 0
        or (argo_workflows_total_count{phase=~"Failed|Error"} and on (job, instance) argo_workflows_total_count offset <<pipeline_window>>)
        or increase(argo_workflows_total_count{phase=~"Failed|Error"}[<<pipeline_window>>])
        or training_operator_jobs_failed_total - training_operator_jobs_failed_total offset <<pipeline_window>> >= 0
        or (training_operator_jobs_failed_total and on (job, instance) training_operator_jobs_created_total offset <<pipeline_window>>)
        or increase(training_operator_jobs_failed_total[<<pipeline_window>>])
        or last_over_time(<<pipeline_errors_metric>>[<<pipeline_window>>])
          - last_over_time(<<pipeline_errors_metric>>[<<memory_window>>] offset <<pipeline_window>>) >= 0
        or last_over_time(<<pipeline_errors_metric>>[<<pipeline_window>>])))
  - record: training:failure_shown_seconds
    unit: seconds
    help: The time, for each pipeline with a failed run within pipeline_window.
    expr: time() * sgn(training:failed_runs > 0)
  # Once the window has passed, it takes a new sample to show that no other run has failed.
  - alert: TrainingPipelineFailed
    expr: |
      (
        training:failed_runs + 0 > 0
        or last_over_time(training:failure_shown_seconds[<<pipeline_window>>]) >= bool
          max by (cluster, namespace, exported_namespace, job_namespace, framework, training_job, pipeline, stage) (
            timestamp(argo_workflows_total_count{phase=~"Failed|Error"})
            or timestamp(training_operator_jobs_failed_total)
            or timestamp(<<pipeline_errors_metric>>))
      ) > 0
    labels: {severity: warning}
    annotations:
      summary: >-
        Failed runs of {{ or $labels.pipeline $labels.framework "pipelines" }}{{ with $labels.stage }} at stage {{ . }}{{ end }}
        {{- with or $labels.job_namespace $labels.exported_namespace $labels.namespace }} in {{ . }}{{ end }} within <<pipeline_window>>: {{ $value }}
      action: Open the failed run, read the log of its first failed step, and run it again.

  # ---- Quality. Scores may come once a day, so each holds for score_window. ----

  - record: training:model_score
    help: The latest score of a model. The label `metric` says which.
    expr: label_replace(last_over_time({__name__=~"<<quality_metrics>>"}[<<score_window>>]), "metric", "$1", "__name__", "(.+)")

  - alert: ModelQualityFalling
    expr: |
      100 * (1 - training:model_score / (quantile_over_time(0.9, training:model_score[<<quality_window>>:5m]) > 0))
      > <<quality_drop_percent>>
    for: <<quality_for>>
    labels: {severity: info}
    annotations:
      summary: '{{ $labels.metric }} of {{ or $labels.model $labels.training_job "the model" }}{{ with $labels.model_version }} {{ . }}{{ end }} is {{ printf "%.1f" $value }}% below its best of the last <<quality_window>>'
      action: Look for drift in the inputs or a change in the labels, and retrain on recent data.

  - record: training:version_score
    help: The latest score of a model's version, whoever sent it.
    expr: avg by (cluster, namespace, model, metric, split, dataset, model_version) (training:model_score{model_version!=""})

  - record: training:version_rank_seconds
    unit: seconds
    help: How long before a model's newest version this one was first scored, as far as quality_window reaches.
    expr: |
      max without (model_version) (min_over_time(timestamp(training:version_score)[<<quality_window>>:5m]))
      - ignoring (model_version) group_right min_over_time(timestamp(training:version_score)[<<quality_window>>:5m])

  - alert: ModelWorseThanPrevious
    expr: |
      100 * (1 - (training:version_score and training:version_rank_seconds == 0)
        / ignoring (model_version) group_left max without (model_version) (
          last_over_time(training:version_score[<<quality_window>>]) > 0
          and bottomk without (model_version) (1, training:version_rank_seconds > 0)))
      > <<quality_drop_percent>>
    for: <<quality_for>>
    labels: {severity: info}
    annotations:
      summary: '{{ $labels.metric }} of {{ or $labels.model $labels.training_job "the model" }}{{ with $labels.model_version }} {{ . }}{{ end }} is {{ printf "%.1f" $value }}% below that of the version before'
      action: Hold back or roll back this version, and compare its data and settings with those of the one before.

  - alert: ModelInputDrift
    expr: (last_over_time(<<drift_metric>>[<<score_window>>]) + 0) > <<drift_score>>
    for: <<drift_for>>
    labels: {severity: info}
    annotations:
      summary: 'The input{{ with $labels.feature }} {{ . }}{{ end }} of {{ or $labels.model $labels.training_job "the model" }}{{ with $labels.model_version }} {{ . }}{{ end }} has a drift score of {{ printf "%.2f" $value }}'
      action: Check whether the source of that feature has changed. If the change is real, retrain on recent data.
