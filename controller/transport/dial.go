package transport

import (
	"context"
	"crypto/tls"
	"errors"
	"net"
	"strings"
	"time"
)

const (
	dialLimit = 5 * time.Second
	headStart = 30 * time.Millisecond // of each address over the next
)

// Dial returns the connection to the first of the addresses at which a process of the session answers.
// A login node has many, and some of them lead nowhere or to other machines.
func Dial(secret Secret, addresses []string, protocol string) (net.Conn, error) {
	config, err := secret.config(protocol)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(context.Background(), dialLimit)
	defer cancel()
	connected, failed := make(chan net.Conn), make(chan error, len(addresses))
	try := func(address string) {
		network := "tcp"
		if strings.HasPrefix(address, "@") {
			network = "unix"
		}
		connection, err := (&tls.Dialer{Config: config}).DialContext(ctx, network, address)
		if err != nil {
			failed <- err
			return
		}
		select {
		case connected <- abrupt{connection.(*tls.Conn)}:
		case <-ctx.Done():
			connection.Close()
			failed <- ctx.Err()
		}
	}
	var failures []error
	for next := 0; len(failures) < len(addresses); {
		var later <-chan time.Time
		if next < len(addresses) {
			go try(addresses[next])
			next, later = next+1, time.After(headStart)
		}
		select {
		case connection := <-connected:
			return connection, nil
		case err := <-failed:
			failures = append(failures, err)
		case <-later:
		}
	}
	if len(failures) == 0 {
		return nil, errors.New("it has no address")
	}
	return nil, errors.Join(failures...)
}
