package server

func (s *Server) addMoving() error { return nil }
