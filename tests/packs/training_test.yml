# Hangs, stragglers and loss. All series are made up.
packs: [{name: training}]
evaluation_interval: 1m
tests:
  - name: a step that stands still is a hang, and stays one when the samples stop
    input_series:
      - {series: 'training_step{training_job="a", rank="0"}', values: "0+30x20 600x20"}
      - {series: 'training_running{training_job="a", rank="0"}', values: "1x40"}
      - {series: 'card:gpu_utilization_percent{training_job="a", node="n1", gpu="3"}', values: "0x30"}
      - {series: 'card:gpu_utilization_percent{training_job="a", node="n1", gpu="4"}', values: "100x30"}
    alert_rule_test:
      - {eval_time: 25m, alertname: TrainingHung, exp_alerts: []}
      - eval_time: 28m
        alertname: TrainingHung
        exp_alerts:
          - exp_labels: &hung {training_job: a, severity: critical}
            exp_annotations: {summary: Job a has made no step for 8m 0s; its least busy card is 3 of n1}
      - {eval_time: 4h, alertname: TrainingHung, exp_alerts: [{exp_labels: *hung}]}

  - name: a finished run is no hang, however it ends
    input_series:
      - {series: 'training_step{training_job="imported"}', values: "0+30x20"}
      - {series: 'training_running{training_job="imported"}', values: "1 _x19 0"}
      - {series: 'training_step{job="pushed"}', values: "0+30x20 600x60"}
      - {series: 'training_running{job="pushed"}', values: "1x20 0x60"}
      - {series: 'training_step{job="pushed-unmarked"}', values: "0+30x20 600x60"}
      - {series: 'push_time_seconds{job="pushed-unmarked"}', values: "1x80"}
      - {series: 'training_step{job="target-removed"}', values: "0+30x20 stale"}
      - {series: 'training_running{job="target-removed"}', values: "1x20 stale"}
      - {series: 'training_step{training_job="unmarked"}', values: "0+30x20"}
      - {series: 'training_step{training_job="deleted"}', values: "0+30x20"}
      - {series: 'training_running{training_job="deleted"}', values: "1x20"}
      - {series: 'job:gpus_allocated{training_job="deleted"}', values: "8x20 stale"}
      - {series: 'card:gpu_utilization_percent{node="n1", gpu="0"}', values: "0x80"}
    alert_rule_test:
      - {eval_time: 27m, alertname: TrainingHung, exp_alerts: []}
      - {eval_time: 30m, alertname: TrainingHung, exp_alerts: []}
      - {eval_time: 70m, alertname: TrainingHung, exp_alerts: []}

  - name: a hang however it is sent
    input_series:
      - {series: 'training_step{job="scraped-unmarked"}', values: "0+30x20 600x20"}
      - {series: 'training_step{job="frozen", instance="i"}', values: "0+30x20 stale"}
      - {series: 'training_running{job="frozen", instance="i"}', values: "1x20 stale"}
      - {series: 'up{job="frozen", instance="i"}', values: "1x20 0x20"}
      - {series: 'training_step{job="marked-once"}', values: "0+30x20"}
      - {series: 'training_running{job="marked-once"}', values: "1"}
    alert_rule_test:
      - eval_time: 35m
        alertname: TrainingHung
        exp_alerts:
          - exp_labels: {training_job: scraped-unmarked, severity: critical}
          - exp_labels: {training_job: frozen, severity: critical}
          - exp_labels: {training_job: marked-once, severity: critical}

  - name: steps of ten minutes get four of them
    interval: 10m
    input_series:
      - {series: 'training_step{training_job="a"}', values: "0+1x5"}
      - {series: 'training_running{training_job="a"}', values: "1"}
    alert_rule_test:
      - {eval_time: 9m, alertname: TrainingHung, exp_alerts: []}
      - {eval_time: 89m, alertname: TrainingHung, exp_alerts: []}
      - {eval_time: 93m, alertname: TrainingHung, exp_alerts: [{exp_labels: *hung}]}

  - name: a pause like an earlier one, a restore beside an old attempt, and a second run are no hang
    input_series:
      - {series: 'training_step{training_job="pauses"}', values: "0+30x10 300x7 330+30x10 630x8 660+30x60"}
      - {series: 'training_running{training_job="pauses"}', values: "1x100"}
      - {series: 'training_step{training_job="restored", pod="old"}', values: "9000+30x5 9150x90"}
      - {series: 'training_step{training_job="restored", pod="new"}', values: "_x7 100+30x90"}
      - {series: 'training_running{training_job="restored"}', values: "1x100"}
      - {series: 'training_step{training_job="again"}', values: "0+30x5 _x34 0+30x60"}
      - {series: 'training_running{training_job="again"}', values: "1x5 0x23 1x70"}
    alert_rule_test:
      - {eval_time: 38m, alertname: TrainingHung, exp_alerts: []}
      - {eval_time: 39m, alertname: TrainingHung, exp_alerts: []}
      - {eval_time: 60m, alertname: TrainingHung, exp_alerts: []}

  - name: without a step, busy cards that draw little are waiting
    input_series:
      - {series: 'card:power_watts{training_job="a", node="n", gpu="0"}', values: "650x30 130x30"}
      - {series: 'card:gpu_utilization_percent{training_job="a", node="n", gpu="0"}', values: "100x60"}
      - {series: 'card:power_watts{training_job="idle", node="n", gpu="1"}', values: "650x30 70x30"}
      - {series: 'card:gpu_utilization_percent{training_job="idle", node="n", gpu="1"}', values: "100x30 0x30"}
    alert_rule_test:
      - {eval_time: 35m, alertname: TrainingCardsOnlyWait, exp_alerts: []}
      - {eval_time: 45m, alertname: TrainingCardsOnlyWait, exp_alerts: [{exp_labels: *hung}]}

  - name: a straggler is slower than its own past, and stays one
    input_series:
      - {series: 'training_compute_seconds{training_job="a", rank="0", node="n1", gpu="2"}', values: "1x30 3x120"}
      - {series: 'training_compute_seconds{training_job="a", rank="1"}', values: "4x150"}
      - {series: 'training_compute_seconds{training_job="a", rank="2"}', values: "1x20 9 9 1x130"}
      - {series: 'training_compute_seconds{training_job="a", rank="3"}', values: "4x150"}
    alert_rule_test:
      - {eval_time: 30m, alertname: TrainingStraggler, exp_alerts: []}
      - {eval_time: 30m, alertname: TrainingWorkerOutOfLine, exp_alerts: []}
      - eval_time: 38m
        alertname: TrainingStraggler
        exp_alerts:
          - exp_labels: {training_job: a, rank: "0", node: n1, gpu: "2", severity: warning}
            exp_annotations:
              summary: >-
                Worker 0 of job a on n1, card 2, takes 3.0 times as long for a step as it used to. If the others wait for it,
                that wastes 2.7 GPU-hours an hour; the job has lost 0.5 GPU-hours in the last day
      - {eval_time: 150m, alertname: TrainingStraggler, exp_alerts: [{exp_labels: {training_job: a, rank: "0", node: n1, gpu: "2", severity: warning}}]}
      - {eval_time: 150m, alertname: TrainingSlowedDown, exp_alerts: []}

  - name: when all slow down, none is a straggler
    input_series:
      - {series: 'training_step_duration_seconds{training_job="a", rank="0"}', values: "1x30 3x30"}
      - {series: 'training_step_duration_seconds{training_job="a", rank="1"}', values: "1x30 3x30"}
      - {series: 'training_step_duration_seconds{training_job="a", rank="2"}', values: "1x30 3x30"}
      - {series: 'training_step_duration_seconds{training_job="over"}', values: "1x30 9x30"}
      - {series: 'training_running{training_job="over"}', values: "1x30 0x30"}
    alert_rule_test:
      - {eval_time: 55m, alertname: TrainingStraggler, exp_alerts: []}
      - {eval_time: 55m, alertname: TrainingSlowedDown, exp_alerts: [{exp_labels: &warned {training_job: a, severity: warning}}]}

  - name: one of two workers is a fifth slower for five minutes, and the notice gives the money
    input_series:
      - {series: 'training_compute_seconds{training_job="a", rank="0"}', values: "1x45"}
      - {series: 'training_compute_seconds{training_job="a", rank="1"}', values: "1x29 1.2x4 1x10"}
      - {series: 'job:gpus_allocated{training_job="a"}', values: "60x45"}
      - {series: 'job:cost_per_hour{training_job="a", currency="USD"}', values: "150x45"}
    alert_rule_test:
      - eval_time: 35m
        alertname: TrainingStraggler
        exp_alerts:
          - exp_labels: {training_job: a, rank: "1", severity: warning}
            exp_annotations:
              summary: >-
                Worker 1 of job a takes 1.2 times as long for a step as it used to. If the others wait for it,
                that wastes 10.0 GPU-hours (25.00 USD) an hour; the job has lost 0.7 GPU-hours in the last day
      - {eval_time: 35m, alertname: TrainingSlowedDown, exp_alerts: []}
      - {eval_time: 40m, alertname: TrainingStraggler, exp_alerts: []}

  - name: slow data loading slows a job whose compute time stays the same
    input_series:
      - {series: 'training_compute_seconds{training_job="a", rank="0"}', values: "1x40"}
      - {series: 'training_compute_seconds{training_job="a", rank="1"}', values: "1x40"}
      - {series: 'training_step_duration_seconds{training_job="a", rank="0"}', values: "2x29 3x10"}
      - {series: 'training_step_duration_seconds{training_job="a", rank="1"}', values: "2x29 3x10"}
    alert_rule_test:
      - {eval_time: 36m, alertname: TrainingStraggler, exp_alerts: []}
      - {eval_time: 36m, alertname: TrainingSlowedDown, exp_alerts: [{exp_labels: *warned}]}

  - name: a worker or a card that was out of line from the start
    input_series:
      - {series: 'training_compute_seconds{training_job="a", rank="0"}', values: "3x30"}
      - {series: 'training_compute_seconds{training_job="a", rank="1"}', values: "1x30"}
      - {series: 'training_compute_seconds{training_job="a", rank="2"}', values: "1x30"}
      - {series: 'training_compute_seconds{training_job="a", rank="3"}', values: "1x30"}
      - {series: 'training_compute_seconds{training_job="a", rank="4"}', values: "1x30"}
      - {series: 'training_compute_seconds{training_job="a", role="ps"}', values: "9x30"}
      - {series: 'card:power_watts{training_job="a", node="n", gpu="0"}', values: "300x30"}
      - {series: 'card:power_watts{training_job="a", node="n", gpu="1"}', values: "650x30"}
      - {series: 'card:power_watts{training_job="a", node="n", gpu="2"}', values: "650x30"}
      - {series: 'card:power_watts{training_job="a", node="n", gpu="4"}', values: "70x30"}
      - {series: 'card:gpu_utilization_percent{training_job="a", node="n", gpu="4"}', values: "0x30"}
    alert_rule_test:
      - {eval_time: 10m, alertname: TrainingCardHeldBack, exp_alerts: []}
      - eval_time: 25m
        alertname: TrainingWorkerOutOfLine
        exp_alerts: [{exp_labels: {training_job: a, rank: "0", severity: info}}]
      - eval_time: 25m
        alertname: TrainingCardHeldBack
        exp_alerts: [{exp_labels: {training_job: a, node: n, gpu: "0", severity: warning}}]

  - name: one NaN or infinity between two checks fires at once
    interval: 20s
    input_series:
      - {series: 'training_loss{training_job="a"}', values: "2 2 2 2 NaN 2x30"}
      - {series: 'training_loss{training_job="b"}', values: "2 2 2 2 Inf 2x30"}
      - {series: 'training_loss{training_job="ended"}', values: "2 2 2 2 stale"}
    alert_rule_test:
      - {eval_time: 1m, alertname: TrainingLossNotFinite, exp_alerts: []}
      - eval_time: 2m
        alertname: TrainingLossNotFinite
        exp_alerts:
          - exp_labels: {training_job: a, severity: critical}
            exp_annotations: {summary: The loss of job a is NaN or infinite}
          - exp_labels: {training_job: b, severity: critical}
            exp_annotations: {summary: The loss of job b is NaN or infinite}
      - {eval_time: 8m, alertname: TrainingLossNotFinite, exp_alerts: []}

  - name: a job that ends on a NaN is told, but not for as long as Pushgateway repeats it
    input_series:
      - {series: 'training_loss{training_job="a"}', values: "2x4 NaNx90"}
      - {series: 'training_running{training_job="a"}', values: "1x4 0x90"}
    alert_rule_test:
      - {eval_time: 30m, alertname: TrainingLossNotFinite, exp_alerts: [{exp_labels: *hung}]}
      - {eval_time: 80m, alertname: TrainingLossNotFinite, exp_alerts: []}

  - name: a spike takes several steps, at any scale
    interval: 15s
    input_series:
      - {series: 'training_loss{training_job="a"}', values: "3-0.001x120 7+0.01x40"}
      - {series: 'training_loss{training_job="tiny"}', values: "0.003-0.000001x120 0.007+0.00001x40"}
      - {series: 'training_loss{training_job="negative"}', values: "-3-0.001x120 -1+0.001x40"}
      - {series: 'training_loss{training_job="stuck"}', values: "3-0.001x120 11x40"}
      - {series: 'training_loss{training_job="single"}', values: "3-0.001x120 9 2.87-0.001x40"}
      - {series: 'training_loss{training_job="repeated"}', values: "3-0.001x120 9x10 2.87-0.001x40"}
    alert_rule_test:
      - {eval_time: 30m, alertname: TrainingLossSpike, exp_alerts: []}
      - eval_time: 32m
        alertname: TrainingLossSpike
        exp_alerts:
          - exp_labels: *warned
          - exp_labels: &tiny {training_job: tiny, severity: warning}
          - exp_labels: &negative {training_job: negative, severity: warning}
      - eval_time: 37m
        alertname: TrainingLossSpike
        exp_alerts:
          - exp_labels: *warned
          - exp_labels: *tiny
          - exp_labels: *negative
          - exp_labels: {training_job: stuck, severity: warning}

  - name: a loss diverges in its first minutes, or collapses; one that learns quickly does neither
    interval: 15s
    input_series:
      - {series: 'training_loss{training_job="a"}', values: "9-0.2x16 11+0.001x100"}
      - {series: 'training_loss{training_job="tiny"}', values: "3-0.001x40 0x76"}
      - {series: 'training_loss{training_job="learning"}', values: "3-0.14x20 0.2-0.002x95"}
    alert_rule_test:
      - {eval_time: 10m, alertname: TrainingLossCollapsed, exp_alerts: []}
      - {eval_time: 10m, alertname: TrainingLossSpike, exp_alerts: [{exp_labels: *warned}]}
      - {eval_time: 29m, alertname: TrainingLossSpike, exp_alerts: [{exp_labels: *warned}]}
      - {eval_time: 14m, alertname: TrainingLossCollapsed, exp_alerts: [{exp_labels: *tiny}]}
      - {eval_time: 29m, alertname: TrainingLossCollapsed, exp_alerts: [{exp_labels: *tiny}]}
