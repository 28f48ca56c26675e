package metrics

import (
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/probe-agent/probe-agent/internal/handlers"
	"github.com/probe-agent/probe-agent/internal/pod"
	"github.com/probe-agent/probe-agent/internal/status"
)

type podCollector struct {
	measure func() pod.Measurements

	total, duration, up, consecutiveFailures, failures, lastSuccess, paused, timeout, certExpiry *family
	podReady, restarts, lateness                                                                 *family
}

func newPodCollector(measure func() pod.Measurements) *podCollector {
	ofProbe := func(name, help string, labels ...string) *family {
		return newFamily(name, help, append([]string{"container", "probe_type"}, labels...)...)
	}
	return &podCollector{
		measure: measure,

		// These two are the kubelet's, so that its dashboards work.
		total:    ofProbe("prober_probe_total", "Attempts of a probe, by result.", "pod", "namespace", "pod_uid", "result"),
		duration: ofProbe("prober_probe_duration_seconds", "How long attempts took, whatever their result.", "pod", "namespace"),

		up:                  ofProbe("probe_agent_probe_up", "Whether the probe's state, after thresholds, is success."),
		consecutiveFailures: ofProbe("probe_agent_probe_consecutive_failures", "Length of the current run of failures."),
		failures:            ofProbe("probe_agent_probe_failures_total", "Failed attempts, by reason.", "reason"),
		lastSuccess:         ofProbe("probe_agent_probe_last_success_timestamp_seconds", "When an attempt last passed, or 0."),
		paused:              ofProbe("probe_agent_probe_paused", "Whether a pause keeps the probe from acting."),
		timeout:             ofProbe("probe_agent_probe_timeout_seconds", "The probe's timeout."),
		certExpiry:          ofProbe("probe_agent_tls_cert_expiry_timestamp_seconds", "When the first of the target's certificates expires."),

		podReady: newFamily("probe_agent_pod_ready", "Whether the pod's Ready condition is True."),
		restarts: newFamily("probe_agent_container_restarts_total", "Restarts, by what ended the run before.", "container", "cause"),
		lateness: newFamily("probe_agent_schedule_lateness_seconds", "How long after they were due attempts began."),
	}
}

// Describe implements prometheus.Collector.
func (c *podCollector) Describe(out chan<- *prometheus.Desc) {
	for _, f := range []*family{
		c.total, c.duration, c.up, c.consecutiveFailures, c.failures, c.lastSuccess, c.paused, c.timeout, c.certExpiry,
		c.podReady, c.restarts, c.lateness,
	} {
		out <- f.desc
	}
}

// Collect implements prometheus.Collector.
func (c *podCollector) Collect(metrics chan<- prometheus.Metric) {
	m, out := c.measure(), newSink(metrics)
	out.gauge(c.podReady, oneIf(m.Ready))
	out.histogram(c.lateness, &m.Lateness)
	for _, container := range m.Containers {
		for _, cause := range status.Causes() {
			out.counter(c.restarts, float64(container.Restarts[cause]), container.Name, string(cause))
		}
	}
	for i := range m.Probes {
		c.collectProbe(out, &m, &m.Probes[i])
	}
}

func (c *podCollector) collectProbe(out *sink, m *pod.Measurements, p *pod.ProbeMeasurements) {
	name, probeType := p.Container, p.Spec.Type.Title()
	out.counter(c.total, float64(p.Successful), name, probeType, m.Name, m.Namespace, m.UID, "successful")
	out.counter(c.total, float64(p.Failed), name, probeType, m.Name, m.Namespace, m.UID, "failed")
	out.counter(c.total, float64(p.Unknown), name, probeType, m.Name, m.Namespace, m.UID, "unknown")
	out.histogram(c.duration, &p.Durations, name, probeType, m.Name, m.Namespace)

	out.gauge(c.up, oneIf(p.Up), name, probeType)
	out.gauge(c.consecutiveFailures, float64(p.ConsecutiveFailures), name, probeType)
	out.gauge(c.lastSuccess, timestamp(p.LastSuccess), name, probeType)
	out.gauge(c.paused, oneIf(p.Paused), name, probeType)
	out.gauge(c.timeout, p.Spec.Timeout.Seconds(), name, probeType)
	if !p.CertExpiry.IsZero() {
		out.gauge(c.certExpiry, timestamp(p.CertExpiry), name, probeType)
	}

	for _, reason := range handlers.Reasons(p.Spec.Kind()) {
		out.counter(c.failures, float64(p.FailuresByReason[reason]), name, probeType, string(reason))
		delete(p.FailuresByReason, reason)
	}
	for reason, count := range p.FailuresByReason { // from a handler that a reload replaced
		out.counter(c.failures, float64(count), name, probeType, string(reason))
	}
}

func timestamp(t time.Time) float64 {
	if t.IsZero() {
		return 0
	}
	return float64(t.UnixMilli()) / 1000
}
