package config

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"cairn/encoding/words"
)

// Directive is one mention of a setting: a line of a file, a flag or a variable.
type Directive struct {
	Name string
	Args []string
	File string // "" for a flag or a variable
	Line int

	source source
}

// Errorf returns an error that says where the directive stands.
func (d Directive) Errorf(format string, args ...any) error {
	name, _, _ := strings.Cut(d.Name, "=") // "requirepass=secret" is one word
	place := "--" + name
	switch {
	case d.source == fromEnvironment:
		place = variable(d.Name)
	case d.File != "":
		place = strings.TrimSuffix(fmt.Sprintf("%s:%d: %s", d.File, d.Line, name), ": ")
	}
	return fmt.Errorf("%s: %w", place, fmt.Errorf(format, args...))
}

func (d Directive) isInclude() bool { return d.Name == "include" }

// variable returns the name of the environment variable for a setting.
func variable(name string) string {
	return "CAIRN_" + strings.ToUpper(strings.ReplaceAll(name, "-", "_"))
}

// readDirectives reads a file in redis.conf syntax. It does not follow includes.
func readDirectives(path string) ([]Directive, error) {
	lines, err := ReadLines(path)
	if err != nil {
		return nil, err
	}
	return parseLines(path, lines)
}

// readStandardInput is readDirectives for the file "-".
func readStandardInput() ([]Directive, error) {
	lines, err := readLines(os.Stdin)
	if err != nil {
		return nil, err
	}
	return parseLines("standard input", lines)
}

var lineEnds = strings.NewReplacer("\r\n", "\n", "\r", "\n")

// ReadLines returns the lines of a text file, whichever system wrote it.
func ReadLines(path string) ([]string, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return readLines(file)
}

func readLines(r io.Reader) ([]string, error) {
	content, err := io.ReadAll(transform.NewReader(r, unicode.BOMOverride(transform.Nop)))
	if err != nil || len(content) == 0 {
		return nil, err
	}
	return strings.Split(strings.TrimSuffix(lineEnds.Replace(string(content)), "\n"), "\n"), nil
}

func parseLines(path string, lines []string) ([]Directive, error) {
	var directives []Directive
	for i, line := range lines {
		d := Directive{File: path, Line: i + 1, source: fromFile}
		if strings.Contains(line, "\x00") {
			return nil, d.Errorf("the line has a NUL byte; is this a text file?")
		}
		if strings.HasPrefix(strings.TrimSpace(line), "#") {
			continue
		}
		split, err := words.SplitString(line)
		if err != nil {
			return nil, d.Errorf("%w", err)
		}
		if len(split) > 0 {
			d.Name, d.Args = strings.ToLower(split[0]), split[1:]
			directives = append(directives, d)
		}
	}
	return directives, nil
}

// expandIncludes replaces each include by the directives of the files that it names.
func expandIncludes(directives []Directive) ([]Directive, error) {
	return new(expansion).expand(directives)
}

// expansion is a pass over directives and the files that they include. Redis
// enters each dir as it reads it, so a relative path in a later include, or in
// a later dir line, starts from there.
type expansion struct {
	dir string // the latest dir, or "" for the working directory
}

// expand expands directives. reading lists the included files that led to them.
func (e *expansion) expand(directives []Directive, reading ...string) ([]Directive, error) {
	var expanded []Directive
	for _, d := range directives {
		if d.Name == "dir" && len(d.Args) == 1 && d.Args[0] != "" {
			if d.source == fromFile { // a flag overrides the file, and does not build on it
				d.Args = []string{under(e.dir, d.Args[0])}
			}
			e.dir = d.Args[0]
		}
		if !d.isInclude() {
			expanded = append(expanded, d)
			continue
		}
		paths, err := e.includedPaths(d.Args)
		if err != nil {
			return nil, d.Errorf("%w", err)
		}
		for _, path := range paths {
			if slices.Contains(reading, path) {
				return nil, d.Errorf("%s includes itself", path)
			}
			included, err := readDirectives(path)
			if err != nil {
				return nil, d.Errorf("%w", err)
			}
			if included, err = e.expand(included, append(reading, path)...); err != nil {
				return nil, err
			}
			expanded = append(expanded, included...)
		}
	}
	return expanded, nil
}

var errArgumentCount = errors.New("wrong number of arguments (quote a value that has spaces, and put a comment on its own line)")

var escapePattern = strings.NewReplacer(`\`, `\\`, "*", `\*`, "?", `\?`, "[", `\[`).Replace

// includedPaths returns the files of an include. A pattern may match none.
func (e *expansion) includedPaths(args []string) ([]string, error) {
	if len(args) != 1 {
		return nil, errArgumentCount
	}
	if strings.ContainsAny(args[0], "*?[") {
		return filepath.Glob(under(escapePattern(e.dir), args[0]))
	}
	return []string{under(e.dir, args[0])}, nil
}

// under returns where path leads from dir.
func under(dir, path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(dir, path)
}

// parseFlags reads "--name value ..." as redis-server does, and "--name=value".
// A flag's first value may itself start with two dashes. An argument that holds
// both a name and its values, as in `--save ""`, is read like a line of a file.
func parseFlags(args []string) ([]Directive, error) {
	var flags []Directive
	for _, arg := range args {
		name, isFlag := strings.CutPrefix(arg, "--")
		if len(flags) > 0 {
			last := &flags[len(flags)-1]
			if !isFlag || len(last.Args) == 0 && last.Name != "save" {
				last.Args = append(last.Args, arg)
				continue
			}
		}
		if !isFlag {
			return nil, fmt.Errorf("unexpected argument %q: settings are given as --name value", arg)
		}
		d := Directive{source: fromFlag}
		if i := strings.IndexAny(name, "= "); i >= 0 {
			name, d.Args = name[:i], []string{name[i+1:]}
		}
		d.Name = strings.ToLower(name)
		if values, isLine := strings.CutPrefix(arg, "--"+name+" "); isLine {
			var err error
			if d.Args, err = words.SplitString(values); err != nil {
				return nil, d.Errorf("%w", err)
			}
		}
		flags = append(flags, d)
	}
	return flags, nil
}
