package mqtt

import (
	"context"
	"errors"
	"log/slog"
	"net"
	"syscall"
	"time"

	mochi "github.com/mochi-mqtt/server/v2"
	"github.com/mochi-mqtt/server/v2/hooks/auth"
	"github.com/mochi-mqtt/server/v2/listeners"
)

// watchedListener outlasts a shortage of descriptors, and reports any other failure. After a failed Accept, mochi stops
// accepting and tells nobody.
type watchedListener struct {
	net.Listener
	failed chan error
}

func (l watchedListener) Accept() (net.Conn, error) {
	connection, err := l.Listener.Accept()
	for errors.Is(err, syscall.EMFILE) || errors.Is(err, syscall.ENFILE) {
		time.Sleep(100 * time.Millisecond)
		connection, err = l.Listener.Accept()
	}
	if err != nil {
		l.failed <- err
	}
	return connection, err
}

// ServeBroker is a broker on the listener until the context ends. It has no logins, so keep the listener on loopback.
func ServeBroker(ctx context.Context, listener net.Listener) error {
	limits := mochi.NewDefaultServerCapabilities()
	limits.MaximumClients = 256
	limits.MaximumPacketSize = 1 << 20
	limits.MaximumClientWritesPending = 1024
	limits.MaximumInflight = 1024
	limits.MaximumSessionExpiryInterval = 3600
	limits.MaximumMessageExpiryInterval = 0 // by default, retained state would vanish after a day
	server := mochi.New(&mochi.Options{Capabilities: limits, Logger: slog.New(slog.DiscardHandler)})
	watched := watchedListener{listener, make(chan error, 1)}
	err := errors.Join(server.AddHook(new(auth.AllowHook), nil), server.AddListener(listeners.NewNet("mqtt", watched)))
	if err == nil {
		err = server.Serve()
	}
	if err == nil {
		select {
		case <-ctx.Done():
		case err = <-watched.failed:
		}
	}
	// mochi would say goodbye with a packet that MQTT 3 forbids a broker, and on which clients give up reconnecting.
	for _, client := range server.Clients.GetAll() {
		if client.Properties.ProtocolVersion < 5 {
			client.Stop(nil)
		}
	}
	return errors.Join(err, server.Close())
}
