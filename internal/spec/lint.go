package spec

// Annotation is one of a workload's annotations, and where it was written.
type Annotation struct {
	Origin Origin
	Value  string
}

// LintNotes is what a manifest says about a pod that only lint cares for.
type LintNotes struct {
	// Disable holds probe-agent/lint-disable of the workload and of its pod template.
	Disable []Annotation `json:",omitempty"`
	// StartupTime is probe-agent/startup-time. The pod template's wins over the workload's.
	StartupTime *Annotation `json:",omitempty"`
	// Grace is where terminationGracePeriodSeconds is, or the pod spec if it is left out.
	Grace Origin
	// AnyNamespace marks a workload that leaves its namespace to kubectl.
	AnyNamespace bool `json:",omitempty"`
	// InTemplate marks a workload of an OpenShift Template, whose values may come from parameters.
	InTemplate bool `json:",omitempty"`
	// TimesUnknown is set if a parameter without a default stands for a time or a threshold.
	TimesUnknown bool `json:",omitempty"`
}
