package encoding

import "encoding/binary"

// Counts describes the keys of one database, or a change to them. Counts are
// stored as changes that the store sums.
type Counts struct {
	Keys int64
	// Expiring is the number of keys with a deadline, and DeadlineSeconds the
	// sum of those deadlines, which gives their mean.
	Expiring, DeadlineSeconds int64
	// FieldExpiring is the number of hashes with a field deadline.
	FieldExpiring int64
}

// maxCountedSeconds keeps absurd deadlines from overflowing the sum.
const maxCountedSeconds = 1 << 33

// Count adds a record to the counts (sign 1) or takes it away (sign -1).
func (c *Counts) Count(r *Record, sign int64) {
	if r.Type == None {
		return
	}
	c.Keys += sign
	if r.Deadline != 0 {
		c.Expiring += sign
		c.DeadlineSeconds += sign * min(r.Deadline/1000, maxCountedSeconds)
	}
	if r.Due != 0 && r.Type == Hash {
		c.FieldExpiring += sign
	}
}

// Add adds other to c.
func (c *Counts) Add(other Counts) {
	c.Keys += other.Keys
	c.Expiring += other.Expiring
	c.DeadlineSeconds += other.DeadlineSeconds
	c.FieldExpiring += other.FieldExpiring
}

func (c *Counts) fields() [4]*int64 {
	return [...]*int64{&c.Keys, &c.Expiring, &c.DeadlineSeconds, &c.FieldExpiring}
}

// Append appends the stored form: four signed varints.
func (c *Counts) Append(dst []byte) []byte {
	for _, field := range c.fields() {
		dst = binary.AppendVarint(dst, *field)
	}
	return dst
}

// ParseCounts reverses [Counts.Append].
func ParseCounts(b []byte) (Counts, error) {
	var c Counts
	for _, field := range c.fields() {
		value, n := binary.Varint(b)
		if n <= 0 {
			return Counts{}, ErrCorrupt
		}
		*field, b = value, b[n:]
	}
	return c, nil
}
