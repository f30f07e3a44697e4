package cases_test

import (
	"flag"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"cairn/tests/cases"
	"cairn/tests/internal/servers"
)

var compareEvents = flag.Bool("events", true, "compare keyspace events")

func TestMain(m *testing.M) { servers.Main(m) }

func caseFiles(t *testing.T) []string {
	t.Helper()
	paths, err := filepath.Glob("testdata/*.txt")
	if err != nil || len(paths) == 0 {
		t.Fatalf("no case files: %v", err)
	}
	return paths
}

func load(t *testing.T, path string) *cases.File {
	t.Helper()
	file, err := cases.Load(path)
	if err != nil {
		t.Fatal(err)
	}
	return file
}

// TestCases has a subtest for each FILE/MODE/CASE.
func TestCases(t *testing.T) {
	cairn := servers.Cairn(t)
	for _, path := range caseFiles(t) {
		t.Run(strings.TrimSuffix(filepath.Base(path), ".txt"), func(t *testing.T) {
			file := load(t, path)
			// Unlike t.Parallel this is not limited by the core count, so the modes' sleeps overlap.
			var modes sync.WaitGroup
			for _, mode := range cases.Modes {
				modes.Go(func() {
					t.Run(mode.Name, func(t *testing.T) {
						replay(t, file, &cases.Runner{Program: cairn, Mode: mode, SkipEvents: !*compareEvents})
					})
				})
			}
			modes.Wait()
		})
	}
}

func replay(t *testing.T, file *cases.File, runner *cases.Runner) {
	defer runner.Close()
	for _, c := range file.Cases {
		if c.RunsIn(runner.Mode) {
			t.Run(c.Name, func(t *testing.T) {
				if err := runner.Replay(file, c); err != nil {
					t.Errorf("\n%v", err)
				}
			})
		}
	}
}

func TestEveryCommandHasACase(t *testing.T) {
	used := map[string]bool{}
	for _, path := range caseFiles(t) {
		for _, c := range load(t, path).Cases {
			for _, step := range c.Steps {
				name, subcommand := step.Command()
				used[name], used[name+"|"+subcommand] = true, true
			}
		}
	}
	commands := servers.Cairn(t).Run(t).Connect(t).Call("COMMAND", "LIST").Strings()
	if len(commands) == 0 {
		t.Fatal("COMMAND LIST is empty")
	}
	if missing := slices.DeleteFunc(commands, func(name string) bool { return used[name] }); len(missing) > 0 {
		slices.Sort(missing)
		t.Errorf("commands without a case: %s", strings.Join(missing, " "))
	}
}
