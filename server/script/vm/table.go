package vm

import (
	"math"
	"slices"

	lua "github.com/yuin/gopher-lua"
)

// A sparseKey is how a number is filed in a table's hash part.
//
// gopher-lua puts every positive integer key in the array part, so that
// t[5000000] = 1 allocates five million slots and makes #t five million. Here
// the array grows only by one at its end, as in Lua, and any other number is
// filed under this type, which the machine does not know for a number. The key
// just after the array's end is never in the hash part.
type sparseKey float64

func (sparseKey) String() string       { return "" }
func (sparseKey) Type() lua.LValueType { return lua.LTChannel }

const (
	readOnlyMessage = "Attempt to modify a readonly table"
	// maxMetaChain bounds a chain of __index or __newindex tables.
	maxMetaChain = 100
)

// NewTable returns a table with room for that many items and named fields.
func NewTable(items, fields int) *lua.LTable {
	t := &lua.LTable{Metatable: lua.LNil}
	if items > 0 {
		*arrayField.of(t) = make([]lua.LValue, 0, items)
	}
	if fields > 0 {
		*stringsField.of(t) = make(map[string]lua.LValue, fields)
		*keysField.of(t) = make([]lua.LValue, 0, fields)
	}
	return t
}

// List returns a table of items, which it keeps.
func List(items []lua.LValue) *lua.LTable {
	t := NewTable(0, 0)
	*arrayField.of(t) = items
	return t
}

// Record returns a table of one field.
func Record(name string, value lua.LValue) *lua.LTable {
	t := NewTable(0, 1)
	SetField(t, name, value)
	return t
}

// SetField is Put for a name.
func SetField(t *lua.LTable, name string, value lua.LValue) { Put(t, lua.LString(name), value) }

// Items returns the array part of t, which may hold nils, until t next changes.
func Items(t *lua.LTable) []lua.LValue { return *arrayField.of(t) }

// slotOf returns where key belongs in an array of the given size, if it does.
func slotOf(key float64, size int) (int, bool) {
	i := int(key)
	return i - 1, float64(i) == key && i >= 1 && i <= size
}

// RawGet returns t[key] without metamethods.
func RawGet(t *lua.LTable, key lua.LValue) lua.LValue {
	if n, ok := key.(lua.LNumber); ok {
		return getNumber(t, float64(n))
	}
	return t.RawGetH(key)
}

// At returns t[i] without metamethods.
func At(t *lua.LTable, i int) lua.LValue { return getNumber(t, float64(i)) }

func getNumber(t *lua.LTable, key float64) lua.LValue {
	array := Items(t)
	if slot, ok := slotOf(key, len(array)); ok {
		return array[slot]
	}
	if len(*keysField.of(t)) == 0 {
		return lua.LNil
	}
	return t.RawGetH(sparseKey(key))
}

// Put sets t[key] in a table that Go code owns. The key is neither nil nor NaN.
func Put(t *lua.LTable, key, value lua.LValue) {
	switch k := key.(type) {
	case lua.LNumber:
		PutAt(t, float64(k), value)
	case lua.LString:
		strings := stringsField.of(t)
		if *strings == nil {
			*strings = map[string]lua.LValue{} // or it would be made for 32
		}
		if *placesField.of(t) != nil || value == lua.LNil {
			indexed(t).RawSetString(string(k), value)
			return
		}
		keys := keysField.of(t)
		if (*strings)[string(k)] = value; len(*strings) > len(*keys) {
			*keys = append(*keys, key)
		}
	default:
		indexed(t).RawSetH(key, value)
	}
}

// indexed returns t ready for gopher-lua's methods that set or walk its hash
// part. They need a second map, from each key to its place in the order, which
// Put leaves out while a table only gains named fields.
func indexed(t *lua.LTable) *lua.LTable {
	if keys, places := *keysField.of(t), placesField.of(t); *places == nil && keys != nil {
		*places = make(map[lua.LValue]int, len(keys))
		for place, key := range keys {
			(*places)[key] = place
		}
	}
	return t
}

// PutAt is Put for a number.
func PutAt(t *lua.LTable, key float64, value lua.LValue) {
	array := arrayField.of(t)
	switch slot, ok := slotOf(key, len(*array)+1); {
	case !ok:
		indexed(t).RawSetH(sparseKey(key), value)
	case slot < len(*array):
		(*array)[slot] = value
	case value != lua.LNil:
		if *array == nil {
			*array = make([]lua.LValue, 0, 4)
		}
		for ; value != lua.LNil; value = takeSparse(t, len(*array)+1) {
			*array = append(*array, value)
		}
	}
}

func takeSparse(t *lua.LTable, i int) lua.LValue {
	value := At(t, i)
	if value != lua.LNil {
		t.RawSetH(sparseKey(i), lua.LNil)
	}
	return value
}

