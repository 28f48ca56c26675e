package handlers

// Place is where a container is: what its paths mean, and whose cgroup it is in.
type Place struct {
	// Root is the container's root directory, such as /proc/PID/root, or empty for the agent's.
	Root string
	// Dir is where relative paths start, within Root.
	Dir string
	// PID is the container's process, or 0 if it is not known.
	PID int
	// Foreign is set where something other than the agent made Root.
	Foreign bool
}
