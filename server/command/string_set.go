package command

import (
	"fmt"
	"math"

	"cairn/engine"
	"cairn/engine/str"
)

func init() {
	pairs := func(flags KeyFlags) []KeySpec { return []KeySpec{{Flags: flags, Index: 1, Last: -1, Step: 2}} }
	const adds = Write | DenyOOM
	register("string", []Spec{
		{Name: "set", Arity: -3, Flags: adds, Keys: FirstKey(RW | Access | Update | VariableFlags), FindKeys: findSetKey, Run: setString, Summary: "Stores a string in place of any value, with an optional condition and deadline."},
		{Name: "setnx", Arity: 3, Flags: adds | Fast, Keys: FirstKey(OW | Insert), Run: setNX, Summary: "Stores a string if the key is free."},
		{Name: "setex", Arity: 4, Flags: adds, Keys: FirstKey(OW | Update), Run: inSeconds.setEx, Summary: "Stores a string that expires after some seconds."},
		{Name: "psetex", Arity: 4, Flags: adds, Keys: FirstKey(OW | Update), Run: inMillis.setEx, Summary: "Stores a string that expires after some milliseconds."},
		{Name: "getset", Arity: 3, Flags: adds | Fast, Keys: FirstKey(RW | Access | Update), Run: getSet, Summary: "Stores a string and returns the one that it replaces."},
		{Name: "mset", Arity: -3, Flags: adds, Keys: pairs(OW | Update), Run: mset, Summary: "Stores several strings."},
		{Name: "msetnx", Arity: -3, Flags: adds, Keys: pairs(OW | Insert), Run: msetNX, Summary: "Stores several strings if all their keys are free."},
		{Name: "msetex", Arity: -4, Flags: adds, Keys: []KeySpec{{Flags: OW | Update, Index: 1, Counted: true, Step: 2}}, Run: msetEx, Summary: "Stores several strings under one condition and deadline."},
		{Name: "delex", Arity: -2, Flags: Write | Fast, Keys: FirstKey(RW | Delete | VariableFlags), FindKeys: findDelExKey, Run: delEx, Summary: "Removes a key, if asked only when its string passes a comparison."},
		{Name: "digest", Arity: 2, Flags: ReadOnly | Fast, Keys: FirstKey(RO | Access), Run: digest, Summary: "Returns the hash of a string that IFDEQ and IFDNE compare."},
	})
}

// The uses of a command's only key, shared so that finding one does not allocate.
var (
	keyRead             = []KeyRef{{1, RO | Access}}
	keyReadAndUpdated   = []KeyRef{{1, RW | Access | Update}}
	keyOverwritten      = []KeyRef{{1, OW | Update}}
	keyTestedAndUpdated = []KeyRef{{1, RW | Update}}
	keyDeleted          = []KeyRef{{1, RM | Delete}}
	keyTestedAndDeleted = []KeyRef{{1, RW | Delete}}
)

func findSetKey(args [][]byte) []KeyRef {
	use := keyOverwritten
	for _, arg := range args[3:] {
		if Is(arg, "get") {
			return keyReadAndUpdated
		}
		if len(arg) > 2 && Is(arg[:2], "if") {
			use = keyTestedAndUpdated
		}
	}
	return use
}

func findDelExKey(args [][]byte) []KeyRef {
	if len(args) == 2 {
		return keyDeleted
	}
	return keyTestedAndDeleted
}

// expiryOption is one of EX, PX, EXAT and PXAT with its argument, or the bare
// word, KEEPTTL or PERSIST, that a command takes in their place.
type expiryOption struct {
	unit timeUnit
	arg  []byte
	bare bool
}

func (e *expiryOption) timed() bool { return e.unit != timeUnit{} }

// parse takes the next option if it is an expiry, and no other kind was given.
func (e *expiryOption) parse(o *Options, bareWord string) bool {
	if !e.timed() && o.Eat(bareWord) {
		e.bare = true
		return true
	}
	unit, ok := timeUnitOf(o.call.Word(o.At))
	if !ok || o.Left() < 2 || e.bare || e.timed() && unit != e.unit {
		return false
	}
	e.unit, e.arg = unit, o.Rest()[1]
	o.At += 2
	return true
}

