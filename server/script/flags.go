package script

import (
	"slices"
	"strings"

	"cairn/encoding/words"
)

// flags are what a script or a function declares about itself. Only noWrites
// changes anything on a server that is not a cluster and evicts nothing.
type flags uint8

const noWrites flags = 1

// flagNames holds the name of the flag 1<<i at index i.
var flagNames = []string{"no-writes", "allow-oom", "allow-stale", "no-cluster", "allow-cross-slot-keys"}

func flagNamed(name string) (flags, bool) {
	i := slices.Index(flagNames, name)
	if i < 0 {
		return 0, false
	}
	return 1 << i, true
}

func (f flags) names() []string {
	var names []string
	for i, name := range flagNames {
		if f&(1<<i) != 0 {
			names = append(names, name)
		}
	}
	return names
}

const shebangPrefix = "#!"

// cutShebang returns the words of the first line of source, and the rest with
// that line left empty, so that errors name the right lines.
func cutShebang(source string, noLineEnd, badQuotes error) (header []string, body string, err error) {
	end := strings.IndexByte(source, '\n')
	if end < 0 {
		return nil, "", noLineEnd
	}
	if header, err = words.SplitString(source[:end]); err != nil {
		return nil, "", badQuotes
	}
	return header, source[end:], nil
}
