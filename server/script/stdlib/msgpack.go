package stdlib

import (
	"math"

	lua "github.com/yuin/gopher-lua"

	"cairn/server/script/vm"
)

// MessagePack's tags. Where sizes differ, each next tag is twice as wide.
const (
	tagFixMap, tagFixArray, tagFixString = 0x80, 0x90, 0xa0
	tagNil, tagFalse, tagTrue            = 0xc0, 0xc2, 0xc3
	tagFloat32, tagFloat64               = 0xca, 0xcb
	tagUint8, tagInt8                    = 0xcc, 0xd0
	tagString8, tagArray16, tagMap16     = 0xd9, 0xdc, 0xde
	tagNegative                          = 0xe0
)

const (
	// maxPackDepth is where cmsgpack packs nil for a table, which ends cycles.
	maxPackDepth   = 16
	maxUnpackDepth = vm.MaxResults
)

func newMessagePack() *lua.LTable {
	t := Library{
		"pack":         packValues,
		"unpack":       func(f vm.Frame) int { return unpackValues(f, 0, 0) },
		"unpack_one":   func(f vm.Frame) int { return unpackValues(f, 1, f.OptInt(2, 0)) },
		"unpack_limit": func(f vm.Frame) int { return unpackValues(f, f.Int(2), f.OptInt(3, 0)) },
	}.Table()
	vm.SetField(t, "_NAME", lua.LString("cmsgpack"))
	vm.SetField(t, "_VERSION", lua.LString("lua-cmsgpack 0.4.0"))
	return t
}

type packer struct {
	vm.Frame
	out *vm.Buffer
}

func packValues(f vm.Frame) int {
	count := f.Count()
	if count == 0 {
		f.ArgError(0, "MessagePack pack needs input.")
	}
	p := packer{f, f.NewBuffer()}
	for i := range count {
		p.value(f.Arg(i+1), 0)
	}
	return f.Return(p.out.Seal())
}

func (p packer) value(value lua.LValue, depth int) {
	p.Spend(1)
	switch v := value.(type) {
	case lua.LString:
		if len(v) < 32 {
			p.out.Write(tagFixString | byte(len(v)))
		} else {
			p.sized(tagString8, 1, uint64(len(v)), uint64(len(v)))
		}
		p.out.WriteString(string(v))
	case lua.LNumber:
		p.number(float64(v))
	case lua.LBool:
		if v {
			p.out.Write(tagTrue)
		} else {
			p.out.Write(tagFalse)
		}
	case *lua.LTable:
		p.table(v, depth)
	default:
		p.out.Write(tagNil)
	}
}

// sized writes bits under the narrowest tag, from the given one and its width
// up, that has room for magnitude.
func (p packer) sized(tag byte, width int, magnitude, bits uint64) {
	for ; magnitude>>(8*width) != 0; width *= 2 {
		tag++
	}
	p.out.Write(tag)
	for i := width - 1; i >= 0; i-- {
		p.out.Write(byte(bits >> (8 * i)))
	}
}

func (p packer) number(n float64) {
	switch whole := vm.Truncate(n); {
	case float64(whole) != n && float64(float32(n)) == n:
		p.sized(tagFloat32, 4, 0, uint64(math.Float32bits(float32(n))))
	case float64(whole) != n:
		p.sized(tagFloat64, 8, 0, math.Float64bits(n))
	case -32 <= whole && whole <= math.MaxInt8:
		p.out.Write(byte(whole))
	case whole > 0:
		p.sized(tagUint8, 1, uint64(whole), uint64(whole))
	default:
		p.sized(tagInt8, 1, uint64(^whole)<<1, uint64(whole))
	}
}

func (p packer) header(fixTag, wideTag byte, count int) {
	if count < 16 {
		p.out.Write(fixTag | byte(count))
	} else {
		p.sized(wideTag, 2, uint64(count), uint64(count))
	}
}

func (p packer) table(t *lua.LTable, depth int) {
	if depth == maxPackDepth {
		p.out.Write(tagNil)
		return
	}
	count, largest, indexed := shapeOf(t)
	if indexed && largest == count {
		p.header(tagFixArray, tagArray16, count)
		for i := range count {
			p.value(vm.At(t, i+1), depth+1)
		}
		return
	}
	p.header(tagFixMap, tagMap16, count)
	for key, value := range vm.All(t) {
		p.value(key, depth+1)
		p.value(value, depth+1)
	}
}

