package lint

import (
	"cmp"
	"fmt"
	"math"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/probe-agent/probe-agent/internal/spec"
)

func preStopUsesGrace(s subject) []remark {
	if s.PreStop == nil {
		return nil
	}
	// The kubelet grants this much after the hook in any case.
	const floor = 2 * time.Second
	sleep := sleepTime(s.PreStop.Action)
	grace, owner := s.pod.GracePeriod, "the pod's"
	for _, p := range s.Probes() {
		if p.GracePeriod > 0 && p.GracePeriod < grace {
			grace, owner = p.GracePeriod, "the "+string(p.Type)+" probe's"
		}
	}
	if sleep == 0 || sleep < grace {
		return nil
	}
	left := fmt.Sprintf("so the app gets only %s between the stop signal and SIGKILL", seconds(floor))
	if grace == 0 {
		left = "so the hook is cut short, or does not run"
	}
	return s.at("lifecycle.preStop",
		fmt.Sprintf("preStop sleeps %s, which uses up %s grace period of %s, %s", seconds(sleep), owner, seconds(grace), left),
		fmt.Sprintf("shorten the sleep, or raise %s terminationGracePeriodSeconds to %d", owner, periodsIn(sleep+spec.DefaultGracePeriod, time.Second)))
}

// sleepTime is how long an action certainly sleeps. What stands in a loop or a branch is not counted.
func sleepTime(a spec.Action) time.Duration {
	switch {
	case a.Sleep != nil:
		return a.Sleep.Duration
	case a.Exec == nil || len(a.Exec.Command) == 0:
		return 0
	}
	commands := [][]string{a.Exec.Command}
	if script, ok := shellScript(a.Exec.Command); ok {
		commands = simpleCommands(script)
	}
	total, depth := 0.0, 0
	for _, words := range commands {
		switch path.Base(words[0]) {
		case "if", "while", "until", "for", "case":
			depth++
		case "fi", "done", "esac":
			depth--
		case "sleep":
			if depth == 0 && len(words) > 1 && words[len(words)-1] != "&" {
				total += sleepSeconds(words[1])
			}
		}
	}
	return time.Duration(min(total, math.MaxInt32) * float64(time.Second))
}

func sleepSeconds(operand string) float64 {
	operand = strings.Trim(operand, `"'`)
	if n, err := strconv.ParseFloat(operand, 64); err == nil && n > 0 {
		return n
	}
	d, _ := time.ParseDuration(operand) // anything else, such as a variable, counts as no sleep
	return max(d.Seconds(), 0)
}

func noPreStop(s subject) []remark {
	port := s.servingPort()
	// A lone pod is not rolled, and a custom resource's controller may drain it.
	if port == 0 || s.PreStop != nil || s.pod.Kind == "Pod" || s.pod.Custom {
		return nil
	}
	return s.at("lifecycle",
		fmt.Sprintf("the stop signal comes while traffic is still routed to port %d, so a rollout drops requests unless the app goes on serving for a few of its %s of grace",
			port, seconds(s.pod.GracePeriod)),
		"add lifecycle: {preStop: {sleep: {seconds: 5}}}")
}

func shellKeepsSIGTERM(s subject) []remark {
	script, ok := shellScript(slices.Concat(s.Command, s.Args))
	if !ok || len(s.Command) == 0 || s.Role == spec.Init || s.runsToCompletion() || handsOverSignals(script) {
		return nil
	}
	return s.at("command",
		fmt.Sprintf("a shell that stays the main process does not pass %s on, so the app gets no warning and is killed when the %s of grace are over",
			cmp.Or(s.StopSignal, "SIGTERM"), seconds(s.pod.GracePeriod)),
		"put exec before the script's last command, or trap the signal")
}

func tcpSocketHook(s subject) []remark {
	var remarks []remark
	for _, a := range s.hookActions() {
		if a.TCPSocket == nil {
			continue
		}
		effect := "the app is signalled without it"
		if strings.Contains(a.field, "postStart") {
			effect = "the container is killed after every start"
		}
		remarks = append(remarks, s.at(a.field,
			fmt.Sprintf("hooks do not support tcpSocket, so %s always fails and %s", a.title, effect),
			"use exec, httpGet or sleep")...)
	}
	return remarks
}