// deadline checks the argument. It returns zero unless the option is timed.
func (e *expiryOption) deadline(c *Call) (engine.Millis, error) {
	if !e.timed() {
		return 0, nil
	}
	n, err := Int(e.arg)
	if err != nil {
		return 0, err
	}
	if n <= 0 {
		return 0, errExpireTime(c)
	}
	return e.unit.deadline(c, n)
}

// apply changes an existing key's deadline, taking the bare word for PERSIST.
func (e *expiryOption) apply(k *engine.Key, deadline engine.Millis) {
	if e.timed() {
		expireKey(k, deadline)
	} else if e.bare {
		persistKey(k)
	}
}

// keyTest is a kind of condition on a key.
type keyTest uint8

const (
	noTest keyTest = iota
	testAbsent
	testPresent
	// The rest compare the key's string with an operand.
	testEqual
	testNotEqual
	testDigestEqual
	testDigestNotEqual
)

// keyTestOf returns the test that a word in lower case names, or noTest.
func keyTestOf(word []byte) keyTest {
	switch string(word) {
	case "nx":
		return testAbsent
	case "xx":
		return testPresent
	case "ifeq":
		return testEqual
	case "ifne":
		return testNotEqual
	case "ifdeq":
		return testDigestEqual
	case "ifdne":
		return testDigestNotEqual
	}
	return noTest
}

func (t keyTest) compares() bool { return t >= testEqual }

// passes tests a key. Only a test that compares can fail with an error.
func (t keyTest) passes(k *engine.Key, operand []byte) (bool, error) {
	negated := t == testAbsent || t == testNotEqual || t == testDigestNotEqual
	if !t.compares() || !k.Exists() {
		return t == noTest || k.Exists() != negated, nil
	}
	s, err := str.Open(k)
	switch {
	case err != nil:
		return false, err
	case t == testEqual || t == testNotEqual:
		return s.Equal(operand) != negated, nil
	case len(operand) != digestDigits:
		return false, Errorf("must be exactly %d hexadecimal characters", digestDigits)
	}
	return Is(operand, digestText(s)) != negated, nil
}

const digestDigits = 16

func digestText(s str.String) string { return fmt.Sprintf("%0*x", digestDigits, s.Digest()) }

func digest(c *Call) error {
	s, err := str.Open(c.Read(1))
	switch {
	case err != nil:
	case s.Exists():
		c.Reply.Text(digestText(s))
	default:
		c.Reply.Null()
	}
	return err
}

func delEx(c *Call) error {
	if len(c.Args) == 2 {
		return del(c)
	}
	if len(c.Args) != 4 {
		return c.Spec.ArityError()
	}
	k, test := c.Read(1), keyTestOf(c.Word(2))
	if _, err := str.Open(k); err != nil {
		return Error("ERR Key should be of string type if conditions are specified")
	}
	if k.Exists() && !test.compares() {
		return Error("ERR Invalid condition. Use IFEQ, IFNE, IFDEQ, or IFDNE")
	}
	passed, err := test.passes(k, c.Args[3])
	c.Reply.Flag(passed && deleteAndNotify(k))
	return err
}

// setOptions are the options of SET and MSETEX. The bare expiry is KEEPTTL.
type setOptions struct {
	test    keyTest
	operand []byte
	get     bool
	expiry  expiryOption
}

func (opts *setOptions) parse(o Options) (err error) {
	for o.More() && err == nil {
		if opts.expiry.parse(&o, "keepttl") {
			continue
		}
		if o.Eat("get") {
			opts.get = true
			continue
		}
		test := keyTestOf(o.Word())
		if test == noTest || opts.test != noTest && test != opts.test {
			return ErrSyntax
		}
		if opts.test = test; test.compares() {
			opts.operand, err = o.Next()
		}
	}
	return err
}

