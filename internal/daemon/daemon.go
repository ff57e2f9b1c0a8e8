// Package daemon starts the parts in order, and stops them in the opposite order.
package daemon

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"os"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"hivis/infer"
	"hivis/internal/backoff"
	"hivis/internal/config"
	"hivis/internal/engine"
	"hivis/internal/health"
	"hivis/internal/pipeline"
	"hivis/publish/live"
	"hivis/publish/mqtt"
	"hivis/publish/web"
	"hivis/vision"
)

// Options are what the command adds to a configuration.
type Options struct {
	Loader  engine.Loader // with the configuration and the log
	Version string
	// OnReady is called with the page's address once cameras are being analysed.
	OnReady func(page net.Addr)
}

type daemon struct {
	Options
	config config.Config
	log    *slog.Logger
	health *health.List
	fail   context.CancelCauseFunc

	cameras   []*pipeline.Camera
	rates     *rates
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
	d := &daemon{Options: options, config: options.Loader.Config, log: options.Loader.Log, fail: fail}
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
	listener, err := d.assemble()
	if err != nil {
		return err
	}
	d.health.Set(health.ModelsLoading, "", errors.New("the models are loading"))

	// The page and MQTT come first, so that a long engine build can be watched.
	defer d.start(d.publish)()
	defer d.start(d.relayHealth)()
	defer d.live.Close()
	defer d.start(func(ctx context.Context) error { return d.web.Serve(ctx, listener) })()

	models, err := d.loadModels(ctx)
	if err != nil {
		return err
	}
	defer d.start(func(ctx context.Context) error { return errors.Join(models.Run(ctx), models.Close()) })()
	d.engine.Store(models)
	d.reportGPU(models)

	shared := pipeline.Shared{Engine: models, Sink: d, Health: d.health, Log: d.log, Epoch: time.Now()}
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
	d.log.Info("ready", "node", d.config.Node, "cameras", len(d.cameras), "page", "http://"+listener.Addr().String())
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

// assemble makes the parts, and takes the page's port.
func (d *daemon) assemble() (net.Listener, error) {
	options, err := d.config.Publisher()
	if err != nil {
		return nil, err
	}
	options.OnConnection = func(err error) { d.health.Set(health.BrokerOffline, "", err) }
	if d.publisher, err = mqtt.New(options); err != nil {
		return nil, err
	}
	views := map[string]live.Camera{}
	for _, c := range d.config.Cameras {
		camera, err := pipeline.NewCamera(c)
		if err != nil {
			return nil, fmt.Errorf("camera %s: %w", c.Name, err)
		}
		d.cameras, views[c.Name] = append(d.cameras, camera), camera
		d.publisher.Offline(c.Name)
	}
	d.rates = newRates(len(d.cameras))

	http := d.config.HTTP
	address, err := config.ListenAddress(http.Listen)
	if err != nil {
		return nil, err
	}
	if !address.Addr().IsLoopback() {
		d.log.Warn("the page has no login: anyone who can reach this address can watch the cameras", "listen", http.Listen)
	}
	host, _ := os.Hostname()
	d.live = live.NewServer(live.Options{
		Address: address.Addr(), Cameras: views, Log: d.log,
		MaxViewers: d.config.Live.MaxViewers, MaxEncodes: d.config.Live.MaxEncodes, EncodePixels: d.config.Live.EncodeSize.Width * d.config.Live.EncodeSize.Height,
	})
	d.web = web.NewServer(web.Options{
		Backend: d, WHEP: d.live.Handler(), Metrics: d.metrics(), Hosts: append([]string{host, host + ".local"}, http.Hosts...),
		Limits: web.Limits{MaxBytes: int64(http.AnalyzeMaxMB) << 20, PerSecond: http.AnalyzePerSecond, Concurrency: http.AnalyzeConcurrency},
	})
	listener, err := net.Listen("tcp", address.String())
	if err != nil {
		return nil, fmt.Errorf("the page cannot be served; check http.listen: %w", err)
	}
	return listener, nil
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

// publish runs the MQTT client, and the embedded broker under it if no other is set.
func (d *daemon) publish(ctx context.Context) error {
	if d.config.MQTT.Broker != "" {
		return d.publisher.Run(ctx)
	}
	address, err := config.ListenAddress(d.config.MQTT.Listen)
	if err != nil {
		return err
	}
	for {
		listener, err := net.Listen("tcp", address.String())
		if err == nil {
			d.health.Set(health.EmbeddedBroker, "", nil)
			defer d.start(func(ctx context.Context) error { return mqtt.ServeBroker(ctx, listener) })()
			return d.publisher.Run(ctx)
		}
		d.health.Set(health.EmbeddedBroker, "", fmt.Errorf("nothing is published; set mqtt.broker to use the broker that is there, or change mqtt.listen: %w", err))
		if !backoff.Sleep(ctx, 2*time.Second) {
			return nil
		}
	}
}

// Result hands a camera's result to MQTT and the page.
func (d *daemon) Result(result vision.Result) {
	d.publisher.Result(result)
	d.web.Overlay(result, live.RTPTime(result.PTS))
}

// Offline takes down a blind camera's counts.
func (d *daemon) Offline(camera string) { d.publisher.Offline(camera) }
