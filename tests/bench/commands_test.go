package main

import (
	"slices"
	"strings"
	"testing"

	"cairn/tests/internal/servers"
)

func TestMain(m *testing.M) { servers.Main(m) }

// untimed has the commands, other than an administrator's, that cannot be repeated on a lone server or are only stubs.
const untimed = "asking auth cluster function lolwut migrate module quit readonly readwrite restore-asking"

func TestEveryCommandIsTimed(t *testing.T) {
	covered := strings.Fields(untimed)
	for _, f := range families {
		for _, line := range f.lines(input{}) {
			for command := range strings.SplitSeq(line, ";") {
				covered = append(covered, strings.ToLower(strings.Fields(command)[0]))
			}
		}
	}
	cairn := servers.Cairn(t).Run(t).Connect(t)
	admin := cairn.Call("ACL", "CAT", "admin").Strings()
	for _, name := range admin {
		parent, _, _ := strings.Cut(name, "|")
		covered = append(covered, parent)
	}
	for _, name := range cairn.Call("COMMAND", "LIST").Strings() {
		if !strings.Contains(name, "|") && !slices.Contains(covered, name) {
			t.Errorf("no family times %s", name)
		}
	}
}
