package server

func (s *Server) addScripting() error { return nil }
