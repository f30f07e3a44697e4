// Package clients does real work through client libraries on their default
// settings, except for timeouts that a busy machine could run into.
package clients

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/redis/go-redis/v9"
	"golang.org/x/sync/errgroup"

	"cairn/tests/internal/servers"
)

func TestMain(m *testing.M) { servers.Main(m) }

// start returns a server's address, and a context that ends a test which would otherwise hang.
func start(t *testing.T) (context.Context, string) {
	t.Helper()
	addr := servers.Cairn(t).Run(t).Addr
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	t.Cleanup(cancel)
	return ctx, addr
}

func equal[T any](t *testing.T, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Fatalf("-want +got:\n%s", diff)
	}
}

// together runs f on n goroutines.
func together(t *testing.T, n int, f func(i int) error) {
	t.Helper()
	var group errgroup.Group
	for i := range n {
		group.Go(func() error { return f(i) })
	}
	servers.Must(t, group.Wait())
}

const takeToken = `
	local used = redis.call('INCR', KEYS[1])
	if used == 1 then redis.call('EXPIRE', KEYS[1], 3600) end
	return used <= tonumber(ARGV[1]) and 1 or 0`

func TestGoRedis(t *testing.T) {
	for _, protocol := range []int{2, 3} {
		t.Run(fmt.Sprint("resp", protocol), func(t *testing.T) {
			ctx, addr := start(t)
			db := redis.NewClient(&redis.Options{Addr: addr, Protocol: protocol, DB: 1, ReadTimeout: time.Minute})
			defer db.Close()
			for name, test := range map[string]func(context.Context, *testing.T, *redis.Client){
				"sessions": sessions, "leaderboard": leaderboard, "optimistic locking": optimisticLocking,
				"rate limiter": rateLimiter, "job queue": jobQueue, "consumer group": consumerGroup,
				"expiry events": expiryEvents,
			} {
				t.Run(name, func(t *testing.T) {
					servers.Must(t, db.FlushDB(ctx).Err())
					test(ctx, t, db)
				})
			}
		})
	}
}

func sessions(ctx context.Context, t *testing.T, db *redis.Client) {
	var want []string
	_, err := db.Pipelined(ctx, func(pipe redis.Pipeliner) error {
		for i := range 500 {
			key := fmt.Sprintf("session:%03d", i)
			want = append(want, key)
			pipe.HSet(ctx, key, "user", i, "token", "\x00\xff")
			pipe.HExpire(ctx, key, time.Hour, "token")
			pipe.Set(ctx, fmt.Sprint("other:", i), i, time.Hour)
		}
		return nil
	})
	servers.Must(t, err)
	keys := db.Scan(ctx, 0, "session:*", 25).Iterator()
	found := slices.Sorted(keys.Vals(ctx))
	servers.Must(t, keys.Err())
	equal(t, found, want)
	equal(t, db.HGetAll(ctx, "session:007").Val(), map[string]string{"user": "7", "token": "\x00\xff"})
	equal(t, db.HPersist(ctx, "session:007", "user", "token").Val(), []int64{-1, 1})
	equal(t, errors.Is(db.Get(ctx, "missing").Err(), redis.Nil), true)
}

func leaderboard(ctx context.Context, t *testing.T, db *redis.Client) {
	together(t, 4, func(int) error {
		_, err := db.TxPipelined(ctx, func(pipe redis.Pipeliner) error {
			for player := range 300 {
				pipe.ZIncrBy(ctx, "board", float64(player)/8, strconv.Itoa(player))
			}
			return nil
		})
		return err
	})
	equal(t, db.ZRevRangeWithScores(ctx, "board", 0, 1).Val(), []redis.Z{{Score: 149.5, Member: "299"}, {Score: 149, Member: "298"}})
	equal(t, db.ZRank(ctx, "board", "150").Val(), 150)
}

