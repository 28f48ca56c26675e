package agent

import (
	"errors"
	"os"

	"golang.org/x/sys/unix"
)

// isOpenForWriting asks for a read lease, which the kernel refuses while any process has the file open
// for writing. It tells only the file's owner and root.
func isOpenForWriting(name string) bool {
	file, err := os.OpenFile(name, os.O_RDONLY|unix.O_NONBLOCK, 0)
	if err != nil {
		return false
	}
	defer file.Close() // and so ends the lease
	_, err = unix.FcntlInt(file.Fd(), unix.F_SETLEASE, unix.F_RDLCK)
	var system unix.Statfs_t
	// A network file system refuses any lease that its server has not granted.
	remote := unix.Fstatfs(int(file.Fd()), &system) != nil || system.Type == unix.NFS_SUPER_MAGIC ||
		system.Type == unix.CIFS_SUPER_MAGIC || system.Type == unix.SMB2_SUPER_MAGIC
	return errors.Is(err, unix.EAGAIN) && !remote
}
