package stdlib

import (
	"math"
	"slices"
	"strings"

	lua "github.com/yuin/gopher-lua"

	"cairn/server/script/vm"
)

// structLibrary converts between values and C structures, with the sizes and
// the default byte order of x86-64.
var structLibrary = Library{"pack": structPack, "unpack": structUnpack, "size": structSize}

const (
	maxIntegerBytes  = 32
	defaultAlignment = 8
)

// A layout reads a format one field at a time.
type layout struct {
	vm.Frame
	format    string
	bigEndian bool
	alignment int

	option byte // of the current field
	size   int
}

func newLayout(f vm.Frame) *layout {
	return &layout{Frame: f, format: untilZero(f.String(1)), alignment: 1}
}

// next moves to the next field, and reports whether there is one.
func (l *layout) next() bool {
	for l.format != "" {
		l.Spend(1)
		l.option, l.format = l.format[0], l.format[1:]
		switch l.option {
		case 'b', 'B', 'x':
			l.size = 1
		case 'h', 'H':
			l.size = 2
		case 'f':
			l.size = 4
		case 'l', 'L', 'T', 'd':
			l.size = 8
		case 's':
			l.size = 0
		case 'c':
			l.size = l.number(1)
		case 'i', 'I':
			if l.size = l.number(4); l.size > maxIntegerBytes {
				l.Errorf("integral size %d is larger than limit of %d", l.size, maxIntegerBytes)
			}
		default:
			l.control()
			continue
		}
		return true
	}
	return false
}

func (l *layout) control() {
	switch l.option {
	case ' ':
	case '<', '>':
		l.bigEndian = l.option == '>'
	case '!':
		l.alignment = l.number(defaultAlignment)
		if l.alignment == 0 || l.alignment&(l.alignment-1) != 0 {
			l.Errorf("alignment %d is not a power of 2", l.alignment)
		}
	default:
		l.ArgError(1, "invalid format option '%s'", []byte{l.option})
	}
}

func (l *layout) number(otherwise int) int {
	rest := strings.TrimLeft(l.format, "0123456789")
	if len(rest) == len(l.format) {
		return otherwise
	}
	n := 0
	for _, digit := range l.format[:len(l.format)-len(rest)] {
		if n = n*10 + int(digit-'0'); n > math.MaxInt32 {
			l.Errorf("integral size overflow")
		}
	}
	l.format = rest
	return n
}

// padding returns how many bytes come before the current field at offset.
func (l *layout) padding(offset int) int {
	if l.size == 0 || l.option == 'c' {
		return 0
	}
	unit := min(l.size, l.alignment)
	return (unit - offset&(unit-1)) & (unit - 1)
}

func structSize(f vm.Frame) int {
	size := 0
	for l := newLayout(f); l.next(); size += l.padding(size) + l.size {
		if l.option == 's' {
			f.ArgError(1, "option 's' has no fixed size")
		} else if l.option == 'c' && l.size == 0 {
			f.ArgError(1, "option 'c0' has no fixed size")
		}
	}
	return f.ReturnInt(size)
}

func structPack(f vm.Frame) int {
	l := newLayout(f)
	f.Push(lua.LNil) // what a missing argument reads as
	out := f.NewBuffer()
	for arg := 2; l.next(); arg++ {
		out.Write(make([]byte, l.padding(len(out.Bytes)))...)
		switch l.option {
		case 'x':
			out.Write(0)
			arg--
		case 's':
			out.WriteString(f.String(arg))
			out.Write(0)
		case 'c':
			text := f.String(arg)
			if len(text) < l.size {
				f.ArgError(arg+1, "string too short")
			} else if l.size > 0 {
				text = text[:l.size]
			}
			out.WriteString(text)
		case 'f':
			l.writeBits(out, uint64(math.Float32bits(float32(f.Number(arg)))))
		case 'd':
			l.writeBits(out, math.Float64bits(f.Number(arg)))
		default:
			l.writeBits(out, unsigned(f.Number(arg)))
		}
	}
	return f.Return(out.Seal())
}

func (l *layout) writeBits(out *vm.Buffer, bits uint64) {
	field := make([]byte, l.size)
	for i := range field {
		field[i] = byte(bits >> (8 * i))
	}
	if l.bigEndian {
		slices.Reverse(field)
	}
	out.Write(field...)
}

func (l *layout) readBits(field string) (bits uint64) {
	for i := range len(field) {
		if !l.bigEndian {
			i = len(field) - 1 - i
		}
		bits = bits<<8 | uint64(field[i])
	}
	return bits
}

func structUnpack(f vm.Frame) int {
	l, data, offset := newLayout(f), f.String(2), f.OptInt(3, 1)-1
	if offset < 0 {
		f.ArgError(3, "offset must be 1 or greater")
	}
	base := f.Count()
	take := func(size int) string {
		if size < 0 || offset > len(data)-size {
			f.ArgError(2, "data string too short")
		}
		offset += size
		return data[offset-size : offset]
	}
	for l.next() {
		take(l.padding(offset))
		field := take(l.size)
		if f.Count() >= vm.MaxResults {
			f.Errorf("stack overflow (too many results)")
		}
		switch bits := l.readBits(field[:min(len(field), maxIntegerBytes)]); l.option {
		case 'x':
		case 's':
			length := strings.IndexByte(data[offset:], 0)
			if length < 0 {
				f.Errorf("unfinished string in data")
			}
			f.Push(substring(f, take(length + 1)[:length]))
		case 'c':
			if l.size == 0 {
				length, ok := vm.ToNumber(f.Arg(f.Count()))
				if !ok || f.Count() == base {
					f.Errorf("format 'c0' needs a previous size")
				}
				f.Pop()
				field = take(int(vm.Truncate(length)))
			}
			f.Push(substring(f, field))
		case 'f':
			f.ReturnNumber(float64(math.Float32frombits(uint32(bits))))
		case 'd':
			f.ReturnNumber(math.Float64frombits(bits))
		case 'b', 'h', 'i', 'l':
			f.ReturnNumber(float64(signExtend(bits, l.size)))
		default:
			f.ReturnNumber(float64(bits))
		}
	}
	f.Push(vm.Int(offset + 1))
	return f.Count() - base
}

// signExtend reads the low size bytes of bits as a signed number.
func signExtend(bits uint64, size int) int64 {
	unused := 64 - 8*min(size, 8)
	return int64(bits<<unused) >> unused
}
