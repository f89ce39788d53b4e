groups:
  - name: skillyard-server
    rules:
      - alert: SkillyardDown
        expr: up{job="skillyard"} == 0
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: Prometheus cannot scrape {{ $labels.instance }}.
          description: Check that it runs, and that the scrape token has not expired.

      - alert: SkillyardStoreDown
        expr: skillyard_store_up == 0 or sum without (code) (increase(skillyard_errors_total{code="STORE_UNAVAILABLE"}[2m])) > 0
        for: 3m
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.instance }} cannot use its database."
          description: Calls with side effects are refused meanwhile. /readyz gives the cause.

      - alert: SkillyardOverloaded
        expr: sum without (code) (rate(skillyard_errors_total{code="OVERLOADED"}[5m])) > 0.1
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.instance }} is turning calls away for want of room."
          description: The dashboard's queue shows which skill is short of it.

      - alert: SkillyardBacklogNotShrinking
        expr: max by (job, kind) (skillyard_backlog{kind=~"async_calls|events"} > 1000 and deriv(skillyard_backlog[10m]) >= 0)
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: "{{ $value }} {{ $labels.kind }} are waiting, and their number is not falling."

      - alert: SkillyardDeadLetters
        expr: max by (job) (skillyard_backlog{kind="dead_letters"}) > 0
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "{{ $value }} events could not be delivered."
          description: '"skillyard events dead" lists them.'

      - alert: SkillyardOutcomeUnknown
        expr: sum by (job) (increase(skillyard_errors_total{code="OUTCOME_UNKNOWN"}[15m])) > 0
        labels: { severity: critical }
        annotations:
          summary: A call was cut short after it may have had an effect.
          description: Find it with "skillyard calls", and settle it with "skillyard calls settle".

  - name: skillyard-skills
    rules:
      - alert: SkillFailing
        expr: |
          sum by (job, skill) (increase(skillyard_call_failures_total[10m])) >= 5
          and
          sum by (job, skill) (rate(skillyard_call_failures_total[10m]))
            / sum by (job, skill) (rate(skillyard_calls_total[10m])) > 0.1
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.skill }} fails over a tenth of its calls."

      - alert: SkillSlow
        expr: |
          histogram_quantile(0.95,
            sum by (job, gen_ai_tool_name, le) (rate(gen_ai_execute_tool_duration_seconds_bucket[10m]))) > 10
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: The P95 of {{ $labels.gen_ai_tool_name }} is {{ $value | humanizeDuration }}.

      - alert: SkillCircuitOpen
        # A circuit reads as closed between the end of its rest and the next call.
        expr: max by (job, skill) (max_over_time(skillyard_circuits_open[2m])) > 0
        for: 3m
        labels: { severity: warning }
        annotations:
          summary: The circuit breaker of {{ $labels.skill }} keeps refusing calls.

      - alert: SkillProcessesDying
        expr: sum by (job, skill, code) (increase(skillyard_call_errors_total{code=~"PROCESS_OOM|PROCESS_CRASHED"}[15m])) >= 3
        labels: { severity: warning }
        annotations:
          summary: Calls to {{ $labels.skill }} keep ending in {{ $labels.code }}.

      - alert: SkillBroken
        expr: max by (job) (skillyard_skills{state="broken"}) > 0
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: "{{ $value }} skills do not load."
          description: '"skillyard check" says why.'
