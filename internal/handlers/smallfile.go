package handlers

import (
	"fmt"
	"io"
	"os"
	"syscall"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// smallFileLimit is ample for a token, a key or a bundle of certificates.
const smallFileLimit = 1 << 20

// readSmallFile cannot be made to hang by a FIFO or to grow by a device. It heeds a byte order
// mark, which an app would otherwise get as part of its token, and refuse.
func (p Place) readSmallFile(path string) ([]byte, error) {
	file, err := p.open(path, os.O_RDONLY|syscall.O_NONBLOCK)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	if info, err := file.Stat(); err != nil || !info.Mode().IsRegular() || info.Size() > smallFileLimit {
		return nil, fmt.Errorf("%s is not a regular file of at most 1 MiB", path)
	}
	return io.ReadAll(transform.NewReader(io.LimitReader(file, smallFileLimit), unicode.BOMOverride(transform.Nop)))
}
