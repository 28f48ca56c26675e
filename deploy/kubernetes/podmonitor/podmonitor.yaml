apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  name: probe-agent
spec:
  selector: {} # every pod of this namespace that has the port below, which inject declares
  podMetricsEndpoints:
    - port: agent-metrics
      interval: 15s
      relabelings:
        # The job that the alert rules name.
        - {action: replace, targetLabel: job, replacement: probe-agent}
        # Keep the agent's `container` label, which names the probed container, not the sidecar.
        - {action: labeldrop, regex: container}
      metricRelabelings:
        # Discovery gives the pod and the namespace too, so the agent's own would be renamed.
        - {action: labeldrop, regex: exported_(pod|namespace)}
