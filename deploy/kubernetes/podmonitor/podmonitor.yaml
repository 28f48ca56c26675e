apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  name: probe-agent
spec:
  selector:
    matchLabels: {probe-agent/scrape: "true"}
  podMetricsEndpoints:
    - port: agent-metrics
      interval: 15s
      relabelings:
        # The job that the alert rules name.
        - {action: replace, targetLabel: job, replacement: probe-agent}
        # Keep the agent's `container` label, which names the probed container, not the sidecar.
        - {action: labeldrop, regex: container}
      metricRelabelings:
        # Discovery knows the real pod and namespace; the agent knows only what its file says.
        - {action: labeldrop, regex: exported_(pod|namespace)}
