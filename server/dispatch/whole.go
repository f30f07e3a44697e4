package dispatch

import (
	"cairn/server/client"
	"cairn/server/command"
	"cairn/server/resp"
)

// acceptWhole admits a MULTI whose EXEC has arrived with it, if requests begin
// with one, and returns how many requests it has taken. Such a MULTI never
// becomes the session's state, so it needs no copy of its arguments and shares
// a batch with its neighbours. It is pending as two requests with one queue.
func (s *session) acceptWhole(requests []resp.Request) (taken int) {
	if !command.Is(requests[0][0], "multi") || s.watched != nil || s.client.Has(client.InMulti|listener) {
		return 0
	}
	whole := s.findWhole(requests)
	if whole == nil {
		return 0
	}
	last := len(whole) - 1
	queue, own := whole[1:last], s.multi.queue
	s.multi.queue = queue // for Queued
	var err error
	for ; err == nil && taken <= last; taken++ {
		s.client.Set(client.InMulti, taken > 0)
		err = s.admit(s.newCall(whole[taken], nil))
	}
	s.client.Set(client.InMulti, false)
	s.multi.queue = own
	if err != nil {
		if !s.drain() {
			return taken
		}
		// Those before it stay admitted. If the guards were asked again and now
		// refused MULTI, the rest would run outside any transaction.
		if taken > 1 {
			s.runOutside(whole[0])
			for _, r := range whole[1 : taken-1] {
				s.enqueue(r)
			}
		}
		s.reject(whole[taken-1].spec, err)
		return taken
	}
	whole[0].queue, whole[last].queue = queue, queue
	s.pending = append(s.pending, whole[0], whole[last])
	return taken
}

// findWhole returns the requests from MULTI to EXEC, or nil if EXEC is missing
// or what lies between them is nothing, or concerns more than data.
func (s *session) findWhole(requests []resp.Request) []request {
	first := len(s.wholes)
	for i, args := range requests {
		spec, err := s.Table.Find(args)
		if err != nil {
			break
		}
		s.wholes = append(s.wholes, request{spec: spec, args: args})
		if spec == s.exec && i > 1 {
			return s.wholes[first:]
		}
		if i > 0 && (spec.Is(command.NoTxn|command.NoMulti) || controlsMulti(spec)) {
			break
		}
	}
	return nil
}
