package hll

import (
	"encoding/binary"
	"math"
)

// Registers is a HyperLogLog unpacked, for merging and counting.
type Registers [registerCount]uint8

// Count estimates the number of distinct elements, by algorithm 6 of Ertl's "New
// cardinality estimation algorithms for HyperLogLog sketches" (2017).
//
// Here and below, a conversion around a product keeps the compiler from fusing it
// with an addition, so that all processors give the same count.
func (r *Registers) Count() int64 {
	const (
		m     = registerCount
		alpha = 1 / (2 * math.Ln2)
	)
	histogram := r.histogram()
	z := m * tau(1-float64(histogram[rankBits+1])/m)
	for rank := rankBits; rank >= 1; rank-- {
		z = (z + float64(histogram[rank])) / 2
	}
	z += float64(m * sigma(float64(histogram[0])/m))
	estimate := math.Round(alpha * m * m / z)
	if estimate >= math.MaxInt64 {
		return math.MinInt64 // as Redis; only forged registers get here
	}
	return int64(estimate)
}

// histogram counts the registers of each rank. Neighbours often have the same,
// and count in different tables so that one need not wait for the other.
func (r *Registers) histogram() (total [registerMask + 1]int) {
	var tables [4][registerMask + 1]uint16
	for i := 0; i < registerCount; i += 4 {
		ranks := binary.LittleEndian.Uint32(r[i:])
		if ranks == 0 {
			total[0] += 4
			continue
		}
		tables[0][ranks&registerMask]++
		tables[1][ranks>>8&registerMask]++
		tables[2][ranks>>16&registerMask]++
		tables[3][ranks>>24&registerMask]++
	}
	for rank := range total {
		total[rank] += int(tables[0][rank] + tables[1][rank] + tables[2][rank] + tables[3][rank])
	}
	return total
}

// sigma corrects for the share x of registers that are still zero.
func sigma(x float64) float64 {
	if x == 1 {
		return math.Inf(1)
	}
	sum := x
	for weight, previous := 1.0, -1.0; sum != previous; weight *= 2 {
		x *= x
		previous, sum = sum, sum+float64(x*weight)
	}
	return sum
}

// tau corrects for the share 1-x of registers that are saturated.
func tau(x float64) float64 {
	if x == 0 || x == 1 {
		return 0
	}
	sum := 1 - x
	for weight, previous := 0.5, -1.0; sum != previous; weight /= 2 {
		x = math.Sqrt(x)
		previous, sum = sum, sum-float64((1-x)*(1-x)*weight)
	}
	return sum / 3
}
