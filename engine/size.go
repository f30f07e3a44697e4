package engine

import "cairn/encoding"

// measuredRows is how many of a value's rows StoredBytes adds up itself.
const measuredRows = 4096

// StoredBytes estimates the size of an existing key and its value. For very many
// rows that their type does not count, it goes by the files that hold them, after
// compression.
func (k *Key) StoredBytes() int64 {
	size, rows := int64(len(k.row.key)+len(k.Body())+1), 0
	if rowBytes := kinds[k.record.Type].RowBytes; rowBytes != nil {
		return size + int64(rowBytes(&k.Value))
	}
	for key, value := range k.scan(nil, nil) {
		if size += int64(len(key) + value.len()); rows == measuredRows {
			onDisk, err := k.txn.store.db.EstimateDiskUsage(encoding.PrefixMember.SpanOf(k.record.ID))
			k.txn.check(err)
			return max(size, int64(onDisk))
		}
		rows++
	}
	return size
}
