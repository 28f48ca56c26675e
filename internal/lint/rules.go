package lint

// Rule is one check. Its ID never changes, since users silence rules by it.
type Rule struct {
	ID       string
	Severity Severity
	Summary  string

	check func(subject) []remark
}

// Rules lists every rule, the gravest first.
func Rules() []Rule {
	return []Rule{
		{"undeclared-port-name", Error, "A probe or hook names a port that its container does not declare.", undeclaredPortName},
		{"tcp-socket-hook", Error, "A hook uses tcpSocket, which passes validation and always fails.", tcpSocketHook},

		{"no-readiness-probe", Warning, "A server has no readiness probe.", noReadinessProbe},
		{"liveness-other-host", Warning, "Liveness checks another host.", livenessOtherHost},
		{"liveness-single-failure", Warning, "One failed liveness attempt restarts the container.", livenessSingleFailure},
		{"liveness-before-readiness", Warning, "On the same check, liveness acts sooner than readiness.", livenessBeforeReadiness},
		{"start-not-covered", Warning, "The probes allow less time to start than --startup-time.", startNotCovered},
		{"prestop-uses-grace", Warning, "A preStop hook sleeps through the grace period.", preStopUsesGrace},
		{"shell-syntax-without-shell", Warning, "An exec probe or hook has shell syntax and no shell.", shellSyntaxWithoutShell},

		{"liveness-same-as-readiness", Note, "On the same check, liveness acts as soon as readiness.", livenessSameAsReadiness},
		{"liveness-readiness-path", Note, "Liveness requests a path that is named for readiness.", livenessReadinessPath},
		{"liveness-short-timeout", Note, "Liveness has a timeout of 1s or less.", livenessShortTimeout},
		{"timeout-exceeds-period", Note, "A probe's timeout is longer than its period.", timeoutExceedsPeriod},
		{"delay-instead-of-startup", Note, "Liveness waits 30s or more where a startup probe belongs.", delayInsteadOfStartup},
		{"delay-beside-startup", Note, "Liveness or readiness has an initial delay beside a startup probe.", delayBesideStartup},
		{"exec-short-period", Note, "A liveness or readiness probe starts a process more often than every 5s.", execShortPeriod},
		{"undeclared-port-number", Note, "A probe aims at a port that is not among those that the pod declares.", undeclaredPortNumber},
		{"no-prestop", Note, "A server has no preStop hook.", noPreStop},
		{"shell-keeps-sigterm", Note, "The main command is a shell script that does not exec the app.", shellKeepsSIGTERM},
		{"credentials-in-header", Note, "A probe or hook has credentials written into a header.", credentialsInHeader},
		{"agent-only", Note, "A field is an extension that Kubernetes does not accept.", agentOnly},
	}
}
