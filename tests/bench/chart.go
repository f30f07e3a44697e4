package main

import (
	"bytes"
	"fmt"
	"html"
)

var colors = map[string]string{"cairn": "#1f6feb", "kvrocks": "#d97706", "redis": "#9aa4b1"}

// chart draws a group of bars for each workload, scaled to the fastest server in the group.
func chart(comparisons []comparison) []byte {
	const width, margin, left, longest, barHeight, legendWidth = 760, 16, 230, 460, 12, 150
	var body bytes.Buffer
	text := func(x, y int, attributes, content string) {
		fmt.Fprintf(&body, "<text x=\"%d\" y=\"%d\" %s>%s</text>\n", x, y, attributes, html.EscapeString(content))
	}
	bar := func(x, y, length int, server string) {
		fmt.Fprintf(&body, "<rect x=\"%d\" y=\"%d\" width=\"%d\" height=\"%d\" fill=%q/>\n", x, y, length, barHeight-1, colors[server])
	}
	y := 0
	for _, c := range comparisons {
		y += 2 * margin
		text(margin, y, `font-size="15" font-weight="bold"`, c.title+": commands a second")
		y += margin
		for s, server := range c.servers {
			bar(left+s*legendWidth, y, barHeight, server)
			text(left+s*legendWidth+margin, y+barHeight-2, "", c.label(s))
		}
		y += 2 * barHeight
		for w, first := range c.results[0] {
			text(left-8, y+len(c.servers)*barHeight/2+3, `text-anchor="end"`, first.workload)
			var fastest float64
			for _, results := range c.results {
				fastest = max(fastest, results[w].perSecond())
			}
			for s, server := range c.servers {
				perSecond := c.results[s][w].perSecond()
				length := max(1, int(longest*perSecond/fastest))
				bar(left, y, length, server)
				text(left+length+5, y+barHeight-3, `font-size="10"`, rate(perSecond))
				y += barHeight
			}
			y += barHeight
		}
	}
	return fmt.Appendf(nil, `<svg xmlns="http://www.w3.org/2000/svg" width="%d" height="%d" font-family="sans-serif" font-size="12" fill="#1f2328">
<rect width="100%%" height="100%%" fill="#fff"/>
%s</svg>
`, width, y+margin, &body)
}
