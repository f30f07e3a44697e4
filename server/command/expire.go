package command

import (
	"math"

	"cairn/engine"
)

func init() {
	setter := func(name string, unit timeUnit, summary string) Spec {
		return Spec{Name: name, Arity: -3, Flags: Write | Fast, Keys: FirstKey(RW | Update), Run: unit.expire, Summary: summary}
	}
	getter := func(name string, unit timeUnit, summary string) Spec {
		return Spec{Name: name, Arity: 2, Flags: ReadOnly | Fast, Keys: FirstKey(RO | Access), Run: unit.ttl, Summary: summary}
	}
	register("generic", []Spec{
		setter("expire", inSeconds, "Makes a key expire after some seconds."),
		setter("pexpire", inMillis, "Makes a key expire after some milliseconds."),
		setter("expireat", atSeconds, "Makes a key expire at a Unix time in seconds."),
		setter("pexpireat", atMillis, "Makes a key expire at a Unix time in milliseconds."),
		getter("ttl", inSeconds, "Returns the seconds that a key has left."),
		getter("pttl", inMillis, "Returns the milliseconds that a key has left."),
		getter("expiretime", atSeconds, "Returns a key's deadline as a Unix time in seconds."),
		getter("pexpiretime", atMillis, "Returns a key's deadline as a Unix time in milliseconds."),
		{Name: "persist", Arity: 2, Flags: Write | Fast, Keys: FirstKey(RW | Update), Run: persist, Summary: "Removes a key's deadline."},
	})
}

// timeUnit is one of the four ways in which commands state a deadline.
type timeUnit struct {
	millis   int64
	absolute bool
}

var (
	inSeconds = timeUnit{1000, false}
	inMillis  = timeUnit{1, false}
	atSeconds = timeUnit{1000, true}
	atMillis  = timeUnit{1, true}
)

// timeUnitOf returns the unit of the option EX, PX, EXAT or PXAT, in lower case.
func timeUnitOf(word []byte) (unit timeUnit, ok bool) {
	switch string(word) {
	case "ex":
		return inSeconds, true
	case "px":
		return inMillis, true
	case "exat":
		return atSeconds, true
	case "pxat":
		return atMillis, true
	}
	return timeUnit{}, false
}

func (u timeUnit) base(c *Call) engine.Millis {
	if u.absolute {
		return 0
	}
	return c.Txn.Now()
}

// deadline converts n, which may be negative, unless that overflows. A result
// before 1970 becomes 1, which has passed just as well and does not mean never.
func (u timeUnit) deadline(c *Call, n int64) (engine.Millis, error) {
	if n > math.MaxInt64/u.millis || n < math.MinInt64/u.millis || n*u.millis > math.MaxInt64-u.base(c) {
		return 0, errExpireTime(c)
	}
	return max(n*u.millis+u.base(c), 1), nil
}

func errExpireTime(c *Call) error { return Errorf("invalid expire time in '%s' command", c.Spec.Name) }

// expireCondition is a set of the options NX, XX, GT and LT.
type expireCondition uint8

const (
	ifNoDeadline expireCondition = 1 << iota
	ifDeadline
	ifLater
	ifEarlier
)

// expireConditionOf returns the condition that a word in lower case names, or zero.
func expireConditionOf(word []byte) expireCondition {
	switch string(word) {
	case "nx":
		return ifNoDeadline
	case "xx":
		return ifDeadline
	case "gt":
		return ifLater
	case "lt":
		return ifEarlier
	}
	return 0
}

// allows reports whether current may be replaced. No deadline is the latest.
func (e expireCondition) allows(current, next engine.Millis) bool {
	if current == 0 {
		return e&(ifDeadline|ifLater) == 0
	}
	return e&ifNoDeadline == 0 && (e&ifLater == 0 || next > current) && (e&ifEarlier == 0 || next < current)
}

func parseExpireConditions(c *Call) (all expireCondition, err error) {
	for i := 3; i < len(c.Args); i++ {
		condition := expireConditionOf(c.Word(i))
		if condition == 0 {
			return 0, Errorf("Unsupported option %s", Excerpt(c.Args[i]))
		}
		all |= condition
	}
	switch {
	case all&ifNoDeadline != 0 && all != ifNoDeadline:
		return 0, Error("ERR NX and XX, GT or LT options at the same time are not compatible")
	case all&ifLater != 0 && all&ifEarlier != 0:
		return 0, Error("ERR GT and LT options at the same time are not compatible")
	}
	return all, nil
}

func (u timeUnit) expire(c *Call) error {
	condition, err := parseExpireConditions(c)
	if err != nil {
		return err
	}
	n, err := Int(c.Args[2])
	if err != nil {
		return err
	}
	deadline, err := u.deadline(c, n)
	if err != nil {
		return err
	}
	k := c.Key(1)
	allowed := k.Exists() && condition.allows(k.Deadline(), deadline)
	if allowed {
		expireKey(k, deadline)
	}
	c.Reply.Flag(allowed)
	return nil
}

// expireKey gives an existing key a deadline, or deletes it if that has come.
func expireKey(k *engine.Key, deadline engine.Millis) {
	if k.Txn().Reached(deadline) {
		k.Delete()
		k.Notify(engine.ClassGeneric, "del")
		return
	}
	k.SetDeadline(deadline)
	k.Notify(engine.ClassGeneric, "expire")
}

func (u timeUnit) ttl(c *Call) error {
	switch k := c.Read(1); {
	case !k.Exists():
		c.Reply.Int(-2)
	case k.Deadline() == 0:
		c.Reply.Int(-1)
	default:
		left := uint64(max(k.Deadline()-u.base(c), 0))
		c.Reply.Int(int64((left + uint64(u.millis)/2) / uint64(u.millis)))
	}
	return nil
}

func persist(c *Call) error {
	c.Reply.Flag(persistKey(c.Key(1)))
	return nil
}

// persistKey removes a key's deadline, and reports whether it had one.
func persistKey(k *engine.Key) bool {
	if k.Deadline() == 0 {
		return false
	}
	k.SetDeadline(0)
	k.Notify(engine.ClassGeneric, "persist")
	return true
}
