package differential

// generic is mixed into the runs of every family, so that each type is renamed, copied, moved and flushed.
var generic = register(&family{
	name: "generic",
	commands: []string{
		`20x SET <key> <value>`,
		`10x HSET <key> {1-12 <member> <value> }`,
		`6x ( DEL | UNLINK ) {1-3 <anykey> }`,
		`4x ( EXISTS | TOUCH ) {1-4 <anykey> }`,
		`4x TYPE <anykey>`,
		`10x ( RENAME | RENAMENX ) <anykey> <anykey>`,
		`10x COPY <anykey> <anykey> [ DB <db> ] [ REPLACE ]`,
		`4x MOVE <anykey> <db>`,
		`6x EXPIREAT <anykey> <seconds> {0-2 [ NX | XX | GT | LT ] }`,
		`6x PEXPIREAT <anykey> <milliseconds> [ NX | XX | GT | LT ]`,
		`( EXPIRE | PEXPIRE ) <anykey> ( 0 | -1 | 9223372036854775807 | x ) [ NX | XX | GT | LT ]`,
		`4x PERSIST <anykey>`,
		`6x ( EXPIRETIME | PEXPIRETIME ) <anykey>`,
		`2x @within=30 TTL <anykey>`,
		`2x @within=30000 PTTL <anykey>`,
		`3x DBSIZE`,
		`3x @unordered KEYS <keypattern>`,
		`4x @scan SCAN CURSOR [ MATCH <keypattern> ] [ COUNT <1..20> ] [ TYPE ( string | hash | list | set | zset | stream ) ]`,
		`@kind RANDOMKEY`,
		`2x SELECT ( 0 | 0 | <db> )`,
		`SWAPDB <db> <db>`,
		`( FLUSHDB [ SYNC | ASYNC ] | FLUSHALL | DBSIZE | DBSIZE | DBSIZE | DBSIZE )`,
	},
	terms: map[string]string{
		"keypattern": `* | *:1* | generic:* | generic* | <anykey> | <anykey>* | "*\xff" | ?*:? | [a-h]* | {a}:* | ""`,
	},
})
