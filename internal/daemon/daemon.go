// Package daemon starts the parts of hivis in order, reloads them, and stops them in the opposite order.
package daemon

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"net"
	"os"
	"path/filepath"
	"time"

	"hivis/internal/alert/destination"
	"hivis/internal/alert/outbox"
	"hivis/internal/api/backend"
	"hivis/internal/auth"
	"hivis/internal/config"
	"hivis/internal/daemon/monitor"
	"hivis/internal/daemon/systemd"
	"hivis/internal/health"
	"hivis/internal/health/readiness"
	"hivis/internal/incident/store"
	"hivis/internal/model/engine"
	"hivis/internal/native/timesync"
	"hivis/internal/payload"
	"hivis/internal/pipeline"
	"hivis/internal/pipeline/cameras"
	"hivis/internal/site"
	"hivis/publish/web"
)

// Options are what the command adds to a configuration.
type Options struct {
	Loader  engine.Loader // it also holds the configuration and the log
	Version string
	// StoreDir, if set, holds the incidents and what is set on the page instead of data_dir.
	StoreDir string
	// ConfigFile is read again for each signal on Reloads, which may be nil.
	ConfigFile string
	Reloads    <-chan os.Signal
	// OnReady is called with the page's address once cameras are being analysed.
	OnReady func(page net.Addr)
	// IsHub runs it as a hub, which has no cameras or models, and copies the records of the nodes on its broker.
	IsHub bool
}

// daemon holds the parts. Its fields do not change once assemble has returned.
type daemon struct {
	Options
	supervisor
	mode    mode
	config  config.Config // as it was at the start, without the cameras, each of which holds its own settings
	log     *slog.Logger
	health  *health.List
	started time.Time

	origin       payload.Origin
	links        *auth.Links     // nil while signed links are off
	destinations destination.Set // those of the start
	outbox       *outbox.Outbox
	store        *store.Store
	alerts       *alerts
	cameras      *cameras.Set
	zones        *site.Zones
	settings     *site.Settings
	web          *web.Server
	notifier     *systemd.Notifier
	models       *pipeline.Models
	reloads      backend.ReloadCounts
}

// Run runs the daemon until the context ends, or a part fails. After the context ends it returns nil, unless incidents
// were lost because they could not be written to disk.
func Run(parent context.Context, options Options) error {
	ctx, fail := context.WithCancelCause(parent)
	defer fail(nil)
	log := options.Loader.Log
	d := &daemon{
		Options: options, supervisor: supervisor{fail},
		log: log, health: health.NewList(log), models: pipeline.NewModels(), started: time.Now(),
	}
	d.mode = newMode(d)
	d.openSettings()
	err := d.run(ctx)
	switch {
	case parent.Err() != nil:
		err = nil
	case ctx.Err() != nil:
		err = context.Cause(ctx)
	}
	if d.store != nil {
		err = errors.Join(err, d.store.Close())
	}
	if err == nil {
		log.Info("stopped")
	}
	return err
}

func withoutCameras(settings config.Config) config.Config {
	settings.Cameras = nil
	return settings
}

// run starts the parts, and waits for the context to end. Each "defer d.start(part)()" starts a part now, and stops it
// on the way out. The page and MQTT start before the models load, so that a long engine build can be watched.
func (d *daemon) run(ctx context.Context) error {
	if err := d.mode.checkSettings(d.Loader.Config); err != nil {
		return err
	}
	listener, err := listenForHTTP(d.config.HTTP)
	if err != nil {
		return err
	}
	defer listener.Close()
	page := listener.Addr().(*net.TCPAddr)
	if err := d.openStore(page); err != nil {
		return err
	}
	defer d.start(d.store.Run)()
	defer d.start(d.store.ServeRequests)()
	if err := d.assemble(page); err != nil {
		return err
	}
	d.auditFile()
	d.mode.reportLoading()

	d.alerts.outputs.Configure(d.config.Outputs)
	defer d.start(d.alerts.outputs.Run)()
	d.alerts.setCameras(d.cameras.All(), d.config.MQTT)
	d.alerts.connect()
	defer d.alerts.connection.stop()
	defer d.start(d.alerts.topics.Run)()
	defer d.start(func(ctx context.Context) error { return d.alerts.topics.ClearErasedPictures(ctx, d.store) })()
	defer d.start(d.alerts.broker.PublishHealth)()
	defer d.start(d.notifier.Run)()
	defer d.start(d.alerts.relays.ToBroker)()
	d.alerts.setDestinations(d.destinations)
	defer d.alerts.dispatching.stop()
	defer d.alerts.relays.Flush()
	defer d.start(d.alerts.fleet.presence.Run)()
	defer d.start(d.alerts.fleet.side.Run)()

	defer d.mode.closeLiveView()
	defer d.start(d.renewCertificate)()
	defer d.start(func(ctx context.Context) error { return d.web.Serve(ctx, listener) })()

	checks := monitor.Monitor{Cameras: d.cameras, Models: d.models.Stages, States: d.models.States, Health: d.health}
	defer d.start(checks.Run)()
	defer d.start(func(ctx context.Context) error { return checks.RunWatchdog(ctx, d.takeSharedLocks) })()
	relay := monitor.ReadinessRelay{
		Cameras: d.cameras, Ask: d.readinessOf, Health: d.health, Publish: d.alerts.topics.Readiness,
	}
	defer d.start(relay.Run)()

	// The analysis starts last, but must stop only after the reloads have, since a reload may start cameras.
	defer d.mode.stopAnalysis()

	// Reloads and changes on the page start other parts, so they stop before any other part does.
	d.settings.SetPlan(d.planEdit)
	stopReloads := d.start((&reloader{daemon: d, current: d.config}).run)
	defer func() {
		stopReloads()
		d.settings.SetPlan(nil)
		d.notifier.Stopping()
	}()

	if err := d.mode.startAnalysis(ctx, &checks); err != nil {
		return err
	}
	d.announceReady(page)
	<-ctx.Done()
	return nil
}

