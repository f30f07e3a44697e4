package command

import (
	"bytes"
	"cmp"
	"errors"

	"cairn/engine"
	"cairn/engine/stream"
)

func init() {
	const adds = Write | DenyOOM | Fast
	register("stream", []Spec{
		{Name: "xadd", Arity: -5, Flags: adds, Keys: FirstKey(RW | Update), Run: xadd, Summary: "Adds an entry at the end of a stream, and may trim it."},
		{Name: "xtrim", Arity: -4, Flags: Write, Keys: FirstKey(RW | Delete), Run: xtrim, Summary: "Removes a stream's oldest entries."},
		{Name: "xcfgset", Arity: -2, Flags: Write | Fast, Keys: FirstKey(RW | Update), Run: unwatched(xcfgset), Summary: "Sets how long and how many idempotent adds a stream remembers."},
		{Name: "xidmprecord", Arity: 5, Flags: adds, Keys: FirstKey(RW | Update), Run: unwatched(xidmprecord), Summary: "Marks an existing entry as the result of an idempotent add."},
	})
}

// trimOptions holds the options that XADD and XTRIM share.
type trimOptions struct {
	stream.Trim
	hasBound, hasLimit, hasRefs bool
}

// parse takes the arguments of the option that word names, if it is one of these.
func (t *trimOptions) parse(word []byte, o *Options) (known bool, err error) {
	if refs, ok := parseRefs(word); ok && !t.hasRefs {
		t.Refs, t.hasRefs = refs, true
		return true, nil
	}
	switch {
	case !o.More():
		return false, nil
	case string(word) == "maxlen", string(word) == "minid":
		return true, t.parseBound(string(word) == "minid", o)
	case string(word) == "limit":
		limit, err := o.Int()
		if limit < 0 {
			return true, Error("ERR The LIMIT argument must be >= 0.")
		}
		t.Limit, t.hasLimit = int(limit), true
		return true, err
	}
	return false, nil
}

func (t *trimOptions) parseBound(byID bool, o *Options) (err error) {
	if t.hasBound {
		return Error("ERR syntax error, MAXLEN and MINID options at the same time are not compatible")
	}
	t.hasBound, t.ByID = true, byID
	if o.Left() >= 2 && !o.Eat("=") {
		t.Approximate = o.Eat("~")
	}
	arg, _ := o.Next()
	if byID {
		t.MinID, err = parseStreamID(arg)
		return err
	}
	maxLen, err := Int(arg)
	if maxLen < 0 {
		return Error("ERR The MAXLEN argument must be >= 0.")
	}
	t.MaxLen = int(maxLen)
	return err
}

// finish checks the options against each other, and fills in the default limit.
func (t *trimOptions) finish(c *Call, needsBound bool) error {
	switch {
	case t.Limit > 0 && !t.hasBound:
		return Error("ERR syntax error, LIMIT cannot be used without specifying a trimming strategy")
	case needsBound && !t.hasBound:
		return Error("ERR syntax error, XTRIM must be called with a trimming strategy")
	case c.Origin == FromReplay:
		// The other server has already worked out how much goes.
		t.Limit = 0
	case t.hasLimit && !t.Approximate:
		return Error("ERR syntax error, LIMIT cannot be used without the special ~ option")
	case !t.hasLimit && t.Approximate:
		t.Limit = stream.DefaultTrimLimit(c.Txn.Limits().StreamNodeEntries)
	}
	return nil
}

func xtrim(c *Call) error {
	var t trimOptions
	for o := c.Options(2); o.More(); {
		if known, err := t.parse(o.Word(), &o); err != nil {
			return err
		} else if !known {
			return ErrSyntax
		}
	}
	if err := t.finish(c, true); err != nil {
		return err
	}
	s, err := openStream(c.Key(1))
	if err != nil {
		return err
	}
	defer s.Close()
	removed := s.Trim(t.Trim)
	if removed > 0 {
		s.Save()
		s.Key().Notify(engine.ClassStream, "xtrim")
	}
	c.Reply.Count(removed)
	return nil
}

// streamAdd holds the arguments of XADD.
type streamAdd struct {
	trim     trimOptions
	noCreate bool
	// producer is set for an idempotent add, and token unless the fields give it.
	producer, token []byte
	id              stream.Proposal
	fields          [][]byte
}

func (a *streamAdd) parse(c *Call) error {
	o := c.Options(2)
	for known := true; known && o.More(); {
		var err error
		if known, err = a.parseOption(&o); err == nil && !known {
			a.id, err = parseProposal(c.Args[o.At-1])
		}
		if err != nil {
			return err
		}
	}
	// Another server's commands carry the ID that it chose.
	if a.producer != nil && a.id.HasMs && c.Origin != FromReplay {
		return Error("ERR syntax error, IDMP/IDMPAUTO can be used only with auto-generated IDs")
	}
	if err := a.trim.finish(c, false); err != nil {
		return err
	}
	if a.fields = o.Rest(); len(a.fields) == 0 || len(a.fields)%2 != 0 {
		return c.Spec.ArityError()
	}
	if a.id.HasSeq && a.id.IsZero() {
		return Error("ERR The ID specified in XADD must be greater than 0-0")
	}
	return nil
}

func (a *streamAdd) parseOption(o *Options) (known bool, err error) {
	switch word := o.Word(); {
	case string(word) == "nomkstream":
		a.noCreate = true
		return true, nil
	case string(word) == "idmpauto" && o.More():
		return true, a.parseProducer("IDMPAUTO", o)
	case string(word) == "idmp" && o.Left() >= 2:
		err = a.parseProducer("IDMP", o)
		if a.token, _ = o.Next(); err == nil && len(a.token) == 0 {
			err = Error("ERR syntax error, IDMP requires a non-empty idempotent ID")
		}
		return true, err
	default:
		return a.trim.parse(word, o)
	}
}

