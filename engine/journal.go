package engine

// Class is a set of keyspace event classes, as in notify-keyspace-events.
type Class uint32

// The classes of event.
const (
	ClassGeneric Class = 1 << iota
	ClassString
	ClassList
	ClassSet
	ClassHash
	ClassZSet
	ClassStream
	ClassExpired
	ClassKeyMiss
	ClassNew
	ClassOverwritten
	ClassTypeChanged
	// ClassFields is not a class of its own. It asks that events name the
	// hash fields which they concern.
	ClassFields
)

// ChangeKind says what a [Change] reports.
type ChangeKind uint8

// The kinds of change.
const (
	// Modified says that Key has changed. It comes once for each command.
	Modified ChangeKind = iota
	// Ready says that clients blocked on Key should try again, though for
	// WATCH and client caches it has not changed.
	Ready
	// Event is a keyspace event on Key.
	Event
	// Flushed says that DB has been emptied, or every database if DB is AllDBs.
	Flushed
	// Swapped says that DB holds other keys than before.
	Swapped
)

// AllDBs stands for every database.
const AllDBs = -1

// Change is one entry of a transaction's journal, from which the layers above
// drive WATCH, client caches, blocked clients and notifications.
type Change struct {
	Kind   ChangeKind
	DB     int
	Key    []byte
	Event  string
	Fields [][]byte
}

// Observer receives the journal of a transaction run by [Store.Update], such as
// the sweeper's. It is called under that transaction's locks, and must not
// reveal the changes before the ticket is durable.
type Observer func(journal []Change, ticket Ticket)

// Observe sets the store's one observer.
func (s *Store) Observe(observer Observer) { s.observer.Store(&observer) }

// SetClasses chooses the events that transactions record.
func (s *Store) SetClasses(classes Class) { s.classes.Store(uint32(classes)) }

// Journal returns what the transaction has done so far, in order.
func (t *Txn) Journal() []Change { return t.journal }

// Mark ends one command, and returns the length of the journal.
func (t *Txn) Mark() int {
	t.step++
	return len(t.journal)
}

// Wants reports whether events of any of the classes are being recorded.
func (t *Txn) Wants(classes Class) bool { return t.classes&classes != 0 }

// Silently runs work, whose writes do not count as changes for WATCH, client
// caches or blocked clients.
func (t *Txn) Silently(work func()) {
	before := t.silent
	t.silent = true
	work()
	t.silent = before
}

// Wake makes the clients that are blocked on the key try again, after a write
// made Silently.
func (k *Key) Wake() { k.txn.record(Change{Kind: Ready, DB: k.db, Key: k.Name()}) }

// Notify raises a keyspace event, with the hash fields that it concerns, if
// any. If the command has emptied the key, "del" follows.
func (k *Key) Notify(class Class, event string, fields ...[]byte) {
	t := k.txn
	if t.Wants(class) {
		change := Change{Kind: Event, DB: k.db, Key: k.Name(), Event: event}
		if t.Wants(ClassFields) {
			for _, field := range fields {
				change.Fields = append(change.Fields, t.Keep(field))
			}
		}
		t.record(change)
	}
	if k.emptied && class < ClassExpired {
		k.emptied = false
		k.Notify(ClassGeneric, "del")
	}
}

// NotifyFirst is Notify for an event that another of the same command follows.
// It leaves "del" to that one.
func (k *Key) NotifyFirst(class Class, event string, fields ...[]byte) {
	emptied := k.emptied
	k.emptied = false
	k.Notify(class, event, fields...)
	k.emptied = emptied
}

// changeBytes is about what a journal entry costs.
const changeBytes = 96

func (t *Txn) record(change Change) {
	t.journal = append(t.journal, change)
	t.hold(changeBytes)
}
