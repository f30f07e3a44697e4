package wire

import (
	"errors"
	"fmt"
	"strings"
)

// eventClasses asks for every event that a write raises, the optional classes included.
const eventClasses = "EAnoc"

// Event is a keyspace notification.
type Event struct {
	DB, Name, Key string
}

// String gives the event's name and key, with the database in front unless it is 0.
func (e Event) String() string {
	if e.DB == "0" {
		return e.Name + " " + Word(e.Key)
	}
	return e.DB + ":" + e.Name + " " + Word(e.Key)
}

// Listener collects a server's keyspace events.
type Listener struct {
	conn *Conn
}

// Listen turns notifications on and subscribes to them.
func Listen(addr string) (*Listener, error) {
	conn, err := Dial(addr, 2)
	if err != nil {
		return nil, err
	}
	for _, args := range [][]string{
		{"CONFIG", "SET", "notify-keyspace-events", eventClasses},
		{"PSUBSCRIBE", "__keyevent@*"},
	} {
		if _, err := conn.Must(args...); err != nil {
			return nil, errors.Join(err, conn.Close())
		}
	}
	return &Listener{conn}, nil
}

// Drain returns the events since the last call. The reply to a PING marks their end,
// since the events of every command already answered are queued before it.
func (l *Listener) Drain() ([]Event, error) {
	var events []Event
	message, err := l.conn.Do("PING")
	for ; err == nil; message, err = l.conn.Receive() {
		switch parts := message.Strings(); {
		case len(parts) == 2 && parts[0] == "pong":
			return events, nil
		case len(parts) == 4 && parts[0] == "pmessage":
			db, name, _ := strings.Cut(strings.TrimPrefix(parts[2], "__keyevent@"), "__:")
			events = append(events, Event{DB: db, Name: name, Key: parts[3]})
		default:
			return nil, fmt.Errorf("the event listener received %s", message)
		}
	}
	return nil, err
}

// Close ends the subscription.
func (l *Listener) Close() error { return l.conn.Close() }
