package stdlib

import (
	lua "github.com/yuin/gopher-lua"

	"cairn/server/script/vm"
)

var tableLibrary = Library{
	"concat":   tableConcat,
	"foreach":  tableForeach,
	"foreachi": tableForeachItem,
	"getn":     func(f vm.Frame) int { return f.ReturnInt(vm.Len(f.Table(1))) },
	"insert":   tableInsert,
	"maxn":     tableMaxN,
	"remove":   tableRemove,
	"setn":     tableSetN,
	"sort":     tableSort,
}

// movesPerFuel is how many items can be shifted in the time of an instruction.
const movesPerFuel = 16

func tableConcat(f vm.Frame) int {
	separator, t := f.OptString(2, ""), f.Table(1)
	first, last := f.OptInt(3, 1), f.OptInt(4, vm.Len(t))
	out := f.NewBuffer()
	for i := first; i <= last; i++ {
		f.Spend(1)
		item := vm.At(t, i)
		text, ok := vm.ToString(item)
		if !ok {
			f.Errorf("invalid value (%s) at index %d in table for 'concat'", item.Type(), i)
		}
		if out.WriteString(text); i < last {
			out.WriteString(separator)
		}
	}
	return f.Return(out.Seal())
}

func tableForeach(f vm.Frame) int {
	t, visit := f.Table(1), f.Function(2)
	for key, value := range vm.All(t) {
		f.Spend(1)
		if result := f.Call(visit, key, value); result != lua.LNil {
			return f.Return(result)
		}
	}
	return 0
}

func tableForeachItem(f vm.Frame) int {
	t, visit := f.Table(1), f.Function(2)
	for i := range vm.Len(t) {
		f.Spend(1)
		if result := f.Call(visit, vm.Int(i+1), vm.At(t, i+1)); result != lua.LNil {
			return f.Return(result)
		}
	}
	return 0
}

func tableInsert(f vm.Frame) int {
	t := f.Table(1)
	end := vm.Len(t) + 1
	at := end
	if f.Count() == 3 {
		at = f.Int(2)
	} else if f.Count() != 2 {
		f.Errorf("wrong number of arguments to 'insert'")
	}
	f.CheckWritable(t)
	for i := end; i > at; i-- {
		f.Spend(1)
		vm.PutAt(t, float64(i), vm.At(t, i-1))
	}
	vm.PutAt(t, float64(at), f.Arg(f.Count()))
	return 0
}

func tableRemove(f vm.Frame) int {
	t := f.Table(1)
	items := vm.Items(t)[:vm.Len(t)]
	at := f.OptInt(2, len(items))
	if at < 1 || at > len(items) {
		return 0
	}
	f.CheckWritable(t)
	removed := items[at-1]
	f.Spend(copy(items[at-1:], items[at:]) / movesPerFuel)
	items[len(items)-1] = lua.LNil
	return f.Return(removed)
}

func tableMaxN(f vm.Frame) int {
	var largest lua.LNumber
	for key := range vm.All(f.Table(1)) {
		f.Spend(1)
		if n, ok := key.(lua.LNumber); ok {
			largest = max(largest, n)
		}
	}
	return f.Return(largest)
}

func tableSetN(f vm.Frame) int {
	f.Table(1)
	f.Errorf("'setn' is obsolete")
	return 0
}

func tableSort(f vm.Frame) int {
	s := sorter{Frame: f, table: f.Table(1)}
	if f.Given(2) {
		s.order = f.Function(2)
	}
	if size := vm.Len(s.table); size > 1 {
		f.CheckWritable(s.table)
		s.sort(1, size)
	}
	return 0
}

// A sorter is a quicksort around the median of three. Its choices are Lua's,
// because they decide the order of equal items, and scripts come to rely on it.
type sorter struct {
	vm.Frame
	table *lua.LTable
	order *lua.LFunction
}

func (s sorter) at(i int) lua.LValue { return vm.At(s.table, i) }

func (s sorter) less(a, b lua.LValue) bool {
	if s.Spend(1); s.order == nil {
		return s.Less(a, b)
	}
	return lua.LVAsBool(s.Call(s.order, a, b))
}

func (s sorter) swap(i, j int) {
	a, b := s.at(i), s.at(j)
	vm.PutAt(s.table, float64(i), b)
	vm.PutAt(s.table, float64(j), a)
}

// arrange puts two items in order, and reports whether they were not.
func (s sorter) arrange(i, j int) bool {
	inverted := s.less(s.at(j), s.at(i))
	if inverted {
		s.swap(i, j)
	}
	return inverted
}

func (s sorter) sort(low, high int) {
	for low < high {
		if s.arrange(low, high); high-low == 1 {
			return
		}
		middle := (low + high) / 2
		if !s.arrange(low, middle) {
			s.arrange(middle, high)
		}
		if high-low == 2 {
			return
		}
		// Recurring into the smaller side keeps the depth logarithmic.
		if split := s.partition(low, middle, high); split-low < high-split {
			s.sort(low, split-1)
			low = split + 1
		} else {
			s.sort(split+1, high)
			high = split - 1
		}
	}
}

// partition moves the middle item to its final place, which it returns.
func (s sorter) partition(low, middle, high int) int {
	pivot := s.at(middle)
	s.swap(middle, high-1)
	for i, j := low+1, high-2; ; i, j = i+1, j-1 {
		for ; s.less(s.at(i), pivot); i++ {
			s.require(i <= high)
		}
		for ; s.less(pivot, s.at(j)); j-- {
			s.require(j >= low)
		}
		if j < i {
			s.swap(high-1, i)
			return i
		}
		s.swap(i, j)
	}
}

func (s sorter) require(inRange bool) {
	if !inRange {
		s.Errorf("invalid order function for sorting")
	}
}
