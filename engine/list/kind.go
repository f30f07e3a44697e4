package list

import (
	"fmt"

	"cairn/encoding"
	"cairn/engine"
)

func init() {
	engine.Register(encoding.List, engine.Kind{Encoding: encodingName, Check: check, RowBytes: rowBytes})
}

func rowBytes(v *engine.Value) int {
	l := Open(v)
	defer l.Close()
	return l.items.RowBytes()
}

// encodingName reports whether Redis would hold a list of this size in one
// listpack, under list-max-listpack-size.
func encodingName(v *engine.Value) string {
	const (
		smallestLimitBytes = 4 << 10 // for a setting of -1, doubling down to -5
		countedLimitBytes  = 8 << 10 // for a setting that counts items
		headerBytes        = 7
		itemOverheadBytes  = 2
	)
	l := Open(v)
	defer l.Close()
	setting, room := v.Txn().Limits().ListSize, countedLimitBytes
	if setting < 0 {
		room = smallestLimitBytes << (min(-setting, 5) - 1)
	} else if l.Len() > max(setting, 1) {
		return "quicklist"
	}
	room -= l.Len() * itemOverheadBytes
	for _, item := range l.All() {
		if room -= len(item); room < headerBytes {
			return "quicklist"
		}
	}
	return "listpack"
}

func check(v *engine.Value) error {
	l := Open(v)
	defer l.Close()
	rows, err := l.items.Check()
	if err != nil {
		return err
	}
	stored := 0
	for range v.RowKeys(nil, nil) {
		stored++
	}
	if l.Len() <= 0 || stored != rows {
		return fmt.Errorf("a list of %d items needs %d rows and has %d", l.Len(), rows, stored)
	}
	return nil
}
