package config

import (
	"flag"
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"
)

var update = flag.Bool("update", false, "rewrite the table of settings in docs/configuration.md")

func TestDocsListEverySetting(t *testing.T) {
	const path = "../docs/configuration.md"
	var table strings.Builder
	table.WriteString("| Setting | Default | Live | Meaning |\n|---|---|---|---|\n")
	for _, s := range Describe() {
		if s.Default != "" {
			s.Default = "`" + s.Default + "`"
		}
		live := map[bool]string{true: "yes", false: "no"}[s.Live]
		fmt.Fprintf(&table, "| `%s` | %s | %s | %s |\n", s.Name, s.Default, live, strings.ReplaceAll(s.Usage, "*", `\*`))
	}
	docs, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	if *update {
		docs = regexp.MustCompile(`\| Setting \| Default .*\n(\|.*\n)*`).ReplaceAllLiteral(docs, []byte(table.String()))
		if err := os.WriteFile(path, docs, 0o644); err != nil {
			t.Fatal(err)
		}
	}
	if !strings.Contains(string(docs), table.String()+"\n") {
		t.Errorf("%s is out of date: run go test ./config -update", path)
	}
}

func TestSampleLoadsWithItsExamples(t *testing.T) {
	sample, err := os.ReadFile("../deploy/cairn.conf")
	if err != nil {
		t.Fatal(err)
	}
	uncommented := regexp.MustCompile(`(?m)^#([a-z])`).ReplaceAllString(string(sample), "$1")
	c := mustLoad(t, writeFile(t, uncommented))
	if len(c.Inert()) > 0 || c.Durability() != FsyncAlways || c.TLS.Port == 0 {
		t.Errorf("inert %v, durability %s, TLS port %d", c.Inert(), c.Durability(), c.TLS.Port)
	}
}
