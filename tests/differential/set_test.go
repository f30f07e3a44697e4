package differential

var _ = register(&family{
	name: "set",
	commands: []string{
		`12x SADD <key> {1-5 <member> }`,
		`6x SADD <key> {1-5 <int> }`,
		`2x SADD <key> {20-200 m<0..300> }`,
		`SADD <key> {300-900 <-500..500> }`,
		`8x SREM <key> {1-5 ( <member> | <int> ) }`,
		`2x SREM <key> {200-900 m<0..300> }`,
		`4x SISMEMBER <key> <member>`,
		`3x SMISMEMBER <key> {1-6 ( <member> | <int> ) }`,
		`4x SCARD <key>`,
		`3x @unordered SMEMBERS <key>`,
		`6x SMOVE <key> <key> <member>`,
		`6x @unordered ( SINTER | SUNION | SDIFF ) {1-4 <key> }`,
		`8x ( SINTERSTORE | SUNIONSTORE | SDIFFSTORE ) <key> {1-4 <key> }`,
		`3x SINTERCARD {#1-3 <key> } [ LIMIT <count> ]`,
		`@kind SRANDMEMBER <key> [ <-5..5> ]`,
		`@unordered ( SRANDMEMBER | SPOP ) <key> ( 0 | 10000 )`,
		`3x @scan SSCAN <key> CURSOR [ MATCH <pattern> ] [ COUNT <5..200> ]`,
	},
})
