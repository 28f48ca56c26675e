package status

import (
	"time"

	"github.com/probe-agent/probe-agent/internal/spec"
)

// PodStatus is the part of a Kubernetes PodStatus that has a meaning without a cluster.
// Its times are whole seconds in UTC, as Kubernetes writes them.
type PodStatus struct {
	Phase                 Phase             `json:"phase"`
	Conditions            []Condition       `json:"conditions"`
	Reason                string            `json:"reason,omitempty"`
	Message               string            `json:"message,omitempty"`
	StartTime             time.Time         `json:"startTime"`
	InitContainerStatuses []ContainerStatus `json:"initContainerStatuses,omitempty"`
	ContainerStatuses     []ContainerStatus `json:"containerStatuses"`
	QOSClass              spec.QOSClass     `json:"qosClass"`
}

// Condition finds a condition by type. It returns the zero Condition if there is none.
func (s PodStatus) Condition(conditionType string) Condition {
	for _, c := range s.Conditions {
		if c.Type == conditionType {
			return c
		}
	}
	return Condition{}
}

// Phase is where a pod is in its life.
type Phase string

// The phases.
const (
	PhasePending   Phase = "Pending"
	PhaseRunning   Phase = "Running"
	PhaseSucceeded Phase = "Succeeded"
	PhaseFailed    Phase = "Failed"
)

// The condition types that every pod has. A readiness gate adds one of its own.
const (
	PodReadyToStartContainers = "PodReadyToStartContainers"
	Initialized               = "Initialized"
	Ready                     = "Ready"
	ContainersReady           = "ContainersReady"
	PodScheduled              = "PodScheduled"
)

// ConditionStatus is a condition's truth, spelt as Kubernetes does.
type ConditionStatus string

// The condition statuses.
const (
	True  ConditionStatus = "True"
	False ConditionStatus = "False"
)

// Condition is a Kubernetes PodCondition.
type Condition struct {
	Type               string          `json:"type"`
	Status             ConditionStatus `json:"status"`
	LastTransitionTime time.Time       `json:"lastTransitionTime"`
	Reason             string          `json:"reason,omitempty"`
	Message            string          `json:"message,omitempty"`
}

// ContainerStatus is a Kubernetes ContainerStatus.
type ContainerStatus struct {
	Name         string         `json:"name"`
	State        ContainerState `json:"state"`
	LastState    ContainerState `json:"lastState"`
	Ready        bool           `json:"ready"`
	RestartCount int            `json:"restartCount"`
	Image        string         `json:"image"`
	Started      bool           `json:"started"`
	// PID and Sidecar are additions: a reader of this document has no spec and no runtime to ask.
	PID     int  `json:"pid,omitempty"`
	Sidecar bool `json:"sidecar,omitempty"`
}

// ContainerState has at most one field set.
type ContainerState struct {
	Waiting    *Waiting    `json:"waiting,omitempty"`
	Running    *Running    `json:"running,omitempty"`
	Terminated *Terminated `json:"terminated,omitempty"`
}

// Waiting is the state of a container that has no process yet.
type Waiting struct {
	Reason  string `json:"reason"`
	Message string `json:"message,omitempty"`
}

// The reasons for waiting.
const (
	ContainerCreating = "ContainerCreating"
	PodInitializing   = "PodInitializing"
	CrashLoopBackOff  = "CrashLoopBackOff"
	// ProcessNotFound is an attached container whose process is missing or ambiguous.
	ProcessNotFound = "ProcessNotFound"
)

// Running is the state of a container that has a process.
type Running struct {
	StartedAt time.Time `json:"startedAt"`
}

// Terminated is the end of a container's run.
type Terminated struct {
	ExitCode   int       `json:"exitCode"`
	Reason     string    `json:"reason"`
	Message    string    `json:"message,omitempty"`
	StartedAt  time.Time `json:"startedAt,omitzero"`
	FinishedAt time.Time `json:"finishedAt"`
}
