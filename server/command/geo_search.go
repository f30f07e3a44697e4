package command

import (
	"cairn/encoding/geohash"
	"cairn/encoding/number"
	"cairn/engine/geo"
	"cairn/engine/zset"
)

func init() {
	reader := func(name string, arity int, run Handler, summary string) Spec {
		return Spec{Name: name, Arity: arity, Flags: ReadOnly, Keys: FirstKey(RO | Access), Run: run, Summary: summary}
	}
	storer := func(name string, options int, run Handler, summary string) Spec {
		target := func(word string) KeySpec { return KeySpec{Flags: OW | Update, Index: options, Keyword: word, Step: 1} }
		return Spec{
			Name: name, Arity: -options, Flags: Write | DenyOOM, Run: run, Summary: summary,
			Keys:     []KeySpec{KeyAt(1, RO|Access), target("STORE"), target("STOREDIST")},
			FindKeys: func(args [][]byte) []KeyRef { return findGeoRadiusKeys(args, options) },
		}
	}
	register("geo", []Spec{
		reader("geosearch", -7, geoSearch, "Finds the places in a circle or a box."),
		{Name: "geosearchstore", Arity: -8, Flags: Write | DenyOOM, Keys: []KeySpec{KeyAt(1, OW|Update), KeyAt(2, RO|Access)}, Run: geoSearchStore, Summary: "Stores the places in a circle or a box."},
		storer("georadius", 6, geoRadius, "Finds or stores the places around a point."),
		reader("georadius_ro", -6, geoRadius, "Finds the places around a point."),
		storer("georadiusbymember", 5, geoRadiusByMember, "Finds or stores the places around one of them."),
		reader("georadiusbymember_ro", -5, geoRadiusByMember, "Finds the places around one of them."),
	})
}

// findGeoRadiusKeys finds every target. The key specs find only the first of
// each kind, whereas the last is the one written, so access control needs this.
func findGeoRadiusKeys(args [][]byte, options int) []KeyRef {
	refs := []KeyRef{{1, RO | Access}}
	for i := options; i+1 < len(args); i++ {
		if Is(args[i], "store") || Is(args[i], "storedist") {
			i++
			refs = append(refs, KeyRef{i, OW | Update})
		}
	}
	return refs
}

// placeSearch is one run of GEOSEARCH, GEORADIUS or a variant of theirs.
type placeSearch struct {
	c   *Call
	o   Options
	set *zset.Set
	// namedShape says that options give the centre and the shape, as in GEOSEARCH.
	namedShape bool

	query  geo.Query
	centre geohash.Point
	unit   lengthUnit

	fromMember, fromPoint, byRadius, byBox bool
	withDistance, withScore, withPoint     bool

	target         int // the argument that names the key to store in, or zero
	storeDistances bool
}

func geoSearch(c *Call) error { return (&placeSearch{c: c, namedShape: true}).run(1) }

func geoSearchStore(c *Call) error { return (&placeSearch{c: c, namedShape: true, target: 1}).run(2) }

func geoRadius(c *Call) error {
	s := &placeSearch{c: c}
	return s.run(1, s.parsePoint, s.parseRadius)
}

func geoRadiusByMember(c *Call) error {
	s := &placeSearch{c: c}
	return s.run(1, func() error {
		if s.set.Len() == 0 {
			s.o.At += 3 // Redis does not look at these if the key is missing
			return nil
		}
		if err := s.parseMember(); err != nil {
			return err
		}
		return s.parseRadius()
	})
}

// run opens the source, parses the fixed arguments and the options, and searches.
func (s *placeSearch) run(source int, fixed ...func() error) (err error) {
	if s.set, err = zset.Open(s.c.Read(source)); err != nil {
		return err
	}
	defer s.set.Close()
	s.o = s.c.Options(source + 1)
	for _, parse := range fixed {
		if err := parse(); err != nil {
			return err
		}
	}
	for s.o.More() {
		if err := s.parseOption(); err != nil {
			return err
		}
	}
	if err := s.validate(); err != nil {
		return err
	}
	s.query.Area.Centre = s.centre
	if s.target != 0 {
		return s.store()
	}
	return s.reply()
}

