package main

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strings"
	"time"

	"cairn/tests/internal/servers"
	"cairn/tests/internal/wire"
)

// input is one of the sizes at which every command is timed.
type input struct {
	name                 string
	keys, members, batch int
}

var group = regexp.MustCompile(`\[([^]]*)\]`)

// expand turns a line of a family into commands. Beyond a request's placeholders, a line has
//
//	;        between the commands of a round, of which the later often undo the first
//	$a       the name a, followed by the round's key
//	{n}      a random number below the number of members
//	<n>      the number of members, and <half>, <tenth> and <batch> likewise
//	[f:# v]  <batch> copies, in which # counts from 0
func (in input) expand(line string) []string {
	line = group.ReplaceAllStringFunc(line, func(text string) string { return repeated(" "+strings.Trim(text, "[]"), in.batch) })
	line = regexp.MustCompile(`\$([a-z]+)`).ReplaceAllString(line, "$1:{key}")
	return strings.Split(strings.NewReplacer(
		"{n}", fmt.Sprintf("{%d}", in.members), "<n>", fmt.Sprint(in.members), "<half>", fmt.Sprint(in.members/2),
		"<tenth>", fmt.Sprint(max(1, in.members/10)), "<batch>", fmt.Sprint(in.batch),
	).Replace(line), ";")
}

func lines(text string) (found []string) {
	for line := range strings.Lines(text) {
		if line = strings.TrimSpace(line); line != "" {
			found = append(found, line)
		}
	}
	return found
}

// cost is what a round of one line takes on Cairn and on Redis, in microseconds.
type cost struct {
	label     string
	cpu, wall [2]float64
}

func (c cost) ratio() float64 { return c.cpu[0] / c.cpu[1] }

// commands times every command on Cairn and Redis, and lists the worst ratio of CPU time first.
func (b *bench) commands(usual conditions, c catalog) error {
	var costs []cost
	for _, f := range families {
		for _, in := range []input{{"small", 200, 16, 4}, {"large", 1, max(c.size(20_000), 400), 200}} {
			selected := slices.DeleteFunc(f.lines(in), func(line string) bool { return !b.workloads.MatchString(f.label(in, line)) })
			if len(selected) == 0 {
				continue
			}
			if err := b.withServers([]string{"cairn", "redis"}, usual, nil, func(both []*servers.Server) error {
				found, err := b.timeFamily([2]*servers.Server(both), f, in, selected)
				costs = append(costs, found...)
				return err
			}); err != nil {
				return err
			}
		}
	}
	if len(costs) == 0 {
		return errors.New("no command matches -workloads")
	}
	slices.SortFunc(costs, func(a, b cost) int { return cmp.Compare(b.ratio(), a.ratio()) })
	rows, logSum := [][]string{{"CPU vs redis", "CPU µs", "elapsed µs", "round"}}, 0.0
	for _, c := range costs {
		logSum += math.Log(c.ratio())
		rows = append(rows, []string{
			times(c.ratio()), fmt.Sprintf("%.1f / %.1f", c.cpu[0], c.cpu[1]), fmt.Sprintf("%.1f / %.1f", c.wall[0], c.wall[1]), "`" + c.label + "`",
		})
	}
	printTable("Every command: the cost of a round on Cairn / Redis", rows)
	fmt.Printf("- CPU time against Redis over %d rounds: geometric mean %s, median %s, highest %s\n",
		len(costs), times(math.Exp(logSum/float64(len(costs)))), times(costs[len(costs)/2].ratio()), times(costs[0].ratio()))
	return nil
}

func (b *bench) timeFamily(pair [2]*servers.Server, f family, in input, selected []string) (costs []cost, err error) {
	var dump string // Redis's, as a migration would bring it
	for _, server := range pair {
		if dump, err = b.prepare(server, f, in); err != nil {
			return nil, err
		}
	}
	for _, line := range selected {
		c, err := b.timeRound(pair, workload{name: f.label(in, line), commands: in.expand(line), keys: in.keys, valueBytes: memberBytes, dump: dump})
		if err != nil {
			return nil, fmt.Errorf("%s: %w", f.label(in, line), err)
		}
		costs = append(costs, c)
	}
	return costs, nil
}

const memberBytes = 32

// warmUp touches all of a new server's hash tables, so that no round pays for their page faults.
const warmUp = "SELECT 9; SET warm:{seq} {value}"

// prepare writes a family's data, and returns the DUMP of its first key.
func (b *bench) prepare(server *servers.Server, f family, in input) (string, error) {
	for _, step := range []struct {
		line   string
		rounds int
	}{{warmUp, 5000}, {f.eachMember, in.keys * in.members}, {f.eachKey, in.keys}} {
		if step.line == "" {
			continue
		}
		w := workload{commands: in.expand(step.line), rounds: step.rounds, keys: in.keys, valueBytes: memberBytes, connections: 1, pipeline: 256}
		if _, err := b.measure(w, server); err != nil {
			return "", fmt.Errorf("%s: %w", step.line, err)
		}
	}
	conn, err := wire.Dial(server.Addr, 2)
	if err != nil {
		return "", err
	}
	defer conn.Close()
	dump, err := conn.Must("DUMP", "a:0")
	return dump.Text, err
}

// timeRound gives both servers the same pipeline, which is as deep as a trial round shows there is time for.
func (b *bench) timeRound(pair [2]*servers.Server, w workload) (cost, error) {
	const deepest = 32
	duration := b.duration / 80
	w.connections, w.pipeline = 1, 1
	var loads [2]*load
	var slowest, before [2]time.Duration
	for i, server := range pair {
		l, err := newLoad(server.Addr, w)
		if err != nil {
			return cost{}, err
		}
		defer l.close()
		start := cpuTime(server.Pid())
		if _, err := l.run(0); err != nil {
			return cost{}, err
		}
		loads[i], slowest[i] = l, cpuTime(server.Pid())-start
	}
	c, rounds, written := cost{label: w.name}, [2]float64{}, writtenBytes(pair[0].Pid())
	for i, l := range loads {
		l.pipeline = len(w.commands) * min(deepest, int(duration/2/max(slowest[0], slowest[1], 1)))
		before[i] = cpuTime(pair[i].Pid())
		m, err := l.run(duration)
		if err != nil {
			return cost{}, err
		}
		rounds[i], c.wall[i] = m.rounds, 1e6*float64(len(w.commands))/m.perSecond()
	}
	awaitQuiet(pair[0].Pid(), writtenBytes(pair[0].Pid())-written) // so that this round pays for its flushes and compactions, and the next does not
	for i, server := range pair {
		c.cpu[i] = 1e6 * (cpuTime(server.Pid()) - before[i]).Seconds() / rounds[i]
	}
	return c, nil
}

// awaitQuiet waits, up to a limit, until a process is nearly idle.
func awaitQuiet(pid int, justWritten float64) {
	const limit = 2 * time.Second
	interval := 5 * time.Millisecond
	if justWritten > 2<<20 {
		interval = 120 * time.Millisecond // Cairn looks for deleted values ten times a second
	}
	for start := time.Now(); time.Since(start) < limit; {
		before := cpuTime(pid)
		if time.Sleep(interval); cpuTime(pid)-before < interval/20 {
			return
		}
	}
}
