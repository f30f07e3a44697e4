// Package geohash maps places on the earth to the sorted-set scores that Redis
// gives them, and search areas to ranges of those scores.
//
// The map is cut into 2^26 columns and as many rows. A score interleaves the
// bits of a place's column and row, so every cell of each coarser grid is one
// range of scores.
//
// A conversion around a product keeps the compiler from fusing it with an
// addition, so that all processors give the same result.
package geohash

import "math"

// maxLevel is the number of bits for each axis in a score.
const maxLevel = 26

// axis is the greatest coordinate in one direction; the least is its negative.
type axis float64

const (
	longitudes axis = 180
	// latitudes ends where the square Mercator map does.
	latitudes axis = 85.05112878
	// standardLatitudes is the axis of the geohash strings used outside Redis.
	standardLatitudes axis = 90
)

// index returns which of 2^level slices holds a coordinate. The very end of the
// axis gets 2^level, as in Redis.
func (a axis) index(degrees float64, level int) uint32 {
	return uint32((degrees + float64(a)) / float64(2*a) * float64(int(1)<<level))
}

// bounds returns the coordinates between which a slice lies.
func (a axis) bounds(index uint32, level int) (low, high float64) {
	edge := func(i float64) float64 { return float64(i/float64(int(1)<<level)*float64(2*a)) - float64(a) }
	return edge(float64(index)), edge(float64(index + 1))
}

func (a axis) centre(index uint32) float64 {
	low, high := a.bounds(index, maxLevel)
	return min((low+high)/2, float64(a))
}

// Point is a place, in degrees.
type Point struct{ Longitude, Latitude float64 }

// Valid reports whether p is on the map.
func (p Point) Valid() bool {
	return math.Abs(p.Longitude) <= float64(longitudes) && math.Abs(p.Latitude) <= float64(latitudes)
}

// Score returns the score of a valid point.
func (p Point) Score() float64 { return float64(p.cell(maxLevel).bits()) }

// FromScore returns the centre of the cell that a score stands for. Any score
// gives a valid point, since ZADD can put any score in a geo set.
func FromScore(score float64) Point {
	var bits uint64
	switch {
	case score < 0:
		bits = uint64(int64(max(score, math.MinInt64)))
	case score < 1<<64:
		bits = uint64(score)
	}
	return Point{longitudes.centre(gather(bits >> 1)), latitudes.centre(gather(bits))}
}

// AppendText appends the standard geohash of p, 11 characters long. Ten carry
// information and the last is always '0'.
func (p Point) AppendText(dst []byte) []byte {
	const alphabet = "0123456789bcdefghjkmnpqrstuvwxyz"
	bits := cell{
		column: longitudes.index(p.Longitude, maxLevel),
		row:    standardLatitudes.index(p.Latitude, maxLevel),
	}.bits()
	for shift := 2*maxLevel - 5; shift >= 0; shift -= 5 {
		dst = append(dst, alphabet[bits>>shift%32])
	}
	return append(dst, '0')
}

// cell is a square of the grid that has 2^level columns and rows.
type cell struct {
	column, row uint32
	level       int
}

func (p Point) cell(level int) cell {
	return cell{longitudes.index(p.Longitude, level), latitudes.index(p.Latitude, level), level}
}

func (c cell) bits() uint64 { return spread(c.column)<<1 | spread(c.row) }

// move returns a neighbour of c, wrapping around the edges of the map.
func (c cell) move(east, north int) cell {
	if east != 0 {
		c.column = (c.column + uint32(east)) % (1 << c.level)
	}
	if north != 0 {
		c.row = (c.row + uint32(north)) % (1 << c.level)
	}
	return c
}

// alternating[i] has runs of 2^i ones and 2^i zeros in turn.
var alternating = [...]uint64{
	0x5555555555555555, 0x3333333333333333, 0x0f0f0f0f0f0f0f0f,
	0x00ff00ff00ff00ff, 0x0000ffff0000ffff, 0x00000000ffffffff,
}

// spread moves the bits of n to the even positions.
func spread(n uint32) uint64 {
	x := uint64(n)
	for i := 4; i >= 0; i-- {
		x = (x | x<<(1<<i)) & alternating[i]
	}
	return x
}

// gather undoes spread, ignoring the odd positions.
func gather(x uint64) uint32 {
	x &= alternating[0]
	for i := range 5 {
		x = (x | x>>(1<<i)) & alternating[i+1]
	}
	return uint32(x)
}
