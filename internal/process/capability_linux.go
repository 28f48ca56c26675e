package process

import "golang.org/x/sys/unix"

const (
	capSetGID    = unix.CAP_SETGID
	capSetUID    = unix.CAP_SETUID
	capSysChroot = unix.CAP_SYS_CHROOT
)

func holds(capability int) bool { return ownCapabilities()&(1<<capability) != 0 }

// ownCapabilities is the calling thread's effective set.
func ownCapabilities() uint64 {
	_, sets, err := threadCapabilities()
	if err != nil {
		return 0
	}
	return uint64(sets[1].Effective)<<32 | uint64(sets[0].Effective)
}

func threadCapabilities() (header unix.CapUserHeader, sets [2]unix.CapUserData, err error) {
	header.Version = unix.LINUX_CAPABILITY_VERSION_3
	err = unix.Capget(&header, &sets[0])
	return header, sets, err
}

// dropInheritable empties the calling thread's inheritable set, and with it the ambient one.
func dropInheritable() error {
	header, sets, err := threadCapabilities()
	if err != nil || sets[0].Inheritable|sets[1].Inheritable == 0 {
		return err
	}
	sets[0].Inheritable, sets[1].Inheritable = 0, 0
	return unix.Capset(&header, &sets[0])
}

// lowerBoundingSet keeps the calling thread's children from ever gaining a capability outside ceiling.
func lowerBoundingSet(ceiling uint64) error {
	for capability := range uintptr(64) {
		// Reading fails past the last capability that the kernel knows.
		present, err := unix.PrctlRetInt(unix.PR_CAPBSET_READ, capability, 0, 0, 0)
		if err != nil || present == 0 || ceiling&(1<<capability) != 0 {
			continue
		}
		if err := unix.Prctl(unix.PR_CAPBSET_DROP, capability, 0, 0, 0); err != nil {
			return err
		}
	}
	return nil
}
