package vm

import (
	"unsafe"

	lua "github.com/yuin/gopher-lua"
)

// A Buffer is a string under construction, which counts as the script's memory.
type Buffer struct {
	opaque
	// Bytes may be appended to directly, by as much as Grow made room for.
	Bytes []byte
	state *State
}

// NewBuffer returns an empty Buffer. It takes the place of one more argument,
// so optional ones must be read first.
func (f Frame) NewBuffer() *Buffer {
	b := &Buffer{state: f.State}
	f.Push(b)
	return b
}

// Grow makes room for n more bytes, or aborts the script.
func (b *Buffer) Grow(n int) {
	if n <= cap(b.Bytes)-len(b.Bytes) {
		return
	}
	size := max(len(b.Bytes)+n, cap(b.Bytes)+cap(b.Bytes)/2, 64)
	b.state.Reserve(size - cap(b.Bytes))
	b.Bytes = append(make([]byte, 0, size), b.Bytes...)
}

// WriteString appends text.
func (b *Buffer) WriteString(text string) {
	b.Grow(len(text))
	b.Bytes = append(b.Bytes, text...)
}

// Write appends bytes.
func (b *Buffer) Write(bytes ...byte) {
	b.Grow(len(bytes))
	b.Bytes = append(b.Bytes, bytes...)
}

// Seal returns the contents, and leaves b empty.
func (b *Buffer) Seal() lua.LString {
	bytes := b.Bytes
	b.Bytes = nil
	return seal(bytes)
}

// seal returns bytes, which nothing else refers to, as a string.
func seal(bytes []byte) lua.LString {
	if len(bytes) >= sharedBytes && len(bytes) < cap(bytes)/2 {
		return lua.LString(bytes)
	}
	return lua.LString(unsafe.String(unsafe.SliceData(bytes), len(bytes)))
}
