rule_files: [../../deploy/prometheus/alerts.yml]

tests:
  - name: a role is down when no copy answers or it has left DNS, and not while one copy answers
    interval: 1m
    input_series:
      - { series: 'up{job="jurat", service="intake"}', values: 1x10 }
      - { series: 'up{job="jurat", service="judge", instance="a"}', values: 1x10 }
      - { series: 'up{job="jurat", service="judge", instance="b"}', values: 0x10 }
      - { series: 'up{job="jurat", service="critic"}', values: 1x3 0x6 }
      - { series: 'up{job="jurat", service="ledger"}', values: 1x3 stale }
      - { series: 'up{job="jurat", service="monitor"}', values: 1x10 }
    alert_rule_test:
      - { eval_time: 3m, alertname: JuratRoleDown }
      - eval_time: 8m
        alertname: JuratRoleDown
        exp_alerts:
          - exp_labels: { severity: critical, job: jurat, service: critic }
            exp_annotations: { summary: No critic is running. Its input waits on its topic. }
          - exp_labels: { severity: critical, job: jurat, service: ledger }
            exp_annotations: { summary: No ledger is running. Its input waits on its topic. }

  - name: paused, stalled and behind are told apart
    interval: 1m
    input_series:
      - { series: 'jurat_lag_records{role="judge"}', values: 50x30 }
      - { series: 'jurat_paused{role="judge"}', values: 1x30 }
      - { series: 'jurat_lag_records{role="ledger"}', values: 50x30 }
      - { series: 'jurat_paused{role="ledger"}', values: 0x30 }
      - { series: 'jurat_records_total{role="ledger"}', values: 7x30 }
      - { series: 'jurat_oldest_waiting_seconds{role="ledger"}', values: 600x30 }
      - { series: 'jurat_lag_records{role="critic"}', values: 50x30 }
      - { series: 'jurat_records_total{role="critic"}', values: 0+5x30 }
      - { series: 'jurat_oldest_waiting_seconds{role="critic"}', values: 1000x30 }
      - { series: 'jurat_lag_records{role="intake"}', values: 0x30 }
    alert_rule_test:
      - { eval_time: 4m, alertname: JuratRolePaused }
      - eval_time: 25m
        alertname: JuratRolePaused
        exp_alerts:
          - exp_labels: { severity: critical, role: judge }
            exp_annotations: { summary: judge is waiting for a model or the broker. `jurat status` says why. }
      - eval_time: 25m
        alertname: JuratRoleStalled
        exp_alerts:
          - exp_labels: { severity: critical, role: ledger }
            exp_annotations: { summary: ledger has work waiting and finishes none. }
      - eval_time: 25m
        alertname: JuratFallingBehind
        exp_alerts:
          - exp_labels: { severity: warning, role: critic }
            exp_annotations:
              summary: critic is over 15 minutes behind. Add workers, or raise the model's concurrency.

  - name: expired input alerts while its role is away, and for an hour after the role has passed it
    interval: 1m
    input_series:
      - { series: 'jurat_expired_backlog_records{role="judge"}', values: 0x200 }
      - { series: 'jurat_expired_backlog_records{role="intake"}', values: 0x9 3x9 0x180 }
      - { series: 'jurat_expired_total{role="intake"}', values: _x20 3x99 5x80 }
    alert_rule_test:
      - { eval_time: 5m, alertname: JuratInputExpired }
      - eval_time: 15m
        alertname: JuratInputExpired
        exp_alerts: &expired
          - exp_labels: { severity: critical, role: intake }
            exp_annotations: { summary: Input expired before intake read it. `jurat status` says how much. }
      - { eval_time: 70m, alertname: JuratInputExpired, exp_alerts: *expired }
      - { eval_time: 100m, alertname: JuratInputExpired }
      - { eval_time: 130m, alertname: JuratInputExpired, exp_alerts: *expired }

  - name: the very first dead letter alerts, as does a later one, and the alert clears between them
    interval: 1m
    input_series:
      - { series: 'jurat_dead_letters_total{role="intake"}', values: _x5 1x34 2x10 }
    alert_rule_test:
      - eval_time: 10m
        alertname: JuratDeadLetters
        exp_alerts: &dead
          - exp_labels: { severity: warning, role: intake }
            exp_annotations: { summary: intake set input aside. `jurat dead-letters list` says why. }
      - { eval_time: 30m, alertname: JuratDeadLetters }
      - { eval_time: 45m, alertname: JuratDeadLetters, exp_alerts: *dead }

  - name: a model that often fails or never answered alerts, and one that rarely fails does not
    interval: 1m
    input_series:
      - { series: 'jurat_model_errors_total{model="shaky", kind="timeout"}', values: 0+20x30 }
      - { series: 'jurat_model_call_seconds_count{model="shaky"}', values: 0+100x30 }
      - { series: 'jurat_model_errors_total{model="silent", kind="auth"}', values: 0+1x30 }
      - { series: 'jurat_model_errors_total{model="sound", kind="timeout"}', values: 0+1x30 }
      - { series: 'jurat_model_call_seconds_count{model="sound"}', values: 0+100x30 }
    alert_rule_test:
      - eval_time: 25m
        alertname: JuratModelErrors
        exp_alerts:
          - exp_labels: { severity: warning, model: shaky }
            exp_annotations: { summary: shaky gives more than one error for every ten answers. }
          - exp_labels: { severity: warning, model: silent }
            exp_annotations: { summary: silent gives more than one error for every ten answers. }

  - name: drift alerts for its own criterion, and dropping alerts once it is the larger part
    interval: 1m
    input_series:
      - { series: 'jurat_drift_active{criterion="grounded", rule="band"}', values: 2x150 }
      - { series: 'jurat_drift_active{criterion="clear", rule="band"}', values: 0x150 }
      - { series: 'jurat_decisions_total{outcome="served"}', values: 0+10x150 }
      - { series: 'jurat_decisions_total{outcome="dropped"}', values: 0+1x60 80+20x90 }
    alert_rule_test:
      - eval_time: 5m
        alertname: JuratDrift
        exp_alerts:
          - exp_labels: { severity: warning, criterion: grounded, rule: band }
            exp_annotations: { summary: "Drift on grounded, by the rule band. See `jurat report`." }
      - { eval_time: 60m, alertname: JuratManyDropped }
      - eval_time: 140m
        alertname: JuratManyDropped
        exp_alerts:
          - exp_labels: { severity: warning }
            exp_annotations: { summary: Over half of the last hour's explanations were dropped. }

  - name: one failure of the monitor does not alert, and repeated ones do until they stop, even an hour apart
    interval: 1m
    input_series:
      - { series: jurat_monitor_failures_total, values: 0x9 1x19 2+1x4 6x59 7x59 8x59 9x120 }
    alert_rule_test:
      - { eval_time: 25m, alertname: JuratMonitorFailing }
      - eval_time: 35m
        alertname: JuratMonitorFailing
        exp_alerts: &failing
          - exp_labels: { severity: warning }
            exp_annotations: { summary: "A step of the monitor keeps failing, so drift may go unseen. Its log says why." }
      - { eval_time: 270m, alertname: JuratMonitorFailing, exp_alerts: *failing }
      - { eval_time: 290m, alertname: JuratMonitorFailing }
