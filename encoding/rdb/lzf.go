package rdb

const (
	lzfReach = 8 << 10  // how far back a reference can point
	lzfPiece = 64 << 10 // how much output gathers before it is yielded
)

// inflate yields an LZF-compressed string in pieces. The data is a run of
//
//	000LLLLL byte...            L+1 literal bytes
//	LLLddddd dddddddd           L+2 bytes from d+1 back
//	111ddddd LLLLLLLL dddddddd  L+9 bytes from d+1 back
//
// so only the last lzfReach bytes of output need to be kept.
func (in *input) inflate(head stringHead, yield func([]byte) bool) {
	out := in.inflated[:0]
	defer func() { in.inflated = out }()

	var total uint64
	yielded := 0 // out[:yielded] is only there to be referred to
	start := in.offset()
	for uint64(in.offset()-start) < head.compressed && in.err == nil {
		if len(out) >= lzfPiece {
			if !yield(out[yielded:]) {
				return
			}
			out = out[:copy(out, out[len(out)-lzfReach:])]
			yielded = len(out)
		}
		size := len(out)
		out = in.inflateToken(out)
		if total += uint64(len(out) - size); total > head.size {
			break
		}
	}
	if total != head.size || uint64(in.offset()-start) != head.compressed {
		in.corrupt("a compressed string does not have the size it declares")
	}
	if in.err == nil {
		yield(out[yielded:])
	}
}

func (in *input) inflateToken(out []byte) []byte {
	control := int(in.byte())
	n := control >> 5
	if n == 0 {
		return in.append(out, uint64(control)+1)
	}
	if n == 7 {
		n += int(in.byte())
	}
	from := len(out) - 1 - (control&0x1F<<8 | int(in.byte()))
	if from < 0 {
		in.corrupt("a compressed string refers to before its start")
		return out
	}
	// The source may run into the bytes being written, which repeats it.
	for end := len(out) + n + 2; len(out) < end; {
		out = append(out, out[from:min(len(out), from+end-len(out))]...)
	}
	return out
}
