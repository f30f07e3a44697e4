package server

import (
	"cairn/server/acl"
	"cairn/server/admin"
	"cairn/server/settings"
	"cairn/server/tlsconfig"
)

// addAccess adds what decides who may do what: TLS, users, renamed commands,
// and CONFIG, which can change most of that.
func (s *Server) addAccess() (err error) {
	cfg, table := s.config.Load(), s.dispatcher.Table
	if cfg.TLS.Port != 0 {
		if s.tlsConfig, err = tlsconfig.Server(s.config); err != nil {
			return err
		}
	}

	control := &acl.Control{
		Config: s.config, Log: s.log, Clients: s.clients, Dispatcher: s.dispatcher, Hub: s.hub, Info: &s.info,
		Describe: admin.Describe,
	}
	s.admin.HasUser = control.HasUser
	s.resetStats = append(s.resetStats, control.ResetStats)
	configCommand := &settings.Settings{Config: s.config, Log: s.log, Accounts: control.Accounts, ResetStats: s.resetStats}
	table.Add("server", configCommand.Commands())
	if err := control.Install(); err != nil {
		return err
	}

	for _, rename := range cfg.Renames {
		if err := table.Rename(rename.Args[0], rename.Args[1]); err != nil {
			return rename.Errorf("%w", err)
		}
	}
	return nil
}
