package command

// parseMultiPop parses what LMPOP and ZMPOP share, from the number of keys, which
// is at an argument. The keys are followed by the word for one of two ends.
func parseMultiPop(c *Call, at int, first, last string) (keys [][]byte, fromLast bool, count int64, err error) {
	numKeys, err := IntAtLeast(c.Args[at], 1, Error("ERR numkeys should be greater than 0"))
	if err != nil {
		return nil, false, 0, err
	}
	o := c.Options(at + 1)
	if numKeys >= int64(o.Left()) {
		return nil, false, 0, ErrSyntax
	}
	keys, count = o.Rest()[:numKeys], 1
	o.At += len(keys)
	if fromLast = o.Eat(last); !fromLast && !o.Eat(first) {
		return nil, false, 0, ErrSyntax
	}
	if o.Left() > 1 && o.Eat("count") {
		count, err = IntAtLeast(c.Args[o.At], 1, Error("ERR count should be greater than 0"))
		o.At++
	}
	if err == nil && o.More() {
		err = ErrSyntax
	}
	return keys, fromLast, count, err
}
