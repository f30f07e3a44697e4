package engine

// StoredBytes estimates the size of an existing key and its value, before compression.
func (k *Key) StoredBytes() int64 {
	size := int64(len(k.row.key) + len(k.Body()) + 1)
	if k.HasRows() {
		size += int64(kinds[k.record.Type].RowBytes(&k.Value))
	}
	return size
}
