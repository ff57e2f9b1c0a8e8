package main

import (
	"cmp"
	"fmt"
	"log/slog"
	"net"
	"os"
	"os/signal"
	"syscall"

	"hivis/infer/onnx"
	"hivis/internal/cli/demo"
	"hivis/internal/config"
	"hivis/internal/daemon"
	"hivis/internal/daemon/configfile"
	"hivis/internal/incident/store"
	"hivis/internal/model/catalogue"
)

type runCommand struct {
	Config string `short:"c" required:"" placeholder:"FILE" help:"The configuration."`
}

func (c runCommand) Run(t terminal) error { return c.runDaemon(t, false) }

type hubCommand struct{ runCommand }

func (c hubCommand) Run(t terminal) error { return c.runDaemon(t, true) }

func (c runCommand) runDaemon(t terminal, isHub bool) error {
	// SIGHUP is caught before anything else is done, since by default it ends the process.
	reloads := make(chan os.Signal, 1)
	signal.Notify(reloads, syscall.SIGHUP)
	loader, err := optionalConfig(c).fileLoader(t) // the daemon adds the page's settings itself
	if err != nil {
		return err
	}
	slog.SetDefault(loader.Log) // for what libraries log
	return daemon.Run(t.ctx, daemon.Options{
		Loader: loader, Version: version, ConfigFile: c.Config, Reloads: reloads, IsHub: isHub,
	})
}

// hubFlag is needed only before a hub's first start, since a hub's file has no key that a node's lacks.
type hubFlag struct {
	Hub bool `help:"Take the configuration for a hub's. That is the default once a hub has run in its data_dir."`
}

type checkCommand struct {
	Config string `short:"c" required:"" placeholder:"FILE" help:"The configuration."`
	hubFlag
}

func (c checkCommand) Run(t terminal) error {
	loaded, err := configfile.Load(c.Config)
	if err != nil {
		return err
	}
	loaded = withPageSettings(t, loaded)
	if err := loaded.CheckForHub(); err != nil && (c.Hub || store.IsHubFolder(loaded.DataDir)) {
		return err
	}
	return loaded.Print(t.stdout)
}

type demoCommand struct {
	Sources []string `arg:"" optional:"" name:"source" help:"Video files, URLs, devices or gst: pipelines."`
	detectorChoice
	Listen string  `placeholder:"IP:PORT" help:"Where to serve the page. The default is 127.0.0.1:8080, or a free port."`
	FPS    float64 `name:"fps" help:"Frames analysed a second. The default is 5, or 2 for DETR on a CPU."`
}

func (c demoCommand) Validate() error {
	if _, err := config.ListenAddress(c.Listen); c.Listen != "" && err != nil {
		return fmt.Errorf("--listen %w", err)
	}
	return inRange("fps", 0.1, 60, cmp.Or(c.FPS, config.DefaultFPS))
}

func (c demoCommand) Run(t terminal) error {
	cameras, err := demo.Cameras(c.Sources)
	if err != nil {
		return err
	}
	loader, err := c.loader(t)
	if err != nil {
		return err
	}
	settings := &loader.Config
	fps := float64(config.DefaultFPS)
	if settings.Detector.Model.Model == catalogue.DETR && !onnx.HasNVIDIAGPU() {
		fps = 2
	}
	for i := range cameras {
		cameras[i].FPS = cmp.Or(c.FPS, fps)
	}
	settings.Cameras = cameras
	settings.MQTT = config.Default().MQTT
	if settings.MQTT.Listen, err = demo.FreeAddress(settings.MQTT.Listen); err != nil {
		return err
	}
	settings.HTTP.Listen = cmp.Or(c.Listen, settings.HTTP.Listen)
	if c.Listen == "" {
		if settings.HTTP.Listen, err = demo.FreeAddress(settings.HTTP.Listen); err != nil {
			return err
		}
	}
	// A demo's incidents must not end up in a site's reports.
	scratch, err := os.MkdirTemp("", "hivis-demo-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch)
	// Nor may they reach its people, or switch its lights and horns.
	settings.Webhooks, settings.Destinations, settings.Outputs = nil, nil, nil
	settings.PublicURL = ""
	settings.Store.MaxMB = 256
	host, port, _ := net.SplitHostPort(settings.MQTT.Listen)
	printAddresses := func(page net.Addr) {
		fmt.Fprintf(t.stdout, "\n  Watch:      %s%s/\n"+
			"  Subscribe:  mosquitto_sub -h %s -p %s -v -t 'hivis/#'\n"+
			"  Stop:       Ctrl-C\n\n", settings.HTTP.Scheme(), page, host, port)
	}
	return daemon.Run(t.ctx, daemon.Options{Loader: loader, Version: version, StoreDir: scratch, OnReady: printAddresses})
}
