package admin

import (
	"slices"

	"cairn/config"
	"cairn/server/command"
)

// withoutSecrets returns a call's arguments as they may be shown to others.
func withoutSecrets(c *command.Call) [][]byte {
	args := slices.Clone(c.Args)
	hide := func(from, count int) {
		for i := from; i < min(from+count, len(args)); i++ {
			args[i] = []byte("(redacted)")
		}
	}
	// hideAfter hides the arguments that follow each of some words.
	hideAfter := func(from int, counts map[string]int) {
		for i := from; i < len(args); i++ {
			hide(i+1, counts[string(c.Word(i))])
		}
	}
	switch c.Spec.Name {
	case "auth":
		hide(1, len(args))
	case "acl|setuser", "acl|getuser", "acl|deluser", "acl|dryrun":
		hide(2, len(args))
	case "hello":
		hideAfter(1, map[string]int{"auth": 2})
	case "migrate":
		hideAfter(6, map[string]int{"auth": 1, "auth2": 2})
	case "config|set":
		for i := 2; i < len(args); i++ {
			if config.IsSecret(string(c.Args[i])) {
				hide(i+1, 1)
			}
		}
	}
	return args
}
