package daemon

import (
	"context"
	"net"
	"net/http"

	"hivis/internal/alert/destination"
	"hivis/internal/api/backend"
	"hivis/internal/api/reply"
	"hivis/internal/config"
	"hivis/internal/daemon/monitor"
	"hivis/internal/hub"
	"hivis/internal/hub/uplink"
	"hivis/internal/pipeline/cameras"
	"hivis/publish/web"
)

// hubMode is the mode of a daemon whose store is fed by package hub, with copies of the records of nodes.
type hubMode struct {
	*daemon
	hub *hub.Hub
}

func (*hubMode) checkSettings(settings config.Config) error { return settings.CheckForHub() }

func (*hubMode) adaptDestinations(set destination.Set) destination.Set { return set.ForHub() }

// joinFleet also tells the destinations about the nodes' cameras and figures, since a hub has none of its own.
func (h *hubMode) joinFleet(a *alerts, presence *uplink.Presence) fleetSide {
	h.hub = hub.New(hub.Options{
		Self: presence.Self(), Broker: a.publisher, Boxes: h.store.Boxes, Names: h.origin.Names,
		Health: h.health, Log: h.log,
	})
	a.destinations.Cameras, a.destinations.HasDaysBefore = h.hub.Cameras, h.hub.HasDaysBefore
	return hubSide{h.hub}
}

func (h *hubMode) addToWeb(options *web.Options, status *backend.Backend) {
	status.Hub = h.hub
	options.Data.ServeHub(h.hub)
	options.WHEP = http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		reply.Fail(w, reply.Refuse(http.StatusNotFound, "a hub has no video; open the node's own page"))
	})
}

// A hub has no live view, models or cameras, so these steps are empty.

func (*hubMode) openLiveView(*net.TCPAddr) error                       { return nil }
func (*hubMode) setLiveCameras([]*cameras.Camera)                      {}
func (*hubMode) closeLiveView()                                        {}
func (*hubMode) reportLoading()                                        {}
func (*hubMode) startAnalysis(context.Context, *monitor.Monitor) error { return nil }
func (*hubMode) stopAnalysis()                                         {}
