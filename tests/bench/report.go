package main

import (
	"fmt"
	"math"
	"os"
	"strings"
	"text/tabwriter"
)

// comparison is the same workloads on several servers. Ratios are of the first server to each other.
type comparison struct {
	title string
	conditions
	servers []string
	results [][]result // by server, then by workload
}

// label names a server together with its durability.
func (c comparison) label(server int) string {
	name := c.servers[server]
	title := strings.ToUpper(name[:1]) + name[1:]
	if name == "kvrocks" && !c.kvrocksSyncs {
		return title + " (no fsync)"
	}
	return title + " (fsync)"
}

func (c comparison) print() {
	header := []string{"workload"}
	for s := range c.servers {
		header = append(header, c.label(s))
	}
	for _, name := range c.servers[1:] {
		header = append(header, "vs "+name)
	}
	details := []detail{
		{"p99 ms", "%.1f", func(r result) float64 { return r.latencies.quantile(0.99).Seconds() * 1000 }},
		{"CPU µs", "%.1f", func(r result) float64 { return r.cpu.Seconds() * 1e6 / r.commands }},
		{"disk MB", "%.0f", func(r result) float64 { return r.diskMB }},
		{"peak RAM MB", "%.0f", func(r result) float64 { return r.memoryMB }},
	}
	if c.cold {
		details = append(details, detail{"written / stored", "%.1f", func(r result) float64 { return r.writtenPerByte() }})
	}
	if c.rests {
		details = append(details, detail{"disk at rest MB", "%.0f", func(r result) float64 { return r.restingDiskMB }})
	}
	for _, d := range details {
		header = append(header, d.heading)
	}
	rows := [][]string{header}

	logSums, lowest := make([]float64, len(c.servers)), make([]float64, len(c.servers))
	for w, first := range c.results[0] {
		row := []string{first.workload}
		var ratios []string
		for s := range c.servers {
			r := c.results[s][w]
			ratio := first.perSecond() / r.perSecond()
			if logSums[s] += math.Log(ratio); w == 0 || ratio < lowest[s] {
				lowest[s] = ratio
			}
			row, ratios = append(row, rate(r.perSecond())), append(ratios, times(ratio))
		}
		row = append(row, ratios[1:]...)
		for _, d := range details {
			row = append(row, c.cell(d, w))
		}
		rows = append(rows, row)
	}
	printTable(fmt.Sprintf("%s: commands a second, with %d MB of memory", c.title, c.memoryMB), rows)
	for s := 1; s < len(c.servers); s++ {
		mean := math.Exp(logSums[s] / float64(len(c.results[0])))
		fmt.Printf("- %s against %s: geometric mean %s, lowest %s\n", c.label(0), c.label(s), times(mean), times(lowest[s]))
	}
}

// detail is a column that has a figure for each server.
type detail struct {
	heading, format string
	of              func(result) float64
}

// cell is empty where the figure does not apply to a workload.
func (c comparison) cell(d detail, workload int) string {
	if d.of(c.results[0][workload]) == 0 {
		return ""
	}
	var figures []string
	for _, results := range c.results {
		figures = append(figures, fmt.Sprintf(d.format, d.of(results[workload])))
	}
	return strings.Join(figures, " / ")
}

// printTable writes an aligned Markdown table whose first row is its header.
func printTable(title string, rows [][]string) {
	fmt.Printf("\n### %s\n\n", title)
	out := tabwriter.NewWriter(os.Stdout, 0, 0, 1, ' ', 0)
	for i, row := range rows {
		fmt.Fprintf(out, "| %s\t|\n", strings.Join(row, "\t| "))
		if i == 0 {
			fmt.Fprintf(out, "%s|\n", strings.Repeat("| ---\t", len(row)))
		}
	}
	fmt.Fprintln(out)
	_ = out.Flush() // nowhere is left to report that standard output failed
}

func rate(perSecond float64) string {
	if perSecond < 10_000 {
		return fmt.Sprintf("%.0f", perSecond)
	}
	return fmt.Sprintf("%.0fk", perSecond/1000)
}

func times(ratio float64) string { return fmt.Sprintf("%.2fx", ratio) }
