package lint

import (
	"cmp"
	"fmt"
	"time"

	"github.com/probe-agent/probe-agent/internal/spec"
)

func timeoutExceedsPeriod(s subject) []remark {
	var remarks []remark
	for _, p := range s.Probes() {
		if p.Timeout <= p.Period {
			continue
		}
		hanging := *p
		hanging.Period = p.Timeout
		remarks = append(remarks, s.at(s.timingField(p, "timeout"),
			fmt.Sprintf("attempts never overlap, so against a hung app the %s probe acts after %s (%s), not the %s that its period suggests",
				p.Type, seconds(window(&hanging)), arithmetic(&hanging), seconds(window(p))),
			fmt.Sprintf("lower the timeout to %s, or raise the period to %s", seconds(p.Period), seconds(p.Timeout)))...)
	}
	return remarks
}

// startupProbeFor words a startup probe that allows at least the given time.
func startupProbeFor(allowed time.Duration) string {
	const period = 5 * time.Second
	return fmt.Sprintf("add a startupProbe with the liveness check, periodSeconds: %d and failureThreshold: %d",
		period/time.Second, periodsIn(allowed, period))
}

func delayInsteadOfStartup(s subject) []remark {
	p := s.Liveness
	if p == nil || s.Startup != nil || p.InitialDelay < 30*time.Second {
		return nil
	}
	return s.at(s.timingField(p, "initialDelay"),
		fmt.Sprintf("a hang goes unseen for the first %s after every start, however fast the app came up", seconds(p.InitialDelay)),
		startupProbeFor(p.InitialDelay+window(p))+", and drop the delay")
}

func startNotCovered(s subject) []remark {
	p := cmp.Or(s.Startup, s.Liveness)
	if p == nil || p.InitialDelay+window(p) >= s.startupTime {
		return nil
	}
	// Half as much again, since starts are slowest when a node is busiest.
	wanted := s.startupTime + s.startupTime/2
	mend := startupProbeFor(wanted)
	if p == s.Startup {
		mend = fmt.Sprintf("set the startupProbe's failureThreshold to %d", periodsIn(wanted-p.InitialDelay, p.Period))
	}
	return s.at(p.Type.Key(),
		fmt.Sprintf("the %s probe allows at most %s to start (%s + %s), so an app that needs %s is killed each time before it is up",
			p.Type, seconds(p.InitialDelay+window(p)), seconds(p.InitialDelay), arithmetic(p), seconds(s.startupTime)),
		mend)
}

func delayBesideStartup(s subject) []remark {
	var remarks []remark
	for _, p := range s.Probes() {
		if s.Startup == nil || p == s.Startup || p.InitialDelay == 0 {
			continue
		}
		delay := seconds(p.InitialDelay)
		remarks = append(remarks, s.at(s.timingField(p, "initialDelay"),
			fmt.Sprintf("the kubelet counts this %s from container start, so after a start of %[1]s or more it begins the %s probe at once; probe-agent counts from the startup probe's success",
				delay, p.Type),
			"drop the delay, since the startup probe already holds this one back")...)
	}
	return remarks
}

func execShortPeriod(s subject) []remark {
	var remarks []remark
	for _, p := range s.Probes() {
		if p.Exec == nil || p.Type == spec.Startup || p.Period >= 5*time.Second {
			continue
		}
		remarks = append(remarks, s.at(s.timingField(p, "period"),
			fmt.Sprintf("every %s, the %s probe starts a process: %d an hour for each replica, each far dearer than a request", seconds(p.Period), p.Type, time.Hour/p.Period),
			"set periodSeconds to 5 or more, or use httpGet, tcpSocket or grpc")...)
	}
	return remarks
}
