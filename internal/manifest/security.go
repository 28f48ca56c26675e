package manifest

import (
	"slices"

	"github.com/probe-agent/probe-agent/internal/spec"
)

func readPodSecurity(v value) spec.Security {
	security := readIdentity(v, spec.Security{})
	for _, group := range append(slices.Collect(v.get("supplementalGroups").items()), v.get("fsGroup")) {
		if id := readID(group, nil); id != nil {
			security.Groups = append(security.Groups, *id)
		}
	}
	return security
}

func readContainerSecurity(v value, pod spec.Security) spec.Security {
	security := readIdentity(v, pod)
	security.NoNewPrivileges = !v.get("allowPrivilegeEscalation").boolean(true)
	return security
}

// readIdentity reads the fields that a pod and a container both have.
func readIdentity(v value, security spec.Security) spec.Security {
	v.warnOfTypos("runAsUser", "runAsGroup", "runAsNonRoot", "allowPrivilegeEscalation", "supplementalGroups", "fsGroup")
	security.RunAsUser = readID(v.get("runAsUser"), security.RunAsUser)
	security.RunAsGroup = readID(v.get("runAsGroup"), security.RunAsGroup)
	security.RunAsNonRoot = v.get("runAsNonRoot").boolean(security.RunAsNonRoot)
	return security
}

func readID(v value, inherited *uint32) *uint32 {
	if id, ok := v.integer(0); ok {
		return new(uint32(id))
	}
	return inherited
}
