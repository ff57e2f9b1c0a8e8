package daemon

import (
	"net/netip"

	"hivis/publish/live"
)

func (d *daemon) newLive(page netip.AddrPort, cameras map[string]live.Camera) (*live.Server, error) {
	limits := d.config.Live
	return live.NewServer(live.Options{
		Address: page.Addr().Unmap(), Cameras: cameras, Log: d.log,
		MaxViewers: limits.MaxViewers, MaxEncodes: limits.MaxEncodes, EncodePixels: limits.EncodeSize.Width * limits.EncodeSize.Height,
	}), nil
}
