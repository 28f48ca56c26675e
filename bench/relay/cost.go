//go:build linux

package main

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/probe-agent/probe-agent/bench/internal/rig"
)

func (b *bench) success() error {
	const (
		probes = 100
		window = 30 * time.Second
		// noise allows for two runs of one program never costing quite the same.
		noise = 1.1
	)
	if b.before == "" {
		rig.Row("CPU for a success", "not measured; give -before", "", "")
		return nil
	}
	var apps [2]*app
	var agents [2]*agent
	for i, program := range []string{b.agent, b.before} {
		var err error
		if apps[i], err = startApp(); err != nil {
			return err
		}
		defer apps[i].server.Close()
		config := "containers:\n"
		for n := range probes {
			config += fmt.Sprintf("- {name: c%d, readinessProbe: {httpGet: {port: %d}, periodSeconds: 1}}\n", n, apps[i].port)
		}
		if agents[i], err = startAgent(program, config, "monitor"); err != nil {
			return err
		}
		defer agents[i].stop()
	}
	time.Sleep(3 * time.Second)
	var cpu [2]time.Duration
	for i := range cpu {
		cpu[i] = agents[i].cpu()
		apps[i].requests.Store(0)
	}
	time.Sleep(window)
	for i := range cpu {
		cpu[i] = (agents[i].cpu() - cpu[i]) / time.Duration(max(apps[i].requests.Load(), 1))
		if err := get(agents[i].web, "/readyz"); err != nil {
			return err
		}
	}
	ratio := float64(cpu[0]) / float64(cpu[1])
	b.report("CPU for a success", fmt.Sprintf("%d µs against %d µs before: %.2f ×", cpu[0].Microseconds(), cpu[1].Microseconds(), ratio),
		fmt.Sprintf("%.1f ×", noise), ratio <= noise)
	return nil
}

func (b *bench) eager() error {
	const starts = 5
	for _, listens := range []bool{false, true} {
		var delays []time.Duration
		var shares []float64
		for range starts {
			delay, share, err := b.eagerStart(listens)
			if err != nil {
				return err
			}
			delays, shares = append(delays, delay), append(shares, share)
		}
		meanwhile := map[bool]string{false: "refuses connections", true: "answers 503"}[listens]
		b.report(fmt.Sprintf("`--eager`, ready after an app that %s, worst of %d", meanwhile, starts), milliseconds(slices.Max(delays)), "100 ms", slices.Max(delays) < 100*time.Millisecond)
		b.report("`--eager`, CPU meanwhile, worst", fmt.Sprintf("%.2f%% of a core", 100*slices.Max(shares)), "2%", slices.Max(shares) < 0.02)
	}
	return nil
}

// eagerStart gives how long after the app the pod was ready, and the share of a core that waiting took.
func (b *bench) eagerStart(listens bool) (delay time.Duration, share float64, err error) {
	app, err := newApp()
	if app.sick.Store(true); err == nil && listens {
		err = app.listen()
	}
	if err != nil {
		return 0, 0, err
	}
	defer app.server.Close()
	probe := fmt.Sprintf("{httpGet: {port: %d}, periodSeconds: 60}", app.port)
	agent, err := startAgent(b.agent, "{command: [sleep, '600'], startupProbe: "+probe+", readinessProbe: "+probe+"}", "run", "--eager")
	if err != nil {
		return 0, 0, err
	}
	defer agent.stop()

	began, cpu := time.Now(), agent.cpu()
	time.Sleep(3*time.Second + rand.N(200*time.Millisecond)) // at any phase of the attempts
	share = float64(agent.cpu()-cpu) / float64(time.Since(began))

	up := time.Now()
	if app.sick.Store(false); !listens {
		if err := app.listen(); err != nil {
			return 0, 0, err
		}
	}
	err = agent.await("/readyz", time.Millisecond)
	return time.Since(up), share, err
}
