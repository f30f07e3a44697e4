package differential

import "strconv"

// commandsPerEpoch is how long new entries share the first part of their IDs,
// which keeps IDs few enough for a random one to name an entry.
const commandsPerEpoch = 100

var _ = register(&family{
	name: "stream",
	commands: []string{
		`30x XADD <key> <epoch>-* {1-2 <member> v<0..99> }`,
		`5x XADD <key> [ NOMKSTREAM ] [ <refs> ] ( MAXLEN <5..40> | MINID <id> ) ( <epoch>-* | <id> ) <member> v<0..99>`,
		`2x XTRIM <key> ( MAXLEN [ = | ~ ] <0..30> | MINID <id> ) [ <refs> ]`,
		`XTRIM <key> MAXLEN ~ <0..30> LIMIT <0..9> [ <refs> ]`,
		`XLEN <key>`,
		`3x XRANGE <key> <from> <to> [ COUNT <count> ]`,
		`2x XREVRANGE <key> <to> <from> [ COUNT <count> ]`,
		`2x XREAD [ COUNT <count> ] STREAMS ( <key> <after> | <key> <key> <after> <after> )`,
		`2x XDEL <key> {1-3 <id> }`,
		`2x XDELEX <key> [ <refs> ] IDS {#1-3 <id> }`,
		`XSETID <key> <id> [ ENTRIESADDED <500..900> ] [ MAXDELETEDID <id> ]`,
		`5x XGROUP CREATE <key> <group> ( 0 | $ | <id> ) [ MKSTREAM ] [ ENTRIESREAD <-1..9> ]`,
		`XGROUP SETID <key> <group> ( 0 | $ | <id> ) [ ENTRIESREAD <-1..9> ]`,
		`XGROUP ( DESTROY <key> <group> | CREATECONSUMER <key> <group> <consumer> | DELCONSUMER <key> <group> <consumer> )`,
		`10x XREADGROUP GROUP <group> <consumer> [ COUNT <count> ] STREAMS <key> ( > | > | 0 | <id> )`,
		`XREADGROUP GROUP <group> <consumer> COUNT <1..3> NOACK STREAMS <key> <key> > >`,
		`2x @within=30000 XREADGROUP GROUP <group> <consumer> [ COUNT <count> ] CLAIM <idle> STREAMS <key> >`,
		`5x XACK <key> <group> {1-6 <id> }`,
		`3x XACKDEL <key> <group> [ <refs> ] IDS {#1-3 <id> }`,
		`3x XNACK <key> <group> ( SILENT | FAIL | FATAL ) IDS {#1-3 <id> } [ RETRYCOUNT <0..3> ] [ FORCE ]`,
		`3x XCLAIM <key> <group> <consumer> <idle> {1-4 <id> } [ FORCE ] [ JUSTID ] [ RETRYCOUNT <0..3> ] [ LASTID <id> ]`,
		`2x XAUTOCLAIM <key> <group> <consumer> <idle> <from> [ COUNT <1..4> ] [ JUSTID ]`,
		`2x XPENDING <key> <group>`,
		`3x @within=30000 XPENDING <key> <group> [ IDLE <idle> ] <from> <to> <count> [ <consumer> ]`,
		`4x XINFO GROUPS <key>`,
	},
	terms: map[string]string{
		"id":       `<recent>-<0..6> | <recent>-<0..6> | <recent>`,
		"from":     `- | - | <id> | (<id>`,
		"to":       `+ | + | <id> | (<id>`,
		"after":    `0 | $ | + | <id>`,
		"group":    `g | g | h`,
		"consumer": `c<0..2>`,
		"refs":     `KEEPREF | DELREF | ACKED`,
		"idle":     `0 | 9000000`,
	},
	funcs: map[string]func(*generator) string{
		"epoch":  func(g *generator) string { return strconv.Itoa(g.serial / commandsPerEpoch) },
		"recent": func(g *generator) string { return strconv.Itoa(max(0, g.serial/commandsPerEpoch-g.IntN(3))) },
	},
})
