package pubsub

import (
	"bytes"
	"fmt"
	"strings"

	"cairn/engine"
	"cairn/server/client"
)

// notifications says on which channels keyspace events are published.
type notifications struct {
	byKey, byEvent bool // K and E
	// The channels that also name hash fields: S, T, I and V.
	fieldsByKey, fieldsByEvent, byField, fieldsByEventAndKey bool
}

var eventClasses = map[rune]engine.Class{
	'g': engine.ClassGeneric, '$': engine.ClassString, 'l': engine.ClassList, 's': engine.ClassSet,
	'h': engine.ClassHash, 'z': engine.ClassZSet, 't': engine.ClassStream, 'x': engine.ClassExpired,
	'm': engine.ClassKeyMiss, 'n': engine.ClassNew, 'o': engine.ClassOverwritten, 'c': engine.ClassTypeChanged,
}

// SetNotifications applies the letters of notify-keyspace-events, with A spelled
// out, and returns the classes of event that the store must record for them.
func (h *Hub) SetNotifications(letters string) (classes engine.Class) {
	has := func(letter string) bool { return strings.Contains(letters, letter) }
	h.notifications.Store(&notifications{has("K"), has("E"), has("S"), has("T"), has("I"), has("V")})
	if !strings.ContainsAny(letters, "KESTIV") {
		return 0
	}
	for _, letter := range letters {
		classes |= eventClasses[letter]
	}
	if strings.ContainsAny(letters, "STIV") {
		classes |= engine.ClassFields
	}
	return classes
}

// Notify publishes the keyspace events in a committed journal.
func (h *Hub) Notify(_ *client.Client, journal []engine.Change, ticket engine.Ticket) {
	on := h.notifications.Load()
	if *on == (notifications{}) || h.Topics(Channels)+h.Topics(Patterns) == 0 {
		return
	}
	var channel []byte
	for i := range journal {
		change := &journal[i]
		if change.Kind != engine.Event {
			continue
		}
		send := func(wanted bool, space string, message []byte, name ...[]byte) {
			if wanted {
				channel = fmt.Appendf(channel[:0], "__%s@%d__:", space, change.DB)
				for _, part := range name {
					channel = append(channel, part...)
				}
				h.publish(Channels, channel, message, ticket)
			}
		}
		key, event := change.Key, []byte(change.Event)
		send(on.byKey, "keyspace", event, key)
		send(on.byEvent, "keyevent", key, event)
		if len(change.Fields) == 0 {
			continue
		}
		fields := counted(change.Fields...)
		send(on.fieldsByKey, "subkeyspace", fmt.Appendf(nil, "%s|%s", event, fields), key)
		send(on.fieldsByEvent, "subkeyevent", fmt.Appendf(counted(key), "|%s", fields), event)
		// A line break separates key from field, so the key must have none.
		if on.byField && !bytes.ContainsRune(key, '\n') {
			for _, field := range change.Fields {
				send(true, "subkeyspaceitem", event, key, []byte("\n"), field)
			}
		}
		send(on.fieldsByEventAndKey, "subkeyspaceevent", fields, event, []byte("|"), key)
	}
}

// counted lists names as "1:a,2:bb", which is safe for any bytes.
func counted(names ...[]byte) (list []byte) {
	for i, name := range names {
		if i > 0 {
			list = append(list, ',')
		}
		list = fmt.Appendf(list, "%d:%s", len(name), name)
	}
	return list
}
