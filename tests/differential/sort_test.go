package differential

// Redis leaves the order of equal ALPHA weights to chance, so no template has ALPHA with BY.
var _ = register(&family{
	name: "sort",
	commands: []string{
		`4x RPUSH <key> {1-8 <item> }`,
		`4x SADD <key> {1-8 <item> }`,
		`4x ZADD <key> {1-8 <-3..3> <item> }`,
		`( RPUSH | SADD ) <key> {100-300 <-200..200> }`,
		`2x DEL <key>`,
		`4x SET weight:<0..9> ( <-3..3> | <-3..3> | <float> )`,
		`4x HSET object:<0..9> ( weight | name ) <-3..3>`,
		`8x ( SORT | SORT_RO ) <key> [ ALPHA | <by> ] <options>`,
		`4x SORT <key> [ ALPHA | <by> | BY nosort ] <options> STORE <key>`,
	},
	terms: map[string]string{
		"item":    `<0..9> | <0..9> | <0..9> | <0..9> | <-99..99> | <-9..9>.5 | <float>`,
		"by":      `BY weight:* | BY object:*->weight`,
		"options": `[ ASC | DESC ] [ LIMIT <-1..6> <-1..9> ] {0-2 GET ( # | weight:* | object:*->name | object:* | fixed ) }`,
	},
})
