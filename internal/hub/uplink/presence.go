// Package uplink is a node's side of the exchange with a hub. It says that the box is there, notices another box of the
// same name, and answers the requests of hubs.
package uplink

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"strings"
	"sync"
	"time"

	"hivis/internal/backoff"
	"hivis/internal/config"
	"hivis/internal/health"
	"hivis/internal/incident/store"
	"hivis/internal/payload"
	"hivis/publish/mqtt"
)

const (
	// PresenceEvery is how often a box says that it is there.
	PresenceEvery = 10 * time.Second
	// SilentAfter is how long a box may say nothing before it is taken to be gone.
	SilentAfter = 3*PresenceEvery + 5*time.Second
)

// Presence announces a daemon on the broker, and watches for another that has its name. It is safe for concurrent use.
type Presence struct {
	publisher *mqtt.Publisher
	changes   *store.ChangeLog
	health    *health.List

	mu      sync.Mutex
	own     payload.Presence // the last that was published
	enabled bool
	// earlier is what the broker had retained before it had a message of this run. That may be from this box's last
	// run, or from a box that this one replaces.
	earlier   payload.Presence
	hasEchoed bool
	twinHeard time.Time
}

// NewPresence takes the node's name and version, and whether it is a hub, from self. It publishes nothing until it is
// configured.
func NewPresence(
	self payload.Presence, publisher *mqtt.Publisher, changes *store.ChangeLog, faults *health.List,
) *Presence {
	self.Schema, self.Run, self.Started = payload.Schema, rand.Text(), time.Now().UTC()
	return &Presence{publisher: publisher, changes: changes, health: faults, own: self}
}

// Self returns the last that was published. Its Node and Run never change.
func (p *Presence) Self() payload.Presence {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.own
}

// Configure puts the settings in force.
func (p *Presence) Configure(settings config.MQTT) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.enabled, p.own.ClientID = settings.Hub, cmp.Or(settings.ClientID, payload.DefaultClientID(p.own.Node))
	p.publish()
}

// Subscriptions are those that each connection needs.
func (p *Presence) Subscriptions() []mqtt.Subscription {
	return []mqtt.Subscription{
		{Filter: p.publisher.Topic(payload.PresenceTopic), Receive: p.receive},
		{Filter: p.publisher.Topic("status"), Receive: p.receiveStatus},
	}
}

// Run publishes until the context ends.
func (p *Presence) Run(ctx context.Context) error {
	for backoff.Sleep(ctx, time.Second) {
		p.step()
	}
	return nil
}

func (p *Presence) step() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if time.Since(p.own.Time).Abs() >= PresenceEvery || p.own.Box != p.changes.Box() {
		p.publish()
	}
	if !p.hasTwin() {
		p.health.Set(health.NameUsedTwice, "", nil)
	}
}

func (p *Presence) hasTwin() bool { return time.Since(p.twinHeard) < SilentAfter }

func (p *Presence) publish() {
	p.own.Box, p.own.Time = p.changes.Box(), time.Now().UTC()
	topic := p.publisher.Topic(payload.PresenceTopic)
	if !p.enabled {
		p.publisher.Forget(topic)
		return
	}
	data, _ := json.Marshal(p.own) // it has only texts and present times
	p.publisher.Retain(topic, data)
}

func (p *Presence) receive(message mqtt.Message) {
	var other payload.Presence
	if json.Unmarshal(message.Data, &other) != nil || other.Run == "" {
		return
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if !p.isTwin(other, message.Retained) {
		return
	}
	if !p.hasTwin() {
		p.publish() // so that the other learns of this one at once
	}
	p.twinHeard = time.Now()
	p.health.Set(health.NameUsedTwice, "", NameUsedTwice(p.own.Node))
	if other.ClientID == p.own.ClientID {
		p.publisher.ExtendClientID("-" + strings.ToLower(p.own.Run[:8]))
	}
}

// NameUsedTwice is the fault of a name that two running boxes have.
func NameUsedTwice(node string) error {
	return fmt.Errorf("the name %q is used twice on the broker, so the two boxes' topics are mixed; "+
		"give one of them another name with the key node, and restart it", node)
}

// isTwin reports whether a message proves that another box of this name is running. While two throw each other off the
// broker, only one is connected at a time, so each finds the other only in what is retained.
func (p *Presence) isTwin(other payload.Presence, retained bool) bool {
	switch {
	case other.Run == p.own.Run:
		p.hasEchoed = true
		return false
	case !retained:
		return true
	case other.Run == p.earlier.Run:
		return other.Time.After(p.earlier.Time)
	case !p.hasEchoed:
		p.earlier = other
		return false
	}
	// A broker that has crashed may bring back what it had saved during an earlier run.
	return other.Box != p.own.Box || other.Time.After(p.own.Started)
}

// receiveStatus corrects what a twin leaves on the shared topics when it goes.
func (p *Presence) receiveStatus(message mqtt.Message) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.hasTwin() && !message.Retained && string(message.Data) == "offline" {
		p.publisher.PublishAgain()
	}
}
