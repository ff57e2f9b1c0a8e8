package daemon

import (
	"log/slog"
	"net"
	"net/netip"
	"strings"
	"testing"

	"hivis/internal/config"
	"hivis/internal/testkit"
)

func TestTheLiveViewTakesThePortAfterThePages(t *testing.T) {
	next := netip.MustParseAddrPort(testkit.FreeAddress(t))
	page := netip.AddrPortFrom(next.Addr(), next.Port()-1)
	start := func(port uint16) (said string, err error) {
		var log strings.Builder
		d := &daemon{log: slog.New(slog.NewTextHandler(&log, nil)), config: config.Config{Live: config.Live{Port: int(port)}}}
		server, err := d.newLive(page, nil)
		if err == nil {
			server.Close()
		}
		return log.String(), err
	}
	if said, err := start(0); err != nil || !strings.Contains(said, "address="+next.String()) {
		t.Errorf("%v: %s", err, said)
	}

	taken := testkit.Must(net.Listen("tcp", next.String()))
	defer taken.Close()
	if said, err := start(0); err != nil || !strings.Contains(said, "is taken") || !strings.Contains(said, "address=127.0.0.1:") {
		t.Errorf("with that port taken, %v: %s", err, said)
	}
	_, err := start(next.Port())
	testkit.ErrorWith(t, err, "live.port", "in use")
}
