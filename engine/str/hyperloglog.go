package str

import (
	"errors"

	"cairn/encoding/hll"
	"cairn/engine"
)

// HyperLogLog is a string in the format of package hll. A sparse one is edited
// in memory and written whole. A dense one is edited in place, so adding an
// element touches the page of its register and at most the header's.
type HyperLogLog struct {
	String
	header hll.Header
}

// OpenHyperLogLog returns the HyperLogLog at a key, which is empty if the key
// does not exist. It checks the header; damage behind that is found on use.
func OpenHyperLogLog(k *engine.Key) (HyperLogLog, error) {
	s, err := Open(k)
	if err != nil {
		return HyperLogLog{}, err
	}
	if !s.Exists() {
		return HyperLogLog{s, hll.Header(hll.NewSparse())}, nil
	}
	var start hll.Header
	s.readAt(start[:], 0)
	header, err := hll.ParseHeader(start[:min(s.Len(), hll.HeaderSize)], s.Len())
	return HyperLogLog{s, header}, err
}

// IsDense reports which encoding the value has.
func (h *HyperLogLog) IsDense() bool { return h.header.IsDense() }

// Sparse returns a copy of a value that is not dense.
func (h *HyperLogLog) Sparse() (hll.Sparse, error) {
	switch {
	case !h.Exists():
		return hll.NewSparse(), nil
	case h.Len() > hll.MaxSize:
		return nil, hll.ErrCorrupt
	}
	// The spare room lets a typical update grow it without another copy.
	return append(h.value.Txn().Alloc(int(h.Len())+64), h.Bytes()...), nil
}

// Add records elements, and reports whether that created or changed the value.
func (h *HyperLogLog) Add(elements [][]byte) (changed bool, err error) {
	if !h.IsDense() {
		observations := make([]hll.Observation, 0, 8)
		for _, element := range elements {
			observations = append(observations, hll.Observe(element))
		}
		return h.addSparse(observations)
	}
	for _, element := range elements {
		o := hll.Observe(element)
		start, end := o.DenseSpan()
		span := make([]byte, 2)[:end-start]
		if h.readAt(span, int64(start)); o.Raise(span) {
			h.write(span, int64(start))
			changed = true
		}
	}
	if changed {
		h.invalidate()
	}
	return changed, nil
}

func (h *HyperLogLog) addSparse(observations []hll.Observation) (changed bool, err error) {
	sparse, err := h.Sparse()
	if err != nil {
		return false, err
	}
	changed = !h.Exists()
	for i, o := range observations {
		raised, err := sparse.Raise(o, h.value.Txn().Limits().HLLSparseBytes)
		if errors.Is(err, hll.ErrNeedsDense) {
			return true, h.promote(sparse, observations[i:])
		}
		if err != nil {
			return false, err
		}
		changed = changed || raised
	}
	if changed {
		h.header.Invalidate()
		copy(sparse, h.header[:])
		h.Replace(sparse)
	}
	return changed, nil
}

// promote stores sparse, with the observations that it could not take, as a dense value.
func (h *HyperLogLog) promote(sparse hll.Sparse, observations []hll.Observation) error {
	var registers hll.Registers
	if err := sparse.MergeInto(&registers); err != nil {
		return err
	}
	for _, o := range observations {
		registers[o.Register] = max(registers[o.Register], o.Rank)
	}
	h.header.Invalidate()
	h.storeDense(&registers)
	return nil
}

// MakeDense moves the value to the dense encoding, and unpacks it into the
// empty registers.
func (h *HyperLogLog) MakeDense(registers *hll.Registers) error {
	err := h.MergeInto(registers)
	if err == nil && !h.IsDense() {
		h.storeDense(registers)
	}
	return err
}

// storeDense replaces the registers, in the dense encoding. It keeps the cached count.
func (h *HyperLogLog) storeDense(registers *hll.Registers) {
	dense := hll.NewDense(h.header, registers)
	h.header = hll.Header(dense)
	h.Replace(dense)
}

func (h *HyperLogLog) invalidate() {
	if _, fresh := h.header.Count(); fresh {
		h.header.Invalidate()
		h.write(h.header[:], 0)
	}
}

// MergeInto raises each of the registers to at least the value that it has in h.
func (h *HyperLogLog) MergeInto(registers *hll.Registers) error {
	if h.IsDense() {
		hll.Dense(h.Bytes()).MergeInto(registers)
		return nil
	}
	sparse, err := h.Sparse()
	if err != nil {
		return err
	}
	return sparse.MergeInto(registers)
}

// Count estimates the number of distinct elements, and caches that in the value.
func (h *HyperLogLog) Count() (int64, error) {
	count, fresh := h.header.Count()
	if fresh {
		return count, nil
	}
	var registers hll.Registers
	if err := h.MergeInto(&registers); err != nil {
		return 0, err
	}
	count = registers.Count()
	h.header.SetCount(count)
	h.write(h.header[:], 0)
	return count, nil
}

// Union is the union of several HyperLogLogs. The zero value is empty.
type Union struct {
	hll.Registers
	anyDense bool
}

// Include adds the HyperLogLog at a key to the union.
func (u *Union) Include(k *engine.Key) error {
	h, err := OpenHyperLogLog(k)
	if err != nil {
		return err
	}
	u.anyDense = u.anyDense || h.IsDense()
	return h.MergeInto(&u.Registers)
}

// Store makes h equal to a union that includes it. The result is sparse only if
// every part was, and it fits.
func (h *HyperLogLog) Store(u *Union) error {
	if u.anyDense {
		h.header.Invalidate()
		h.storeDense(&u.Registers)
		return nil
	}
	var observations []hll.Observation
	for register, rank := range &u.Registers {
		if rank > 0 {
			observations = append(observations, hll.Observation{Register: register, Rank: rank})
		}
	}
	_, err := h.addSparse(observations)
	if err == nil {
		h.invalidate()
	}
	return err
}
