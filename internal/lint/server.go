package lint

import (
	"fmt"
	"slices"
	"strings"

	"github.com/probe-agent/probe-agent/internal/spec"
)

// servingPort finds a port on which the container takes traffic, or gives 0. A container that
// declares no port still shows that it listens if a probe connects to it.
func (s subject) servingPort() int {
	if s.Role != spec.Regular || s.runsToCompletion() || s.fromFlags() {
		return 0
	}
	for _, port := range s.Ports {
		if port.Protocol == "TCP" && !isOperational(port.Name) {
			return port.Number
		}
	}
	for _, p := range s.Probes() {
		if e := p.Endpoint(); e != nil && e.Host == "" && len(s.Ports) == 0 {
			return e.Port
		}
	}
	return 0
}

// isOperational reports whether a port's name says that only monitoring connects to it.
func isOperational(name string) bool {
	return slices.ContainsFunc([]string{"metric", "prom", "health", "probe", "prof", "debug"}, func(word string) bool {
		return strings.Contains(name, word)
	})
}

func noReadinessProbe(s subject) []remark {
	port := s.servingPort()
	if port == 0 || s.Readiness != nil {
		return nil
	}
	from := "from the moment that it starts, before it listens,"
	if s.Startup != nil {
		from = "once it has started,"
	}
	return s.at("ports",
		fmt.Sprintf("with no readiness probe, port %d gets traffic %s and also while it cannot serve", port, from),
		fmt.Sprintf("add a readinessProbe, at the least tcpSocket: {port: %d}", port))
}

func undeclaredPortName(s subject) []remark {
	var remarks []remark
	for _, a := range s.actions() {
		if e := a.Endpoint(); e != nil && e.Port == 0 && e.PortName != "" {
			remarks = append(remarks, s.at(a.field+".port",
				fmt.Sprintf("this container declares no port named %q, so %s can never run", e.PortName, a.title),
				"declare the name under ports, or give the number")...)
		}
	}
	return remarks
}

// declaredPorts gathers those of all containers, since they share one network.
func declaredPorts(pod *spec.Pod) map[int]bool {
	ports := map[int]bool{}
	for _, c := range pod.AllContainers() {
		for _, port := range c.Ports {
			ports[port.Number] = ports[port.Number] || port.Protocol == "TCP"
		}
	}
	return ports
}

func undeclaredPortNumber(s subject) []remark {
	var remarks []remark
	for _, a := range s.probeActions() {
		if e := a.Endpoint(); e != nil && e.Port != 0 && isLocal(e.Host) && len(s.Ports) > 0 && !s.podPorts[e.Port] {
			remarks = append(remarks, s.at(a.field+".port",
				fmt.Sprintf("%s aims at port %d, which no container declares for TCP; if that is a slip, it always fails", a.title, e.Port),
				fmt.Sprintf("correct the port, or declare containerPort: %d", e.Port))...)
		}
	}
	return remarks
}
