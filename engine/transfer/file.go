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

// Load adds every key of a file to loader, and returns the sources of its
// function libraries. A key of a type that Cairn lacks is an error unless there
// is a skip to pass it to.
func Load(loader *engine.Loader, file *rdb.Reader, skip SkipFunc) (libraries [][]byte, err error) {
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

// Save writes every live key that a detached transaction sees, and calls
// progress after each key.
func Save(ctx context.Context, txn *engine.Txn, file *rdb.Writer, progress func()) error {
	for db := range txn.Databases() {
		for key := range txn.Keys(db, 0, nil) {
			if v, deadline := key.Value(); v.Exists() {
				file.Key(db, key.Name, deadline)
				Encode(file.Encoder, v)
			}
			if err := file.Err(); err != nil {
				return keyError(db, key.Name, err)
			}
			if err := ctx.Err(); err != nil {
				return err
			}
			progress()
		}
	}
	return nil
}
