// Package differential sends the same random commands to Cairn and to a live Redis.
package differential

import (
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"cairn/tests/internal/servers"
	"cairn/tests/internal/wire"
)

var (
	firstSeed     = flag.Uint64("seed", 1, "the first seed")
	seeds         = flag.Uint64("seeds", 2, "how many seeds to run for each family")
	commandCount  = flag.Int("commands", 3000, "commands in each run")
	trail         = flag.Int("trail", 25, "commands to print before a difference")
	ways          = flag.String("ways", "alone,pipeline,multi,script", "the ways to send commands")
	compareEvents = flag.Bool("events", true, "compare keyspace events")
	selfCheck     = flag.Bool("self", false, "compare Redis with itself, to find templates whose replies vary")
)

var lowLimits = strings.Fields(`--hash-max-listpack-entries 6 --set-max-listpack-entries 6 --set-max-intset-entries 6
	--zset-max-listpack-entries 6 --list-max-listpack-size 4 --stream-node-max-entries 4`)

func TestMain(m *testing.M) { servers.Main(m) }

func TestDifferential(t *testing.T) {
	oracle := servers.LiveRedis(t)
	subject := oracle
	if !*selfCheck {
		subject = servers.Cairn(t).With("--appendfsync", "no")
	}
	test := func(name string, mix []*family) {
		t.Run(name, func(t *testing.T) {
			for seed := *firstSeed; seed < *firstSeed+*seeds; seed++ {
				t.Run(fmt.Sprint("seed", seed), func(t *testing.T) {
					t.Parallel()
					newRun(t, seed, *commandCount, mix, oracle, subject).play()
				})
			}
		})
	}
	var all []*family
	for _, name := range slices.Sorted(maps.Keys(families)) {
		all = append(all, families[name])
		test(name, append(slices.Repeat([]*family{families[name]}, 15), generic))
	}
	test("all", all)
}

// run is one seed's commands on both servers.
type run struct {
	*generator
	t             *testing.T
	seed          uint64
	length        int // in commands
	redis, cairn  *side
	history       []command
	sent, refused int
}

func newRun(t *testing.T, seed uint64, length int, mix []*family, oracle, subject servers.Program) *run {
	if seed&2 != 0 {
		oracle, subject = oracle.With(lowLimits...), subject.With(lowLimits...)
	}
	protocol := 2 + int(seed&1)
	return &run{
		generator: &generator{Rand: rand.New(rand.NewPCG(seed, 0)), mix: mix},
		t:         t, seed: seed, length: length,
		redis: newSide(t, oracle, protocol), cairn: newSide(t, subject, protocol),
	}
}

func (r *run) play() {
	r.playUntil(r.length / 2)
	r.compareData()
	// Redis only reconnects: loading its own dump changes encodings, and with them replies such as -0.
	r.redis.connect()
	r.cairn.restart()
	r.history = append(r.history, command{args: []string{"(restart)"}})
	r.compareData()
	r.playUntil(r.length)
	r.compareData()
	if !*selfCheck {
		r.cairn.server.StopAndAudit(r.t)
	}
	if r.refused > r.sent*2/3 {
		r.t.Errorf("%d of %d commands were errors, so the run shows little", r.refused, r.sent)
	}
}

func (r *run) playUntil(count int) {
	for r.serial < count {
		way := pick(r.generator, strings.Split(*ways, ",")...)
		size := 1
		if way == "pipeline" || way == "multi" {
			size = r.between(2, 8)
		}
		var batch, scans []command
		for range size {
			if c := r.command(); c.scans {
				scans = append(scans, c)
			} else {
				batch = append(batch, c)
			}
		}
		switch {
		case way == "multi":
			r.transact(batch)
		case way == "script" && len(batch) == 1:
			batch[0].args = append([]string{"EVAL", "return redis.pcall(unpack(ARGV))", "0"}, batch[0].args...)
			r.send(batch...)
		default:
			r.send(batch...)
		}
		for _, c := range scans {
			r.history = append(r.history, c)
			r.compare(c, r.redis.scan(c, true), r.cairn.scan(c, false))
		}
		if want, got := r.redis.events(), r.cairn.events(); !slices.Equal(want, got) {
			r.fail(fmt.Sprintf("the events of the last %d commands differ", size), want, got)
		}
	}
}

// send pipelines the commands to both servers, compares their replies and returns Redis's.
func (r *run) send(commands ...command) []wire.Value {
	r.history = append(r.history, commands...)
	want, got := r.redis.pipeline(commands), r.cairn.pipeline(commands)
	for i, c := range commands {
		r.compare(c, want[i], got[i])
	}
	return want
}

func (r *run) transact(commands []command) {
	exec := command{args: []string{"EXEC"}}
	queue := []command{{args: []string{"MULTI"}}}
	for _, c := range commands {
		queue = append(queue, command{args: c.args})
	}
	r.send(queue...)
	r.history = append(r.history, exec)
	want, got := r.redis.pipeline([]command{exec})[0], r.cairn.pipeline([]command{exec})[0]
	if len(want.Items) != len(commands) || len(got.Items) != len(commands) || want.Kind != got.Kind {
		r.compare(exec, want, got)
		return
	}
	for i, c := range commands {
		r.compare(c, want.Items[i], got.Items[i])
	}
}

func (r *run) compare(c command, want, got wire.Value) {
	if want.Text != "QUEUED" {
		r.sent++
	}
	if want.Kind == wire.Error {
		r.refused++
	}
	if !c.rule.Match(want, got) {
		r.fail(fmt.Sprintf("the replies to %.300s differ", c), c.rule.Normalize(want), c.rule.Normalize(got))
	}
}

func (r *run) fail(what string, want, got any) {
	var report strings.Builder
	for _, c := range r.history[max(0, len(r.history)-*trail):] {
		fmt.Fprintf(&report, "  %.300s\n", c)
	}
	r.t.Fatalf("after these commands:\n%s%s\n  Redis: %.1500s\n  Cairn: %.1500s\nrepeat with: -run '%s' -seed %d -seeds 1 -commands %d -large-commands %d -ways %s",
		&report, what, fmt.Sprint(want), fmt.Sprint(got), r.t.Name(), r.seed, *commandCount, *largeCount, *ways)
}
