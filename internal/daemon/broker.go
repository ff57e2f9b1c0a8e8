package daemon

import (
	"context"
	"fmt"
	"net"
	"slices"
	"strings"
	"time"

	"hivis/internal/backoff"
	"hivis/internal/config"
	"hivis/internal/health"
	"hivis/internal/homeassistant"
	"hivis/publish/mqtt"
)

// Keys of the store's settings.
const (
	retainedTopics = "retained_topics"
	disarmedPrefix = "disarmed/"
)

func (d *daemon) newPublisher() (*mqtt.Publisher, error) {
	options, err := d.config.Publisher()
	if err != nil {
		return nil, err
	}
	options.OnConnection = func(err error) { d.health.Set(health.BrokerOffline, "", err) }
	if d.config.MQTT.Commands {
		options.OnArm = d.arm
	}
	return mqtt.New(options)
}

// brokerName holds no login.
func brokerName(settings config.MQTT) string {
	if settings.Broker == "" {
		return "embedded"
	}
	address, err := settings.Broker.Parse()
	if err != nil {
		return ""
	}
	return address.Host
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

// announceCameras sets each camera's retained messages, and returns every topic that may hold one in this run.
func (d *daemon) announceCameras() (topics []string) {
	settings := d.config.MQTT
	for _, camera := range d.cameras {
		name := camera.Config.Name
		// Without commands nobody could arm a camera again, so it is armed.
		if !settings.Commands && d.store.Setting(disarmedPrefix+name) != "" {
			d.store.SetSetting(disarmedPrefix+name, "")
		}
		camera.Arm(d.store.Setting(disarmedPrefix+name) == "")
		d.publisher.Offline(name)
		d.publisher.Retain(d.publisher.Topic(name+"/armed"), onOff(camera.Armed()))
		d.Violation(name, false)
		for _, rest := range []string{"/state", "/armed", "/violation"} {
			topics = append(topics, d.publisher.Topic(name+rest))
		}
		if !settings.HomeAssistant {
			continue
		}
		device := homeassistant.Camera{
			Node: d.config.Node, Name: name, Version: d.Version, PageURL: d.config.PublicURL, Snapshots: camera.Config.Video, Commands: settings.Commands,
		}
		d.publisher.Retain(device.Topic(settings.DiscoveryPrefix), device.Discovery())
		if topics = append(topics, device.Topic(settings.DiscoveryPrefix)); camera.Config.Video {
			topics = append(topics, d.publisher.Topic(name+"/snapshot"))
		}
	}
	return topics
}

// clearOldTopics takes off the broker what earlier runs retained and this one does not, such as a removed camera's
// state and its device in Home Assistant. A topic is forgotten only once the broker has cleared it.
func (d *daemon) clearOldTopics(ctx context.Context, current []string) error {
	old := slices.DeleteFunc(strings.Fields(d.store.Setting(retainedTopics)), func(topic string) bool { return slices.Contains(current, topic) })
	d.store.SetSetting(retainedTopics, strings.Join(slices.Concat(current, old), " "))
	for _, topic := range old {
		for d.publisher.Deliver(ctx, topic, true, []byte{}) != nil {
			if !backoff.Sleep(ctx, time.Second) {
				return nil
			}
		}
	}
	d.store.SetSetting(retainedTopics, strings.Join(current, " "))
	return nil
}

func (d *daemon) arm(name string, on bool) {
	for _, camera := range d.cameras {
		if camera.Config.Name == name && camera.Armed() != on {
			camera.Arm(on)
			d.store.SetSetting(disarmedPrefix+name, map[bool]string{false: "yes"}[on])
			d.publisher.Retain(d.publisher.Topic(name+"/armed"), onOff(on))
			d.log.Info("a command over MQTT changed a camera", "camera", name, "armed", on)
		}
	}
}
