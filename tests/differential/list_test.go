package differential

var _ = register(&family{
	name: "list",
	commands: []string{
		`10x ( LPUSH | RPUSH ) <key> {1-5 <item> }`,
		`3x ( LPUSH | RPUSH ) <key> {50-400 <item> }`,
		`2x ( LPUSHX | RPUSHX ) <key> {1-3 <item> }`,
		`6x ( LPOP | RPOP ) <key> [ <count> ]`,
		`2x LLEN <key>`,
		`4x LINDEX <key> <index>`,
		`4x LSET <key> <index> <item>`,
		`4x LRANGE <key> <index> <index>`,
		`2x LTRIM <key> ( <0..20> <-20..-1> | <index> <index> )`,
		`4x LINSERT <key> ( BEFORE | AFTER ) <item> <item>`,
		`4x LREM <key> ( <-3..3> | <int> ) <item>`,
		`5x LPOS <key> <item> [ RANK <-3..3> ] [ COUNT <count> ] [ MAXLEN <count> ]`,
		`4x LMOVE <key> <key> <end> <end>`,
		`2x RPOPLPUSH <key> <key>`,
		`3x LMPOP {#1-3 <key> } <end> [ COUNT <count> ]`,
	},
	terms: map[string]string{
		"item": `m<0..3> | <member> | <member> | <value>`,
		"end":  `LEFT | RIGHT`,
	},
})
