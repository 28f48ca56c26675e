package lint

// Rule is one check. Its ID never changes, since users silence rules by it.
type Rule struct {
	ID       string
	Severity Severity
	// Summary says when it fires, and Reason why that matters.
	Summary, Reason string

	// check is nil for what is found in reading the file.
	check  func(subject) []remark
	traits trait
}

type trait int

const (
	// onPod is a rule that runs once for the pod, not for each container.
	onPod trait = 1 << iota
	// onTimes needs the times and thresholds to be known.
	onTimes
	// inCluster is a hazard only under a kubelet.
	inCluster
)

func (r Rule) has(t trait) bool { return r.traits&t != 0 }

// The rules that are found in reading a file.
const (
	Invalid       = "invalid"
	KubectlSyntax = "kubectl-syntax"
)

// Rules lists every rule, the gravest first. It is built at each call, so that an agent keeps none of it.
func Rules() []Rule {
	return []Rule{
		{Invalid, Error, "A manifest cannot be read, or the API server would refuse a workload.",
			"Nothing in it can be checked until that is mended, and a misspelt probe never runs.", nil, 0},
		{KubectlSyntax, Error, "The YAML has syntax that kubectl refuses.",
			"Its parser is older than most, so a file that every editor accepts can fail to deploy.", nil, 0},
		{"undeclared-port-name", Error, "A probe or hook names a port that its container does not declare.",
			"The API server accepts it, and it can never run.", undeclaredPortName, 0},
		{"tcp-socket-hook", Error, "A hook uses tcpSocket, which passes validation and always fails.",
			"A failed postStart kills the container, and a failed preStop drains nothing.", tcpSocketHook, 0},
		{"broken-relay", Error, "A probe asks for a relay that no sidecar offers.",
			"Every attempt fails, so the app is killed or never ready.", brokenRelay, 0},

		{"no-readiness-probe", Warning, "A server has no readiness probe.",
			"It gets traffic before it listens, and whenever it cannot serve.", noReadinessProbe, 0},
		{"liveness-other-host", Warning, "Liveness checks another host.",
			"An outage there restarts every replica at once, which mends nothing.", livenessOtherHost, 0},
		{"liveness-checks-dependencies", Warning, "Liveness asks for a health report that covers the app's dependencies.",
			"An outage of a database or a peer then restarts every replica at once.", livenessChecksDependencies, 0},
		{"liveness-single-failure", Warning, "One failed liveness attempt restarts the container.",
			"A pause for garbage collection or one dropped connection kills a healthy app.", livenessSingleFailure, 0},
		{"liveness-before-readiness", Warning, "On the same check, liveness acts sooner than readiness.",
			"The container is killed while it still gets traffic.", livenessBeforeReadiness, onTimes},
		{"start-not-covered", Warning, "The probes allow less time to start than the app is said to need.",
			"It is killed before it is up, on every start.", startNotCovered, onTimes},
		{"start-exceeds-deadline", Warning, "The probes allow more time to start than progressDeadlineSeconds.",
			"A slow start that the probes would sit out marks the rollout as failed, and a pipeline rolls it back.", startExceedsDeadline, onTimes},
		{"probe-cannot-fail", Warning, "A probe passes whether or not the app is well.",
			"A hung or broken app stays in service, and the manifest suggests otherwise.", probeCannotFail, 0},
		{"probe-targets-node", Warning, "A probe or hook has a loopback host, and the pod has no hostNetwork.",
			"The kubelet makes the request, so it reaches the node and not the pod.", probeTargetsNode, inCluster},
		{"listens-on-loopback", Warning, "The app is told to listen on loopback, where a probe aims at the pod's address.",
			"Every attempt is refused, although the same check passes inside the container.", listensOnLoopback, inCluster},
		{"wrong-protocol", Warning, "A probe speaks another protocol than its port is declared for.",
			"It fails however well the app is.", wrongProtocol, 0},
		{"other-container-port", Warning, "A probe aims at a port of another container.",
			"It judges the wrong process: this container is killed for the other's faults, and its own go unseen.", otherContainerPort, 0},
		{"unexpanded-variable", Warning, "A probe or hook has a variable where the kubelet does not fill it in.",
			"The app gets the variable's name, or an empty string, in place of its value.", unexpandedVariable, 0},
		{"shell-syntax-without-shell", Warning, "An exec probe or hook has shell syntax and no shell.",
			"Pipes, redirections and variables reach the program as plain arguments.", shellSyntaxWithoutShell, 0},
		{"exec-split-wrongly", Warning, "The words of an exec probe or hook are split or quoted wrongly.",
			"Another command runs than the one that was meant, or none.", execSplitWrongly, 0},
		{"prestop-uses-grace", Warning, "A preStop hook sleeps through nearly all of the grace period.",
			"The hook counts against the grace period, so the app is killed before it has finished its requests.", preStopUsesGrace, onTimes},
		{"no-grace-period", Warning, "The grace period is 0.",
			"No preStop hook runs, requests in flight are dropped, and a replacement can start while the old pod still runs.", noGracePeriod, onPod},
		{"bad-annotation", Warning, "An annotation for lint is misspelt or has a value that cannot be read.",
			"It has no effect, and whoever wrote it believes that it has.", badAnnotation, onPod},

		{"liveness-same-as-readiness", Note, "On the same check, liveness can act as soon as readiness.",
			"An overloaded container is restarted before it can recover without traffic.", livenessSameAsReadiness, onTimes},
		{"liveness-readiness-path", Note, "Liveness requests a path that is named for readiness.",
			"Such a path often checks dependencies.", livenessReadinessPath, 0},
		{"liveness-short-timeout", Note, "Liveness has a timeout of 1s or less.",
			"Load that slows the answers turns into restarts, which add to the load on the other replicas.", livenessShortTimeout, onTimes},
		{"timeout-exceeds-period", Note, "A probe's timeout is longer than its period.",
			"Attempts never overlap, so a hang is acted on later than the period suggests.", timeoutExceedsPeriod, onTimes},
		{"delay-instead-of-startup", Note, "Liveness waits 30s or more where a startup probe belongs.",
			"A hang goes unseen for all of the delay, however fast the app came up.", delayInsteadOfStartup, onTimes},
		{"delay-beside-startup", Note, "Liveness has an initial delay of more than two periods beside a startup probe.",
			"The kubelet counts it from the container's start, and probe-agent from the startup probe's success.", delayBesideStartup, onTimes},
		{"exec-short-period", Note, "A liveness or readiness probe starts a process more often than every 5s.",
			"Each attempt costs the node far more than a request does.", execShortPeriod, 0},
		{"undeclared-port-number", Note, "A probe aims at a port that is not among those that the pod declares.",
			"If that is a slip, it always fails.", undeclaredPortNumber, 0},
		{"no-prestop", Note, "A server that is replaced while others serve has no preStop hook.",
			"Traffic still arrives for a moment after the stop signal, so an app that stops at once drops requests in every rollout.", noPreStop, onTimes},
		{"shell-keeps-sigterm", Note, "The main command is a shell script that does not exec the app.",
			"The shell does not pass the stop signal on, so the app is killed without warning.", shellKeepsSIGTERM, 0},
		{"credentials-in-header", Note, "A probe or hook has credentials written into a header.",
			"Whoever can read the manifest or the pod can read them.", credentialsInHeader, 0},
		{"agent-only", Note, "A field is an extension that Kubernetes does not accept.",
			"The manifest cannot go to a cluster until it has been through inject.", agentOnly, 0},
	}
}
