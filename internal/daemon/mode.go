package daemon

import (
	"context"
	"net"

	"hivis/internal/alert/destination"
	"hivis/internal/api/backend"
	"hivis/internal/config"
	"hivis/internal/daemon/monitor"
	"hivis/internal/hub/uplink"
	"hivis/internal/pipeline/cameras"
	"hivis/publish/web"
)

// mode supplies the parts in which a node and a hub differ. The daemon decides when each is made, started and stopped.
type mode interface {
	// checkSettings refuses what this mode cannot run.
	checkSettings(config.Config) error
	// adaptDestinations applies this mode's defaults for what a destination is told.
	adaptDestinations(destination.Set) destination.Set
	// joinFleet makes this mode's side of the exchange between nodes and hubs. It starts nothing.
	joinFleet(*alerts, *uplink.Presence) fleetSide
	// addToWeb completes the options of the HTTP server. The daemon calls it after joinFleet and openLiveView.
	addToWeb(*web.Options, *backend.Backend)

	openLiveView(page *net.TCPAddr) error
	setLiveCameras([]*cameras.Camera)
	closeLiveView()

	// reportLoading is called before health is first published, so that a daemon never looks ready too early.
	reportLoading()
	// startAnalysis returns once the models and the cameras run.
	startAnalysis(context.Context, *monitor.Monitor) error
	// stopAnalysis is needed after a failed start too, since the cameras may start before the models do.
	stopAnalysis()
}

func newMode(d *daemon) mode {
	if d.IsHub {
		return &hubMode{daemon: d}
	}
	return &nodeMode{daemon: d, inference: restartable{supervisor: d.supervisor}}
}
