package wire

// EnterLoop sends enough quick commands for Cairn to serve each connection from
// its shared loop. It stays there for four slow commands, or until one has to wait.
func EnterLoop(conns ...*Conn) error {
	const pings = 40
	for _, conn := range conns {
		for range pings {
			if _, err := conn.Must("PING"); err != nil {
				return err
			}
		}
	}
	return nil
}
