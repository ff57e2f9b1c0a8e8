package daemon

import (
	"context"
	"errors"
	"net"
	"time"

	"hivis/internal/alert/destination"
	"hivis/internal/api/backend"
	"hivis/internal/config"
	"hivis/internal/daemon/monitor"
	"hivis/internal/health"
	"hivis/internal/hub/uplink"
	"hivis/internal/payload"
	"hivis/internal/pipeline/cameras"
	"hivis/publish/live"
	"hivis/publish/web"
)

// nodeMode is the mode of a daemon that analyses cameras of its own, and serves their video.
type nodeMode struct {
	*daemon
	live      *live.Server
	inference restartable // runs the models, once they have loaded
}

func (*nodeMode) checkSettings(config.Config) error { return nil }

func (*nodeMode) adaptDestinations(set destination.Set) destination.Set { return set }

func (n *nodeMode) joinFleet(a *alerts, presence *uplink.Presence) fleetSide {
	return nodeSide{uplink.NewResponder(presence.Self(), a.publisher, n.store, n.describe)}
}

// describe returns what a node tells a hub about itself.
func (n *nodeMode) describe() payload.Description {
	settings := n.alerts.broker.Settings()
	description := payload.Description{
		Site: string(n.config.Site), URL: n.origin.PublicURL, TimeZone: n.config.TimeZoneName(),
		Shifts: payload.NewShifts(n.zones.Shifts()), Items: payload.NewItems(n.zones.PPE()),
		Sharing: payload.Sharing{Notes: settings.ShareNotes, Thumbnails: settings.ShareThumbnails},
	}
	_, description.UTCOffset = time.Now().In(n.config.Location()).Zone()
	description.Health, _ = n.health.Report()
	for _, camera := range n.cameras.All() {
		brief := payload.NewCameraBrief(camera.Settings())
		brief.Online, brief.CanAlert = camera.Analysing(), n.readinessOf(camera).CanAlert()
		description.Cameras = append(description.Cameras, brief)
	}
	return description
}

func (n *nodeMode) addToWeb(options *web.Options, status *backend.Backend) {
	status.Live = n.live
	options.WHEP = n.live.Handler()
}

func (n *nodeMode) openLiveView(page *net.TCPAddr) (err error) {
	n.live, err = newLive(n.config.Live, page.AddrPort(), viewsOf(n.cameras.All()), n.log)
	return err
}

func (n *nodeMode) setLiveCameras(all []*cameras.Camera) { n.live.SetCameras(viewsOf(all)) }

func (n *nodeMode) closeLiveView() { n.live.Close() }

func (n *nodeMode) reportLoading() {
	n.health.Set(health.ModelsLoading, "", errors.New("the models are loading"))
}

func (n *nodeMode) startAnalysis(ctx context.Context, checks *monitor.Monitor) error {
	models, err := n.awaitModels(ctx)
	if err != nil {
		return err
	}
	n.inference.start(func(ctx context.Context) error { return errors.Join(models.Run(ctx), models.Close()) })
	n.models.SetEngine(models)
	checks.CheckGPU()
	checks.CheckModels()
	n.startCameras()
	return nil
}

// stopAnalysis stops the cameras first, since they use the models.
func (n *nodeMode) stopAnalysis() {
	n.cameras.Stop()
	n.inference.stop()
}
