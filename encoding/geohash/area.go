package geohash

import (
	"math"
	"slices"
)

const (
	earthRadiusMeters = 6372797.560856
	// halfMapMeters is half the width of the Mercator map.
	halfMapMeters    = 20037726.37
	radiansPerDegree = math.Pi / 180
)

func radians(degrees float64) float64 { return float64(degrees * radiansPerDegree) }

// Distance returns the meters between two points along a great circle.
func Distance(p, q Point) float64 {
	across := math.Sin((radians(q.Longitude) - radians(p.Longitude)) / 2)
	if across == 0 {
		return meridianDistance(p, q)
	}
	from, to := radians(p.Latitude), radians(q.Latitude)
	along := math.Sin((to - from) / 2)
	haversine := float64(along*along) + float64(math.Cos(from)*math.Cos(to)*across*across)
	return 2 * earthRadiusMeters * math.Asin(math.Sqrt(min(haversine, 1)))
}

func meridianDistance(p, q Point) float64 {
	return earthRadiusMeters * math.Abs(radians(q.Latitude)-radians(p.Latitude))
}

// Area is a circle or a box around a centre.
type Area struct {
	Centre Point

	isBox bool
	// The meters from the centre to the edge: sideways, and up or down.
	halfWidth, halfHeight float64
}

// Circle returns the area within a radius, in meters, of its Centre.
func Circle(radius float64) Area { return Area{halfWidth: radius, halfHeight: radius} }

// Box returns an upright area of a width and a height in meters.
func Box(width, height float64) Area {
	return Area{isBox: true, halfWidth: width / 2, halfHeight: height / 2}
}

// Locate reports whether p is in the area and, if so, how many meters from its centre.
func (a Area) Locate(p Point) (distance float64, inside bool) {
	if a.isBox && (meridianDistance(p, a.Centre) > a.halfHeight ||
		Distance(p, Point{a.Centre.Longitude, p.Latitude}) > a.halfWidth) {
		return 0, false
	}
	const rounding = 1.001 // far more than the two distances can be out by
	if meridianDistance(p, a.Centre) > a.halfHeight*rounding+1 {
		return 0, false // with no trigonometry
	}
	distance = Distance(a.Centre, p)
	return distance, a.isBox || distance <= a.halfWidth
}

// ScoreRange is the scores from Min up to, but not including, Max.
type ScoreRange struct{ Min, Max float64 }

// neighbourhood is the order in which Redis visits the cells around the centre,
// and so the order of an unsorted reply.
var neighbourhood = [...]struct{ east, north int }{
	{0, 0}, {0, 1}, {0, -1}, {1, 0}, {-1, 0}, {1, 1}, {-1, 1}, {1, -1}, {-1, -1},
}

// Cover returns up to nine disjoint ranges in which to look for the area's points.
func (a Area) Cover() []ScoreRange {
	box := a.boundingBox()
	centre := a.Centre.cell(a.level())
	if centre.level > 1 && centre.fallsShortOf(box) {
		centre = a.Centre.cell(centre.level - 1)
	}
	own := centre.bounds()
	ranges := make([]ScoreRange, 0, len(neighbourhood))
	for _, step := range neighbourhood {
		needless := step.north < 0 && own.south < box.south || step.north > 0 && own.north > box.north ||
			step.east < 0 && own.west < box.west || step.east > 0 && own.east > box.east
		if needless && centre.level > 1 {
			continue
		}
		bits, shift := centre.move(step.east, step.north).bits(), 2*(maxLevel-centre.level)
		if r := (ScoreRange{float64(bits << shift), float64((bits + 1) << shift)}); !slices.Contains(ranges, r) {
			ranges = append(ranges, r)
		}
	}
	return ranges
}

// level picks the grid whose cells are about as large as the area.
func (a Area) level() int {
	reach := a.halfWidth
	if a.isBox {
		reach = math.Hypot(a.halfWidth, a.halfHeight)
	}
	if reach == 0 {
		return maxLevel
	}
	level := -1
	for ; reach < halfMapMeters; reach *= 2 {
		level++
	}
	// Cells narrow towards the poles.
	switch latitude := math.Abs(a.Centre.Latitude); {
	case latitude > 80:
		level -= 2
	case latitude > 66:
		level--
	}
	return min(max(level, 1), maxLevel)
}

// bounds are the edges of a rectangle on the map, in degrees.
type bounds struct{ west, east, south, north float64 }

func (a Area) boundingBox() bounds {
	height := a.halfHeight / earthRadiusMeters / radiansPerDegree
	// The area spans the most degrees along its edge that is nearer to a pole.
	poleward := math.Abs(a.Centre.Latitude) + height
	width := a.halfWidth / earthRadiusMeters / math.Cos(radians(poleward)) / radiansPerDegree
	return bounds{
		west: a.Centre.Longitude - width, east: a.Centre.Longitude + width,
		south: a.Centre.Latitude - height, north: a.Centre.Latitude + height,
	}
}

func (c cell) bounds() (b bounds) {
	b.west, b.east = longitudes.bounds(c.column, c.level)
	b.south, b.north = latitudes.bounds(c.row, c.level)
	return b
}

// fallsShortOf reports whether box reaches past the neighbours of c.
func (c cell) fallsShortOf(box bounds) bool {
	northEast, southWest := c.move(1, 1).bounds(), c.move(-1, -1).bounds()
	return northEast.north < box.north || northEast.east < box.east ||
		southWest.south > box.south || southWest.west > box.west
}
