// Package metrics presents a pod's state to Prometheus.
//
// Nothing is stored here. Each scrape reads one snapshot, so an attempt costs no more than a few
// additions, and a removed probe's series go with it.
package metrics

import (
	"net/http"
	"runtime"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/probe-agent/probe-agent/internal/pod"
)

// Sources is where the figures come from.
type Sources struct {
	Measure             func() pod.Measurements
	LastReloadSucceeded func() bool
	Version             string
}

// Handler serves /metrics.
func Handler(sources Sources) http.Handler {
	gauge := func(name, help string, labels prometheus.Labels, value func() float64) prometheus.Collector {
		return prometheus.NewGaugeFunc(prometheus.GaugeOpts{Name: name, Help: help, ConstLabels: labels}, value)
	}
	registry := prometheus.NewRegistry()
	registry.MustRegister(
		newPodCollector(sources.Measure),
		collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}),
		gauge("probe_agent_build_info", "Always 1, with the agent's version in its labels.",
			prometheus.Labels{"version": sources.Version, "goversion": runtime.Version()}, func() float64 { return 1 }),
		gauge("probe_agent_config_last_reload_successful", "Whether the latest attempt to load the configuration succeeded.",
			nil, func() float64 { return oneIf(sources.LastReloadSucceeded()) }),
		gauge("go_goroutines", "Number of goroutines that currently exist.",
			nil, func() float64 { return float64(runtime.NumGoroutine()) }),
	)
	// A compressor would cost a megabyte of memory to save a few kilobytes.
	return promhttp.HandlerFor(registry, promhttp.HandlerOpts{DisableCompression: true})
}

func oneIf(b bool) float64 {
	if b {
		return 1
	}
	return 0
}
