package rdb

// Skip reads past a value that has not been read, and checks it on the way.
func (v *Value) Skip() {
	if !v.unread {
		return
	}
	v.unread = false
	switch v.Kind {
	case String:
		v.in.skipString()
	case List, Set:
		v.Elements(func([]byte) bool { return true })
	case SortedSet:
		v.Scores(func([]byte, float64) bool { return true })
	case Hash:
		v.Fields(func(Field) bool { return true })
	case Stream:
		v.StreamParts(func(StreamPart) bool { return true })
	default:
		if v.encoding == typeArray {
			v.in.skipArray()
		} else {
			v.in.skipModuleData()
		}
	}
}

// skipArray reads past: count hasCursor [cursor] { index tag value }.
func (in *input) skipArray() {
	const text, integer, float, shortText = 0, 1, 2, 3
	count := in.length()
	if hasCursor := in.length() != 0; hasCursor {
		in.length()
	}
	for range in.times(count) {
		in.length()
		switch tag := in.length(); tag {
		case text, shortText:
			in.skipString()
		case integer, float:
			in.array(8)
		default:
			in.corrupt("unknown array element type %d", tag)
		}
	}
}

// skipModuleData reads past what a module saved. Each item is tagged for this purpose.
func (in *input) skipModuleData() {
	const end, signed, unsigned, float, double, text = 0, 1, 2, 3, 4, 5
	for {
		switch tag := in.length(); tag {
		case end: // which is also what a failed input reads
			return
		case signed, unsigned:
			in.length()
		case float:
			in.array(4)
		case double:
			in.array(8)
		case text:
			in.skipString()
		default:
			in.corrupt("unknown module item type %d", tag)
		}
	}
}

// moduleName spells out a module type's id: nine letters of six bits, then ten bits of version.
func moduleName(id uint64) string {
	const letters = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_"
	var name [9]byte
	for i := range name {
		name[i] = letters[id>>(58-6*i)&63]
	}
	return string(name[:])
}
