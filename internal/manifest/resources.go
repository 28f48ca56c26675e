package manifest

import (
	"strconv"

	"github.com/probe-agent/probe-agent/internal/spec"
)

func readResources(v value) spec.Resources {
	return spec.Resources{CPU: readResource(v, "cpu"), Memory: readResource(v, "memory")}
}

// readResource lets a missing request take its limit, as the API server does when the pod is made.
func readResource(resources value, name string) spec.Resource {
	limit := readQuantity(resources.get("limits").get(name), 0)
	return spec.Resource{Request: readQuantity(resources.get("requests").get(name), limit), Limit: limit}
}

func readQuantity(v value, fallback spec.Quantity) spec.Quantity {
	var text string
	switch {
	case v.is(typeNumber):
		n, _ := parseNumber(v.node.Value)
		text = strconv.FormatFloat(n, 'f', -1, 64)
	case v.expect(typeString):
		text = v.node.Value
	default:
		return fallback
	}
	quantity, err := spec.ParseQuantity(text)
	v.check(err)
	return quantity
}
