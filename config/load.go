package config

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/viper"

	"cairn/encoding/words"
)

// Load reads the settings for "[config-file] [--name value ...]". A flag beats
// a CAIRN_* variable, which beats the file. The file "-" is standard input.
// An error says where the fault is.
func Load(args []string) (*Config, error) {
	c := Default()
	var file []Directive
	var err error
	switch {
	case len(args) > 0 && args[0] == "-":
		if file, err = readStandardInput(); err != nil {
			return nil, err
		}
		args = args[1:]
	case len(args) > 0 && !strings.HasPrefix(args[0], "-"):
		if c.File, err = filepath.Abs(args[0]); err != nil {
			return nil, err
		}
		if file, err = readDirectives(c.File); err != nil {
			return nil, err
		}
		args = args[1:]
	}
	flags, err := parseFlags(args)
	if err != nil {
		return nil, err
	}
	directives, err := merge(file, flags)
	if err != nil {
		return nil, err
	}
	return c, c.applyAll(directives)
}

// merge returns the directives of the file, every one of which must be sound,
// followed by those of the variables and flags that override it.
func merge(file, flags []Directive) ([]Directive, error) {
	all, err := expandIncludes(slices.Concat(file, flags))
	if err != nil {
		return nil, err
	}
	overrides := viper.NewWithOptions(viper.EnvKeyReplacer(strings.NewReplacer("-", "_")))
	overrides.SetEnvPrefix("cairn")
	overrides.AutomaticEnv()
	for alias, name := range aliases {
		if err := overrides.BindEnv(name, variable(alias)); err != nil {
			return nil, err
		}
	}

	var merged []Directive
	for _, d := range all {
		if s, known := lookup(d.Name); known && d.source == fromFlag {
			earlier, _ := overrides.Get(s.name).([]Directive)
			overrides.Set(s.name, append(earlier, d))
		} else {
			merged = append(merged, d)
		}
	}
	for _, s := range catalog() {
		switch override := overrides.Get(s.name).(type) {
		case []Directive:
			if text := os.Getenv(variable(s.name)); text != "" && s.is(repeated) { // these add up
				merged = append(merged, Directive{Name: s.name, Args: []string{text}, source: fromEnvironment})
			}
			merged = append(merged, override...)
		case string:
			if isServiceLink(s.name, override) {
				continue
			}
			merged = append(merged, Directive{Name: s.name, Args: []string{override}, source: fromEnvironment})
		}
	}
	return merged, nil
}

// isServiceLink recognises the CAIRN_PORT=tcp://10.0.0.1:6379 that Kubernetes
// gives every container beside a service called cairn. It is not meant for us.
func isServiceLink(name, value string) bool {
	return name == "port" && strings.HasPrefix(value, "tcp://")
}

// applyAll applies directives in order, so that a later one wins.
func (c *Config) applyAll(directives []Directive) error {
	table := c.settings()
	for _, d := range directives {
		s, ok := find(table, d.Name)
		if !ok {
			return d.Errorf("unknown setting")
		}
		if err := c.apply(s, d); err != nil {
			return d.Errorf("%w", err)
		}
	}
	return c.resolvePaths()
}

func (c *Config) apply(s setting, d Directive) error {
	text := strings.Join(d.Args, " ")
	switch earlier := c.values[s.name]; {
	case s.is(repeated):
		c.values[s.name] = value{source: d.source}
		return c.collect(d)
	case s.name == "save":
		// Save points add up within one source, and an empty one clears them.
		if text != "" && earlier.source == d.source {
			text = earlier.text + " " + text
		}
	case len(d.Args) == 0:
		return errors.New("a value is needed")
	case len(d.Args) > 1 && !s.is(list):
		return errArgumentCount
	}
	return c.assign(s, text, d.source)
}

// collect keeps a repeated directive for the package that understands it.
func (c *Config) collect(d Directive) (err error) {
	if d.source != fromFile && len(d.Args) == 1 {
		if d.Args, err = words.SplitString(d.Args[0]); err != nil {
			return err
		}
	}
	switch {
	case len(d.Args) == 0, d.Name == "rename-command" && len(d.Args) != 2:
		return errArgumentCount
	case d.Name == "rename-command":
		c.Renames = append(c.Renames, d)
	case d.Name == "user":
		c.Users = append(c.Users, d)
	}
	return nil
}
