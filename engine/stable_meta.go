package engine

import "cairn/encoding"

// StableMeta is Meta for a fact that many transactions read and few change. It
// takes no lock, so the fact must be changed only by SetStableMeta.
func (t *Txn) StableMeta(name string) []byte {
	value, _ := t.read(encoding.PrefixMeta.Named(name), nil)
	return value
}

// SetStableMeta stores a fact for StableMeta, while no other transaction runs.
func (t *Txn) SetStableMeta(name string, value []byte) {
	t.Require(Alone)
	t.SetMeta(name, value)
}
