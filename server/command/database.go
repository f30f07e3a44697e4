package command

import (
	"math"

	"cairn/encoding/number"
	"cairn/engine"
)

func init() {
	register("server", []Spec{
		{Name: "dbsize", Arity: 1, Flags: ReadOnly | Fast, Categories: CatKeyspace, Run: dbSize, Summary: "Counts the keys of the database."},
		{Name: "swapdb", Arity: 3, Flags: Write | Fast, Categories: CatKeyspace | CatDangerous, Run: swapDB, Summary: "Exchanges the contents of two databases."},
		{Name: "flushdb", Arity: -1, Flags: Write, Categories: CatKeyspace | CatDangerous, Run: flushDB, Summary: "Removes every key of the database."},
		{Name: "flushall", Arity: -1, Flags: Write, Categories: CatKeyspace | CatDangerous, Run: flushAll, Summary: "Removes every key of every database."},
	})
}

// Select returns the row of SELECT for a server with that many databases.
func Select(databases int) Spec {
	return Spec{Name: "select", Arity: 2, Flags: Loading | Stale | Fast | NoTxn | Repeatable, Summary: "Changes the connection's database.",
		Run: func(c *Call) error {
			db, err := databaseNumber(c.Args[1], databases)
			if err == nil {
				c.DB = db
				c.Reply.OK()
			}
			return err
		}}
}

func dbSize(c *Call) error {
	c.wholeDatabase()
	c.Reply.Int(c.Txn.Counts(c.DB).Keys)
	return nil
}

func swapDB(c *Call) error {
	var dbs [2]int
	for i, which := range [...]string{"first", "second"} {
		db, ok := number.ParseInt(c.Args[1+i])
		if !ok || db < math.MinInt32 || db > math.MaxInt32 {
			return Errorf("invalid %s DB index", which)
		}
		dbs[i] = int(db)
	}
	if min(dbs[0], dbs[1]) < 0 || max(dbs[0], dbs[1]) >= c.Txn.Databases() {
		return errDatabaseRange
	}
	if dbs[0] != dbs[1] {
		c.Txn.Swap(dbs[0], dbs[1])
	}
	c.Reply.OK()
	return nil
}

func flushDB(c *Call) error  { return flush(c, c.DB) }
func flushAll(c *Call) error { return flush(c, engine.AllDBs) }

// flush takes constant time, so SYNC and ASYNC mean the same.
func flush(c *Call, db int) error {
	if len(c.Args) > 2 || len(c.Args) == 2 && !Is(c.Args[1], "sync") && !Is(c.Args[1], "async") {
		return ErrSyntax
	}
	c.Txn.Flush(db)
	c.Reply.OK()
	return nil
}
