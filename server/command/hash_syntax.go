package command

import (
	"math"
	"math/bits"

	"cairn/engine"
	"cairn/engine/hash"
)

func (u timeUnit) fieldDeadline(c *Call, arg []byte) (engine.Millis, error) {
	n, err := Int(arg)
	if err != nil {
		return 0, err
	}
	if n < 0 {
		return 0, Error("ERR invalid expire time, must be >= 0")
	}
	deadline, err := u.deadline(c, n)
	if deadline > hash.MaxDeadline {
		return 0, errExpireTime(c)
	}
	return deadline, err
}

// openWithFields begins a command of the form KEY FIELDS COUNT NAME...
func openWithFields(c *Call, k *engine.Key) (h hash.Hash, names [][]byte, err error) {
	if h, err = hash.Open(k); err != nil {
		return h, nil, err
	}
	if !Is(c.Args[2], "fields") {
		return h, nil, Error("ERR Mandatory argument FIELDS is missing or not at the right position")
	}
	count, err := IntAtLeast(c.Args[3], 1, Error("ERR Number of fields must be a positive integer"))
	if names = c.Args[4:]; err == nil && count != int64(len(names)) {
		err = Error("ERR The `numfields` parameter must match the number of arguments")
	}
	return h, names, err
}

const (
	errFieldsTwice   Error = "ERR FIELDS keyword specified multiple times"
	errFieldsMissing Error = "ERR missing FIELDS argument"
)

// takeFields takes a count, and then that many fields of the given number of
// arguments each.
func takeFields(o *Options, width int, badCount error) ([][]byte, error) {
	rest := o.Rest()
	count, err := IntAtLeast(rest[0], 1, badCount)
	if err != nil || count > math.MaxInt32 {
		return nil, badCount
	}
	taken := 1 + int(count)*width
	if taken > len(rest) {
		return nil, Error("ERR wrong number of arguments")
	}
	o.At += taken
	return rest[1:taken], nil
}

func errUnknownArgument(o *Options) error {
	return Errorf("unknown argument: %s", Excerpt(o.call.Args[o.At-1]))
}

func parseHExpire(c *Call) (names [][]byte, condition expireCondition, err error) {
	for o := c.Options(3); o.More() && err == nil; {
		switch word := o.Word(); {
		case expireConditionOf(word) != 0:
			condition |= expireConditionOf(word)
		case string(word) != "fields":
			err = errUnknownArgument(&o)
		case names != nil:
			err = errFieldsTwice
		case o.Left() < 2:
			err = Error("ERR FIELDS requires at least numfields and one field argument")
		default:
			names, err = takeFields(&o, 1, Error("ERR Parameter `numFields` should be greater than 0"))
		}
	}
	switch {
	case err != nil:
	case names == nil:
		err = errFieldsMissing
	case bits.OnesCount8(uint8(condition)) > 1:
		err = Error("ERR Multiple condition flags specified")
	}
	return names, condition, err
}

// fieldSyntax is what sets the options of HGETEX and HSETEX apart.
type fieldSyntax struct {
	width      int // arguments for each field
	conditions bool
	// word is the option that stands in the place of a time, and means deadline.
	word        string
	deadline    engine.Millis
	errTwoTimes Error
}

var (
	hgetexSyntax = fieldSyntax{width: 1, word: "persist",
		errTwoTimes: "ERR Only one of EX, PX, EXAT, PXAT or PERSIST arguments can be specified"}
	hsetexSyntax = fieldSyntax{width: 2, conditions: true, word: "keepttl", deadline: hash.KeepDeadline,
		errTwoTimes: "ERR Only one of EX, PX, EXAT, PXAT or KEEPTTL arguments can be specified"}
)

type fieldOptions struct {
	fields                 [][]byte
	timed                  bool
	deadline               engine.Millis
	conditional, mustExist bool
}

func (s *fieldSyntax) parse(c *Call) (options fieldOptions, err error) {
	for o := c.Options(2); o.More() && err == nil; {
		word := o.Word()
		switch unit, isUnit := timeUnitOf(word); {
		case string(word) == "fields":
			err = s.parseFields(&o, &options)
		case isUnit || string(word) == s.word:
			switch {
			case options.timed:
				err = s.errTwoTimes
			case !isUnit:
				options.deadline = s.deadline
			case !o.More():
				err = Error("ERR missing expire time")
			default:
				arg, _ := o.Next()
				options.deadline, err = unit.fieldDeadline(c, arg)
			}
			options.timed = true
		case s.conditions && (string(word) == "fnx" || string(word) == "fxx"):
			if options.conditional {
				err = Error("ERR Only one of FXX or FNX arguments can be specified")
			}
			options.conditional, options.mustExist = true, string(word) == "fxx"
		default:
			err = errUnknownArgument(&o)
		}
	}
	if err == nil && options.fields == nil {
		err = errFieldsMissing
	}
	return options, err
}

func (s *fieldSyntax) parseFields(o *Options, options *fieldOptions) (err error) {
	switch {
	case options.fields != nil:
		err = errFieldsTwice
	case !o.More():
		err = o.call.Spec.ArityError()
	default:
		options.fields, err = takeFields(o, s.width, Error("ERR invalid number of fields"))
	}
	return err
}
