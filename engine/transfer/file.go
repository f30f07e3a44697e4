package transfer

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"

	"cairn/encoding/rdb"
	"cairn/engine"
)

// SkipFunc is told of a key that is left out, and of what it holds.
type SkipFunc func(db int, key []byte, holds string)

// Load replaces all that the store holds with a file, or fails and changes
// nothing.
type Load struct {
	Store *engine.Store
	// Skip, if it is set, makes keys of types that Cairn lacks no error.
	Skip SkipFunc
	// Read, if it is set, is called at the end of the file and may refuse it.
	Read func() error
	// Also runs in the transaction that publishes the keys, and is given the
	// sources of the file's function libraries to store.
	Also func(txn *engine.Txn, libraries [][]byte) error
}

// From loads file.
func (l Load) From(ctx context.Context, file *rdb.Reader) (err error) {
	loader, err := l.Store.NewLoader(ctx)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, loader.Close()) }()
	libraries, err := addKeys(loader, file, l.Skip)
	if err == nil && l.Read != nil {
		err = l.Read()
	}
	if err != nil {
		return err
	}
	return loader.Publish(func(txn *engine.Txn) error { return l.Also(txn, libraries) })
}

func addKeys(loader *engine.Loader, file *rdb.Reader, skip SkipFunc) (libraries [][]byte, err error) {
	for {
		record, err := file.Next()
		switch {
		case errors.Is(err, io.EOF):
			return libraries, nil
		case err != nil:
			return nil, fmt.Errorf("at byte %d: %w", file.Offset(), err)
		case record.Kind == rdb.Library:
			libraries = append(libraries, bytes.Clone(record.Code))
		case record.Kind == rdb.Unsupported && skip != nil:
			skip(record.DB, record.Key, record.TypeName())
		default:
			err := loader.Add(record.DB, record.Key, record.Deadline, func(txn *engine.Txn) (*engine.Value, error) {
				return Decode(txn, &record.Value)
			})
			// Old versions of Redis could save an empty collection. It is no key.
			if err != nil && !errors.Is(err, ErrEmpty) {
				return nil, keyError(record.DB, record.Key, err)
			}
		}
	}
}

func keyError(db int, key []byte, err error) error {
	return fmt.Errorf("key %.200q in database %d: %w", key, db, err)
}

// Save writes the live keys that a detached transaction sees, and calls
// progress, if that is not nil, after each.
func Save(txn *engine.Txn, file *rdb.Writer, progress func()) error {
	for db := range txn.Databases() {
		for key := range txn.Keys(db, 0, nil) {
			v, deadline := key.Value()
			if !v.Exists() {
				continue
			}
			file.Key(db, key.Name, deadline)
			Encode(file.Encoder, v)
			if err := file.Err(); err != nil {
				return keyError(db, key.Name, err)
			}
			if progress != nil {
				progress()
			}
		}
	}
	return nil
}
