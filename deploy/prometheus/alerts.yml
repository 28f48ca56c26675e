# promtool test rules alerts_test.yml
groups:
  - name: probe-agent
    rules:
      # Without the agent's metrics, every rule below is silent.
      - alert: ProbeAgentDown
        expr: up{job="probe-agent"} == 0
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} cannot be scraped."

      # Raise `for` if a start may take longer.
      - alert: ProbeAgentPodNotReady
        expr: probe_agent_pod_ready == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} is not ready. Its /readyz says why."

      # At the longest back-off a restart comes every 5 minutes, which this window still catches.
      # An agent that is not attached sees no restarts.
      - alert: ProbeAgentRestartLoop
        expr: sum without (cause) (increase(probe_agent_container_restarts_total[30m])) >= 3
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.container }} on {{ $labels.instance }} keeps restarting. `probe-agent status --describe` says why."

      # A start and two restarts make five changes.
      - alert: ProbeAgentFlapping
        expr: changes(probe_agent_probe_up{probe_type="Readiness"}[15m]) >= 6
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.container }} on {{ $labels.instance }} keeps going in and out of readiness."

      # The mean, since the histogram's buckets are too coarse to set a quantile against a timeout.
      # The kubelet exports prober_* too, but its series have no timeout to match.
      - alert: ProbeAgentLatencyNearTimeout
        expr: |
          rate(prober_probe_duration_seconds_sum[5m]) / rate(prober_probe_duration_seconds_count[5m])
            / on (job, instance, container, probe_type) group_left () probe_agent_probe_timeout_seconds > 0.7
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.probe_type }} of {{ $labels.container }} on {{ $labels.instance }} takes {{ $value | humanizePercentage }} of its timeout."

      # An unknown result moves no threshold, so the verdict may be stale.
      - alert: ProbeAgentUnknownResults
        expr: rate(prober_probe_total{job="probe-agent", result="unknown"}[5m]) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.probe_type }} of {{ $labels.container }} on {{ $labels.instance }} cannot run."

      - alert: ProbeAgentCertificateExpiring
        expr: min without (probe_type) (probe_agent_tls_cert_expiry_timestamp_seconds) - time() < 14 * 86400
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "The certificate of {{ $labels.container }} on {{ $labels.instance }} has less than 14 days left."

      - alert: ProbeAgentReloadFailed
        expr: probe_agent_config_last_reload_successful == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} refused its new configuration and runs the old one."
