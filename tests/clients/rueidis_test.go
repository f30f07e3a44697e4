package clients

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"testing"
	"time"

	"github.com/redis/rueidis"
	"github.com/redis/rueidis/rueidislock"

	"cairn/tests/internal/servers"
)

func options(addr string) rueidis.ClientOption {
	return rueidis.ClientOption{InitAddress: []string{addr}, ConnWriteTimeout: time.Minute}
}

func connect(t *testing.T, addr string) rueidis.Client {
	t.Helper()
	c, err := rueidis.NewClient(options(addr))
	servers.Must(t, err)
	t.Cleanup(c.Close)
	return c
}

func TestRueidisPipelinesConcurrentCallers(t *testing.T) {
	ctx, addr := start(t)
	c := connect(t, addr)
	script := rueidis.NewLuaScript(takeToken)
	together(t, 50, func(i int) error {
		key := fmt.Sprint("counter:", i)
		for want := int64(1); want <= 20; want++ {
			if got, err := c.Do(ctx, c.B().Incr().Key(key).Build()).AsInt64(); err != nil || got != want {
				return fmt.Errorf("INCR gave %d, %w; want %d", got, err, want)
			}
		}
		return script.Exec(ctx, c, []string{"limit"}, []string{"10"}).Error()
	})
	used, err := c.Do(ctx, c.B().Get().Key("limit").Build()).AsInt64()
	servers.Must(t, err)
	equal(t, used, 50)
}

// A lost or overtaken invalidation would leave a stale value in the cache for an hour.
func TestRueidisCacheFollowsWrites(t *testing.T) {
	ctx, addr := start(t)
	reader, writer := connect(t, addr), connect(t, addr)
	read := func() rueidis.RedisResult {
		return reader.DoCache(ctx, reader.B().Get().Key("price").Cache(), time.Hour)
	}
	await := func(want string) error {
		for ctx.Err() == nil {
			if got, _ := read().ToString(); got == want {
				return nil
			}
			time.Sleep(100 * time.Microsecond)
		}
		return fmt.Errorf("the cache never showed %q", want)
	}
	const writes = 200
	together(t, 2, func(i int) (err error) {
		if i == 0 {
			return await(strconv.Itoa(writes))
		}
		for n := 1; n <= writes && err == nil; n++ {
			err = writer.Do(ctx, writer.B().Incr().Key("price").Build()).Error()
		}
		return err
	})
	equal(t, read().IsCacheHit(), true)

	servers.Must(t, writer.Do(ctx, writer.B().Eval().Script(`return redis.call('SET', 'price', 'scripted')`).Numkeys(0).Build()).Error())
	servers.Must(t, await("scripted"))
	servers.Must(t, writer.Do(ctx, writer.B().Flushall().Build()).Error())
	servers.Must(t, await(""))
}

func TestRueidisRunsCommandsWhileSubscribed(t *testing.T) {
	ctx, addr := start(t)
	c, release := connect(t, addr).Dedicate()
	defer release()
	const count = 100
	received := make(chan string, count)
	c.SetPubSubHooks(rueidis.PubSubHooks{OnMessage: func(m rueidis.PubSubMessage) { received <- m.Message }})
	servers.Must(t, c.Do(ctx, c.B().Subscribe().Channel("news").Build()).Error())
	for i := range count {
		listeners, err := c.Do(ctx, c.B().Publish().Channel("news").Message(strconv.Itoa(i)).Build()).AsInt64()
		servers.Must(t, err)
		equal(t, listeners, 1)
	}
	for i := range count {
		select {
		case message := <-received:
			equal(t, message, strconv.Itoa(i))
		case <-ctx.Done():
			t.Fatalf("message %d never came", i)
		}
	}
}

// The lock is built on scripts and on invalidations, which wake those who wait for it. The workers
// do their own waiting, because the library's can miss an invalidation that it has received.
func TestRueidisLockExcludes(t *testing.T) {
	ctx, addr := start(t)
	c := connect(t, addr)
	const workers, each = 3, 10
	increment := func(ctx context.Context) error {
		n, err := c.Do(ctx, c.B().Get().Key("n").Build()).AsInt64()
		if err != nil {
			return err
		}
		return c.Do(ctx, c.B().Set().Key("n").Value(fmt.Sprint(n+1)).Build()).Error()
	}
	servers.Must(t, c.Do(ctx, c.B().Set().Key("n").Value("0").Build()).Error())
	together(t, workers, func(int) error {
		invalidated := make(chan struct{}, 1)
		locker, err := rueidislock.NewLocker(rueidislock.LockerOption{
			ClientOption: options(addr), KeyMajority: 1, KeyValidity: time.Hour, TryNextAfter: time.Minute,
			ClientBuilder: func(option rueidis.ClientOption) (rueidis.Client, error) {
				tellLocker := option.OnInvalidations
				option.OnInvalidations = func(keys []rueidis.RedisMessage) {
					tellLocker(keys)
					select {
					case invalidated <- struct{}{}:
					default:
					}
				}
				return rueidis.NewClient(option)
			},
		})
		if err != nil {
			return err
		}
		defer locker.Close()
		for range each {
			_, unlock, err := locker.TryWithContext(ctx, "n")
			for errors.Is(err, rueidislock.ErrNotLocked) {
				select {
				case <-invalidated:
				case <-ctx.Done():
					return errors.New("no invalidation told of the lock's release")
				}
				_, unlock, err = locker.TryWithContext(ctx, "n")
			}
			if err != nil {
				return err
			}
			err = increment(ctx)
			unlock()
			if err != nil {
				return err
			}
		}
		return nil
	})
	n, err := c.Do(ctx, c.B().Get().Key("n").Build()).AsInt64()
	servers.Must(t, err)
	equal(t, n, workers*each)
}
