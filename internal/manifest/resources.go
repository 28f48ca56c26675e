package manifest

import (
	"strconv"
	"strings"

	"github.com/probe-agent/probe-agent/internal/spec"
)

// resourceAmounts holds requests and limits by the resource's name.
type resourceAmounts map[string]spec.Resource

// readResources lets a missing request take its limit, as the API server does when the pod is made.
func readResources(v value) resourceAmounts {
	amounts := resourceAmounts{}
	for name, field := range v.get("limits").fields() {
		if isNodeResource(name) {
			limit := readQuantity(field, 0)
			amounts[name] = spec.Resource{Request: limit, Limit: limit}
		}
	}
	for name, field := range v.get("requests").fields() {
		if amount := amounts[name]; isNodeResource(name) {
			amount.Request = readQuantity(field, amount.Request)
			if amount.Limit > 0 && amount.Request > amount.Limit {
				field.failf("is %s; must not be above its limit", field.shown())
			}
			amounts[name] = amount
		}
	}
	return amounts
}

// isNodeResource reports whether a resource is one that the QoS class or a variable can depend on.
func isNodeResource(name string) bool {
	return name == "cpu" || name == "memory" || name == "ephemeral-storage" || strings.HasPrefix(name, "hugepages-")
}

func (a resourceAmounts) forQOS() spec.Resources {
	return spec.Resources{CPU: a["cpu"], Memory: a["memory"]}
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
