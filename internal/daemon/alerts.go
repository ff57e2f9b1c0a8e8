package daemon

import (
	"hivis/internal/alert"
	"hivis/internal/alert/destination"
	"hivis/internal/alert/notice"
	"hivis/internal/alert/output"
	"hivis/internal/config"
	"hivis/internal/daemon/configfile"
	"hivis/internal/pipeline/cameras"
	"hivis/publish/mqtt"
)

// alerts starts, restarts and stops the parts of package alert. Its methods must not be called concurrently.
type alerts struct {
	publisher *mqtt.Publisher
	broker    *alert.Broker
	topics    *alert.Topics
	arming    *alert.Arming
	outputs   *output.Outputs
	relays    alert.Relays
	fleet     fleet

	destinations *destination.Dispatcher

	connection, dispatching restartable
}

func (d *daemon) newAlerts() (*alerts, error) {
	options, err := configfile.BrokerOptions(d.config)
	if err != nil {
		return nil, err
	}
	publisher, err := mqtt.New(options)
	if err != nil {
		return nil, err
	}
	part := restartable{supervisor: d.supervisor}
	topics := alert.NewTopics(publisher, d.store.Settings, alert.Node{
		Name: d.config.Node, Version: d.Version, PageURL: d.config.PublicURL, Items: d.config.Items(),
	})
	a := &alerts{
		publisher: publisher,
		broker:    alert.NewBroker(publisher, d.health),
		topics:    topics,
		outputs:   output.New(d.cameraSettings, d.health, d.log),
		arming:    &alert.Arming{Publisher: publisher, Stored: d.store.Settings, Audit: d.store.Audit, Log: d.log},
		relays:    alert.Relays{Outbox: d.outbox, Store: d.store, Publisher: publisher, Topics: topics},
		destinations: &destination.Dispatcher{
			Outbox: d.outbox, Store: d.store, Health: d.health, Log: d.log, Cameras: d.cameraSettings,
			Writer: notice.Writer{Origin: d.origin, Location: d.config.Location(), Items: d.config.Items()},
		},

		connection: part, dispatching: part,
	}
	a.fleet = d.newFleet(a)
	return a, a.configureBroker(d.config)
}

// prepareDestinations sends and changes nothing.
func (d *daemon) prepareDestinations(settings config.Config) (destination.Set, error) {
	set, err := destination.Prepare(settings)
	return d.mode.adaptDestinations(set), err
}

// configureBroker sets up the next connection. If it fails, nothing has changed.
func (a *alerts) configureBroker(settings config.Config) error {
	options, err := configfile.BrokerOptions(settings)
	if err != nil {
		return err
	}
	if settings.MQTT.Commands {
		options.OnArm = a.arming.Command
	}
	options.Subscriptions = a.fleet.subscriptions(settings.MQTT)
	if err := a.broker.Configure(settings.MQTT, options); err != nil {
		return err
	}
	a.fleet.configure(settings.MQTT)
	return nil
}

// connect leaves the present broker, if there is one, and connects to the configured one.
func (a *alerts) connect() {
	a.connection.stop()
	a.connection.start(a.broker.Run)
}

// setCameras restores each camera's arming and retained topics, and clears the topics of cameras that are gone.
func (a *alerts) setCameras(all []*cameras.Camera, settings config.MQTT) {
	armable := map[string]alert.Armable{}
	var announced []alert.Camera
	for _, c := range all {
		armable[c.Name()] = c
		announced = append(announced, c)
	}
	a.arming.SetCameras(armable, settings.Commands)
	a.topics.Announce(announced, settings)
}

// setDestinations replaces the relays to the webhooks and destinations.
func (a *alerts) setDestinations(set destination.Set) {
	a.dispatching.stop()
	a.destinations.Replace(set)
	a.dispatching.start(a.destinations.Run)
}

// setDestinationsIfChanged does not interrupt a message on its way for nothing, since it might then arrive twice.
func (a *alerts) setDestinationsIfChanged(set destination.Set) {
	if !a.destinations.Has(set) {
		a.setDestinations(set)
	}
}
