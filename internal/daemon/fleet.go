package daemon

import (
	"context"

	"hivis/internal/config"
	"hivis/internal/hub"
	"hivis/internal/hub/uplink"
	"hivis/internal/payload"
	"hivis/publish/mqtt"
)

// fleet has a daemon's parts for the exchange between nodes and hubs.
type fleet struct {
	presence *uplink.Presence
	side     fleetSide
}

// fleetSide is one end of that exchange: a hub asks for records, and a node answers.
type fleetSide interface {
	subscriptions(config.MQTT) []mqtt.Subscription
	configure(config.MQTT)
	Run(context.Context) error
}

func (d *daemon) newFleet(a *alerts) fleet {
	self := payload.Presence{Node: d.config.Node, Version: d.Version, IsHub: d.IsHub}
	presence := uplink.NewPresence(self, a.publisher, d.store.Changes, d.health)
	return fleet{presence: presence, side: d.mode.joinFleet(a, presence)}
}

// subscriptions returns those that a connection with these settings needs.
func (f fleet) subscriptions(settings config.MQTT) (all []mqtt.Subscription) {
	if settings.Hub {
		all = f.presence.Subscriptions()
	}
	return append(all, f.side.subscriptions(settings)...)
}

func (f fleet) configure(settings config.MQTT) {
	f.presence.Configure(settings)
	f.side.configure(settings)
}

// nodeSide answers hubs, unless the key mqtt.hub is off.
type nodeSide struct{ *uplink.Responder }

func (s nodeSide) subscriptions(settings config.MQTT) []mqtt.Subscription {
	if !settings.Hub {
		return nil
	}
	return []mqtt.Subscription{s.Subscription()}
}

func (s nodeSide) configure(settings config.MQTT) {
	if !settings.Hub {
		s.Forget()
	}
}

// hubSide follows the nodes, whatever the settings are.
type hubSide struct{ *hub.Hub }

func (s hubSide) subscriptions(config.MQTT) []mqtt.Subscription { return s.Subscriptions() }

func (hubSide) configure(config.MQTT) {}
