package mqtt

import (
	"context"
	"errors"
	"strings"
	"sync"

	paho "github.com/eclipse/paho.mqtt.golang"
)

// line is the present connection, for callers who must know that the broker has their message.
type line struct {
	mu      sync.Mutex
	client  paho.Client // nil while there is no connection
	alive   context.Context
	changed chan struct{}
}

func (l *line) set(alive context.Context, client paho.Client) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.alive, l.client = alive, client
	close(l.changed)
	l.changed = make(chan struct{})
}

func (l *line) await(ctx context.Context) (context.Context, paho.Client, error) {
	for {
		l.mu.Lock()
		alive, client, changed := l.alive, l.client, l.changed
		l.mu.Unlock()
		if client != nil {
			return alive, client, nil
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return nil, nil, ctx.Err()
		}
	}
}

var errCut = errors.New("the connection was lost before the broker acknowledged the message")

// Deliver waits for a connection, publishes with QoS 1, and returns nil only once the broker has acknowledged that.
// The topic is a whole one.
func (p *Publisher) Deliver(ctx context.Context, topic string, retained bool, data []byte) error {
	alive, client, err := p.line.await(ctx)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(alive, cancel)()
	err = await(ctx, client.Publish(topic, 1, retained, data))
	if err != nil && alive.Err() != nil {
		return errCut
	}
	return err
}

// listenForCommands subscribes to <camera>/armed/set, if anyone wants to hear of it.
func (s *session) listenForCommands(ctx context.Context) error {
	if s.options.OnArm == nil {
		return nil
	}
	return await(ctx, s.client.Subscribe(s.Topic("+/armed/set"), 1, func(_ paho.Client, message paho.Message) {
		camera := strings.TrimSuffix(strings.TrimPrefix(message.Topic(), s.Topic("")), "/armed/set")
		armed, known := map[string]bool{"on": true, "arm": true, "off": false, "disarm": false}[strings.ToLower(strings.TrimSpace(string(message.Payload())))]
		// A retained command would be obeyed again at every reconnect.
		if known && !message.Retained() {
			s.options.OnArm(camera, armed)
		}
	}))
}