func (s *placeSearch) parseOption() (err error) {
	o := &s.o
	takes := func(word string, arguments int) bool { return o.Left() > arguments && o.Eat(word) }
	takesTarget := !s.namedShape && s.c.Spec.Is(Write)
	switch {
	case o.Eat("withdist"):
		s.withDistance = true
	case o.Eat("withhash"):
		s.withScore = true
	case o.Eat("withcoord"):
		s.withPoint = true
	case o.Eat("asc"):
		s.query.Order = geo.NearestFirst
	case o.Eat("desc"):
		s.query.Order = geo.FarthestFirst
	case o.Eat("any"):
		s.query.Any = true
	case takes("count", 1):
		if s.query.Count, err = o.Int(); err == nil && s.query.Count <= 0 {
			return Error("ERR COUNT must be > 0")
		}
	case takesTarget && (takes("store", 1) || takes("storedist", 1)):
		s.target, s.storeDistances = o.At, Is(s.c.Args[o.At-1], "storedist")
		o.At++
	case !s.namedShape:
		return ErrSyntax
	case s.target != 0 && o.Eat("storedist"):
		s.storeDistances = true
	case !s.fromPoint && takes("frommember", 1):
		return s.parseMember()
	case !s.fromMember && takes("fromlonlat", 2):
		return s.parsePoint()
	case !s.byBox && takes("byradius", 2):
		return s.parseRadius()
	case !s.byRadius && takes("bybox", 3):
		return s.parseBox()
	default:
		return ErrSyntax
	}
	return err
}

// take returns the next n arguments, which the caller knows to exist.
func (s *placeSearch) take(n int) [][]byte {
	s.o.At += n
	return s.c.Args[s.o.At-n : s.o.At]
}

func (s *placeSearch) parseMember() error {
	var found bool
	if s.centre, found = placeOf(s.set, s.take(1)[0]); !found && s.set.Len() > 0 {
		return Error("ERR could not decode requested zset member")
	}
	s.fromMember = true
	return nil
}

func (s *placeSearch) parsePoint() (err error) {
	args := s.take(2)
	s.centre, err = parsePoint(args[0], args[1])
	s.fromPoint = true
	return err
}

func (s *placeSearch) parseRadius() (err error) {
	radius, ok := number.ParseFloat(s.take(2)[0])
	switch {
	case !ok:
		return Error("ERR need numeric radius")
	case radius < 0:
		return Error("ERR radius cannot be negative")
	}
	s.unit, err = parseLengthUnit(s.c, s.o.At-1)
	s.query.Area, s.byRadius = geohash.Circle(s.unit.meters(radius)), true
	return err
}

func (s *placeSearch) parseBox() (err error) {
	args := s.take(3)
	width, widthOK := number.ParseFloat(args[0])
	height, heightOK := number.ParseFloat(args[1])
	switch {
	case !widthOK:
		return Error("ERR need numeric width")
	case !heightOK:
		return Error("ERR need numeric height")
	case width < 0 || height < 0:
		return Error("ERR height or width cannot be negative")
	}
	s.unit, err = parseLengthUnit(s.c, s.o.At-1)
	s.query.Area, s.byBox = geohash.Box(s.unit.meters(width), s.unit.meters(height)), true
	return err
}

func (s *placeSearch) details() int { return countTrue(s.withDistance, s.withScore, s.withPoint) }

func (s *placeSearch) validate() error {
	const notWithDetails = " is not compatible with WITHDIST, WITHHASH and WITHCOORD options"
	switch {
	case s.target != 0 && s.details() > 0 && s.namedShape:
		return Error("ERR GEOSEARCHSTORE" + notWithDetails)
	case s.target != 0 && s.details() > 0:
		return Error("ERR STORE option in GEORADIUS" + notWithDetails)
	case s.namedShape && !s.fromMember && !s.fromPoint:
		return Errorf("exactly one of FROMMEMBER or FROMLONLAT can be specified for %s", s.c.Args[0])
	case s.namedShape && !s.byRadius && !s.byBox:
		return Errorf("exactly one of BYRADIUS and BYBOX can be specified for %s", s.c.Args[0])
	case s.query.Any && s.query.Count == 0:
		return Error("ERR the ANY argument requires COUNT argument")
	}
	return nil
}

func (s *placeSearch) reply() error {
	count, hits, err := geo.Search(s.set, s.query)
	if err != nil {
		return err
	}
	w := s.c.Reply
	w.Array(count)
	for hit := range hits {
		if s.details() > 0 {
			w.Array(1 + s.details())
		}
		w.Bulk(hit.Name)
		if s.withDistance {
			s.unit.reply(s.c, hit.Meters)
		}
		if s.withScore {
			w.Int(int64(hit.Score))
		}
		if s.withPoint {
			replyPoint(s.c, geohash.FromScore(hit.Score))
		}
	}
	return nil
}

func (s *placeSearch) store() error {
	if s.query.Count == 0 || s.query.Any {
		s.query.Order = geo.Unordered // it would not change which places are stored
	}
	_, hits, err := geo.Search(s.set, s.query)
	if err != nil {
		return err
	}
	result := zset.New(s.c.Txn)
	for hit := range hits {
		if s.storeDistances {
			hit.Score = s.unit.fromMeters(hit.Meters)
		}
		result.Put(hit.Name, hit.Score)
	}
	event := "georadiusstore"
	if s.namedShape {
		event = "geosearchstore"
	}
	storeZSet(s.c, s.c.Key(s.target), result, event)
	return nil
}
