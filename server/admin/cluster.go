package admin

import (
	"maps"
	"slices"

	"cairn/server/command"
)

// clusterCommands answer as a Redis without cluster support does, which is how
// clients learn that this is one server.
func clusterCommands() (specs []command.Spec) {
	add := func(prefix string, flags command.Flags, categories command.Category, arities map[string]int) {
		for _, name := range slices.Sorted(maps.Keys(arities)) {
			specs = append(specs, command.Spec{
				Name: prefix + name, Arity: arities[name], Flags: flags | pure, Categories: categories,
				Run: fails("ERR This instance has cluster support disabled"), Summary: "Fails, because Cairn is not a cluster.",
			})
		}
	}
	add("", anytime|command.Fast, command.CatConnection, map[string]int{"readonly": 1, "readwrite": 1})
	add("", command.Fast, command.CatConnection, map[string]int{"asking": 1})

	// HELP comes first, or the table would make one that works.
	add("cluster|", anytime, 0, map[string]int{
		"help": 2, "info": 2, "keyslot": 3, "links": 2, "myid": 2, "myshardid": 2, "nodes": 2, "shards": 2, "slot-stats": -4, "slots": 2,
	})
	add("cluster|", command.Stale, 0, map[string]int{"countkeysinslot": 3, "getkeysinslot": 4})
	add("cluster|", command.Admin|anytime, 0, map[string]int{"count-failure-reports": 3, "replicas": 3, "slaves": 3})
	add("cluster|", command.Admin|command.Stale|command.NoScript, 0, map[string]int{"reset": -2})
	add("cluster|", command.Admin|command.Stale|command.NoAsyncLoading, 0, map[string]int{
		"addslots": -3, "addslotsrange": -4, "bumpepoch": 2, "delslots": -3, "delslotsrange": -4, "failover": -2, "flushslots": 2, "forget": 3,
		"meet": -4, "migration": -4, "replicate": 3, "saveconfig": 2, "set-config-epoch": 3, "setslot": -4, "syncslots": -3,
	})
	return specs
}
