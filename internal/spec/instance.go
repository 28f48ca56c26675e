package spec

import (
	"net/netip"
	"strconv"
	"strings"
)

// Instance is what tells one pod of a workload from the others. A zero field leaves the template's.
type Instance struct {
	Name, UID string
	// Labels and Annotations are added to the template's.
	Labels      Labels
	Annotations Annotations
	// Ports maps declared ports to those that stand in for them.
	Ports map[int]int
	// Env comes before each container's own, which can refer to it and replace it.
	Env []EnvVar
}

// PortVariables names the variables that hold a port of this pod: PORT, and any other …_PORT
// unless a …_HOST beside it names another machine.
func (c *Container) PortVariables(port int) (names []string) {
	for _, v := range c.Env {
		prefix, suffixed := strings.CutSuffix(v.Name, "_PORT")
		if v.Value == strconv.Itoa(port) && (v.Name == "PORT" || suffixed && !c.namesAnotherHost(prefix+"_HOST")) {
			names = append(names, v.Name)
		}
	}
	return names
}

// Movable reports whether the container can be told to listen on another port in place of this one.
func (c *Container) Movable(port ContainerPort) bool { return len(c.PortVariables(port.Number)) > 0 }

func (c *Container) namesAnotherHost(variable string) bool {
	for _, v := range c.Env {
		if v.Name == variable {
			address, err := netip.ParseAddr(strings.Trim(v.Value, "[]"))
			local := err == nil && (address.IsLoopback() || address.IsUnspecified())
			return !local && v.Value != "" && v.Value != "localhost" && v.Value != "*"
		}
	}
	return false
}
