package command

import (
	"math"
	"strconv"

	"cairn/encoding/geohash"
	"cairn/encoding/number"
	"cairn/engine/zset"
)

func init() {
	register("geo", []Spec{
		{Name: "geoadd", Arity: -5, Flags: Write | DenyOOM, Keys: FirstKey(RW | Update), Run: geoAdd, Summary: "Puts named places in a sorted set."},
		{Name: "geopos", Arity: -2, Flags: ReadOnly, Keys: FirstKey(RO | Access), Run: geoPos, Summary: "Returns the longitude and latitude of places."},
		{Name: "geohash", Arity: -2, Flags: ReadOnly, Keys: FirstKey(RO | Access), Run: geoHash, Summary: "Returns the standard geohash of places."},
		{Name: "geodist", Arity: -4, Flags: ReadOnly, Keys: FirstKey(RO | Access), Run: geoDist, Summary: "Measures the distance between two places."},
	})
}

func parsePoint(longitude, latitude []byte) (p geohash.Point, err error) {
	if p.Longitude, err = Float(longitude); err != nil {
		return p, err
	}
	if p.Latitude, err = Float(latitude); err == nil && !p.Valid() {
		err = Errorf("invalid longitude,latitude pair %s,%s", quoteDegrees(p.Longitude), quoteDegrees(p.Latitude))
	}
	return p, err
}

func quoteDegrees(degrees float64) []byte {
	if math.IsInf(degrees, 0) {
		return number.AppendFloat(nil, degrees)
	}
	return strconv.AppendFloat(nil, degrees, 'f', 6, 64)
}

// lengthUnit is a unit of length, in meters.
type lengthUnit float64

func parseLengthUnit(c *Call, index int) (lengthUnit, error) {
	switch string(c.Word(index)) {
	case "m":
		return 1, nil
	case "km":
		return 1000, nil
	case "ft":
		return 0.3048, nil
	case "mi":
		return 1609.34, nil
	}
	return 0, Error("ERR unsupported unit provided. please use M, KM, FT, MI")
}

func (u lengthUnit) meters(length float64) float64 { return length * float64(u) }

func (u lengthUnit) fromMeters(meters float64) float64 { return meters / float64(u) }

// reply writes a distance to four decimal places, as a string in both protocols.
func (u lengthUnit) reply(c *Call, meters float64) {
	var text [32]byte
	c.Reply.Bulk(strconv.AppendFloat(text[:0], math.RoundToEven(u.fromMeters(meters)*1e4)/1e4, 'f', 4, 64))
}

func replyPoint(c *Call, p geohash.Point) {
	c.Reply.Array(2)
	c.Reply.Float(p.Longitude)
	c.Reply.Float(p.Latitude)
}

func placeOf(set *zset.Set, name []byte) (geohash.Point, bool) {
	score, found := set.Score(name)
	return geohash.FromScore(score), found
}

func geoAdd(c *Call) error {
	var opts zset.AddOptions
	countChanged := false
	o := c.Options(2)
	for more := true; more; {
		switch {
		case o.Eat("nx"):
			opts.OnlyNew = true
		case o.Eat("xx"):
			opts.OnlyExisting = true
		case o.Eat("ch"):
			countChanged = true
		default:
			more = false
		}
	}
	if !o.More() || o.Left()%3 != 0 || opts.OnlyNew && opts.OnlyExisting {
		return ErrSyntax
	}
	places := make([]scoredName, 0, o.Left()/3)
	for args := o.Rest(); len(args) > 0; args = args[3:] {
		p, err := parsePoint(args[0], args[1])
		if err != nil {
			return err
		}
		places = append(places, scoredName{name: args[2], score: p.Score()})
	}
	return addScored(c, c.Key(1), places, opts, countChanged)
}

func geoPos(c *Call) error {
	return readZSet(c, func(set *zset.Set) {
		c.Reply.Array(len(c.Args) - 2)
		for _, name := range c.Args[2:] {
			if p, found := placeOf(set, name); found {
				replyPoint(c, p)
			} else {
				c.Reply.NullArray()
			}
		}
	})
}

func geoHash(c *Call) error {
	return readZSet(c, func(set *zset.Set) {
		c.Reply.Array(len(c.Args) - 2)
		for _, name := range c.Args[2:] {
			p, found := placeOf(set, name)
			c.Reply.BulkOrNull(p.AppendText(make([]byte, 0, 16)), found)
		}
	})
}

func geoDist(c *Call) (err error) {
	unit := lengthUnit(1)
	if len(c.Args) > 5 {
		return ErrSyntax
	}
	if len(c.Args) == 5 {
		if unit, err = parseLengthUnit(c, 4); err != nil {
			return err
		}
	}
	return readZSet(c, func(set *zset.Set) {
		from, foundFrom := placeOf(set, c.Args[2])
		if to, foundTo := placeOf(set, c.Args[3]); foundFrom && foundTo {
			unit.reply(c, geohash.Distance(from, to))
		} else {
			c.Reply.Null()
		}
	})
}
