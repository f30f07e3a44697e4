package stream

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"iter"
	"math"

	"github.com/zeebo/xxh3"

	"cairn/engine/tree"
)

// Receipt remembers which entry an idempotent add made.
type Receipt struct {
	Producer, Token []byte
	ID              ID
}

// Retention says how long a stream keeps receipts, counted from the time in the
// entry's ID, and how many it keeps for each producer.
type Retention struct{ Seconds, PerProducer int }

// Ledger is the open set of a stream's receipts. Changes count from Save.
//
// Its row holds the counters and the header of one tree, which has three keys
// for each receipt. Names appear in keys as digests, so keys are short:
//
//	'a' | ID | producer | token -> the producer's name | the token itself
//	'p' | producer | ID | token
//	't' | producer | token      -> ID
type Ledger struct {
	// Added counts the receipts ever made, and Duplicates the adds they stopped.
	Added, Duplicates int64

	stream    *Stream
	producers int
	index     *tree.Tree
}

const (
	byAge      = 'a'
	byProducer = 'p'
	byToken    = 't'

	keysPerReceipt = 3
)

type digest [16]byte

func digestOf(name []byte) digest {
	sum := sha256.Sum256(name)
	return digest(sum[:])
}

// receiptKey is a Receipt as its keys have it.
type receiptKey struct {
	producer, token digest
	id              ID
}

func (k receiptKey) ageKey(dst []byte) []byte {
	return append(append(appendID(append(dst, byAge), k.id), k.producer[:]...), k.token[:]...)
}

func (k receiptKey) producerKey(dst []byte) []byte {
	return append(appendID(append(append(dst, byProducer), k.producer[:]...), k.id), k.token[:]...)
}

func (k receiptKey) tokenKey(dst []byte) []byte {
	return append(append(append(dst, byToken), k.producer[:]...), k.token[:]...)
}

func decodeAgeKey(key []byte) receiptKey {
	d := decoder(key[1:])
	id := d.id()
	return receiptKey{digest(d), digest(d[len(digest{}):]), id}
}

func decodeProducerKey(key []byte) receiptKey {
	d := decoder(key[1+len(digest{}):])
	id := d.id()
	return receiptKey{digest(key[1:]), digest(d), id}
}

// ContentToken returns a token that depends on an entry's name-value pairs, but
// not on their order.
func ContentToken(fields [][]byte) []byte {
	var sum xxh3.Uint128
	for i := 0; i < len(fields); i += 2 {
		pair := xxh3.Hash128Seed(fields[i+1], xxh3.Hash(fields[i]))
		sum.Hi += pair.Hi
		sum.Lo += pair.Lo
	}
	return binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(nil, sum.Hi), sum.Lo)
}

// Ledger opens the stream's receipts.
func (s *Stream) Ledger() *Ledger {
	row, _ := s.v.Row(ledgerKey)
	d := decoder(row)
	l := &Ledger{stream: s, Added: d.int(), Duplicates: d.int(), producers: int(d.number())}
	l.index = tree.Open(s.v, receiptsPrefix, d, tree.Options{})
	return l
}

// Save stores the ledger. The caller then saves the stream.
func (l *Ledger) Save() {
	s := l.stream
	s.oldestReceipt = ID{}
	if l.Len() > 0 {
		s.oldestReceipt = l.oldest().id
	}
	row := appendNumber(appendNumber(s.value[:0], uint64(l.Added)), uint64(l.Duplicates))
	s.v.PutRow(ledgerKey, l.index.AppendHeader(appendNumber(row, uint64(l.producers))))
}

// Close ends the use of the ledger, without saving it.
func (l *Ledger) Close() { l.index.Close() }

// Len returns the number of receipts, with any that await the sweeper.
func (l *Ledger) Len() int { return l.index.Len() / keysPerReceipt }

// ProducerLen returns the number of producers that have receipts.
func (l *Ledger) ProducerLen() int { return l.producers }

// Find returns the entry that a producer added under a token, unless the receipt
// has expired by now.
func (l *Ledger) Find(producer, token []byte, now int64) (ID, bool) {
	k := receiptKey{producer: digestOf(producer), token: digestOf(token)}
	value, ok := l.index.Get(k.tokenKey(l.stream.key[:0]))
	id := decodeID(value)
	return id, ok && now < l.stream.expiry(id)
}

