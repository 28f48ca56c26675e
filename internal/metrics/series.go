package metrics

import (
	"slices"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/probe-agent/probe-agent/internal/pod"
)

// family is one metric's name, help and labels.
type family struct {
	desc *prometheus.Desc
}

func newFamily(name, help string, labels ...[]string) family {
	return family{prometheus.NewDesc(name, help, slices.Concat(labels...), nil)}
}

// series forms a scrape's series that begin with the same label values.
type series struct {
	out    chan<- prometheus.Metric
	labels []string
}

func (s series) with(labels ...string) series { return series{s.out, slices.Concat(s.labels, labels)} }

func (s series) gauge(f family, value float64) {
	s.send(prometheus.NewConstMetric(f.desc, prometheus.GaugeValue, value, s.labels...))
}

func (s series) counter(f family, value float64) {
	s.send(prometheus.NewConstMetric(f.desc, prometheus.CounterValue, value, s.labels...))
}

func (s series) histogram(f family, h *pod.Histogram) {
	s.send(prometheus.NewConstHistogram(f.desc, h.Count, h.Sum, h.Cumulative(), s.labels...))
}

// send makes a bad label an error of the scrape, and not the end of the agent.
func (s series) send(metric prometheus.Metric, err error) {
	if err != nil {
		metric = prometheus.NewInvalidMetric(prometheus.NewInvalidDesc(err), err)
	}
	s.out <- metric
}

func oneIf(b bool) float64 {
	if b {
		return 1
	}
	return 0
}

func timestamp(t time.Time) float64 {
	if t.IsZero() {
		return 0
	}
	return float64(t.UnixMilli()) / 1000
}
