package server

func (s *Server) addAccess() error { return nil }
