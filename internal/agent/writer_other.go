//go:build !linux

package agent

func isOpenForWriting(string) bool { return false }
