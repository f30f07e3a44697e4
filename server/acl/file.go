package acl

import (
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/google/renameio/v2"

	"cairn/config"
)

var errBadName = errors.New("Usernames can't contain spaces or null characters")

// configuredUsers returns the users that the settings and the ACL file declare,
// the default user among them.
func (ac *Control) configuredUsers(cfg *config.Config) (map[string]*user, error) {
	declarations := cfg.Users
	if cfg.ACLFile != "" {
		if len(declarations) > 0 {
			return nil, declarations[0].Errorf("users cannot be declared both here and in an aclfile")
		}
		lines, err := config.ReadLines(cfg.ACLFile)
		if err != nil {
			return nil, fmt.Errorf("aclfile: %w", err)
		}
		declarations = splitLines(cfg.ACLFile, lines)
	}
	users, err := ac.declare(declarations)
	if err != nil {
		return nil, err
	}
	if users[defaultName] == nil {
		users[defaultName] = ac.openUser()
	}

	// Redis lets a declared default user void requirepass, even into having no password.
	switch u := users[defaultName]; {
	case cfg.RequirePass == "" || u.hasPassword([]byte(cfg.RequirePass)):
	case u.noPassword || len(u.passwords) == 0:
		users[defaultName] = ac.withPassword(u, cfg.RequirePass)
	case u.enabled:
		return nil, errors.New("requirepass is not a password of the declared default user: remove one of the two")
	}
	return users, nil
}

// splitLines reads the lines of an ACL file, which has no quoting.
func splitLines(path string, lines []string) (declarations []config.Directive) {
	for i, line := range lines {
		words := strings.FieldsFunc(line, isSpace)
		if len(words) == 0 || words[0][0] == '#' {
			continue
		}
		d := config.Directive{File: path, Line: i + 1}
		if strings.EqualFold(words[0], "user") {
			d.Name, d.Args = "user", words[1:]
		}
		declarations = append(declarations, d)
	}
	return declarations
}

// declare builds users. One file may declare a user once, but a later file or a
// flag may replace it, as it may any setting.
func (ac *Control) declare(declarations []config.Directive) (map[string]*user, error) {
	users, declaredIn := map[string]*user{}, map[string]string{}
	for _, d := range declarations {
		if len(d.Args) == 0 {
			return nil, d.Errorf("a line should start with the word user and a name")
		}
		name := d.Args[0]
		if hasSpace(name) {
			return nil, d.Errorf("%w", errBadName)
		}
		if users[name] != nil && declaredIn[name] == d.File {
			return nil, d.Errorf("Duplicate user '%s' found", name)
		}
		u, err := ac.editor.edit(nil, d.Args[1:]...)
		if err != nil {
			return nil, d.Errorf("%w", err)
		}
		users[name], declaredIn[name] = u, d.File
	}
	return users, nil
}

// lines returns the users as ACL LIST shows them and an ACL file holds them.
func lines(users map[string]*user) (lines []string) {
	for _, name := range slices.Sorted(maps.Keys(users)) {
		lines = append(lines, "user "+name+" "+join(users[name].rules()))
	}
	return lines
}

func (ac *Control) loadFile(cfg *config.Config) error {
	ac.fileMu.Lock()
	defer ac.fileMu.Unlock()
	users, err := ac.configuredUsers(cfg)
	if err == nil {
		ac.replaceUsers(users)
	}
	return err
}

func (ac *Control) saveFile(path string) error {
	ac.fileMu.Lock()
	defer ac.fileMu.Unlock()
	users := ac.users()
	for name, u := range users {
		// The format cannot hold an empty name, or a selector's pattern that ends in a parenthesis.
		reread, err := ac.declare(splitLines(path, lines(map[string]*user{name: u})))
		if err != nil || reread[name] == nil || len(reread[name].selectors) != len(u.selectors) {
			return fmt.Errorf("user '%s' could not be read back from an ACL file", name)
		}
	}
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	}
	return renameio.WriteFile(path, []byte(strings.Join(lines(users), "\n")+"\n"), 0o600, renameio.WithExistingPermissions())
}
