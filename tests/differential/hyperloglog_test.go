package differential

var _ = register(&family{
	name: "hyperloglog",
	commands: []string{
		`10x PFADD <key> {0-4 <member> }`,
		`4x PFADD <key> {100-700 <0..1000000> }`,
		`6x PFCOUNT <key>`,
		`3x PFCOUNT {2-3 <key> }`,
		`3x PFMERGE <key> {0-3 <key> }`,
		`4x GET <key>`,
		`2x DEL <key>`,
	},
})
