package servers

import (
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"
)

// Redis returns the redis-server on PATH, which must be version 8.8.
func Redis() (Program, error) {
	version, err := exec.Command("redis-server", "--version").Output()
	if err != nil {
		return Program{}, fmt.Errorf("redis-server 8.8 must be on PATH: %w", err)
	}
	if !strings.Contains(string(version), "v=8.8.") {
		return Program{}, fmt.Errorf("redis-server 8.8 must be on PATH, but found: %s", version)
	}
	return Program{
		Path:    "redis-server",
		Args:    []string{"--bind", "127.0.0.1", "--save", ""},
		Persist: []string{"SAVE"},
	}, nil
}

// BuildCairn compiles the server into dir, with the race detector if the caller has it.
func BuildCairn(dir string) (Program, error) {
	path := filepath.Join(dir, "cairn")
	args := []string{"build", "-buildvcs=false", "-o", path}
	if info, ok := debug.ReadBuildInfo(); ok && slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) {
		args = append(args, "-race")
	}
	if output, err := exec.Command("go", append(args, "cairn/cmd/cairn")...).CombinedOutput(); err != nil {
		return Program{}, fmt.Errorf("building the server: %w\n%s", err, output)
	}
	return Program{Path: path}, nil
}

// ModuleRoot returns the directory of the project's go.mod.
func ModuleRoot() (string, error) {
	path, err := exec.Command("go", "env", "GOMOD").Output()
	return filepath.Dir(string(path)), err
}

// statSources looks at every file of the server. `go test` reuses a result while the files that
// the test process looked at are unchanged, and it cannot see what a child process compiled.
func statSources() error {
	root, err := ModuleRoot()
	if err != nil {
		return err
	}
	return filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		if entry.IsDir() && (entry.Name() == ".git" || entry.Name() == "node_modules") {
			return filepath.SkipDir
		}
		_, err = os.Lstat(path)
		return err
	})
}
