package tracking

import (
	"slices"
	"strings"

	"cairn/server/client"
	"cairn/server/command"
)

// maxPrefixes bounds one client's prefixes, which are compared in pairs and
// with every changed key.
const maxPrefixes = 4096

// Commands returns the subcommands of CLIENT that concern tracking.
func (t *Table) Commands() []command.Spec {
	const flags = command.NoScript | command.Loading | command.Stale | command.NoTxn
	const category = command.CatConnection
	return []command.Spec{
		{Name: "client|tracking", Arity: -3, Flags: flags, Categories: category, Run: t.track, Summary: "Turns invalidation messages on or off."},
		{Name: "client|caching", Arity: 3, Flags: flags, Categories: category, Run: t.choose, Summary: "Says whether the next command's keys will be cached."},
		{Name: "client|getredir", Arity: 2, Flags: flags, Categories: category, Run: getRedirect, Summary: "Returns the client that receives this one's invalidations."},
		{Name: "client|trackinginfo", Arity: 2, Flags: flags, Categories: category, Run: t.describe, Summary: "Describes the connection's tracking."},
	}
}

func (t *Table) track(c *command.Call) error {
	wanted, err := t.parse(c)
	switch {
	case err != nil:
	case command.Is(c.Args[2], "on"):
		err = t.start(wanted)
	case command.Is(c.Args[2], "off"):
		t.Stop(c.Client)
	default:
		err = command.ErrSyntax
	}
	c.Reply.OK()
	return err
}

func (t *Table) parse(c *command.Call) (r *tracker, err error) {
	r = &tracker{client: c.Client}
	for o := c.Options(3); o.More(); {
		switch word := string(o.Word()); {
		case word == "redirect" && o.More():
			if r.redirect != 0 {
				return nil, command.Error("ERR A client can only redirect to a single other client")
			}
			if r.redirect, err = o.Int(); err != nil {
				return nil, err
			}
			if t.clients.Find(r.redirect) == nil {
				return nil, command.Error("ERR The client ID you want redirect to does not exist")
			}
		case word == "prefix" && o.More():
			prefix, _ := o.Next()
			r.prefixes = append(r.prefixes, string(prefix))
		case word == "bcast":
			r.broadcast = true
		case word == "optin":
			r.optIn = true
		case word == "optout":
			r.optOut = true
		case word == "noloop":
			r.noLoop = true
		default:
			return nil, command.ErrSyntax
		}
	}
	return r, nil
}

func (t *Table) start(wanted *tracker) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	c := wanted.client
	r := t.trackers[c.ID]
	if err := wanted.check(r); err != nil {
		return err
	}
	if r == nil {
		r = new(tracker)
		t.trackers[c.ID] = r
		t.tracking.Add(1)
	}
	if wanted.broadcast && len(wanted.prefixes) == 0 {
		wanted.prefixes = []string{""}
	}
	wanted.prefixes = slices.Compact(slices.Sorted(slices.Values(append(wanted.prefixes, r.prefixes...))))
	*r = *wanted
	for _, prefix := range r.prefixes {
		if t.prefixes[prefix] == nil {
			t.prefixes[prefix] = map[*tracker]struct{}{}
		}
		t.prefixes[prefix][r] = struct{}{}
	}
	c.Set(client.Tracking, true)
	c.Set(client.TrackingBroadcast, r.broadcast)
	c.Set(client.TrackingRedirectBroken, false)
	c.Redirect.Store(r.redirect)
	return nil
}

// check refuses options that contradict each other, or the current ones if any.
func (r *tracker) check(current *tracker) error {
	const turnOffFirst = " before disabling tracking for this client, and then re-enabling it with a different mode."
	const noOverlap = " Prefixes for a single client must not overlap."
	var existing []string
	if current != nil {
		existing = current.prefixes
	}
	switch {
	case !r.broadcast && len(r.prefixes) > 0:
		return command.Error("ERR PREFIX option requires BCAST mode to be enabled")
	case current != nil && current.broadcast != r.broadcast:
		return command.Error("ERR You can't switch BCAST mode on/off" + turnOffFirst)
	case r.broadcast && (r.optIn || r.optOut):
		return command.Error("ERR OPTIN and OPTOUT are not compatible with BCAST")
	case r.optIn && r.optOut:
		return command.Error("ERR You can't specify both OPTIN mode and OPTOUT mode")
	case current != nil && (r.optIn && current.optOut || r.optOut && current.optIn):
		return command.Error("ERR You can't switch OPTIN/OPTOUT mode" + turnOffFirst)
	case len(r.prefixes)+len(existing) > maxPrefixes:
		return command.Errorf("a client may track at most %d prefixes", maxPrefixes)
	}
	for i, prefix := range r.prefixes {
		overlaps := func(other string) bool { return strings.HasPrefix(prefix, other) || strings.HasPrefix(other, prefix) }
		if at := slices.IndexFunc(existing, overlaps); at >= 0 {
			return command.Errorf("Prefix '%s' overlaps with an existing prefix '%s'."+noOverlap, prefix, existing[at])
		}
		if at := slices.IndexFunc(r.prefixes[i+1:], overlaps); at >= 0 {
			return command.Errorf("Prefix '%s' overlaps with another provided prefix '%s'."+noOverlap, prefix, r.prefixes[i+1+at])
		}
	}
	return nil
}

// options returns a copy of a client's options, all off if it is not tracking.
func (t *Table) options(c *client.Client) tracker {
	t.mu.Lock()
	defer t.mu.Unlock()
	if r := t.trackers[c.ID]; r != nil {
		return *r
	}
	return tracker{}
}

func (t *Table) choose(c *command.Call) error {
	r, yes := t.options(c.Client), command.Is(c.Args[2], "yes")
	switch {
	case !c.Client.Has(client.Tracking):
		return command.Error("ERR CLIENT CACHING can be called only when the client is in tracking mode with OPTIN or OPTOUT mode enabled")
	case !yes && !command.Is(c.Args[2], "no"):
		return command.ErrSyntax
	case yes && !r.optIn:
		return command.Error("ERR CLIENT CACHING YES is only valid when tracking is enabled in OPTIN mode.")
	case !yes && !r.optOut:
		return command.Error("ERR CLIENT CACHING NO is only valid when tracking is enabled in OPTOUT mode.")
	}
	c.Client.Set(client.CachingChosen, true)
	c.Reply.OK()
	return nil
}

func getRedirect(c *command.Call) error {
	c.Reply.Int(c.Client.RedirectID())
	return nil
}

func (t *Table) describe(c *command.Call) error {
	r, on, chosen := t.options(c.Client), c.Client.Has(client.Tracking), c.Client.Has(client.CachingChosen)
	var flags []string
	for _, flag := range []struct {
		name string
		set  bool
	}{
		{"on", on}, {"off", !on}, {"bcast", r.broadcast}, {"optin", r.optIn}, {"caching-yes", r.optIn && chosen},
		{"optout", r.optOut}, {"caching-no", r.optOut && chosen}, {"noloop", r.noLoop},
		{"broken_redirect", c.Client.Has(client.TrackingRedirectBroken)},
	} {
		if flag.set {
			flags = append(flags, flag.name)
		}
	}
	w := c.Reply
	w.Map(3)
	w.Text("flags")
	w.Set(len(flags))
	for _, flag := range flags {
		w.Text(flag)
	}
	w.Text("redirect")
	w.Int(c.Client.RedirectID())
	w.Text("prefixes")
	w.Texts(r.prefixes...)
	return nil
}
