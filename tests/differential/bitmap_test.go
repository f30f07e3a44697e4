package differential

var _ = register(&family{
	name: "bitmap",
	commands: []string{
		`2x SET <key> ( <bytes> | "\xff\xff\xff" | <int> )`,
		`10x SETBIT <key> <bit> ( 0 | 1 | 1 )`,
		`3x GETBIT <key> <bit>`,
		`2x GET <key>`,
		`6x BITCOUNT <key> [ <bound> <bound> [ BIT | BYTE ] ]`,
		`8x BITPOS <key> ( 0 | 1 ) [ <bound> [ <bound> [ BIT | BYTE ] ] ]`,
		`4x BITOP ( AND | OR | XOR | DIFF | DIFF1 | ANDOR | ONE ) <key> {1-4 <key> }`,
		`2x BITOP NOT <key> <key>`,
		`10x BITFIELD <key> {0-5 ( GET <field> | ( SET | INCRBY ) <field> <operand> | OVERFLOW ( WRAP | SAT | FAIL ) ) }`,
		`2x BITFIELD_RO <key> {1-3 GET <field> }`,
	},
	terms: map[string]string{
		"bit":     `<0..70> | <0..70> | <0..70> | <0..9000> | <32700..32800> | <262100..262200> | <0..600000>`,
		"bound":   `<index> | <index> | <bit> | -<1..300000>`,
		"field":   `( i<1..64> | u<1..63> | i64 | u63 | u8 ) ( <bit> | #<0..9> )`,
		"operand": `<-9..9> | <-300..300> | <-5000000000..5000000000> | 9223372036854775807 | -4611686018427387904`,
	},
})
