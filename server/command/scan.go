package command

import (
	"bytes"
	"strconv"

	"cairn/encoding"
	"cairn/encoding/glob"
	"cairn/server/resp"
)

func init() {
	register("generic", []Spec{
		{Name: "scan", Arity: -2, Flags: ReadOnly, Run: scan, Summary: "Returns the next keys after a cursor."},
		{Name: "keys", Arity: 2, Flags: ReadOnly, Categories: CatDangerous, Run: keys, Summary: "Returns every key that matches a pattern."},
		{Name: "randomkey", Arity: 1, Flags: ReadOnly, Run: randomKey, Summary: "Returns a key chosen at random."},
	})
}

// maxPageBytes ends a page early, whatever COUNT asks for.
const maxPageBytes = 4 << 20

// scanPage is one call of the SCAN family: its options, and what it has found.
type scanPage struct {
	count    int64
	pattern  []byte // nil matches everything
	typeName []byte
	noValues bool

	// The items wait here, because the reply begins with the cursor that follows them.
	items   resp.Writer
	itemLen int
}

// A page starts with room for COUNT usual items, as far as a transaction has pooled memory for.
const usualItemBytes, usualPageBytes = 64, 64 << 10

// scanCursor parses a cursor. One beyond the last position ends the scan.
func scanCursor(arg []byte) (encoding.Position, error) {
	cursor, err := strconv.ParseUint(string(bytes.TrimPrefix(bytes.TrimLeft(arg, " \t"), []byte("+"))), 10, 64)
	if err != nil {
		return 0, Error("ERR invalid cursor")
	}
	return min(encoding.Position(cursor), encoding.PositionEnd), nil
}

// parseScan parses the options of a scan over a collection of the given type,
// or over the keys for None.
func parseScan(c *Call, from int, of encoding.Type) (page scanPage, err error) {
	page.count = 10
	for o := c.Options(from); o.More() && err == nil; {
		switch word := string(o.Word()); {
		case word == "count":
			if page.count, err = o.Int(); err == nil && page.count < 1 {
				err = ErrSyntax
			}
		case word == "match":
			if page.pattern, err = o.Next(); string(page.pattern) == "*" {
				page.pattern = nil
			}
		case word == "type" && of == encoding.None:
			page.typeName, err = o.Next()
		case word == "novalues" && of == encoding.Hash:
			page.noValues = true
		case word == "novalues":
			err = Error("ERR NOVALUES option can only be used in HSCAN")
		default:
			err = ErrSyntax
		}
	}
	return page, err
}

func (p *scanPage) matches(name []byte) bool { return p.pattern == nil || glob.Match(p.pattern, name) }

// add puts a copy of item on the page.
func (p *scanPage) add(c *Call, item []byte) {
	if p.itemLen++; p.itemLen == 1 {
		p.items.Swap(c.Txn.Alloc(int(min(p.count, usualPageBytes/usualItemBytes)) * usualItemBytes))
	}
	p.items.Bulk(item)
}

// full reports whether the page should end, after so many items were looked at.
func (p *scanPage) full(visited int64) bool {
	return visited >= p.count || p.items.Len() >= maxPageBytes
}

func (p *scanPage) reply(c *Call, next encoding.Position) {
	c.Reply.Array(2)
	c.Reply.BulkUint(uint64(next))
	c.Reply.Array(p.itemLen)
	c.Reply.Raw(p.items.Bytes())
}

func scan(c *Call) error {
	cursor, err := scanCursor(c.Args[1])
	if err != nil {
		return err
	}
	page, err := parseScan(c, 2, encoding.None)
	if err != nil {
		return err
	}
	c.wholeDatabase()
	prefix, _ := glob.LiteralPrefix(page.pattern)
	var visited int64
	var last, next encoding.Position
	for key := range c.Txn.Keys(c.DB, cursor, prefix) {
		// Keys may share a position, and a cursor cannot point between them.
		if key.Position != last && page.full(visited) {
			next = key.Position
			break
		}
		visited, last = visited+1, key.Position
		if !page.matches(key.Name) {
			continue
		}
		if kind := key.Type(); kind != encoding.None && (page.typeName == nil || Is(page.typeName, kind.String())) {
			page.add(c, key.Name)
		}
	}
	page.reply(c, next)
	return nil
}

func keys(c *Call) error {
	c.wholeDatabase()
	if c.Origin == FromClient {
		// A snapshot lets a long reply be counted first and then streamed.
		c.Detach()
	}
	pattern := c.Args[1]
	prefix, _ := glob.LiteralPrefix(pattern)
	c.Reply.Counted(c.Reply.Array, func() (n int) {
		for key := range c.Txn.Keys(c.DB, 0, prefix) {
			if (string(pattern) == "*" || glob.Match(pattern, key.Name)) && key.Type() != encoding.None {
				c.Reply.Bulk(key.Name)
				n++
			}
		}
		return n
	})
	return nil
}

func randomKey(c *Call) error {
	c.wholeDatabase()
	name := c.Txn.RandomKey(c.DB)
	c.Reply.BulkOrNull(name, name != nil)
	return nil
}