// overwrite stores a string with the deadline given, or else the one that
// KEEPTTL keeps.
func (opts *setOptions) overwrite(k *engine.Key, value []byte, deadline engine.Millis) {
	if opts.expiry.bare {
		deadline = k.Deadline()
	}
	if str.Set(k, value); deadline != 0 {
		k.SetDeadline(deadline)
	}
}

// setOne is SET without the reply, except for the old value if that is asked for.
func (opts *setOptions) setOne(c *Call, value []byte) (stored bool, err error) {
	deadline, err := opts.expiry.deadline(c)
	if err != nil {
		return false, err
	}
	var k *engine.Key
	if opts.get {
		k = c.Read(1)
		err = replyStringAt(c, k)
	} else {
		k = c.Key(1)
	}
	if err == nil {
		stored, err = opts.test.passes(k, opts.operand)
	}
	switch {
	case !stored:
	case deadline != 0 && c.Txn.Reached(deadline):
		deleteAndNotify(k)
	default:
		opts.overwrite(k, value, deadline)
		if k.Notify(engine.ClassString, "set"); deadline != 0 {
			k.Notify(engine.ClassGeneric, "expire")
		}
	}
	return stored, err
}

func (opts *setOptions) setAndReply(c *Call, value []byte) error {
	stored, err := opts.setOne(c, value)
	switch {
	case opts.get:
	case stored:
		c.Reply.OK()
	default:
		c.Reply.Null()
	}
	return err
}

func setString(c *Call) error {
	var opts setOptions
	if err := opts.parse(c.Options(3)); err != nil {
		return err
	}
	return opts.setAndReply(c, c.Args[2])
}

func (u timeUnit) setEx(c *Call) error {
	opts := setOptions{expiry: expiryOption{unit: u, arg: c.Args[2]}}
	return opts.setAndReply(c, c.Args[3])
}

func getSet(c *Call) error {
	opts := setOptions{get: true}
	return opts.setAndReply(c, c.Args[2])
}

func setNX(c *Call) error {
	opts := setOptions{test: testAbsent}
	stored, err := opts.setOne(c, c.Args[2])
	c.Reply.Flag(stored)
	return err
}

// setMany stores the pairs of keys and values in the arguments [from, to), if
// every key passes the test.
func (opts *setOptions) setMany(c *Call, from, to int) (stored bool, err error) {
	if (to-from)%2 != 0 {
		return false, c.Spec.ArityError()
	}
	deadline, err := opts.expiry.deadline(c)
	if err != nil {
		return false, err
	}
	for i := from; i < to && opts.test != noTest; i += 2 {
		if passed, err := opts.test.passes(c.Key(i), nil); !passed {
			return false, err
		}
	}
	for i := from; i < to; i += 2 {
		k := c.Key(i)
		if opts.overwrite(k, c.Args[i+1], deadline); deadline != 0 {
			k.Notify(engine.ClassGeneric, "expire")
		}
		k.Notify(engine.ClassString, "set")
	}
	return true, nil
}

func mset(c *Call) error {
	var opts setOptions
	_, err := opts.setMany(c, 1, len(c.Args))
	c.Reply.OK()
	return err
}

func msetNX(c *Call) error {
	opts := setOptions{test: testAbsent}
	stored, err := opts.setMany(c, 1, len(c.Args))
	c.Reply.Flag(stored)
	return err
}

func msetEx(c *Call) error {
	count, err := IntBetween(c.Args[1], 1, math.MaxInt32)
	if err != nil {
		return Error("ERR invalid numkeys value")
	}
	if 2+2*count > int64(len(c.Args)) {
		return Error("ERR wrong number of key-value pairs")
	}
	var opts setOptions
	end := 2 + 2*int(count)
	if opts.parse(c.Options(end)) != nil || opts.get || opts.test.compares() {
		return ErrSyntax
	}
	stored, err := opts.setMany(c, 2, end)
	c.Reply.Flag(stored)
	return err
}
