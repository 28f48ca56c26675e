package process

import (
	"errors"
	"fmt"
	"os"
	"os/user"
	"slices"
	"strconv"
	"syscall"

	"github.com/probe-agent/probe-agent/internal/spec"
)

// WithSecurity returns the setting under a security context, or why the agent cannot honour it.
func (s Setting) WithSecurity(security spec.Security) (Setting, error) {
	own := ownCredential()
	want := syscall.Credential{Uid: own.Uid, Gid: own.Gid, Groups: slices.Concat(own.Groups, security.Groups)}
	if uid := security.RunAsUser; uid != nil && *uid != own.Uid {
		want = syscall.Credential{Uid: *uid, Gid: primaryGroup(*uid), Groups: security.Groups}
	}
	if security.RunAsGroup != nil {
		want.Gid = *security.RunAsGroup
	}
	if security.RunAsNonRoot && want.Uid == 0 {
		return s, errors.New("runAsNonRoot is set but the container would run as root; set runAsUser")
	}
	if want.Uid == own.Uid && !holds(capSetGID) {
		// Extra groups are for volumes, which are not ours to mount: no reason to refuse.
		want.Groups = own.Groups
	}
	s.NoNewPrivileges = security.NoNewPrivileges
	return s.as(want)
}

// as returns the setting with another credential, after checking that the agent may assume it.
func (s Setting) as(want syscall.Credential) (Setting, error) {
	own := ownCredential()
	sameGroups := want.Gid == own.Gid && slices.Equal(groupSet(want), groupSet(own))
	switch {
	case want.Uid == own.Uid && sameGroups:
		return s, nil
	case want.Uid != own.Uid && !holds(capSetUID), !sameGroups && !holds(capSetGID):
		return s, fmt.Errorf("cannot become user %d, group %d: the agent is user %d, group %d; "+
			"run it as that user and its groups, or give it CAP_SETUID and CAP_SETGID", want.Uid, want.Gid, own.Uid, own.Gid)
	}
	want.NoSetGroups = sameGroups
	s.Credential = &want
	return s, nil
}

func ownCredential() syscall.Credential {
	own := syscall.Credential{Uid: uint32(os.Geteuid()), Gid: uint32(os.Getegid())}
	groups, _ := os.Getgroups() // fails only for a bad buffer
	for _, group := range groups {
		own.Groups = append(own.Groups, uint32(group))
	}
	return own
}

// groupSet is every group that a credential belongs to, in order.
func groupSet(c syscall.Credential) []uint32 {
	return slices.Compact(slices.Sorted(slices.Values(append([]uint32{c.Gid}, c.Groups...))))
}

// primaryGroup is a user's group by /etc/passwd, or 0 for an unknown user, as in a container.
func primaryGroup(uid uint32) uint32 {
	entry, err := user.LookupId(strconv.FormatUint(uint64(uid), 10))
	if err != nil {
		return 0
	}
	gid, _ := strconv.ParseUint(entry.Gid, 10, 32)
	return uint32(gid)
}
