package command

import (
	"bytes"
	"cmp"
	"math"

	"cairn/encoding"
	"cairn/engine"
	"cairn/engine/stream"
	"cairn/server/resp"
)

func init() {
	register("stream", []Spec{
		{Name: "xlen", Arity: 2, Flags: ReadOnly | Fast, Keys: FirstKey(RO), Run: xlen, Summary: "Counts the entries of a stream."},
		{Name: "xrange", Arity: -4, Flags: ReadOnly, Keys: FirstKey(RO | Access), Run: streamRange(false), Summary: "Returns the entries between two IDs."},
		{Name: "xrevrange", Arity: -4, Flags: ReadOnly, Keys: FirstKey(RO | Access), Run: streamRange(true), Summary: "Returns the entries between two IDs, newest first."},
		{Name: "xdel", Arity: -3, Flags: Write | Fast, Keys: FirstKey(RW | Delete), Run: xdel, Summary: "Removes entries by ID."},
		{Name: "xdelex", Arity: -5, Flags: Write | Fast, Keys: FirstKey(RW | Delete), Run: xdelex, Summary: "Removes entries by ID, with a rule for the groups that refer to them."},
		{Name: "xackdel", Arity: -6, Flags: Write | Fast, Keys: FirstKey(RW | Update | Delete), Run: xackdel, Summary: "Acknowledges entries for a group, and removes them."},
		{Name: "xsetid", Arity: -3, Flags: Write | DenyOOM | Fast, Keys: FirstKey(RW | Update), Run: xsetid, Summary: "Sets a stream's last ID and counters."},
	})
}

const errStreamID Error = "ERR Invalid stream ID specified as stream command argument"

// openStream returns the stream at a key, which is empty if there is none.
func openStream(k *engine.Key) (*stream.Stream, error) {
	v, err := k.As(encoding.Stream)
	if err != nil {
		return nil, err
	}
	return stream.Open(v), nil
}

// openExistingStream is openStream for a command that needs the key to exist.
func openExistingStream(k *engine.Key) (*stream.Stream, error) {
	if !k.Exists() {
		return nil, ErrNoSuchKey
	}
	return openStream(k)
}

// unwatched wraps a command whose writes, as in Redis, do not count as changes
// for WATCH and client caches.
func unwatched(run Handler) Handler {
	return func(c *Call) (err error) {
		c.Txn.Silently(func() { err = run(c) })
		return err
	}
}

func parseStreamID(arg []byte) (stream.ID, error) {
	id, ok := stream.ParseID(arg, 0)
	if !ok {
		return id, errStreamID
	}
	return id, nil
}

func parseStreamIDs(args [][]byte) (ids []stream.ID, err error) {
	ids = make([]stream.ID, len(args))
	for i := 0; i < len(args) && err == nil; i++ {
		ids[i], err = parseStreamID(args[i])
	}
	return ids, err
}

// parseStreamBound also takes "-" and "+" for the least and greatest ID.
func parseStreamBound(arg []byte, missingSeq uint64) (stream.ID, error) {
	switch id, ok := stream.ParseID(arg, missingSeq); {
	case ok:
		return id, nil
	case string(arg) == "-":
		return stream.ID{}, nil
	case string(arg) == "+":
		return stream.MaxID, nil
	}
	return stream.ID{}, errStreamID
}

// parseIntervalEnd reads one end of an interval. If "(" excludes it, the result
// is one step inwards.
func parseIntervalEnd(arg []byte, missingSeq uint64, inwards func(stream.ID) (stream.ID, bool), stuck error) (stream.ID, error) {
	text, excluded := bytes.CutPrefix(arg, []byte("("))
	if !excluded {
		return parseStreamBound(arg, missingSeq)
	}
	id, ok := stream.ParseID(text, missingSeq)
	if !ok {
		return id, errStreamID
	}
	if id, ok = inwards(id); !ok {
		return id, stuck
	}
	return id, nil
}

func parseFirstID(arg []byte) (stream.ID, error) {
	return parseIntervalEnd(arg, 0, stream.ID.Next, Error("ERR invalid start ID for the interval"))
}

