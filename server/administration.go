package server

import "cairn/server/admin"

func (s *Server) addAdministration() error {
	a := &admin.Admin{
		Config: s.config, Log: s.log, Store: s.store, Clients: s.clients, Dispatcher: s.dispatcher,
		Hub: s.hub, Info: &s.info, Version: Version, Shutdown: s.shutdown,
	}
	a.Install()
	s.admin = a
	s.jobs = append(s.jobs, a.Run)
	s.resetStats = append(s.resetStats, a.ResetStats)
	return nil
}

// addPausing comes last, so that a pause holds only commands that will be run.
func (s *Server) addPausing() error {
	s.dispatcher.Guards = append(s.dispatcher.Guards, s.admin.GuardPause)
	return nil
}
