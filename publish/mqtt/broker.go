package mqtt

import (
	"context"
	"errors"
	"log/slog"
	"net"

	mochi "github.com/mochi-mqtt/server/v2"
	"github.com/mochi-mqtt/server/v2/hooks/auth"
	"github.com/mochi-mqtt/server/v2/listeners"
)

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
	err := errors.Join(server.AddHook(new(auth.AllowHook), nil), server.AddListener(listeners.NewNet("mqtt", listener)))
	if err == nil {
		err = server.Serve()
	}
	if err == nil {
		<-ctx.Done()
	}
	return errors.Join(err, server.Close())
}
