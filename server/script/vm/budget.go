package vm

import (
	"runtime/metrics"
	"unsafe"

	lua "github.com/yuin/gopher-lua"
)

// Fuel measures work. One unit is an instruction, or bytesPerFuel allocated.
const (
	fuelPerCheck  = 1 << 13
	fuelPerThread = 1 << 8
	bytesPerFuel  = 64
	// One instruction can copy a whole stack into a table, as {...} does. So
	// checks come sooner as stacks grow: at most that many slots are copied
	// between two, unless that would leave less than minFuelPerCheck.
	slotsPerCheck   = 1 << 20
	minFuelPerCheck = 16
)

// A budget decides when to look at a script's time and memory.
//
// Go cannot tell what one script holds, short of walking all that it reaches.
// But a script cannot have grown by more than the whole process has allocated,
// which is cheap to learn. So the walk happens only each time that has come to
// a quarter of the limit, and short scripts pay nothing.
type budget struct {
	fuel     int    // left until the next check
	nextWalk uint64 // in bytes allocated by the process; 0 before the first check
}

// Spend accounts for work. Go functions call it in every loop that a script
// can make long, for it is where a script is interrupted.
func (s *State) Spend(fuel int) {
	if s.fuel -= fuel; s.fuel < 0 {
		s.check(0)
	}
}

// Reserve aborts the script unless it may allocate that many bytes.
func (s *State) Reserve(bytes int) {
	if s.fuel -= bytes / bytesPerFuel; s.fuel < 0 {
		s.check(bytes)
	}
}

func (s *State) check(wanted int) {
	slots := slotsPerCheck / fuelPerCheck
	for _, thread := range s.threads {
		slots += len(stackOf(thread))
	}
	s.fuel = max(slotsPerCheck/slots, minFuelPerCheck)
	if s.Interrupt != nil {
		if err := s.Interrupt(); err != nil {
			s.Abort(err)
		}
	}
	sample := []metrics.Sample{{Name: "/gc/heap/allocs:bytes"}}
	metrics.Read(sample)
	allocated, step := sample[0].Value.Uint64(), uint64(s.MemoryLimit)/4
	if s.nextWalk == 0 {
		s.nextWalk = allocated + step
	}
	if allocated+uint64(wanted) < s.nextWalk && s.claim(s.reachable+wanted, s.borrowed) {
		return
	}
	held := s.Memory()
	if s.MemoryLimit-held < wanted {
		s.Abort(ErrMemory)
	}
	s.nextWalk = allocated + step
	if !s.claim(held+wanted, s.borrowed) {
		s.Crowded()
	}
}

// Memory estimates the bytes that the running script can reach.
func (s *State) Memory() int {
	w := walk{bytes: len(s.finishers) * finisherBytes, seen: map[unsafe.Pointer]struct{}{}}
	w.add(s.Globals)
	for _, value := range s.retained {
		w.add(value)
	}
	for _, thread := range s.threads {
		w.addThread(thread)
	}
	for c := range s.coroutines {
		w.bytes += coroutineBytes
		for _, thread := range c.threads {
			w.addThread(thread)
		}
	}
	for len(w.pending) > 0 && w.bytes <= s.MemoryLimit {
		last := len(w.pending) - 1
		value := w.pending[last]
		w.pending = w.pending[:last]
		w.visit(value)
	}
	return w.bytes
}

// What values cost on Go's heap, roughly.
const (
	slotBytes      = 16
	objectBytes    = 96
	hashBytes      = 600 // a table's first key brings two maps
	entryBytes     = 128
	finisherBytes  = 256
	frameBytes     = 768 // a call through a metamethod takes Go's stack too
	coroutineBytes = 32 << 10
	// sharedBytes is the length from which a string is counted only once.
	sharedBytes = 128
)

type walk struct {
	bytes   int
	seen    map[unsafe.Pointer]struct{}
	pending []lua.LValue
}

func (w *walk) isNew(address unsafe.Pointer) bool {
	before := len(w.seen)
	w.seen[address] = struct{}{}
	return len(w.seen) > before
}

func (w *walk) addThread(thread *lua.LState) {
	stack := stackOf(thread)
	w.bytes += (cap(stack)-len(stack))*slotBytes + depthOf(thread)*frameBytes
	for _, value := range stack {
		w.add(value)
	}
}

func (w *walk) add(value lua.LValue) {
	w.bytes += slotBytes
	var address unsafe.Pointer
	switch v := value.(type) {
	case lua.LNumber:
		w.bytes += 8
		return
	case lua.LString:
		if len(v) < sharedBytes || w.isNew(unsafe.Pointer(unsafe.StringData(string(v)))) {
			w.bytes += slotBytes + len(v)
		}
		return
	case *Buffer:
		w.bytes += cap(v.Bytes)
		return
	case *lua.LTable:
		address = unsafe.Pointer(v)
	case *lua.LFunction:
		address = unsafe.Pointer(v)
	case *Coroutine:
		address = unsafe.Pointer(v)
	default:
		return
	}
	if w.isNew(address) {
		w.bytes += objectBytes
		w.pending = append(w.pending, value)
	}
}

func (w *walk) visit(value lua.LValue) {
	switch v := value.(type) {
	case *lua.LTable:
		w.add(v.Metatable)
		array, keys := *arrayField.of(v), *keysField.of(v)
		w.bytes += (cap(array) - len(array)) * slotBytes
		for _, item := range array {
			w.add(item)
		}
		if len(keys) > 0 {
			w.bytes += hashBytes + len(keys)*entryBytes
		}
		for _, key := range keys { // A table keeps even the keys that were removed.
			w.add(key)
			w.add(v.RawGetH(key))
		}
	case *lua.LFunction:
		for _, upvalue := range v.Upvalues {
			w.bytes += objectBytes
			w.add(upvalue.Value())
		}
		if !v.IsG {
			w.addProto(v.Proto)
		}
	case *Coroutine:
		w.add(v.body)
	}
}

func (w *walk) addProto(proto *lua.FunctionProto) {
	if !w.isNew(unsafe.Pointer(proto)) {
		return
	}
	w.bytes += cap(proto.Code) * 3 * slotBytes
	for _, constant := range proto.Constants {
		w.add(constant)
	}
	for _, inner := range proto.FunctionPrototypes {
		w.addProto(inner)
	}
}