func parseIDInterval(firstArg, lastArg []byte) (first, last stream.ID, err error) {
	first, firstErr := parseFirstID(firstArg)
	last, lastErr := parseIntervalEnd(lastArg, math.MaxUint64, stream.ID.Prev, Error("ERR invalid end ID for the interval"))
	return first, last, cmp.Or(firstErr, lastErr)
}

func writeStreamID(w *resp.Writer, id stream.ID) {
	var text [len("18446744073709551615-18446744073709551615")]byte
	w.Bulk(id.Append(text[:0]))
}

// writeEntry starts an array with an entry's ID and fields, and room for extra
// elements.
func writeEntry(w *resp.Writer, e stream.Entry, extra int) {
	w.Array(2 + extra)
	writeStreamID(w, e.ID)
	w.Array(e.Len())
	for field := range e.Fields() {
		w.Bulk(field)
	}
}

func writeEntries(w *resp.Writer, span stream.Span) {
	w.Array(span.Len())
	for e := range span.Entries() {
		writeEntry(w, e, 0)
	}
}

// writeEntriesByID writes a null in place of the fields of an entry that is gone.
func writeEntriesByID(w *resp.Writer, s *stream.Stream, ids []stream.ID) {
	w.Array(len(ids))
	for _, id := range ids {
		if e, ok := s.Get(id); ok {
			writeEntry(w, e, 0)
			continue
		}
		w.Array(2)
		writeStreamID(w, id)
		w.NullArray()
	}
}

func xlen(c *Call) error {
	s, err := openStream(c.Read(1))
	if err != nil {
		return err
	}
	defer s.Close()
	c.Reply.Count(s.Len())
	return nil
}

func streamRange(reversed bool) Handler {
	firstAt, lastAt := 2, 3
	if reversed {
		firstAt, lastAt = 3, 2
	}
	return func(c *Call) error {
		first, last, err := parseIDInterval(c.Args[firstAt], c.Args[lastAt])
		count := int64(math.MaxInt64)
		for o := c.Options(4); o.More() && err == nil; {
			if !o.Eat("count") {
				return ErrSyntax
			}
			count, err = o.Int()
		}
		if err != nil {
			return err
		}
		s, err := openStream(c.Read(1))
		if err != nil {
			return err
		}
		defer s.Close()
		if count <= 0 && s.Exists() {
			c.Reply.NullArray()
			return nil
		}
		span := s.Range(first, last)
		if reversed {
			span = span.Reverse()
		}
		writeEntries(c.Reply, span.Limit(int(max(count, 0))))
		return nil
	}
}

func xdel(c *Call) error {
	s, err := openStream(c.Key(1))
	if err != nil {
		return err
	}
	defer s.Close()
	ids, err := parseStreamIDs(c.Args[2:])
	if err != nil && s.Exists() {
		return err
	}
	before := s.Len()
	for _, id := range ids {
		s.Delete(id, stream.KeepRefs)
	}
	saveDeletions(s, before)
	c.Reply.Count(before - s.Len())
	return nil
}

func saveDeletions(s *stream.Stream, lenBefore int) {
	if s.Len() < lenBefore {
		s.Save()
		s.Key().Notify(engine.ClassStream, "xdel")
	}
}

func parseRefs(word []byte) (stream.Refs, bool) {
	switch string(word) {
	case "keepref":
		return stream.KeepRefs, true
	case "delref":
		return stream.DeleteRefs, true
	case "acked":
		return stream.OnlyAcked, true
	}
	return stream.KeepRefs, false
}

// takeIDs takes what follows the keyword IDS: a number, and that many IDs.
func (o *Options) takeIDs(badNumber, tooFew Error) ([][]byte, error) {
	arg, _ := o.Next()
	n, err := IntAtLeast(arg, 1, badNumber)
	if err != nil {
		return nil, err
	}
	if n > int64(o.Left()) {
		return nil, tooFew
	}
	ids := o.Rest()[:n]
	o.At += len(ids)
	return ids, nil
}

