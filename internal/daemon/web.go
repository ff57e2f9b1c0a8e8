package daemon

import (
	"context"
	"fmt"
	"net"
	"os"
	"strconv"
	"time"

	"hivis/internal/api"
	"hivis/internal/api/backend"
	"hivis/internal/auth"
	"hivis/internal/config"
	"hivis/internal/daemon/lan"
	"hivis/internal/daemon/selfsigned"
	"hivis/internal/health"
	"hivis/publish/web"
)

func listenForHTTP(settings config.HTTP) (net.Listener, error) {
	address, err := config.ListenAddress(settings.Listen)
	if err != nil {
		return nil, err
	}
	listener, err := net.Listen("tcp", address.String())
	if err != nil {
		return nil, fmt.Errorf("the page cannot be served; check http.listen: %w", err)
	}
	return listener, nil
}

// guessURL returns where others probably reach the page, for when public_url is not set.
func guessURL(settings config.HTTP, page *net.TCPAddr) string {
	// hivis setup prints this address, and a phone seldom knows a box by its name.
	if addresses := lan.Addresses(); settings.SelfSigned && page.IP.IsUnspecified() && len(addresses) > 0 {
		return settings.Scheme() + net.JoinHostPort(addresses[0].String(), strconv.Itoa(page.Port))
	}
	if host, err := os.Hostname(); err == nil && page.IP.IsUnspecified() {
		return settings.Scheme() + net.JoinHostPort(host, strconv.Itoa(page.Port))
	}
	return settings.Scheme() + page.String()
}

func (d *daemon) newWeb() (*web.Server, error) {
	status := &backend.Backend{
		Node: d.config.Node, Version: d.Version, TimeZone: d.config.TimeZoneName(), Started: d.started,
		StoreLimit: int64(d.config.Store.MaxMB) << 20,

		CameraSet: d.cameras, Engine: d.models.Engine, Readiness: d.readinessOf, Broker: d.alerts.broker,
		Store: d.store, Zones: d.zones, Outbox: d.outbox, Health: d.health, Reloads: &d.reloads,
	}
	http := d.config.HTTP
	host, _ := os.Hostname()
	options := web.Options{
		Backend: status, Metrics: status.Metrics(),
		Data:  api.NewData(d.store, d.zones, d.origin, d.config.Location()),
		Hosts: append([]string{host, host + ".local"}, http.Hosts...), PublicURL: d.config.PublicURL,
		Limits: web.Limits{
			MaxBytes: int64(http.AnalyzeMaxMB) << 20, PerSecond: http.AnalyzePerSecond,
			Concurrency: http.AnalyzeConcurrency,
		},
		Node: d.config.Node, Keeper: auth.NewStore(d.config.DataDir), Login: http.NeedsLogin(), Log: d.log,
		Report: d.reportAccess,
	}
	d.mode.addToWeb(&options, status)
	options.Data.ServeSettings(d.setup())
	options.Data.ServeSetAside(d.alerts.destinations)
	options.Data.AcceptLinks(d.links)
	if http.Encrypted() {
		var err error
		if options.Certificate, err = d.loadCertificate(); err != nil {
			return nil, err
		}
	} else if !http.OnLoopback() {
		d.log.Warn("passwords and pictures cross the network unencrypted; " +
			"set http.self_signed, or http.cert_file and http.key_file")
	}
	return web.NewServer(options), nil
}

// loadCertificate makes the certificate first, if that is up to hivis.
func (d *daemon) loadCertificate() (*web.Certificate, error) {
	if d.config.HTTP.SelfSigned {
		certificate, err := selfsigned.Ensure(d.config, time.Now())
		if err != nil {
			return nil, err
		}
		d.log.Info("the page has a self-signed certificate", "sha256", selfsigned.Fingerprint(certificate))
	}
	return web.LoadCertificate(d.config.CertificateFiles())
}

// renewCertificate keeps the file of a self-signed certificate valid. The HTTP server notices when it changes.
func (d *daemon) renewCertificate(ctx context.Context) error {
	if d.config.HTTP.SelfSigned {
		selfsigned.KeepFresh(ctx, d.config, func(fault error) { d.reportAccess("renewal", fault) })
	}
	return nil
}

// reportAccess puts what the HTTP server reports in the health list.
func (d *daemon) reportAccess(subject string, fault error) {
	if subject != "proxy" {
		d.health.Set(health.Access, subject, fault)
		return
	}
	if fault != nil {
		fault = fmt.Errorf("%w; %s", fault, auth.BypassFix)
	}
	d.health.Set(health.LoginOff, "", fault)
}
