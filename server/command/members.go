package command

import (
	"iter"
	"math"

	"cairn/encoding"
	"cairn/engine"
)

// scanMembers runs a scan of the collection at the first argument. Fill adds the
// members from cursor on to the page, and returns the next cursor.
func scanMembers(c *Call, of encoding.Type, fill func(v *engine.Value, cursor uint64, page *scanPage) uint64) error {
	cursor, err := scanCursor(c.Args[2])
	if err != nil {
		return err
	}
	v, err := c.Read(1).As(of)
	if err != nil {
		return err
	}
	var page scanPage
	var next uint64
	if v.Exists() {
		if page, err = parseScan(c, 3, of); err != nil {
			return err
		}
		next = fill(v, uint64(cursor), &page)
	}
	page.reply(c, encoding.Position(next))
	return nil
}

// parseRandomCount parses [COUNT [OPTION]], where the option asks for pairs.
func parseRandomCount(c *Call, option string) (count int64, paired bool, err error) {
	if len(c.Args) == 2 {
		return 1, false, nil
	}
	if count, err = IntBetween(c.Args[2], -math.MaxInt64, math.MaxInt64); err != nil {
		return 0, false, err
	}
	o := c.Options(3)
	if paired = o.Eat(option); o.More() {
		return 0, false, ErrSyntax
	}
	if paired && max(count, -count) > math.MaxInt64/2 {
		return 0, false, Error("ERR value is out of range")
	}
	return count, paired, nil
}

// maxHeldDraws bounds a negative count where the reply cannot stream, but has to
// wait for the end of its transaction.
const maxHeldDraws = 1 << 24

// randomChoice returns what a command such as SRANDMEMBER lists from a collection
// of the given size, and how many that is. A negative count allows repeats.
func randomChoice[T any](c *Call, count int64, size int, sample, draw func(int) iter.Seq[T]) (int, iter.Seq[T], error) {
	switch {
	case count >= 0 || size == 0:
		n := min(int(max(count, 0)), size)
		return n, sample(n), nil
	case -count > maxHeldDraws && c.Origin != FromClient:
		return 0, nil, Errorf("a transaction or script may draw at most %d members in one command", maxHeldDraws)
	}
	return int(-count), draw(int(-count)), nil
}
