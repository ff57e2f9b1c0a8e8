package daemon

import (
	"fmt"
	"net/netip"

	"hivis/publish/live"
)

func (d *daemon) newLive(page netip.AddrPort, cameras map[string]live.Camera) (*live.Server, error) {
	settings := d.config.Live
	port, err := d.listenForViewers(page)
	if err != nil {
		return nil, fmt.Errorf("the live view cannot be served; check live.port: %w", err)
	}
	d.log.Info("the live view listens, in UDP and TCP", "address", port.Address())
	return live.NewServer(live.Options{
		Port: port, Advertise: settings.Advertised(), ICEServers: settings.Servers(), Cameras: cameras, Log: d.log,
		MaxViewers: settings.MaxViewers, MaxEncodes: settings.MaxEncodes, EncodePixels: settings.EncodeSize.Width * settings.EncodeSize.Height,
	}), nil
}

// listenForViewers listens on the page's address, so the video is as private as the page.
func (d *daemon) listenForViewers(page netip.AddrPort) (*live.Port, error) {
	listen := func(port uint16) (*live.Port, error) {
		return live.Listen(netip.AddrPortFrom(page.Addr().Unmap(), port), d.config.Live.MaxViewers)
	}
	if chosen := d.config.Live.Port; chosen != 0 {
		return listen(uint16(chosen))
	}
	port, err := listen(page.Port() + 1)
	if err != nil {
		d.log.Warn("the port after the page's is taken, so the live view takes any; set live.port if a firewall must know it", "error", err)
		return listen(0)
	}
	return port, nil
}