func optimisticLocking(ctx context.Context, t *testing.T, db *redis.Client) {
	const workers, each = 4, 25
	increment := func(tx *redis.Tx) error {
		n, err := tx.Get(ctx, "n").Int()
		if err != nil {
			return err
		}
		_, err = tx.TxPipelined(ctx, func(pipe redis.Pipeliner) error { return pipe.Set(ctx, "n", n+1, 0).Err() })
		return err
	}
	servers.Must(t, db.Set(ctx, "n", 0, 0).Err())
	together(t, workers, func(int) error {
		for done := 0; done < each; {
			if err := db.Watch(ctx, increment, "n"); err == nil {
				done++
			} else if !errors.Is(err, redis.TxFailedErr) {
				return err
			}
		}
		return nil
	})
	equal(t, db.Get(ctx, "n").Val(), strconv.Itoa(workers*each))
}

func rateLimiter(ctx context.Context, t *testing.T, db *redis.Client) {
	script, allowed := redis.NewScript(takeToken), make([]int, 40)
	together(t, len(allowed), func(i int) (err error) {
		allowed[i], err = script.Run(ctx, db, []string{"limit"}, 15).Int()
		return err
	})
	equal(t, len(slices.DeleteFunc(allowed, func(n int) bool { return n == 0 })), 15)
}

func jobQueue(ctx context.Context, t *testing.T, db *redis.Client) {
	const workers, each = 4, 50
	together(t, 2*workers, func(i int) error {
		for n := range each {
			var err error
			if i < workers {
				err = db.BLMove(ctx, "waiting", "done", "RIGHT", "LEFT", 30*time.Second).Err()
			} else {
				err = db.LPush(ctx, "waiting", fmt.Sprint(i, "-", n)).Err()
			}
			if err != nil {
				return err
			}
		}
		return nil
	})
	done := db.LRange(ctx, "done", 0, -1).Val()
	slices.Sort(done)
	equal(t, len(slices.Compact(done)), workers*each)
	equal(t, db.Exists(ctx, "waiting").Val(), 0)
}

func consumerGroup(ctx context.Context, t *testing.T, db *redis.Client) {
	const workers, each = 3, 50
	servers.Must(t, db.XGroupCreateMkStream(ctx, "orders", "billing", "$").Err())
	var billed sync.Map
	consume := func(consumer string) error {
		streams, err := db.XReadGroup(ctx, &redis.XReadGroupArgs{
			Group: "billing", Consumer: consumer, Streams: []string{"orders", ">"}, Count: 1, Block: 30 * time.Second,
		}).Result()
		if err != nil {
			return err
		}
		order := streams[0].Messages[0]
		if _, again := billed.LoadOrStore(order.Values["order"], true); again {
			return fmt.Errorf("%v was delivered twice", order)
		}
		return db.XAck(ctx, "orders", "billing", order.ID).Err()
	}
	together(t, 2*workers, func(i int) (err error) {
		for n := 0; n < each && err == nil; n++ {
			if i < workers {
				err = consume(strconv.Itoa(i))
			} else {
				err = db.XAdd(ctx, &redis.XAddArgs{Stream: "orders", Values: []any{"order", i*each + n}}).Err()
			}
		}
		return err
	})
	groups, err := db.XInfoGroups(ctx, "orders").Result()
	servers.Must(t, err)
	equal(t, []int64{groups[0].EntriesRead, groups[0].Pending, groups[0].Lag}, []int64{workers * each, 0, 0})
}

// expiryEvents waits for a key and a field that nobody touches to announce their end.
func expiryEvents(ctx context.Context, t *testing.T, db *redis.Client) {
	servers.Must(t, db.ConfigSet(ctx, "notify-keyspace-events", "Exh").Err())
	events := db.PSubscribe(ctx, "__keyevent@1__:*expired")
	defer events.Close()
	_, err := events.Receive(ctx)
	servers.Must(t, err)
	for _, step := range []struct {
		want  string
		write redis.Cmder
	}{
		{"__keyevent@1__:expired session", redis.NewCmd(ctx, "SET", "session", "v", "PX", 20)},
		{"__keyevent@1__:hexpired user", redis.NewCmd(ctx, "HSETEX", "user", "PX", 20, "FIELDS", 1, "token", "v")},
	} {
		servers.Must(t, db.Process(ctx, step.write))
		message, err := events.ReceiveMessage(ctx)
		servers.Must(t, err)
		equal(t, message.Channel+" "+message.Payload, step.want)
	}
	equal(t, db.DBSize(ctx).Val(), 0)
}