// shapeOf counts the keys of t, and tells whether all are positive integers and
// which of those is the largest.
func shapeOf(t *lua.LTable) (count, largest int, indexed bool) {
	indexed = true
	for key := range vm.All(t) {
		count++
		n, _ := key.(lua.LNumber)
		if i := int(vm.Truncate(float64(n))); i >= 1 && lua.LNumber(i) == n {
			largest = max(largest, i)
		} else {
			indexed = false
		}
	}
	return count, largest, indexed
}

// An unpacker keeps what it is building on the stack, where it is measured.
type unpacker struct {
	vm.Frame
	rest string
}

// unpackValues returns up to limit values, after the offset of the next or -1.
// With neither a limit nor an offset, it returns just all the values.
func unpackValues(f vm.Frame, limit, offset int) int {
	data := f.String(1)
	if offset < 0 || limit < 0 {
		f.Errorf("Invalid request to unpack with offset of %d and limit of %d.", offset, len(data))
	} else if offset > len(data) {
		f.Errorf("Start offset %d greater than input length %d.", offset, len(data))
	}
	all, base := limit == 0 && offset == 0, f.Count()
	if !all {
		f.Push(vm.Int(-1))
	}
	u := &unpacker{f, data[offset:]}
	for count := 0; u.rest != "" && (all || count < limit); count++ {
		if count == vm.MaxResults {
			f.Errorf("stack overflow (too many return values at once; use unpack_one or unpack_limit instead.)")
		}
		f.Push(u.value(0))
	}
	if !all && u.rest != "" {
		f.SetArg(base+1, vm.Int(len(data)-len(u.rest)))
	}
	return f.Count() - base
}

func (u *unpacker) take(size int) string {
	if size > len(u.rest) {
		u.Errorf("Missing bytes in input.")
	}
	field := u.rest[:size]
	u.rest = u.rest[size:]
	return field
}

func (u *unpacker) bits(width int) (bits uint64) {
	for _, b := range []byte(u.take(width)) {
		bits = bits<<8 | uint64(b)
	}
	return bits
}

func (u *unpacker) value(depth int) lua.LValue {
	if u.Spend(1); depth == maxUnpackDepth {
		u.Errorf("stack overflow (too many return values at once; use unpack_one or unpack_limit instead.)")
	}
	switch tag := u.take(1)[0]; {
	case tag < tagFixMap, tag >= tagNegative:
		return vm.Int(int(int8(tag)))
	case tag < tagFixArray:
		return u.pairs(int(tag-tagFixMap), depth)
	case tag < tagFixString:
		return u.items(int(tag-tagFixArray), depth)
	case tag < tagNil:
		return substring(u.Frame, u.take(int(tag-tagFixString)))
	case tag == tagNil:
		return lua.LNil
	case tag == tagFalse, tag == tagTrue:
		return lua.LBool(tag == tagTrue)
	case tag == tagFloat32:
		return lua.LNumber(math.Float32frombits(uint32(u.bits(4))))
	case tag == tagFloat64:
		return lua.LNumber(math.Float64frombits(u.bits(8)))
	case tag-tagUint8 < 4:
		return lua.LNumber(u.bits(1 << (tag - tagUint8)))
	case tag-tagInt8 < 4:
		width := 1 << (tag - tagInt8)
		return lua.LNumber(signExtend(u.bits(width), width))
	case tag-tagString8 < 3:
		return substring(u.Frame, u.take(int(u.bits(1<<(tag-tagString8)))))
	case tag-tagArray16 < 2:
		return u.items(int(u.bits(2<<(tag-tagArray16))), depth)
	case tag-tagMap16 < 2:
		return u.pairs(int(u.bits(2<<(tag-tagMap16))), depth)
	}
	u.Errorf("Bad data format in input.")
	return nil
}

func (u *unpacker) items(count, depth int) lua.LValue {
	t := vm.NewTable(min(count, 16), 0)
	u.Push(t)
	for i := range count {
		vm.PutAt(t, float64(i+1), u.value(depth+1))
	}
	u.Pop()
	return t
}

func (u *unpacker) pairs(count, depth int) lua.LValue {
	t := vm.NewTable(0, min(count, 16))
	u.Push(t)
	for range count {
		key, value := u.value(depth+1), u.value(depth+1)
		if fault := vm.KeyFault(key); fault != "" {
			u.Throw(lua.LString(fault))
		}
		vm.Put(t, key, value)
	}
	u.Pop()
	return t
}
