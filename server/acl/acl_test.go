package acl

import (
	"bytes"
	"errors"
	"log/slog"
	"net"
	"slices"
	"strings"
	"testing"

	"cairn/config"
	"cairn/server/client"
	"cairn/server/command"
	"cairn/server/dispatch"
	"cairn/server/info"
	"cairn/server/pubsub"
)

func newControl(tb testing.TB, args ...string) *Control {
	cfg, err := config.Load(args)
	if err != nil {
		tb.Fatal(err)
	}
	ac := &Control{
		Config: config.NewLive(cfg), Log: slog.Default(), Hub: pubsub.NewHub(), Clients: client.NewRegistry(nil, slog.Default()), Info: new(info.Registry),
		Dispatcher: &dispatch.Dispatcher{Table: command.NewTable()}, Describe: (*client.Client).Addr,
	}
	if err := ac.Install(); err != nil {
		tb.Fatal(err)
	}
	return ac
}

// peer is a connection that only has an address.
type peer struct {
	net.Conn
	ip string
}

func (p peer) RemoteAddr() net.Addr { return &net.TCPAddr{IP: net.ParseIP(p.ip)} }

func TestProtectedMode(t *testing.T) {
	for _, test := range []struct {
		args, ip string
		want     error
	}{
		{"", "127.0.0.1", nil},
		{"", "::1", nil},
		{"", "192.0.2.1", errProtectedMode},
		{"--bind *", "192.0.2.1", errProtectedMode},
		{"--user app on >pw", "192.0.2.1", errProtectedMode},
		{"--user default off", "192.0.2.1", nil},
		{"--requirepass pw", "192.0.2.1", nil},
		{"--protected-mode no", "192.0.2.1", nil},
	} {
		ac := newControl(t, strings.Fields(test.args)...)
		if err := ac.connected(&client.Client{Conn: peer{ip: test.ip}}); !errors.Is(err, test.want) {
			t.Errorf("%+v: error %v", test, err)
		}
	}
}

func TestEmptyRequirePassKeepsOtherPasswords(t *testing.T) {
	ac := newControl(t, "--user", "default on >pw")
	if err := ac.Config.Set(config.Change{Name: "requirepass"}); err != nil || ac.find(defaultName).open() {
		t.Errorf("error %v, default user %v", err, ac.find(defaultName).rules())
	}
}

func TestRulesMayNameCommandsOnlyRedisHas(t *testing.T) {
	u := newControl(t, "--user", "default on ~* &* +@all -trimslots -debug|reload -@json").find(defaultName)
	if got := join(u.selectors[0].commandRules()); !u.unrestricted || got != "+@all -trimslots -debug|reload -@json" {
		t.Errorf("unrestricted %t, rules %s", u.unrestricted, got)
	}
}

func allowedCall(tb testing.TB, rules string) (*Control, *command.Call) {
	ac := newControl(tb, "--user", "default on nopass "+rules)
	c := &command.Call{Client: new(client.Client), Spec: ac.editor.byName["del"], Args: bytes.Fields([]byte("del cart:1 cart:2"))}
	ac.logOut(c.Client)
	if err := ac.guard(c); err != nil {
		tb.Fatal(err)
	}
	return ac, c
}

var ruleSets = map[string]string{"unrestricted": "~* &* +@all", "restricted": "+exists (~user:* ~cart:* +@write)"}

func TestAllowingAllocatesNothing(t *testing.T) {
	for name, rules := range ruleSets {
		ac, c := allowedCall(t, rules)
		if n := testing.AllocsPerRun(100, func() { _ = ac.guard(c) }); n != 0 {
			t.Errorf("%s: %v allocations", name, n)
		}
	}
}

func BenchmarkGuard(b *testing.B) {
	for name, rules := range ruleSets {
		b.Run(name, func(b *testing.B) {
			ac, c := allowedCall(b, rules)
			for b.Loop() {
				_ = ac.guard(c)
			}
		})
	}
}

// FuzzRulesRoundTrip checks that the rules shown for a user rebuild that user.
func FuzzRulesRoundTrip(f *testing.F) {
	f.Add("on >a %R~x ~y &c +@all -@write +del -acl +acl|cat (+exists ~z)")
	f.Add("+del|a +del|b -@keyspace +del|c +acl|cat -@slow +acl %W~a %R~a")
	e := newControl(f).editor
	f.Fuzz(func(t *testing.T, text string) {
		u, err := e.edit(nil, strings.Split(text, " ")...)
		if err != nil {
			return
		}
		again, err := e.edit(nil, u.rules()...)
		if err != nil {
			t.Fatalf("%q does not load: %v", u.rules(), err)
		}
		if !slices.EqualFunc(u.selectors, again.selectors, func(a, b selector) bool {
			return slices.Equal(a.allowed, b.allowed) && len(a.firstArgs) == len(b.firstArgs) && slices.Equal(a.keyRules(), b.keyRules())
		}) {
			t.Errorf("%q became %q", u.rules(), again.rules())
		}
	})
}
