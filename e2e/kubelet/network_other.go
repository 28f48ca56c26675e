//go:build !linux

package main

import "errors"

func inOwnNetwork(func() error) error { return errors.New("running the pods needs Linux") }
