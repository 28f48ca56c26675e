package spec

// Resource is the request and the limit for one resource. Zero means none.
type Resource struct{ Request, Limit Quantity }

// Resources are those that decide a pod's class.
type Resources struct{ CPU, Memory Resource }

// ClassifyQOS derives the class from the pod's own resources or, if it has none, from its containers'.
func ClassifyQOS(pod Resources, containers []Resources) QOSClass {
	if pod != (Resources{}) {
		containers = []Resources{pod}
	}
	anySet, allPinned := false, true
	for _, c := range containers {
		for _, r := range []Resource{c.CPU, c.Memory} {
			anySet = anySet || r != Resource{}
			allPinned = allPinned && r.Limit > 0 && r.Request == r.Limit
		}
	}
	switch {
	case !anySet:
		return BestEffort
	case allPinned:
		return Guaranteed
	}
	return Burstable
}
