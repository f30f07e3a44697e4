package command

import (
	"slices"
	"strings"
)

// OnlyInRedis reports whether Redis has a command or category of a name that
// Cairn lacks. An ACL rule or rename-command may name one, to no effect, so that
// Redis's files load.
func OnlyInRedis(name string) bool {
	parent, _, _ := strings.Cut(name, "|")
	return slices.Contains(redisOnlyNames, parent)
}

// redisOnlyNames also has the commands of which Cairn lacks some subcommands.
var redisOnlyNames = strings.Fields(`@bloom @cms @cuckoo @json @search @tdigest @timeseries @topk
	debug hotkeys pfselftest trimslots
	arcount ardel ardelrange arget argetrange argrep arinfo arinsert arlastitems arlen armget armset
	arnext arop arring arscan arseek arset
	vadd vcard vdim vemb vgetattr vinfo vismember vlinks vrandmember vrange vrem vsetattr vsim`)