func (a *streamAdd) parseProducer(option string, o *Options) error {
	if a.producer != nil {
		return Error("ERR syntax error, IDMP/IDMPAUTO specified multiple times")
	}
	if a.producer, _ = o.Next(); len(a.producer) == 0 {
		return Errorf("syntax error, %s requires a non-empty producer ID", option)
	}
	return nil
}

// parseProposal reads "*", "ms-*" or a whole ID.
func parseProposal(arg []byte) (stream.Proposal, error) {
	if string(arg) == "*" {
		return stream.Proposal{}, nil
	}
	if ms, seq, _ := bytes.Cut(arg, []byte("-")); string(seq) == "*" {
		id, err := parseStreamID(ms)
		return stream.Proposal{ID: id, HasMs: true}, err
	}
	id, err := parseStreamID(arg)
	return stream.Proposal{ID: id, HasMs: true, HasSeq: true}, err
}

func xadd(c *Call) error {
	var a streamAdd
	if err := a.parse(c); err != nil {
		return err
	}
	s, err := openStream(c.Key(1))
	if err != nil {
		return err
	}
	defer s.Close()
	if a.noCreate && !s.Exists() {
		c.Reply.Null()
		return nil
	}
	var ledger *stream.Ledger
	if a.producer != nil {
		ledger = s.Ledger()
		defer ledger.Close()
		if a.token == nil {
			a.token = stream.ContentToken(a.fields)
		}
		if id, seen := ledger.Find(a.producer, a.token, c.Txn.Now()); seen && c.Origin != FromReplay {
			ledger.Duplicates++
			c.Txn.Silently(ledger.Save)
			writeStreamID(c.Reply, id)
			return nil
		}
	}
	id, err := s.NextID(a.id, c.Txn.Now())
	if errors.Is(err, stream.ErrIDsExhausted) {
		return Error("ERR The stream has exhausted the last possible ID, unable to add more items")
	} else if err != nil {
		return Error("ERR The ID specified in XADD is equal or smaller than the target stream top item")
	}
	s.Append(id, a.fields)
	if ledger != nil {
		ledger.Record(stream.Receipt{Producer: a.producer, Token: a.token, ID: id})
		ledger.Save()
	}
	trimmed := a.trim.hasBound && s.Trim(a.trim.Trim) > 0
	s.Save()
	s.Key().Notify(engine.ClassStream, "xadd")
	if trimmed {
		s.Key().Notify(engine.ClassStream, "xtrim")
	}
	writeStreamID(c.Reply, id)
	return nil
}

// parseRetention reads the options of XCFGSET. What they leave out is zero.
func parseRetention(o Options) (r stream.Retention, err error) {
	const maxSeconds, maxPerProducer = 86400, 10000
	take := func(setting *int, name string, most int64, unit string) error {
		if *setting != 0 {
			return Errorf("%s specified multiple times", name)
		}
		n, err := o.Int()
		if err == nil && (n < 1 || n > most) {
			return Errorf("%s must be between 1 and %d %s", name, most, unit)
		}
		*setting = int(n)
		return err
	}
	if !o.More() {
		return r, Error("ERR At least one parameter must be specified")
	}
	for o.More() && err == nil {
		switch {
		case o.Left() < 2:
			err = ErrSyntax
		case o.Eat("idmp-duration"):
			err = take(&r.Seconds, "IDMP-DURATION", maxSeconds, "seconds")
		case o.Eat("idmp-maxsize"):
			err = take(&r.PerProducer, "IDMP-MAXSIZE", maxPerProducer, "entries")
		default:
			err = ErrSyntax
		}
	}
	return r, err
}

func xcfgset(c *Call) error {
	s, err := openExistingStream(c.Key(1))
	if err != nil {
		return err
	}
	defer s.Close()
	r, err := parseRetention(c.Options(2))
	if err != nil {
		return err
	}
	r.Seconds, r.PerProducer = cmp.Or(r.Seconds, s.Retention.Seconds), cmp.Or(r.PerProducer, s.Retention.PerProducer)
	if r != s.Retention {
		s.Retention = r
		ledger := s.Ledger()
		defer ledger.Close()
		ledger.Clear()
		ledger.Save()
		s.Save()
	}
	c.Reply.OK()
	return nil
}

func xidmprecord(c *Call) error {
	id, err := parseStreamID(c.Args[4])
	receipt := stream.Receipt{Producer: c.Args[2], Token: c.Args[3], ID: id}
	switch {
	case err != nil:
		return err
	case len(receipt.Producer) == 0:
		return Error("ERR producer ID must be non-empty")
	case len(receipt.Token) == 0:
		return Error("ERR idempotent ID must be non-empty")
	}
	s, err := openExistingStream(c.Key(1))
	if err != nil {
		return err
	}
	defer s.Close()
	if !s.Has(id) {
		return Error("ERR No such message in stream")
	}
	ledger := s.Ledger()
	defer ledger.Close()
	switch known, seen := ledger.Find(receipt.Producer, receipt.Token, c.Txn.Now()); {
	case seen && known == id:
	case seen && c.Origin != FromReplay:
		return Error("ERR IID already exists for this producer with a different stream ID")
	default:
		ledger.Record(receipt)
		ledger.Save()
		s.Save()
	}
	c.Reply.OK()
	return nil
}