func (d *daemon) storeDir() string { return cmp.Or(d.StoreDir, d.config.DataDir) }

// openStore opens the store, and the outbox that it fills.
func (d *daemon) openStore(page *net.TCPAddr) (err error) {
	if d.destinations, err = d.prepareDestinations(d.config); err != nil {
		return err
	}
	d.origin = payload.Origin{Node: d.config.Node, PublicURL: cmp.Or(d.config.PublicURL, guessURL(d.config.HTTP, page))}
	d.origin.Names = payload.NewNames(d.Loader.Config.Cameras)
	d.openLinks()
	d.outbox = outbox.New(outbox.Options{
		Origin: d.origin, Destinations: d.destinations.Queues(), Route: d.destinations.Route(), Health: d.health,
		KeepUnknown: d.settings.Unreadable(),
	})
	d.store, err = store.Open(store.Options{
		Dir: d.storeDir(), Outbox: d.outbox, Health: d.health, CheckClock: timesync.Check, IsHub: d.IsHub,
		MaxAge: time.Duration(d.config.Store.KeepDays) * 24 * time.Hour, MaxBytes: int64(d.config.Store.MaxMB) << 20,
		MaxAuditAge: time.Duration(d.config.Store.KeepAuditDays) * 24 * time.Hour,
		Clips: store.ClipLimits{
			After: time.Duration(d.config.Evidence.After), Longest: time.Duration(d.config.Evidence.MaxClip),
		},
	})
	if err == nil {
		d.setCalendarLimits(d.config.Store)
	}
	return err
}

// assemble makes the parts that do not need the models. It starts none of them.
func (d *daemon) assemble(page *net.TCPAddr) (err error) {
	if d.alerts, err = d.newAlerts(); err != nil {
		return err
	}
	if d.cameras, err = cameras.NewSet(d.Loader.Config.Cameras, d.start, d.health, d.log); err != nil {
		return err
	}
	d.zones = site.NewZones(filepath.Join(d.storeDir(), site.FileName), d.config.Items(), d.health, d.updateRules)
	d.zones.SetShifts(d.config.Shifts)
	d.setCameraZones(d.Loader.Config.Cameras)
	d.notifier = &systemd.Notifier{Health: d.health, Cameras: d.cameras.Len}

	if err := d.mode.openLiveView(page); err != nil {
		return err
	}
	d.web, err = d.newWeb()
	return err
}

// startCameras may be called again, and then starts only those that do not run.
func (d *daemon) startCameras() {
	results := sink{
		cameras: d.cameras, store: d.store, publisher: d.alerts.publisher, topics: d.alerts.topics, web: d.web,
		outputs: d.alerts.outputs, log: d.log,
	}
	d.cameras.Start(pipeline.Shared{
		Settings: d.config, Models: d.models, Sink: results, Health: d.health, Log: d.log,
		Cameras: d.cameras.Len, Epoch: d.started,
	})
}

func (d *daemon) readinessOf(camera *cameras.Camera) readiness.Answer {
	return camera.Readiness(d.config, d.models)
}

func (d *daemon) announceReady(page *net.TCPAddr) {
	d.health.Set(health.ModelsLoading, "", nil)
	d.notifier.Ready()
	d.log.Info("ready", "node", d.config.Node, "cameras", d.cameras.Len(), "page", d.config.HTTP.Scheme()+page.String())
	if d.OnReady != nil {
		d.OnReady(page)
	}
}

// takeSharedLocks takes and releases the locks that every camera's loop needs. It blocks if one of them is stuck.
func (d *daemon) takeSharedLocks() {
	d.health.Report()
	d.store.Stats()
	d.outbox.Stats()
}
