//go:build integration

package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

// Nothing here relies on systemd or on raising a limit.
const deployContainersConf = `
[containers]
default_ulimits = []
log_driver = "k8s-file"
[engine]
runtime = "runc"
cgroup_manager = "cgroupfs"
events_logger = "file"
lock_type = "file"
compat_api_enforce_docker_hub = false
[network]
network_backend = "netavark"
network_config_dir = "/run/podman-networks"
`

// deployUsePodman is for use within deployInside, where podman's state is private.
func deployUsePodman(t *testing.T) {
	t.Helper()
	t.Setenv("CONTAINERS_CONF", writeFile(t, "/run", "containers.conf", deployContainersConf))
	deployRun(t, "podman", "info")
}

// deployWithSteadyBridge lets join add containers to a network that has one already. Older netavark
// lets the bridge take a newcomer's MAC address if that is lower, which cuts the earlier containers
// off from DNS until their ARP entries expire (containers/netavark#833).
func deployWithSteadyBridge(t *testing.T, network string, join func()) {
	t.Helper()
	const address = "fe:ff:ff:ff:ff:ff" // the highest, so that only the pin can keep it
	bridge := deployRun(t, "podman", "network", "inspect", "--format={{.NetworkInterface}}", network)
	deployRun(t, "ip", "link", "set", bridge, "address", address)
	join()
	if link := deployRun(t, "ip", "-brief", "link", "show", bridge); !strings.Contains(link, address) {
		t.Fatalf("the bridge changed its address: %s", link)
	}
}

// deployRemoveContainers is a cleanup. It shows what the containers logged if the test failed.
func deployRemoveContainers(t *testing.T) {
	t.Helper()
	names := strings.Fields(deployRun(t, "podman", "ps", "--all", "--format={{.Names}}"))
	if t.Failed() {
		for _, name := range names {
			logs, _ := exec.Command("podman", "logs", name).CombinedOutput()
			t.Logf("%s:\n%s", name, logs)
		}
	}
	deployRun(t, "podman", "pod", "rm", "--all", "--force", "--time=0")
	// One at a time, since --all takes no heed of who shares whose network.
	for _, name := range names {
		deployRun(t, "podman", "rm", "--force", "--time=0", "--depend", "--ignore", name)
	}
}

// deployImportImage makes an image, with no registry, from busybox and files, which maps a path in
// the image to one here. changes are Dockerfile instructions.
func deployImportImage(t *testing.T, name string, files map[string]string, changes ...string) {
	t.Helper()
	root := t.TempDir()
	deployRun(t, "install", "-D", "/bin/busybox", root+"/bin/busybox")
	deployRun(t, "chroot", root, "/bin/busybox", "--install", "-s", "/bin")
	deployRun(t, "install", "-d", "-m1777", root+"/tmp")
	for path, source := range files {
		deployRun(t, "install", "-D", source, root+path)
	}
	if err := os.Chmod(root, 0o755); err != nil {
		t.Fatal(err)
	}
	archive := filepath.Join(t.TempDir(), "image.tar")
	deployRun(t, "tar", "-C", root, "-cf", archive, ".")
	args := []string{"import", "--change", "ENV PATH=/bin:/usr/bin:/usr/local/go/bin"}
	for _, change := range changes {
		args = append(args, "--change", change)
	}
	deployRun(t, "podman", append(args, archive, name)...)
}

// deployWithLibraries lists a program and the shared libraries that it needs.
func deployWithLibraries(t *testing.T, program string) map[string]string {
	t.Helper()
	files := map[string]string{program: program}
	for _, library := range regexp.MustCompile(`/\S+`).FindAllString(deployRun(t, "ldd", program), -1) {
		files[library] = library
	}
	return files
}

// deployBuildImage builds the Dockerfile. The local toolchain and caches stand in for the Go image,
// with the given file as its certificate roots.
func deployBuildImage(t *testing.T, version, roots string) {
	t.Helper()
	deployImportImage(t, "builder", map[string]string{"/etc/ssl/certs/ca-certificates.crt": roots},
		"ENV GOCACHE=/cache", "ENV GOMODCACHE=/modules", "ENV GOPROXY=off")
	goEnv := func(name string) string { return deployRun(t, "go", "env", name) }
	deployRun(t, "podman", "build", "--pull=never", "--network=none", "--layers=false", "--tag=localhost/probe-agent",
		"--build-arg=BUILDER=localhost/builder", "--build-arg=VERSION="+version,
		"--volume", goEnv("GOROOT")+":/usr/local/go:ro", "--volume", goEnv("GOMODCACHE")+":/modules:ro", "--volume", goEnv("GOCACHE")+":/cache",
		deployRepoPath(t, "."))
}
