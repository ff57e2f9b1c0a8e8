package daemon

import (
	"fmt"
	"net"
	"net/netip"
	"os"

	"hivis/internal/config"
	"hivis/publish/web"
)

func (d *daemon) listen() (net.Listener, error) {
	address, err := config.ListenAddress(d.config.HTTP.Listen)
	if err != nil {
		return nil, err
	}
	listener, err := net.Listen("tcp", address.String())
	if err != nil {
		return nil, fmt.Errorf("the page cannot be served; check http.listen: %w", err)
	}
	return listener, nil
}

func (d *daemon) scheme() string { return "http://" }

func (d *daemon) newWeb(netip.AddrPort) (*web.Server, error) {
	http := d.config.HTTP
	host, _ := os.Hostname()
	hosts := append([]string{host, host + ".local"}, http.Hosts...)
	if d.config.PublicURL != "" {
		hosts = append(hosts, d.config.PublicURL)
	}
	return web.NewServer(web.Options{
		Backend: d, WHEP: d.live.Handler(), Metrics: d.metrics(), Routes: d.routes(), Hosts: hosts,
		Limits: web.Limits{MaxBytes: int64(http.AnalyzeMaxMB) << 20, PerSecond: http.AnalyzePerSecond, Concurrency: http.AnalyzeConcurrency},
	}), nil
}