// parseDeletion reads the options that XDELEX and XACKDEL share.
func parseDeletion(o Options) (refs stream.Refs, ids [][]byte, err error) {
	for hasRefs := false; o.More() && err == nil; {
		word := o.Word()
		switch named, isRefs := parseRefs(word); {
		case isRefs && !hasRefs:
			refs, hasRefs = named, true
		case string(word) == "ids" && o.More():
			ids, err = o.takeIDs("ERR Number of IDs must be a positive integer", "ERR The `numids` parameter must match the number of arguments")
		default:
			err = ErrSyntax
		}
	}
	if err == nil && ids == nil {
		err = ErrSyntax
	}
	return refs, ids, err
}

// deleteEach replies with the outcome of remove for each ID that the options
// list. If there is nothing to remove from, the IDs are not even parsed.
func deleteEach(c *Call, s *stream.Stream, o Options, present bool, remove func(stream.ID, stream.Refs) stream.Outcome) error {
	refs, args, err := parseDeletion(o)
	if err != nil {
		return err
	}
	ids, err := parseStreamIDs(args)
	if err != nil && present {
		return err
	}
	before := s.Len()
	c.Reply.Array(len(ids))
	c.Txn.Silently(func() {
		for _, id := range ids {
			outcome := stream.Missing
			if present {
				outcome = remove(id, refs)
			}
			c.Reply.Count(int(outcome))
		}
	})
	saveDeletions(s, before)
	return nil
}

func xdelex(c *Call) error {
	s, err := openStream(c.Key(1))
	if err != nil {
		return err
	}
	defer s.Close()
	return deleteEach(c, s, c.Options(2), s.Exists(), s.Delete)
}

func xackdel(c *Call) error {
	s, err := openStream(c.Read(1))
	if err != nil {
		return err
	}
	defer s.Close()
	return deleteEach(c, s, c.Options(3), s.HasGroup(c.Args[2]), func(id stream.ID, refs stream.Refs) stream.Outcome {
		return s.AckDelete(c.Args[2], id, refs)
	})
}

// streamCounters holds the arguments of XSETID.
type streamCounters struct {
	lastID, maxDeletedID stream.ID
	entriesAdded         int64 // negative if not given
}

func parseStreamCounters(c *Call) (set streamCounters, err error) {
	set.entriesAdded = -1
	set.lastID, err = parseStreamID(c.Args[2])
	for o := c.Options(3); o.More() && err == nil; {
		switch {
		case o.Left() < 2:
			err = ErrSyntax
		case o.Eat("entriesadded"):
			if set.entriesAdded, err = o.Int(); set.entriesAdded < 0 {
				err = Error("ERR entries_added must be positive")
			}
		case o.Eat("maxdeletedid"):
			arg, _ := o.Next()
			if set.maxDeletedID, err = parseStreamID(arg); err == nil && set.lastID.Less(set.maxDeletedID) {
				err = Error("ERR The ID specified in XSETID is smaller than the provided max_deleted_entry_id")
			}
		default:
			err = ErrSyntax
		}
	}
	return set, err
}

func xsetid(c *Call) error {
	set, err := parseStreamCounters(c)
	if err != nil {
		return err
	}
	s, err := openExistingStream(c.Key(1))
	if err != nil {
		return err
	}
	defer s.Close()
	switch {
	case set.lastID.Less(s.MaxDeletedID):
		return Error("ERR The ID specified in XSETID is smaller than current max_deleted_entry_id")
	case set.lastID.Less(s.NewestID()):
		return Error("ERR The ID specified in XSETID is smaller than the target stream top item")
	case set.entriesAdded >= int64(s.Len()):
		s.EntriesAdded = set.entriesAdded
	case set.entriesAdded >= 0:
		return Error("ERR The entries_added specified in XSETID is smaller than the target stream length")
	}
	s.LastID, s.MaxDeletedID = set.lastID, cmp.Or(set.maxDeletedID, s.MaxDeletedID)
	c.Txn.Silently(s.Save)
	s.Key().Notify(engine.ClassStream, "xsetid")
	c.Reply.OK()
	return nil
}
