groups:
  - name: jurat-stream
    rules:
      # A stopped container leaves DNS, and with it the list of targets, so `up == 0` alone would miss it.
      - alert: JuratRoleDown
        expr: >-
          sum by (job, service) (up{job="jurat"}) == 0
          or absent(up{job="jurat", service="intake"})
          or absent(up{job="jurat", service="judge"})
          or absent(up{job="jurat", service="critic"})
          or absent(up{job="jurat", service="ledger"})
          or absent(up{job="jurat", service="monitor"})
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: "No {{ $labels.service }} is running. Its input waits on its topic."

      - alert: JuratRolePaused
        expr: max by (role) (jurat_paused) == 1
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.role }} is waiting for a model or the broker. `jurat status` says why."

      - alert: JuratRoleStalled
        expr: >-
          max by (role) (jurat_lag_records{role=~"intake|judge|critic|ledger|pairwise"}) > 0
          unless sum by (role) (rate(jurat_records_total[10m])) > 0
          unless max by (role) (jurat_paused) == 1
        for: 10m
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.role }} has work waiting and finishes none."

      - alert: JuratFallingBehind
        expr: max by (role) (jurat_oldest_waiting_seconds) > 900
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.role }} is over 15 minutes behind. Add workers, or raise the model's concurrency."

      - alert: JuratDeadLetters
        # A counter that first appears at 1 has no increase, hence the second half.
        expr: >-
          sum by (role) (increase(jurat_dead_letters_total[15m])) > 0
          or sum by (role) (jurat_dead_letters_total unless jurat_dead_letters_total offset 15m) > 0
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.role }} set input aside. `jurat dead-letters list` says why."

      - alert: JuratInputExpired
        # The gauge holds while the role is away. The counter takes over when the role reaches the gap.
        expr: >-
          max by (role) (jurat_expired_backlog_records) > 0
          or sum by (role) (increase(jurat_expired_total[1h])) > 0
          or sum by (role) (jurat_expired_total unless jurat_expired_total offset 1h) > 0
        labels: { severity: critical }
        annotations:
          summary: "Input expired before {{ $labels.role }} read it. `jurat status` says how much."

  - name: jurat-models
    rules:
      - alert: JuratModelErrors
        expr: >-
          sum by (model) (rate(jurat_model_errors_total[10m]))
          > 0.1 * (
            sum by (model) (rate(jurat_model_call_seconds_count[10m]))
            or 0 * sum by (model) (rate(jurat_model_errors_total[10m]))
          )
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.model }} gives more than one error for every ten answers."

  - name: jurat-quality
    rules:
      - alert: JuratDrift
        expr: max by (criterion, rule) (jurat_drift_active) > 0
        labels: { severity: warning }
        annotations:
          summary: "Drift on {{ $labels.criterion }}, by the rule {{ $labels.rule }}. See `jurat report`."

      - alert: JuratMonitorFailing
        # One failure may be a passing fault. A step that keeps failing is tried at least once an hour.
        expr: sum(increase(jurat_monitor_failures_total[3h])) > 2 and sum(increase(jurat_monitor_failures_total[70m])) > 0
        labels: { severity: warning }
        annotations:
          summary: "A step of the monitor keeps failing, so drift may go unseen. Its log says why."

      - alert: JuratManyDropped
        expr: >-
          sum(increase(jurat_decisions_total{outcome="dropped"}[1h])) / sum(increase(jurat_decisions_total[1h])) > 0.5
          and sum(increase(jurat_decisions_total[1h])) > 50
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: "Over half of the last hour's explanations were dropped."
