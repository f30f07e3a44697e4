package differential

// STOREDIST is left out because the last digits of a distance depend on the maths library.
var _ = register(&family{
	name: "geo",
	commands: []string{
		`10x GEOADD <key> [ NX | XX ] [ CH ] {1-4 <place> <member> }`,
		`2x GEOADD <key> {20-150 <place> <member> }`,
		`3x ( GEOPOS | GEOHASH ) <key> {0-3 <member> }`,
		`3x GEODIST <key> <member> <member> [ <unit> ]`,
		`10x GEOSEARCH <key> <centre> <shape> <selection> <details>`,
		`2x GEOSEARCHSTORE <key> <key> <centre> <shape> <selection>`,
		`3x ( GEORADIUS | GEORADIUS_RO ) <key> <place> <length> <unit> <selection> <details>`,
		`3x ( GEORADIUSBYMEMBER | GEORADIUSBYMEMBER_RO ) <key> <member> <length> <unit> <selection> <details>`,
		`GEORADIUS <key> <place> <length> <unit> <selection> STORE <key>`,
	},
	terms: map[string]string{
		"place":     `<-179..179>.<0..99999> <-84..84>.<0..99999> | <10..11>.<0..99999> <60..61>.<0..99999>`,
		"unit":      `m | km | KM | km | mi | ft`,
		"length":    `<0..200> | <0..5000>.5 | <0..40000>`,
		"centre":    `FROMMEMBER <member> | FROMLONLAT <place>`,
		"shape":     `BYRADIUS <length> <unit> | BYBOX <length> <length> <unit>`,
		"selection": `[ ASC | DESC ] [ COUNT <count> [ ANY ] ]`,
		"details":   `[ WITHCOORD ] [ WITHDIST ] [ WITHHASH ]`,
	},
})