// Len returns #t: as in Lua, any index after which there is a nil.
func Len(t *lua.LTable) int {
	array := Items(t)
	full, empty := 0, len(array)
	if empty == 0 || array[empty-1] != lua.LNil {
		return empty
	}
	for empty-full > 1 {
		if middle := (full + empty) / 2; array[middle-1] == lua.LNil {
			empty = middle
		} else {
			full = middle
		}
	}
	return full
}

// Next returns the entry after key, or a nil key at the end. The array part
// comes first, then the other keys in the order of their first insertion.
func Next(t *lua.LTable, key lua.LValue) (next, value lua.LValue) {
	array := Items(t)
	start, inArray := 0, key == lua.LNil
	if n, ok := key.(lua.LNumber); ok {
		if start, inArray = slotOf(float64(n), len(array)); !inArray {
			key = sparseKey(n)
		}
		start++
	}
	if inArray {
		if i := slices.IndexFunc(array[start:], isSet); i >= 0 {
			return lua.LNumber(start + i + 1), array[start+i]
		}
		keys := *keysField.of(t)
		if len(keys) == 0 {
			return lua.LNil, lua.LNil
		}
		key = keys[0]
		value = t.RawGetH(key)
	}
	if value == nil || value == lua.LNil {
		key, value = indexed(t).Next(key)
	}
	if n, ok := key.(sparseKey); ok {
		return lua.LNumber(n), value
	}
	return key, value
}

func isSet(value lua.LValue) bool { return value != lua.LNil }

// All yields the entries of t in the order of Next.
func All(t *lua.LTable) func(yield func(key, value lua.LValue) bool) {
	return func(yield func(key, value lua.LValue) bool) {
		for key, value := Next(t, lua.LNil); key != lua.LNil && yield(key, value); {
			key, value = Next(t, key)
		}
	}
}

// Freeze makes t read-only for scripts. Every frozen table has a metatable, if
// only an empty one that scripts do not see, so that most writes skip the check.
func (s *State) Freeze(t *lua.LTable) {
	s.frozen[t] = struct{}{}
	if t.Metatable == lua.LNil {
		t.Metatable = s.unmarked
	}
}

func (s *State) isFrozen(t *lua.LTable) bool {
	if _, ok := t.Metatable.(*lua.LTable); !ok {
		return false
	}
	_, frozen := s.frozen[t]
	return frozen
}

// CheckWritable raises an error if t is read-only.
func (s *State) CheckWritable(t *lua.LTable) {
	if s.isFrozen(t) {
		s.Throw(lua.LString(readOnlyMessage))
	}
}

// KeyFault returns why key cannot index a table, or "" if it can.
func KeyFault(key lua.LValue) string {
	if key == lua.LNil {
		return "table index is nil"
	}
	if n, ok := key.(lua.LNumber); ok && math.IsNaN(float64(n)) {
		return "table index is NaN"
	}
	return ""
}

// Metatable returns the metatable of value as scripts see it, or nil.
func (s *State) Metatable(value lua.LValue) *lua.LTable {
	switch v := value.(type) {
	case lua.LString:
		return s.stringMeta
	case *lua.LTable:
		if meta, _ := v.Metatable.(*lua.LTable); meta != s.unmarked {
			return meta
		}
	}
	return nil
}

// Metamethod returns the named field of value's metatable.
func (s *State) Metamethod(value lua.LValue, event string) lua.LValue {
	if meta := s.Metatable(value); meta != nil {
		return meta.RawGetString(event)
	}
	return lua.LNil
}

// Index returns object[key].
func (s *State) Index(object, key lua.LValue) lua.LValue {
	for range maxMetaChain {
		t, isTable := object.(*lua.LTable)
		if isTable {
			if value := RawGet(t, key); value != lua.LNil {
				return value
			}
		}
		switch handler := s.Metamethod(object, "__index"); {
		case handler.Type() == lua.LTFunction:
			return s.Call(handler, object, key)
		case handler != lua.LNil:
			object = handler
		case isTable:
			return lua.LNil
		default:
			s.misused("index", 0, object)
		}
	}
	s.Errorf("loop in gettable")
	return nil
}

// assign does object[key] = value.
func (s *State) assign(object, key, value lua.LValue) {
	for range maxMetaChain {
		handler := s.Metamethod(object, "__newindex")
		if t, ok := object.(*lua.LTable); ok {
			if s.isFrozen(t) {
				s.Errorf(readOnlyMessage)
			}
			if fault := KeyFault(key); fault != "" {
				s.Errorf("%s", fault)
			}
			if handler == lua.LNil || RawGet(t, key) != lua.LNil {
				Put(t, key, value)
				return
			}
		}
		if handler == lua.LNil {
			s.misused("index", 0, object)
		}
		if handler.Type() == lua.LTFunction {
			s.Call(handler, object, key, value)
			return
		}
		object = handler
	}
	s.Errorf("loop in settable")
}