// Record adds a receipt, and drops the producer's oldest if it has too many.
func (l *Ledger) Record(r Receipt) {
	s := l.stream
	k := receiptKey{producer: digestOf(r.Producer), token: digestOf(r.Token)}
	if expired, ok := l.index.Get(k.tokenKey(s.key[:0])); ok {
		k.id = decodeID(expired)
		l.drop(k)
	}
	if from, n := l.rangeOf(k.producer); n >= s.Retention.PerProducer && n > 0 {
		oldest, _ := l.index.At(from)
		l.drop(decodeProducerKey(oldest))
	}
	if _, n := l.rangeOf(k.producer); n == 0 {
		l.producers++
	}
	k.id = r.ID
	l.index.Put(k.ageKey(s.key[:0]), append(appendBytes(s.value[:0], r.Producer), r.Token...))
	l.index.Put(k.producerKey(s.key[:0]), nil)
	l.index.Put(k.tokenKey(s.key[:0]), appendID(s.value[:0], r.ID))
	l.Added++
}

// Clear drops every receipt.
func (l *Ledger) Clear() {
	s := l.stream
	deleteFirst(l.index, l.index.Len(), s.v.BulkEdit(l.Len(), max(l.Len(), s.Len())))
	l.producers = 0
}

// Producers yields the name of each producer, and how many receipts it has.
func (l *Ledger) Producers() iter.Seq2[[]byte, int] {
	return func(yield func([]byte, int) bool) {
		for rank := l.Len(); rank < 2*l.Len(); {
			key, _ := l.index.At(rank)
			k := decodeProducerKey(key)
			_, n := l.rangeOf(k.producer)
			if !yield(l.receipt(k).Producer, n) {
				return
			}
			rank += n
		}
	}
}

// Receipts yields a producer's receipts, oldest first.
func (l *Ledger) Receipts(producer []byte) iter.Seq[Receipt] {
	return func(yield func(Receipt) bool) {
		name := digestOf(producer)
		prefix := append([]byte{byProducer}, name[:]...)
		for key := range l.index.From(prefix) {
			if !bytes.HasPrefix(key, prefix) || !yield(l.receipt(decodeProducerKey(key))) {
				return
			}
		}
	}
}

func (l *Ledger) receipt(k receiptKey) Receipt {
	value, _ := l.index.Get(k.ageKey(l.stream.key[:0]))
	d := decoder(value)
	producer := d.bytes()
	return Receipt{producer, d, k.id}
}

// rangeOf returns the rank and number of a producer's 'p' keys.
func (l *Ledger) rangeOf(producer digest) (from, n int) {
	const pastEveryID = 0xff
	prefix := append(append(l.stream.key[:0], byProducer), producer[:]...)
	from, _ = l.index.Rank(prefix)
	to, _ := l.index.Rank(append(prefix, pastEveryID))
	return from, to - from
}

func (l *Ledger) oldest() receiptKey {
	key, _ := l.index.At(0)
	return decodeAgeKey(key)
}

func (l *Ledger) drop(k receiptKey) {
	s := l.stream
	l.index.Delete(k.ageKey(s.key[:0]))
	l.index.Delete(k.producerKey(s.key[:0]))
	l.index.Delete(k.tokenKey(s.key[:0]))
	if _, n := l.rangeOf(k.producer); n == 0 {
		l.producers--
	}
}

// sweep drops up to limit receipts that have expired by now.
func (l *Ledger) sweep(now int64, limit int) {
	for ; limit > 0 && l.Len() > 0; limit-- {
		k := l.oldest()
		if now < l.stream.expiry(k.id) {
			return
		}
		l.drop(k)
	}
}

// expiry returns the Unix millisecond from which the receipt of an entry is void.
func (s *Stream) expiry(id ID) int64 {
	lifetime := int64(s.Retention.Seconds) * 1000
	return int64(min(id.Ms, uint64(math.MaxInt64-lifetime))) + lifetime
}
