package aof

import (
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

var manifestWord = regexp.MustCompile(`"(?:[^"\\]|\\.)*"|\S+`)

// ParseManifest returns the names of the files that a manifest lists, in the
// order in which they are replayed. Each line is a run of pairs:
//
//	file appendonly.aof.1.base.rdb seq 1 type b
//
// The type is b for the base, i for an increment and h for a file that is no longer used.
func ParseManifest(text string) ([]string, error) {
	var base, increments []string
	for line := range strings.Lines(text) {
		words := manifestWord.FindAllString(line, -1)
		if len(words) == 0 || strings.HasPrefix(line, "#") {
			continue
		}
		pairs := make(map[string]string)
		for i := 0; i+1 < len(words); i += 2 {
			pairs[words[i]] = words[i+1]
		}
		name := pairs["file"]
		if unquoted, err := strconv.Unquote(name); err == nil {
			name = unquoted
		}
		switch kind := pairs["type"]; {
		case !filepath.IsLocal(name) || filepath.Base(name) != name:
			return nil, fmt.Errorf("%w: the manifest's line %.100q names no file beside it", ErrCorrupt, line)
		case kind == "b" && base == nil:
			base = []string{name}
		case kind == "i":
			increments = append(increments, name)
		case kind != "h":
			return nil, fmt.Errorf("%w: the manifest's line %.100q has an unexpected type", ErrCorrupt, line)
		}
	}
	if base == nil && increments == nil {
		return nil, fmt.Errorf("%w: the manifest lists no files", ErrCorrupt)
	}
	return slices.Concat(base, increments), nil
}
