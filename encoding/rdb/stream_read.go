package rdb

import (
	"encoding/binary"
	"strconv"
)

// StreamParts yields the parts of a Stream. It checks that entries ascend and
// agree with the counters; whether groups agree with themselves is for the
// caller to check, who can look their parts up.
func (v *Value) StreamParts(yield func(StreamPart) bool) {
	v.unread = false
	s := streamReader{Value: v, in: &v.in, yield: yield}
	for range s.in.each {
		s.node()
	}
	info := s.info()
	s.emit(info)
	for range s.in.each {
		s.group(info)
	}
	if v.encoding >= typeStreamIdempotent {
		s.idempotency()
	}
}

type streamReader struct {
	*Value
	in    *input
	yield func(StreamPart) bool

	length            uint64 // entries so far
	firstID, latestID ID
	names             []item
	fields            [][]byte
}

func (s *streamReader) emit(part StreamPart) {
	if s.in.err == nil {
		s.proceed(s.yield(part))
	}
}

func (s *streamReader) id() ID { return ID{s.in.length(), s.in.length()} }

func (s *streamReader) rawID() ID { return parseRawID(s.in.array(16)) }

func parseRawID(p []byte) ID {
	return ID{binary.BigEndian.Uint64(p), binary.BigEndian.Uint64(p[8:])}
}

func (s *streamReader) node() {
	if s.first = s.in.string(s.first); len(s.first) != 16 {
		s.in.corrupt("a stream node's id has %d bytes", len(s.first))
		return
	}
	base := parseRawID(s.first)
	b := s.block(listpack)
	live, _ := b.integer(), b.integer()
	s.names = s.names[:0]
	for range s.in.times(uint64(b.integer())) {
		s.names = append(s.names, b.next())
	}
	b.next()
	before := s.length
	for b.more() {
		s.entry(&b, base)
	}
	if s.length-before != uint64(live) {
		s.in.corrupt("a stream node miscounts its entries")
	}
}

func (s *streamReader) entry(b *block, base ID) {
	flags := b.integer()
	id := ID{base.Ms + uint64(b.integer()), base.Seq + uint64(b.integer())}
	s.fields, s.second = s.fields[:0], s.second[:0]
	if flags&entrySameNames != 0 {
		for _, name := range s.names {
			s.addField(name)
			s.addField(b.next())
		}
	} else {
		for range s.in.times(uint64(b.integer())) {
			s.addField(b.next())
			s.addField(b.next())
		}
	}
	b.next()
	if flags&entryDeleted != 0 {
		return
	}
	if id.compare(s.latestID) <= 0 || len(s.fields) == 0 {
		s.in.corrupt("stream entry %d-%d is empty or out of order", id.Ms, id.Seq)
	}
	if s.length++; s.length == 1 {
		s.firstID = id
	}
	s.latestID = id
	s.emit(Entry{id, s.fields})
}

func (s *streamReader) addField(it item) {
	if it.text == nil {
		start := len(s.second)
		s.second = strconv.AppendInt(s.second, it.integer, 10)
		it.text = s.second[start:]
	}
	s.fields = append(s.fields, it.text)
}

func (s *streamReader) info() StreamInfo {
	info := StreamInfo{Length: s.in.length(), LastID: s.id(), FirstID: s.firstID, EntriesAdded: s.length}
	if s.encoding >= typeStreamCounted {
		info.FirstID, info.MaxDeletedID, info.EntriesAdded = s.id(), s.id(), s.in.length()
	}
	if info.Length != s.length || info.EntriesAdded < s.length || info.LastID.compare(s.latestID) < 0 {
		s.in.corrupt("a stream's counters disagree with its entries")
	}
	return info
}

func (s *streamReader) group(info StreamInfo) {
	s.first = s.in.string(s.first)
	group := Group{Name: s.first, LastID: s.id()}
	if s.encoding >= typeStreamCounted {
		group.EntriesRead = max(int64(s.in.length()), -1)
	} else {
		group.EntriesRead = info.impliedReads(group.LastID)
	}
	s.emit(group)
	for range s.in.each {
		s.emit(Pending{ID: s.rawID(), DeliveredAt: s.in.int64(), Deliveries: s.in.length()})
	}
	for range s.in.each {
		s.consumer()
	}
	if s.encoding >= typeStreamReleased {
		for range s.in.each {
			s.emit(Released(s.rawID()))
		}
	}
}

func (s *streamReader) consumer() {
	s.first = s.in.string(s.first)
	consumer := Consumer{Name: s.first, SeenAt: s.in.int64()}
	consumer.ActiveAt = consumer.SeenAt
	if s.encoding >= typeStreamActive {
		consumer.ActiveAt = s.in.int64()
	}
	s.emit(consumer)
	for range s.in.each {
		s.emit(Owned(s.rawID()))
	}
}

func (s *streamReader) idempotency() {
	s.emit(Retention{Seconds: s.in.length(), MaxSize: s.in.length()})
	for range s.in.each {
		s.first = s.in.string(s.first)
		for range s.in.each {
			s.second = s.in.string(s.second)
			s.emit(Produced{Producer: s.first, Token: s.second, ID: s.id()})
		}
	}
	s.emit(ProducedCounts{Added: s.in.length(), Duplicates: s.in.length()})
}
