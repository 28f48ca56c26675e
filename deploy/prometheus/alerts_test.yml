# In each test, instance `bad` must fire and instance `fine`, a near miss, must not.
rule_files: [alerts.yml]
tests:
  - name: down
    interval: 1m
    input_series:
      - {series: 'up{job="probe-agent", instance="bad"}', values: 0x5}
      - {series: 'up{job="probe-agent", instance="fine"}', values: 1 1 0 0}
      - {series: 'up{job="other", instance="fine"}', values: 0x5}
    alert_rule_test:
      - eval_time: 3m
        alertname: ProbeAgentDown
        exp_alerts:
          - exp_labels: {severity: warning, job: probe-agent, instance: bad}
            exp_annotations: {summary: bad cannot be scraped.}

  - name: not ready
    interval: 1m
    input_series:
      - {series: 'probe_agent_pod_ready{instance="bad"}', values: 1 0x5}
      - {series: 'probe_agent_pod_ready{instance="fine"}', values: 1 1 1 0x3}
    alert_rule_test:
      - eval_time: 6m
        alertname: ProbeAgentPodNotReady
        exp_alerts:
          - exp_labels: {severity: critical, instance: bad}
            exp_annotations: {summary: bad is not ready. Its /readyz says why.}

  - name: restart loop, of mixed causes
    interval: 5m
    input_series:
      - {series: 'probe_agent_container_restarts_total{instance="bad", container="app", cause="exit"}', values: 0 0 1 1 2 2 2}
      - {series: 'probe_agent_container_restarts_total{instance="bad", container="app", cause="liveness"}', values: 0 0 0 1 1 2 2}
      - {series: 'probe_agent_container_restarts_total{instance="fine", container="app", cause="exit"}', values: 9 9 10 10 11 11 11}
    alert_rule_test:
      - eval_time: 30m
        alertname: ProbeAgentRestartLoop
        exp_alerts:
          - exp_labels: {severity: critical, instance: bad, container: app}
            exp_annotations: {summary: app on bad keeps restarting. `probe-agent status --describe` says why.}

  - name: flapping
    interval: 1m
    input_series:
      - {series: 'probe_agent_probe_up{instance="bad", container="app", probe_type="Readiness"}', values: 1 0 1 0 1 0 1}
      - {series: 'probe_agent_probe_up{instance="fine", container="app", probe_type="Readiness"}', values: 0 1 0 1 0 1 1}
    alert_rule_test:
      - eval_time: 6m
        alertname: ProbeAgentFlapping
        exp_alerts:
          - exp_labels: {severity: warning, instance: bad, container: app, probe_type: Readiness}
            exp_annotations: {summary: app on bad keeps going in and out of readiness.}

  - name: the same latency against two timeouts
    interval: 1m
    input_series:
      - {series: 'prober_probe_duration_seconds_sum{instance="bad", container="app", probe_type="Liveness", pod="web"}', values: 0+8x10}
      - {series: 'prober_probe_duration_seconds_count{instance="bad", container="app", probe_type="Liveness", pod="web"}', values: 0+10x10}
      - {series: 'probe_agent_probe_timeout_seconds{instance="bad", container="app", probe_type="Liveness"}', values: 1x10}
      - {series: 'prober_probe_duration_seconds_sum{instance="fine", container="app", probe_type="Liveness", pod="web"}', values: 0+8x10}
      - {series: 'prober_probe_duration_seconds_count{instance="fine", container="app", probe_type="Liveness", pod="web"}', values: 0+10x10}
      - {series: 'probe_agent_probe_timeout_seconds{instance="fine", container="app", probe_type="Liveness"}', values: 2x10}
    alert_rule_test:
      - eval_time: 10m
        alertname: ProbeAgentLatencyNearTimeout
        exp_alerts:
          - exp_labels: {severity: warning, instance: bad, container: app, probe_type: Liveness, pod: web}
            exp_annotations: {summary: Liveness of app on bad takes 80% of its timeout.}

  - name: unknown results, lasting and single
    interval: 1m
    input_series:
      - {series: 'prober_probe_total{job="probe-agent", instance="bad", container="app", probe_type="Liveness", result="unknown"}', values: 0+6x12}
      - {series: 'prober_probe_total{job="probe-agent", instance="fine", container="app", probe_type="Liveness", result="unknown"}', values: 0x9 1x2}
    alert_rule_test:
      - eval_time: 12m
        alertname: ProbeAgentUnknownResults
        exp_alerts:
          - exp_labels: {severity: warning, job: probe-agent, instance: bad, container: app, probe_type: Liveness, result: unknown}
            exp_annotations: {summary: Liveness of app on bad cannot run.}

  - name: certificates with 13 and 15 days left
    interval: 1m
    input_series:
      - {series: 'probe_agent_tls_cert_expiry_timestamp_seconds{instance="bad", container="app", probe_type="Liveness"}', values: 1123200x20}
      - {series: 'probe_agent_tls_cert_expiry_timestamp_seconds{instance="bad", container="app", probe_type="Readiness"}', values: 1123200x20}
      - {series: 'probe_agent_tls_cert_expiry_timestamp_seconds{instance="fine", container="app", probe_type="Liveness"}', values: 1296000x20}
    alert_rule_test:
      - eval_time: 20m
        alertname: ProbeAgentCertificateExpiring
        exp_alerts:
          - exp_labels: {severity: warning, instance: bad, container: app}
            exp_annotations: {summary: The certificate of app on bad has less than 14 days left.}

  - name: reload failed
    interval: 1m
    input_series:
      - {series: 'probe_agent_config_last_reload_successful{instance="bad"}', values: 1 0x5}
      - {series: 'probe_agent_config_last_reload_successful{instance="fine"}', values: 1 0 0 1x3}
    alert_rule_test:
      - eval_time: 6m
        alertname: ProbeAgentReloadFailed
        exp_alerts:
          - exp_labels: {severity: warning, instance: bad}
            exp_annotations: {summary: bad refused its new configuration and runs the old one.}
