package server

import (
	"cairn/config"
	"cairn/server/info"
	"cairn/server/script"
)

// addScripting adds Lua scripts and functions.
func (s *Server) addScripting() error {
	d := s.dispatcher
	scripts := script.New(s.stopping, s.store, d.Table, s.log)
	d.Table.Add("scripting", scripts.Commands())
	d.Guards = append(d.Guards, scripts.Guard)

	apply := func(_, cfg *config.Config) error {
		scripts.Configure(script.Settings{BusyAfter: cfg.BusyReplyThreshold, MemoryBudget: cfg.MemoryBudget()})
		return nil
	}
	s.config.OnChange(apply)
	s.info.Add("Memory", func(section *info.Section) {
		stats := scripts.Stats()
		section.Field("used_memory_scripts_eval", stats.CachedBytes)
		section.Field("number_of_cached_scripts", stats.Cached)
		section.Field("number_of_functions", stats.Functions)
		section.Field("number_of_libraries", stats.Libraries)
		section.Field("used_memory_vm_functions", stats.LoadedBytes)
		section.Field("used_memory_functions", stats.SourceBytes)
		section.Field("used_memory_scripts", stats.CachedBytes+stats.SourceBytes)
	})
	s.info.Add("Stats", func(section *info.Section) { section.Field("evicted_scripts", scripts.Stats().Evicted) })
	s.resetStats = append(s.resetStats, scripts.ResetStats)
	if err := apply(nil, s.config.Load()); err != nil {
		return err
	}
	return scripts.LoadLibraries()
}
