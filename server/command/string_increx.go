package command

import (
	"math"
	"strconv"

	"cairn/encoding/number"
	"cairn/engine"
	"cairn/engine/str"
)

const errBoundsCross Error = "ERR LBOUND can't be greater than UBOUND"

// incrExOptions are the options of INCREX. The bare expiry is PERSIST.
type incrExOptions struct {
	byInt          int64
	byFloat        *number.Extended
	lower, upper   []byte // nil if not given; their type depends on the increment's
	saturate       bool
	expiry         expiryOption
	onlyIfNoExpiry bool
}

func (opts *incrExOptions) parse(o Options) (err error) {
	hasIncrement := false
	for o.More() && err == nil {
		hasExpiry := opts.expiry.timed() || opts.expiry.bare
		switch {
		case !hasIncrement && o.Left() > 1 && o.Eat("byint"):
			hasIncrement = true
			if opts.byInt, err = o.Int(); err != nil {
				return errNotInteger("Increment")
			}
		case !hasIncrement && o.Left() > 1 && o.Eat("byfloat"):
			hasIncrement = true
			err = opts.parseFloatIncrement(&o)
		case opts.lower == nil && o.Eat("lbound"):
			opts.lower, err = o.Next()
		case opts.upper == nil && o.Eat("ubound"):
			opts.upper, err = o.Next()
		case !opts.saturate && o.Eat("saturate"):
			opts.saturate = true
		case !opts.onlyIfNoExpiry && o.Eat("enx"):
			opts.onlyIfNoExpiry = true
		case hasExpiry || !opts.expiry.parse(&o, "persist"):
			return ErrSyntax
		}
		if opts.onlyIfNoExpiry && opts.expiry.bare {
			return ErrSyntax
		}
	}
	return err
}

func (opts *incrExOptions) parseFloatIncrement(o *Options) error {
	arg, _ := o.Next()
	increment, ok := number.ParseExtended(arg)
	switch {
	case !ok:
		return errNotFloat("Increment")
	case increment.IsInf():
		return Error("ERR BYFLOAT increment cannot be Infinity")
	}
	opts.byFloat = &increment
	return nil
}

func errNotInteger(what string) error { return Errorf("%s is not an integer or out of range", what) }

func errNotFloat(what string) error { return Errorf("%s is not a valid float", what) }

// parseCounterBounds replaces each of the bounds for which an option was given.
func parseCounterBounds[N any](opts *incrExOptions, lower, upper N, parse func([]byte) (N, bool), invalid func(string) error) (N, N, error) {
	var ok bool
	if opts.lower != nil {
		if lower, ok = parse(opts.lower); !ok {
			return lower, upper, invalid("LBOUND")
		}
	}
	if opts.upper != nil {
		if upper, ok = parse(opts.upper); !ok {
			return lower, upper, invalid("UBOUND")
		}
	}
	return lower, upper, nil
}

func (opts *incrExOptions) deadline(c *Call) (engine.Millis, error) {
	if opts.onlyIfNoExpiry && !opts.expiry.timed() {
		return 0, Error("ERR ENX flag requires an expiration")
	}
	return opts.expiry.deadline(c)
}

// store writes the new number and then its deadline, unless that has come already.
func (opts *incrExOptions) store(s str.String, text []byte, event string, deadline engine.Millis) {
	k := s.Key()
	keepsDeadline := opts.onlyIfNoExpiry && k.Deadline() != 0
	if !keepsDeadline && deadline != 0 && k.Txn().Reached(deadline) {
		deleteAndNotify(k)
		return
	}
	s.Replace(text)
	if k.Notify(engine.ClassString, event); !keepsDeadline {
		opts.expiry.apply(k, deadline)
	}
}

func incrEx(c *Call) error {
	opts := incrExOptions{byInt: 1}
	if err := opts.parse(c.Options(2)); err != nil {
		return err
	}
	if opts.byFloat != nil {
		return opts.addFloat(c)
	}
	return opts.addInt(c)
}

func (opts *incrExOptions) addInt(c *Call) error {
	lower, upper, err := parseCounterBounds(opts, math.MinInt64, math.MaxInt64, number.ParseInt, errNotInteger)
	if err != nil {
		return err
	}
	if lower > upper {
		return errBoundsCross
	}
	deadline, err := opts.deadline(c)
	if err != nil {
		return err
	}
	s, old, err := openIntCounter(c)
	if err != nil {
		return err
	}
	sum, exact := number.AddInt(old, opts.byInt)
	next := min(max(sum, lower), upper)
	if !exact {
		if next = lower; opts.byInt > 0 {
			next = upper
		}
	}
	switch {
	case !opts.saturate && (!exact || next != sum):
		next = old
	case (next-old < 0) != (next < old):
		return Error("ERR applied increment would overflow")
	default:
		opts.store(s, strconv.AppendInt(c.Txn.Alloc(number.MaxIntLen), next, 10), "incrby", deadline)
	}
	c.Reply.Array(2)
	c.Reply.Int(next)
	c.Reply.Int(next - old)
	return nil
}

func (opts *incrExOptions) addFloat(c *Call) error {
	lower, upper, err := parseCounterBounds(opts, number.MaxExtended.Neg(), number.MaxExtended, number.ParseExtended, errNotFloat)
	if err != nil {
		return err
	}
	if lower.Cmp(upper) > 0 {
		return errBoundsCross
	}
	deadline, err := opts.deadline(c)
	if err != nil {
		return err
	}
	s, old, err := openFloatCounter(c)
	if err != nil {
		return err
	}
	if old.IsInf() {
		return Error("ERR value cannot be Infinity")
	}
	next, inBounds := old.Add(*opts.byFloat)
	if next.Cmp(upper) > 0 {
		next, inBounds = upper, false
	} else if next.Cmp(lower) < 0 {
		next, inBounds = lower, false
	}
	refused := !inBounds && !opts.saturate
	if refused {
		next = old
	}
	applied, finite := next.Add(old.Neg())
	if !finite {
		return Error("ERR applied increment would be Infinity")
	}
	text := number.AppendExtended(nil, next)
	if !refused {
		opts.store(s, text, "incrbyfloat", deadline)
	}
	c.Reply.Array(2)
	c.Reply.FloatText(text)
	c.Reply.FloatText(number.AppendExtended(nil, applied))
	return nil
}
