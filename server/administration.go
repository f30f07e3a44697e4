package server

import "cairn/server/admin"

func (s *Server) addAdministration() error {
	a := &admin.Admin{
		Config: s.config, Log: s.log, Store: s.store, Clients: s.clients, Dispatcher: s.dispatcher,
		Info: &s.info, Version: Version, Shutdown: s.shutdown,
	}
	a.Install()
	return nil
}
