package manifest

import (
	"cmp"
	"strconv"
	"strings"

	"github.com/probe-agent/probe-agent/internal/spec"
)

// podFields holds what fieldRef can ask of a pod, by path.
type podFields map[string]string

// downwardFields is built once for a pod, however many variables ask.
func (r *podReader) downwardFields() podFields {
	if r.downward != nil {
		return r.downward
	}
	host := cmp.Or(r.podSpec.doc.opts.Host, spec.DefaultHost)
	r.downward = podFields{
		"metadata.name": r.pod.Name, "metadata.namespace": r.pod.Namespace, "metadata.uid": r.pod.UID,
		"spec.nodeName":           r.podSpec.peek("nodeName").peekText(),
		"spec.serviceAccountName": cmp.Or(r.podSpec.peek("serviceAccountName").peekText(), r.podSpec.peek("serviceAccount").peekText(), "default"),
		"status.hostIP":           host, "status.hostIPs": host, "status.podIP": host, "status.podIPs": host,
	}
	for _, group := range []string{"labels", "annotations"} {
		for key, field := range r.metadata.peek(group).children() {
			r.downward["metadata."+group+"['"+key+"']"] = field.peekText()
		}
	}
	return r.downward
}

func (r containerReader) readFieldRef(v value) (envSource, string) {
	if !v.require() || !v.expect(typeString) {
		return fromField, ""
	}
	path := v.text()
	text, known := r.downwardFields()[path]
	subscripted := strings.HasPrefix(path, "metadata.labels['") || strings.HasPrefix(path, "metadata.annotations['")
	switch {
	case path == "spec.nodeName" && text == "":
		return fromHostname, ""
	case !known && (!subscripted || !strings.HasSuffix(path, "']")):
		v.failf("is %s; must be metadata.name, namespace, uid, labels['KEY'] or annotations['KEY'], "+
			"spec.nodeName or serviceAccountName, or status.hostIP, hostIPs, podIP or podIPs", v.shown())
	}
	return fromField, text
}

func (r containerReader) readResourceFieldRef(ref value) (envSource, string) {
	const one = spec.Quantity(1000)
	resource := ref.get("resource")
	if !resource.require() {
		return fromField, ""
	}
	if name := ref.get("containerName").text(); name != "" && name != r.container.Name {
		return fromNowhere, "the resources of another container are not read"
	}
	bound, name, _ := strings.Cut(resource.text(), ".")
	amounts := r.amounts[name]
	divisor := cmp.Or(readQuantity(ref.get("divisor"), one), one)
	switch {
	case bound == "requests":
		return fromField, strconv.FormatInt(amounts.Request.In(divisor), 10)
	case bound != "limits":
		resource.failf("is %s; must be a request or a limit, such as limits.cpu", resource.shown())
	case amounts.Limit == 0:
		return fromNowhere, "the container sets no " + resource.shown()
	}
	return fromField, strconv.FormatInt(amounts.Limit.In(divisor), 10)
}
