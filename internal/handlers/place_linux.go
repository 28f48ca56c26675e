package handlers

import (
	"errors"
	"io/fs"
	"os"
	"strings"

	"golang.org/x/sys/unix"
)

// pathOnly opens a file of any type, without a right to read it.
const pathOnly = unix.O_PATH

// openInRoot resolves symbolic links, absolute ones too, as a process with that root would.
func openInRoot(root, path string, flags int) (*os.File, error) {
	dir, err := os.OpenFile(root, pathOnly|unix.O_DIRECTORY, 0)
	if err != nil {
		return nil, outOfReach(err)
	}
	defer dir.Close()
	how := unix.OpenHow{Flags: uint64(flags | unix.O_CLOEXEC), Resolve: unix.RESOLVE_IN_ROOT}
	for tries := 1; ; tries++ {
		switch fd, err := unix.Openat2(int(dir.Fd()), path, &how); {
		case err == nil:
			return os.NewFile(uintptr(fd), path), nil
		case errors.Is(err, unix.ENOSYS):
			return openBeneath(root, path, flags)
		case tries < 8 && (errors.Is(err, unix.EAGAIN) || errors.Is(err, unix.EINTR)): // EAGAIN is a rename anywhere during a ..
		default:
			return nil, &fs.PathError{Op: "open", Path: path, Err: err}
		}
	}
}

// openBeneath is for gVisor and Linux before 5.6. It follows relative links, and refuses absolute ones.
func openBeneath(root, path string, flags int) (*os.File, error) {
	dir, err := os.OpenRoot(root)
	if err != nil {
		return nil, outOfReach(err)
	}
	defer dir.Close()
	path = "./" + strings.TrimLeft(path, "/")
	file, err := dir.OpenFile(path, flags, 0)
	if err != nil {
		return nil, err
	}
	// With pathOnly, a link in the last place is opened itself.
	if info, err := file.Stat(); err == nil && info.Mode()&fs.ModeSymlink != 0 {
		file.Close()
		return dir.OpenFile(path, os.O_RDONLY|unix.O_NONBLOCK, 0)
	}
	return file, nil
}
