package main

import (
	"fmt"
	"slices"
	"testing"
)

func TestOnlyPristineMappingsAreDropped(t *testing.T) {
	mapping := func(addresses, permissions, file string, anonymous, swapped int) string {
		return fmt.Sprintf("%s %s 00000000 fe:00 12   %s\nRss: 64 kB\nAnonymous: %d kB\nSwap: %d kB\nVmFlags: rd mr\n",
			addresses, permissions, file, anonymous, swapped)
	}
	const self = "/opt/my tools/agent"
	smaps := mapping("1000-2000", "r-xp", self, 0, 0) + mapping("2000-3000", "r--p", self, 0, 0) +
		mapping("3000-4000", "r--p", self, 4, 0) + mapping("4000-5000", "r--p", self, 0, 4) + mapping("5000-6000", "rw-p", self, 0, 0) +
		mapping("6000-7000", "r-xp", "/lib/other", 0, 0) + mapping("7000-8000", "r-xp", "", 0, 0)
	if got, want := pristineMappings(smaps, self), []addressRange{{0x1000, 0x2000}, {0x2000, 0x3000}}; !slices.Equal(got, want) {
		t.Errorf("got %x, want %x", got, want)
	}
}
