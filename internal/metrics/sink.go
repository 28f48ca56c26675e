package metrics

import (
	"cmp"
	"slices"

	"github.com/prometheus/client_golang/prometheus"
	dto "github.com/prometheus/client_model/go"

	"github.com/probe-agent/probe-agent/internal/pod"
)

// family is one metric's description.
type family struct {
	desc *prometheus.Desc
	// labels are in the order that a series lists them, and places says where each is among the values given.
	labels []string
	places []int
}

func newFamily(name, help string, labels ...string) *family {
	f := &family{desc: prometheus.NewDesc(name, help, labels, nil), labels: slices.Sorted(slices.Values(labels))}
	for _, label := range f.labels {
		f.places = append(f.places, slices.Index(labels, label))
	}
	return f
}

// sink forms the series of one scrape. Unlike the library's constant metrics they share their label
// pairs, which are most of a large scrape's memory.
type sink struct {
	out   chan<- prometheus.Metric
	pairs map[label]*dto.LabelPair
}

type label struct{ name, value string }

func newSink(out chan<- prometheus.Metric) *sink {
	return &sink{out: out, pairs: map[label]*dto.LabelPair{}}
}

func (s *sink) gauge(f *family, value float64, labels ...string) {
	s.out <- &series{desc: f.desc, labels: s.labelPairs(f, labels), gauge: &dto.Gauge{Value: new(value)}}
}

func (s *sink) counter(f *family, value float64, labels ...string) {
	s.out <- &series{desc: f.desc, labels: s.labelPairs(f, labels), counter: &dto.Counter{Value: new(value)}}
}

func (s *sink) histogram(f *family, h *pod.Histogram, labels ...string) {
	counts := h.Cumulative()
	histogram := &dto.Histogram{SampleCount: new(h.Count), SampleSum: new(h.Sum), Bucket: make([]*dto.Bucket, 0, len(counts))}
	for bound, count := range counts {
		histogram.Bucket = append(histogram.Bucket, &dto.Bucket{UpperBound: new(bound), CumulativeCount: new(count)})
	}
	slices.SortFunc(histogram.Bucket, func(a, b *dto.Bucket) int { return cmp.Compare(a.GetUpperBound(), b.GetUpperBound()) })
	s.out <- &series{desc: f.desc, labels: s.labelPairs(f, labels), histogram: histogram}
}

func (s *sink) labelPairs(f *family, values []string) []*dto.LabelPair {
	pairs := make([]*dto.LabelPair, len(f.labels))
	for i, name := range f.labels {
		key := label{name, values[f.places[i]]}
		if pairs[i] = s.pairs[key]; pairs[i] == nil {
			pairs[i] = &dto.LabelPair{Name: &f.labels[i], Value: new(key.value)}
			s.pairs[key] = pairs[i]
		}
	}
	return pairs
}

// series is a prometheus.Metric with one of its three values set.
type series struct {
	desc      *prometheus.Desc
	labels    []*dto.LabelPair
	gauge     *dto.Gauge
	counter   *dto.Counter
	histogram *dto.Histogram
}

func (s *series) Desc() *prometheus.Desc { return s.desc }

func (s *series) Write(m *dto.Metric) error {
	m.Label, m.Gauge, m.Counter, m.Histogram = s.labels, s.gauge, s.counter, s.histogram
	return nil
}
