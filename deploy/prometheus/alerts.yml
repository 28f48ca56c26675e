# promtool test rules alerts_test.yml
groups:
  - name: probe-agent
    rules:
      # The probe_agent_* series of `run` and `monitor` have no pod or namespace, so alerts take them from here.
      # Those of `up`, and those that a PodMonitor scrapes, have both, and pass through the `or`.
      - record: probe_agent:lone_pod
        expr: |
          topk by (job, instance) (1,
            group by (job, instance, namespace, pod) (probe_agent_pod_info or prober_probe_duration_seconds_count)
              and on (job, instance) probe_agent_pod_ready{pod=""})

      - record: probe_agent:probe_timeout_seconds
        expr: |
          probe_agent_probe_timeout_seconds * on (job, instance) group_left (namespace, pod) probe_agent:lone_pod
            or on (job, instance) probe_agent_probe_timeout_seconds

      - record: probe_agent:probe_timeouts:rate5m
        expr: |
          rate(probe_agent_probe_failures_total{reason="timeout"}[5m]) * on (job, instance) group_left (namespace, pod) probe_agent:lone_pod
            or on (job, instance) rate(probe_agent_probe_failures_total{reason="timeout"}[5m])

      # Without the agent's metrics, every rule below is silent. The names outlast the agent by a day.
      - alert: ProbeAgentDown
        expr: |
          (up{job="probe-agent"} == 0)
              * on (job, instance) group_left (namespace, pod) topk by (job, instance) (1, last_over_time(probe_agent:lone_pod[1d]))
            or on (job, instance) up{job="probe-agent"} == 0
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: "The agent{{ with $labels.pod }} of {{ $labels.namespace }}/{{ . }}{{ end }} on {{ $labels.instance }} cannot be scraped."

      # Raise `for` if a start may take longer.
      - alert: ProbeAgentPodNotReady
        expr: |
          (probe_agent_pod_ready == 0) * on (job, instance) group_left (namespace, pod) probe_agent:lone_pod
            or on (job, instance) probe_agent_pod_ready == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.namespace }}/{{ $labels.pod }} on {{ $labels.instance }} is not ready. Its /readyz says why."

      # Where the agent restarts the app, the verdict does not last this long. A sidecar's does.
      - alert: ProbeAgentLivenessFailing
        expr: |
          (probe_agent_probe_consecutive_failures{probe_type="Liveness"} > 0 unless probe_agent_probe_up == 1)
              * on (job, instance) group_left (namespace, pod) probe_agent:lone_pod
            or on (job, instance) (probe_agent_probe_consecutive_failures{probe_type="Liveness"} > 0 unless probe_agent_probe_up == 1)
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.container }} in {{ $labels.namespace }}/{{ $labels.pod }} on {{ $labels.instance }} fails its liveness probe, and nothing has mended it."

      # At the longest back-off a restart comes every 5 minutes, which this window still catches.
      # An agent that only monitors sees no restarts, unless it relays.
      - alert: ProbeAgentRestartLoop
        expr: |
          (sum without (cause) (increase(probe_agent_container_restarts_total{cause!="requested"}[30m])) >= 3)
              * on (job, instance) group_left (namespace, pod) probe_agent:lone_pod
            or on (job, instance) sum without (cause) (increase(probe_agent_container_restarts_total{cause!="requested"}[30m])) >= 3
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.container }} in {{ $labels.namespace }}/{{ $labels.pod }} on {{ $labels.instance }} keeps restarting. `probe-agent status --describe` says why."

      # A start and two restarts make five changes.
      - alert: ProbeAgentFlapping
        expr: |
          (changes(probe_agent_probe_up{probe_type="Readiness"}[15m]) >= 6) * on (job, instance) group_left (namespace, pod) probe_agent:lone_pod
            or on (job, instance) changes(probe_agent_probe_up{probe_type="Readiness"}[15m]) >= 6
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.container }} in {{ $labels.namespace }}/{{ $labels.pod }} on {{ $labels.instance }} keeps going in and out of readiness."

      # The mean, since the histogram's buckets are too coarse to set a quantile against a timeout.
      # The kubelet exports prober_* too, but its series have no timeout to match.
      - alert: ProbeAgentLatencyNearTimeout
        expr: |
          rate(prober_probe_duration_seconds_sum[5m]) / rate(prober_probe_duration_seconds_count[5m])
            / on (job, instance, namespace, pod, container, probe_type) group_left () probe_agent:probe_timeout_seconds > 0.7
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.probe_type }} of {{ $labels.container }} in {{ $labels.namespace }}/{{ $labels.pod }} on {{ $labels.instance }} takes {{ $value | humanizePercentage }} of its timeout."

      # Timeouts between fast successes reach no threshold, and leave the mean low.
      - alert: ProbeAgentTimeouts
        expr: |
          sum without (reason) (probe_agent:probe_timeouts:rate5m{probe_type!="Startup"})
            / rate(prober_probe_duration_seconds_count[5m]) > 0.2
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.probe_type }} of {{ $labels.container }} in {{ $labels.namespace }}/{{ $labels.pod }} on {{ $labels.instance }} times out in {{ $value | humanizePercentage }} of its attempts."

      # An unknown result moves no threshold, so the verdict may be stale.
      - alert: ProbeAgentUnknownResults
        expr: rate(prober_probe_total{job="probe-agent", result="unknown"}[5m]) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.probe_type }} of {{ $labels.container }} in {{ $labels.namespace }}/{{ $labels.pod }} on {{ $labels.instance }} cannot run."

      - alert: ProbeAgentProbeBlind
        expr: |
          (probe_agent_probe_blind == 1) * on (job, instance) group_left (namespace, pod) probe_agent:lone_pod
            or on (job, instance) probe_agent_probe_blind == 1
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.probe_type }} of {{ $labels.container }} in {{ $labels.namespace }}/{{ $labels.pod }} on {{ $labels.instance }} is blind, so a hang would go unnoticed."

      - alert: ProbeAgentMemoryNearLimit
        expr: |
          (probe_agent_container_memory_bytes / probe_agent_container_memory_limit_bytes > 0.9)
              * on (job, instance) group_left (namespace, pod) probe_agent:lone_pod
            or on (job, instance) probe_agent_container_memory_bytes / probe_agent_container_memory_limit_bytes > 0.9
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.container }} in {{ $labels.namespace }}/{{ $labels.pod }} on {{ $labels.instance }} uses {{ $value | humanizePercentage }} of its memory limit."

      - alert: ProbeAgentCertificateExpiring
        expr: |
          min without (probe_type) (
            probe_agent_tls_cert_expiry_timestamp_seconds * on (job, instance) group_left (namespace, pod) probe_agent:lone_pod
              or on (job, instance) probe_agent_tls_cert_expiry_timestamp_seconds
          ) - time() < 14 * 86400
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "The certificate of {{ $labels.container }} in {{ $labels.namespace }}/{{ $labels.pod }} on {{ $labels.instance }} has less than 14 days left."

      - alert: ProbeAgentReloadFailed
        expr: |
          (probe_agent_config_last_reload_successful == 0) * on (job, instance) group_left (namespace, pod) probe_agent:lone_pod
            or on (job, instance) probe_agent_config_last_reload_successful == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "The agent{{ with $labels.pod }} of {{ $labels.namespace }}/{{ . }}{{ end }} on {{ $labels.instance }} refused its new configuration and runs the old one."

      - alert: ProbeAgentNotificationsDropped
        expr: |
          (increase(probe_agent_notifications_dropped_total[15m]) > 0) * on (job, instance) group_left (namespace, pod) probe_agent:lone_pod
            or on (job, instance) increase(probe_agent_notifications_dropped_total[15m]) > 0
        labels: {severity: warning}
        annotations:
          summary: "The agent{{ with $labels.pod }} of {{ $labels.namespace }}/{{ . }}{{ end }} on {{ $labels.instance }} could not deliver some notifications."

      - alert: ProbeAgentWorkloadStuck
        expr: probe_agent_workload_progress{progress=~"Stuck|Failed"} == 1
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.kind }} {{ $labels.namespace }}/{{ $labels.workload }} on {{ $labels.instance }} is {{ $labels.progress }}. `probe-agent status --describe` says why."
