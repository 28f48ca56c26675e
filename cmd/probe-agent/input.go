package main

import (
	"errors"
	"fmt"
	"net/netip"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/probe-agent/probe-agent/internal/manifest"
	"github.com/probe-agent/probe-agent/internal/safetext"
	"github.com/probe-agent/probe-agent/internal/spec"
)

const configVariable = "PROBE_AGENT_CONFIG"

var errNoInput = errors.New("no input: give -f FILE, set " + configVariable + ", or give --liveness, --readiness or --startup a URL")

// input is the flags that say which probes a command is about.
type input struct {
	flags               *pflag.FlagSet
	files               []string
	workload, container string
	host                string
	urls                manifest.ProbeFlags
	repeatedURL         bool
	// streams are the files that can be read only once, kept for reloads.
	streams map[string]manifest.Source
}

func addInputFlags(cmd *cobra.Command) *input {
	flags := cmd.Flags()
	in := &input{flags: flags, streams: map[string]manifest.Source{}}
	flags.StringArrayVarP(&in.files, "file", "f", nil, "manifest `file`, or - for standard input (repeatable; or YAML in "+configVariable+")")
	flags.StringVar(&in.workload, "workload", "", "choose a workload by `NAME` or KIND/NAME")
	flags.StringVar(&in.container, "container", "", "choose a container by `NAME`")
	flags.StringVar(&in.host, "host", spec.DefaultHost, "`host` for probes that name none")
	flags.Func("startup", "startup probe `URL`, in place of a file", in.setURL(&in.urls.Startup))
	flags.Func("liveness", "liveness probe `URL`: http(s)://…, tcp://host:port, grpc://host:port[/service] or exec:COMMAND ARGS", in.setURL(&in.urls.Liveness))
	flags.Func("readiness", "readiness probe `URL`", in.setURL(&in.urls.Readiness))
	flags.DurationVar(&in.urls.Period, "period", 0, "period of URL probes (default 10s)")
	flags.DurationVar(&in.urls.Timeout, "timeout", 0, "timeout of URL probes (default 1s)")
	flags.DurationVar(&in.urls.InitialDelay, "initial-delay", 0, "initial delay of URL probes")
	flags.IntVar(&in.urls.FailureThreshold, "failure-threshold", 0, "failure threshold of URL probes (default 3)")
	return in
}

// setURL only notes a repeat, since an error from here would quote the URL.
func (in *input) setURL(url *string) func(string) error {
	return func(value string) error {
		in.repeatedURL = in.repeatedURL || *url != ""
		*url = value
		return nil
	}
}

// noArguments is cobra.NoArgs for a command that reads manifests, where a stray word is likely a file.
func noArguments(_ *cobra.Command, args []string) error {
	if len(args) > 0 {
		return strayArgument(args[0], "a manifest goes after -f")
	}
	return nil
}

// strayArgument does not repeat a URL, which may hold a password.
func strayArgument(arg, hint string) error {
	if strings.Contains(arg, "://") {
		return errors.New("unexpected URL; a probe's URL goes after --liveness, --readiness or --startup")
	}
	return fmt.Errorf("unexpected argument %q; %s", arg, hint)
}

// all loads every workload that was chosen.
func (in *input) all() ([]*spec.Pod, []spec.Problem, error) {
	result, err := in.load()
	if err != nil {
		return nil, nil, err
	}
	pods, err := result.Filter(in.workload, in.container)
	return pods, result.Warnings, err
}

// one loads the one workload that is to be probed.
func (in *input) one() (*spec.Pod, []spec.Problem, error) {
	result, err := in.load()
	if err != nil {
		return nil, nil, err
	}
	pod, err := result.One(in.workload, in.container)
	if err != nil {
		return nil, nil, err
	}
	return pod, result.Warnings, manifest.Runnable(pod)
}

// probed is one, for the commands that have nothing to do without a probe.
func (in *input) probed() (*spec.Pod, []spec.Problem, error) {
	pod, warnings, err := in.one()
	if err != nil {
		return nil, nil, err
	}
	if !pod.HasProbes() {
		return nil, nil, fmt.Errorf("%s: %s has no startupProbe, livenessProbe or readinessProbe", pod.Origin.Position, pod.Workload())
	}
	return pod, warnings, nil
}

func (in *input) load() (*manifest.Result, error) {
	if err := in.checkHost(); err != nil {
		return nil, err
	}
	// The command line wins over the environment.
	hasURLs := in.urls.Startup+in.urls.Liveness+in.urls.Readiness != ""
	urlsTyped, filesTyped := in.typed("startup", "liveness", "readiness"), in.typed("file")
	hasManifest := len(in.files) > 0 || os.Getenv(configVariable) != ""
	switch {
	case in.repeatedURL:
		return nil, errors.New("--startup, --liveness and --readiness each take one URL; a manifest can have more containers")
	case hasURLs && hasManifest && urlsTyped == filesTyped:
		return nil, errors.New("give a manifest or probe URLs, not both")
	case hasURLs && !filesTyped:
		in.files = nil
		pod, err := manifest.FromFlags(in.urls)
		return &manifest.Result{Pods: []*spec.Pod{pod}}, err
	case !hasManifest:
		return nil, errNoInput
	case in.typed("period", "timeout", "initial-delay", "failure-threshold"):
		return nil, errors.New("--period, --timeout, --initial-delay and --failure-threshold tune probe URLs; a manifest has fields for them")
	}
	sources, err := in.read()
	if err != nil {
		return nil, err
	}
	return manifest.Load(sources, manifest.Options{Host: in.host, LookupEnv: os.LookupEnv})
}

func (in *input) typed(names ...string) bool { return slices.ContainsFunc(names, in.flags.Changed) }

// checkHost refuses what would otherwise fail every attempt, and so be taken for the app's fault.
func (in *input) checkHost() error {
	in.host = strings.TrimSuffix(strings.TrimPrefix(in.host, "["), "]")
	if _, err := netip.ParseAddr(in.host); err == nil {
		return nil
	}
	if in.host == "" || strings.ContainsAny(in.host, "/:@?#% ") {
		return fmt.Errorf("--host %q: must be a host name or an IP address, with no scheme or port", in.host)
	}
	return nil
}

func (in *input) read() (sources []manifest.Source, err error) {
	if len(in.files) == 0 {
		source, err := manifest.Read(configVariable, strings.NewReader(os.Getenv(configVariable)))
		return []manifest.Source{source}, err
	}
	for _, name := range in.files {
		source, kept := in.streams[name]
		if !kept {
			if source, err = in.readFile(name); err != nil {
				return nil, err
			}
		}
		sources = append(sources, source)
	}
	return sources, nil
}

func (in *input) readFile(name string) (source manifest.Source, err error) {
	file, shown := os.Stdin, "stdin"
	if name != "-" {
		if file, err = os.Open(name); err != nil {
			return source, err
		}
		defer file.Close()
		shown = name
	}
	if source, err = manifest.Read(shown, file); err != nil {
		return source, err
	}
	if info, err := file.Stat(); name == "-" || err == nil && !info.Mode().IsRegular() {
		in.streams[name] = source
	}
	return source, nil
}

// reloadable lists the files that may read differently next time.
func (in *input) reloadable() []string {
	return slices.DeleteFunc(slices.Clone(in.files), func(name string) bool {
		_, isStream := in.streams[name]
		return isStream
	})
}

func printWarnings(cmd *cobra.Command, warnings []spec.Problem) {
	for _, warning := range warnings {
		fmt.Fprintln(cmd.ErrOrStderr(), "warning:", safetext.OneLine(warning.String()))
	}
}
