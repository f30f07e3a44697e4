package differential

var _ = register(&family{
	name: "string",
	commands: []string{
		`8x SET <key> <value>`,
		`8x SET <key> <text> [ NX | XX | ( IFEQ | IFNE ) <text> | ( IFDEQ | IFDNE ) <digest> ] [ GET ] [ <deadline> | KEEPTTL ]`,
		`2x ( SETNX | GETSET ) <key> <value>`,
		`( SETEX | PSETEX ) <key> ( 0 | -1 | x ) <value>`,
		`8x ( GET | STRLEN | DIGEST ) <key>`,
		`GETDEL <key>`,
		`3x GETEX <key> [ <deadline> | PERSIST ]`,
		`2x DELEX <key> [ ( IFEQ | IFNE ) <text> | ( IFDEQ | IFDNE ) <digest> ]`,
		`2x MGET {1-4 <key> }`,
		`2x ( MSET | MSETNX ) {1-3 <key> <value> }`,
		`2x MSETEX {#1-3 <key> <value> } [ NX | XX ] [ EXAT 410244480<0..9> | KEEPTTL ]`,
		`8x APPEND <key> <value>`,
		`8x SETRANGE <key> <offset> <value>`,
		`6x ( GETRANGE | SUBSTR ) <key> ( <index> | <offset> ) ( <index> | <offset> | -<offset> )`,
		`4x SET <key> ( <int> | <float> )`,
		`3x ( INCR | DECR ) <key>`,
		`3x ( INCRBY | DECRBY ) <key> <int>`,
		`3x INCRBYFLOAT <key> ( <float> | <-99..99>.<0..999> )`,
		`4x INCREX <key> [ BYINT <int> ] [ SATURATE ] [ LBOUND <int> ] [ UBOUND <int> ] [ <deadline> [ ENX ] | PERSIST ]`,
		`3x INCREX <key> BYFLOAT ( <float> | <-9..9>.<0..99> ) [ SATURATE ] [ LBOUND <float> ] [ UBOUND <float> ]`,
		`MSET string:a <word><word><word> string:b <word><word>`,
		`2x LCS string:a string:b [ LEN | IDX [ MINMATCHLEN <0..3> ] [ WITHMATCHLEN ] ]`,
	},
	terms: map[string]string{
		"text":     `abc | abc | 1 | ""`,
		"digest":   `78af5f94892f3950 | 0000000000000000`, // the first is that of abc
		"deadline": `EXAT <seconds> | PXAT <milliseconds>`,
		"offset":   `<0..20> | <0..20> | <0..5000> | <4090..4100> | <32760..32770> | <0..100000>`,
		"word":     `<0..999999999><0..999999999><0..999999999><0..999>`,
	},
})
