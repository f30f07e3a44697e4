package server

import (
	"cairn/config"
	"cairn/server/info"
	"cairn/server/pubsub"
	"cairn/server/tracking"
)

// addMessaging adds what the server tells clients unasked: published messages,
// keyspace notifications and the invalidation of their caches.
func (s *Server) addMessaging() error {
	d := s.dispatcher
	s.hub = pubsub.NewHub()
	d.Table.Add("pubsub", s.hub.Commands())
	d.Guards = append(d.Guards, pubsub.Guard)
	d.Changed = append(d.Changed, s.hub.Notify)
	d.Reset = append(d.Reset, s.hub.Leave)

	caches := tracking.New(s.clients, s.store.Budget().HeapBytes/8)
	d.Table.Add("connection", caches.Commands())
	d.Read = caches.Read
	d.Changed = append(d.Changed, caches.Invalidate)
	d.Reset = append(d.Reset, caches.Stop)
	s.info.Add("Stats", caches.Info)

	apply := func(_, cfg *config.Config) error {
		s.store.SetClasses(s.hub.SetNotifications(cfg.NotifyKeyspaceEvents))
		caches.SetMaxKeys(cfg.TrackingTableMaxKeys)
		return nil
	}
	s.config.OnChange(apply)
	s.info.Add("Stats", func(section *info.Section) {
		section.Field("pubsub_channels", s.hub.Topics(pubsub.Channels))
		section.Field("pubsub_patterns", s.hub.Topics(pubsub.Patterns))
		section.Field("pubsubshard_channels", s.hub.Topics(pubsub.ShardChannels))
	})
	return apply(nil, s.config.Load())
}
