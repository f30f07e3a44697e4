package number

import "math"

const signBit = 1 << 63

// Sortable maps doubles other than NaN to integers in the same order, and both zeros to one.
func Sortable(f float64) uint64 {
	if f < 0 {
		return ^math.Float64bits(f)
	}
	return math.Float64bits(f) | signBit
}

// FromSortable undoes Sortable. Its zero is positive.
func FromSortable(bits uint64) float64 {
	if bits&signBit == 0 {
		return math.Float64frombits(^bits)
	}
	return math.Float64frombits(bits &^ signBit)
}
