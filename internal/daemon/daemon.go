// Package daemon starts the parts in order, and stops them in the opposite order.
package daemon

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/netip"
	"path/filepath"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"hivis/infer"
	"hivis/internal/backoff"
	"hivis/internal/config"
	"hivis/internal/engine"
	"hivis/internal/health"
	"hivis/internal/pipeline"
	"hivis/internal/store"
	"hivis/internal/zones"
	"hivis/publish/live"
	"hivis/publish/mqtt"
	"hivis/publish/web"
)

// Options are what the command adds to a configuration.
type Options struct {
	Loader  engine.Loader // with the configuration and the log
	Version string
	// StoreDir holds the incidents in the place of data_dir.
	StoreDir string
	// OnReady is called with the page's address once cameras are being analysed.
	OnReady func(page net.Addr)
}

type daemon struct {
	Options
	config config.Config
	log    *slog.Logger
	health *health.List
	fail   context.CancelCauseFunc

	started   time.Time
	cameras   []*pipeline.Camera
	rates     *rates
	store     *store.Store
	zones     *zones.Book
	publisher *mqtt.Publisher
	live      *live.Server
	web       *web.Server
	engine    atomic.Pointer[engine.Engine] // nil until the models have loaded
	ready     atomic.Bool
}

// Run is the daemon. It returns nil after the context ends, and an error if it cannot go on.
func Run(parent context.Context, options Options) error {
	ctx, fail := context.WithCancelCause(parent)
	defer fail(nil)
	d := &daemon{Options: options, config: options.Loader.Config, log: options.Loader.Log, fail: fail, started: time.Now()}
	d.health = health.NewList(d.log)
	err := d.run(ctx)
	switch {
	case parent.Err() != nil:
		d.log.Info("stopped")
		return nil
	case ctx.Err() != nil:
		return context.Cause(ctx)
	}
	return err
}

func (d *daemon) run(ctx context.Context) error {
	listener, err := d.listen()
	if err != nil {
		return err
	}
	defer listener.Close()
	if d.store, err = d.openStore(listener.Addr()); err != nil {
		return err
	}
	defer d.start(func(ctx context.Context) error { return errors.Join(d.store.Run(ctx), d.store.Close()) })()
	if err := d.assemble(listener.Addr().(*net.TCPAddr).AddrPort()); err != nil {
		return err
	}
	topics := d.announceCameras()
	d.health.Set(health.ModelsLoading, "", errors.New("the models are loading"))

	// The page and MQTT come first, so that a long engine build can be watched.
	defer d.start(d.publish)()
	defer d.start(d.relayHealth)()
	defer d.start(func(ctx context.Context) error { return d.clearOldTopics(ctx, topics) })()
	defer d.start(d.relayAlerts)()
	defer flushAlerts(d.store.Stats)
	defer d.live.Close()
	defer d.start(func(ctx context.Context) error { return d.web.Serve(ctx, listener) })()

	models, err := d.loadModels(ctx)
	if err != nil {
		return err
	}
	defer d.start(func(ctx context.Context) error { return errors.Join(models.Run(ctx), models.Close()) })()
	d.engine.Store(models)
	d.reportGPU(models)

	shared := pipeline.Shared{Settings: d.config, Engine: models, Sink: d, Health: d.health, Log: d.log, Epoch: time.Now()}
	defer d.start(d.monitor)()
	defer d.start(func(ctx context.Context) error {
		var cameras errgroup.Group
		for _, camera := range d.cameras {
			cameras.Go(func() error { return camera.Run(ctx, shared) })
		}
		return cameras.Wait()
	})()

	d.health.Set(health.ModelsLoading, "", nil)
	d.announceReady()
	d.log.Info("ready", "node", d.config.Node, "cameras", len(d.cameras), "page", d.scheme()+listener.Addr().String())
	if d.OnReady != nil {
		d.OnReady(listener.Addr())
	}
	<-ctx.Done()
	notify(stopping)
	return nil
}

// start runs a part until the function that it returns is called, which waits for it. A part that fails ends the daemon.
func (d *daemon) start(run func(context.Context) error) (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	done := make(chan struct{})
	go func() {
		defer close(done)
		if err := run(ctx); err != nil {
			d.fail(err)
		}
	}()
	return func() { cancel(); <-done }
}

// assemble makes the parts that need no more than the store.
func (d *daemon) assemble(page netip.AddrPort) (err error) {
	if d.publisher, err = d.newPublisher(); err != nil {
		return err
	}
	views := map[string]live.Camera{}
	for _, c := range d.config.Cameras {
		camera, err := pipeline.NewCamera(c)
		if err != nil {
			return fmt.Errorf("camera %s: %w", c.Name, err)
		}
		if d.cameras = append(d.cameras, camera); c.Video {
			views[c.Name] = camera
		}
	}
	d.zones = zones.NewBook(filepath.Join(cmp.Or(d.StoreDir, d.config.DataDir), zones.FileName), d.health, func(settings config.Camera) {
		for _, camera := range d.cameras {
			if camera.Config.Name == settings.Name {
				camera.SetRules(settings)
			}
		}
	})
	d.zones.SetCameras(d.config.Cameras)
	d.rates = newRates(len(d.cameras))

	if d.live, err = d.newLive(page, views); err != nil {
		return err
	}
	d.web, err = d.newWeb(page)
	return err
}

// loadModels waits for a Triton server that is down. Anything else that is wrong with a model is for a person to mend.
func (d *daemon) loadModels(ctx context.Context) (*engine.Engine, error) {
	retry := backoff.Backoff{First: 500 * time.Millisecond, Longest: 5 * time.Second}
	defer d.health.Set(health.InferenceFailed, "", nil)
	for {
		models, err := d.Loader.Load(ctx)
		if !errors.Is(err, infer.ErrUnavailable) {
			return models, err
		}
		d.health.Set(health.InferenceFailed, "", err)
		d.announceReady() // or systemctl start would hang for as long as the outage
		if !backoff.Sleep(ctx, retry.Next()) {
			return nil, ctx.Err()
		}
	}
}
