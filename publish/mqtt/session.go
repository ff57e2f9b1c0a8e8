package mqtt

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"time"

	paho "github.com/eclipse/paho.mqtt.golang"
	"github.com/eclipse/paho.mqtt.golang/packets"

	"hivis/internal/backoff"
	"hivis/internal/payload"
	"hivis/internal/secret"
)

const (
	answerLimit     = 10 * time.Second
	disconnectLimit = 2 * time.Second
	// At most this many retained messages wait for their acknowledgement, while detections go on.
	maxUnacknowledged = 64
)

func (o *Options) normalise() error {
	address, err := secret.URL(o.Broker).Parse()
	if err != nil {
		return fmt.Errorf("%w, as in tcp://127.0.0.1:1883", err)
	}
	port, known := map[string]string{
		"tcp": "1883", "mqtt": "1883", "ssl": "8883", "tls": "8883", "mqtts": "8883", "ws": "80", "wss": "443",
	}[address.Scheme]
	if !known {
		return fmt.Errorf("%s:// is not one of tcp://, mqtt://, ssl://, tls://, mqtts://, ws:// and wss://", address.Scheme)
	}
	if o.TLS != nil && !usesTLS(address.String()) {
		return fmt.Errorf("certificates are set, but %s:// does not use TLS; use ssl:// or wss://", address.Scheme)
	}
	password, _ := address.User.Password()
	o.Username, o.Password = cmp.Or(o.Username, address.User.Username()), cmp.Or(o.Password, password)
	if o.Password != "" && o.Username == "" {
		return errors.New("a password is set, but no username")
	}
	address.User, address.Host = nil, net.JoinHostPort(address.Hostname(), cmp.Or(address.Port(), port))
	o.Broker, o.ClientID = address.String(), cmp.Or(o.ClientID, payload.DefaultClientID(o.Node))
	if o.OnConnection == nil {
		o.OnConnection = func(error) {}
	}
	return nil
}

// Run keeps a connection until the context ends, then publishes that everything is offline.
//
// paho's own reconnecting is off, because with it a message that never reached the broker is reported as sent.
func (p *Publisher) Run(ctx context.Context) error {
	defer p.dropQueued()
	retry := backoff.Backoff{First: 250 * time.Millisecond, Longest: 5 * time.Second}
	for {
		started, options := time.Now(), p.options.Load()
		err := p.session(ctx, options)
		if ctx.Err() != nil {
			return nil
		}
		if errors.Is(err, errNewClientID) {
			retry.Reset()
			continue
		}
		options.OnConnection(fmt.Errorf("no connection to the broker at %s: %w", secret.URL(options.Broker), err))
		if time.Since(started) > answerLimit+retry.Longest {
			retry.Reset()
		}
		if !backoff.Sleep(ctx, retry.Next()) {
			return nil
		}
	}
}

func (p *Publisher) session(ctx context.Context, options *Options) error {
	lost, id := make(chan error, 1), p.clientID(options)
	client := paho.NewClient(paho.NewClientOptions().
		AddBroker(options.Broker).SetClientID(id).SetTLSConfig(options.TLS).SetProtocolVersion(4).
		SetUsername(options.Username).SetPassword(options.Password).
		SetAutoReconnect(false).SetConnectRetry(false).SetCleanSession(true).
		SetKeepAlive(10*time.Second).SetConnectTimeout(answerLimit/2).SetWriteTimeout(disconnectLimit).
		SetWill(p.Topic("status"), "offline", 1, true).
		SetConnectionLostHandler(func(_ paho.Client, err error) { lost <- err }))
	defer client.Disconnect(250)
	if err := await(ctx, client.Connect()); err != nil {
		if errors.Is(err, packets.ErrorRefusedIDRejected) || errors.Is(err, packets.ErrorRefusedNotAuthorised) {
			p.suffix.Store(nil)
		}
		return options.explain(err, false)
	}
	p.dropQueued() // left over from the last connection, and out of date
	p.connected.Store(true)
	options.OnConnection(nil)

	s := session{Publisher: p, options: options, client: client}
	alive, endConnection := context.WithCancel(ctx)
	p.connection.set(alive, client)
	err := s.sendLoop(ctx, lost)
	p.connection.set(context.Background(), nil)
	endConnection()
	p.connected.Store(false)
	// After a clean disconnect the broker does not publish the will, so we must say it ourselves.
	if client.IsConnectionOpen() {
		s.publishOffline(ctx.Err() != nil)
	}
	return options.explain(err, true)
}

func (p *Publisher) dropQueued() {
	for len(p.detections) > 0 {
		<-p.detections
		p.dropped.Add(1)
	}
}

type session struct {
	*Publisher
	options *Options
	client  paho.Client
	pending []paho.Token
}

// announce sends the states before "online", so that nobody trusts those that an earlier run left on the broker.
func (s *session) announce(ctx context.Context) error {
	err := s.sendRetained(ctx, s.takeRetained(true))
	if err == nil {
		err = s.listenForCommands(ctx)
	}
	if err == nil {
		err = s.sendRetained(ctx, []retainedMessage{{s.Topic("status"), []byte("online")}})
	}
	return err
}

func (s *session) sendLoop(ctx context.Context, lost <-chan error) error {
	err := s.subscribe(ctx)
	if err == nil {
		err = s.announce(ctx)
	}
	for err == nil {
		select {
		case <-s.wake:
			err = s.sendRetained(ctx, s.takeRetained(false))
		case flushed := <-s.flushes:
			if err = s.sendRetained(ctx, s.takeRetained(false)); err == nil {
				close(flushed)
			}
		case result := <-s.detections:
			var data []byte
			if data, err = json.Marshal(payload.NewDetections(s.options.Node, result)); err == nil {
				err = await(ctx, s.client.Publish(s.Topic(result.Camera+"/detections"), 0, false, data))
			}
			if err == nil {
				s.published.Add(1)
			} else {
				s.dropped.Add(1)
			}
		case <-s.resend:
			err = s.announce(ctx)
		case <-s.idChanged:
			err = errNewClientID
		case err = <-lost:
		case <-ctx.Done():
			err = ctx.Err()
		}
	}
	return err
}

func (s *session) sendRetained(ctx context.Context, messages []retainedMessage) error {
	for _, message := range messages {
		token := s.client.Publish(message.topic, 1, true, message.data)
		if err := token.Error(); err != nil {
			return err
		}
		s.pending = append(s.pending, token)
		if len(s.pending) > maxUnacknowledged {
			oldest := s.pending[0]
			s.pending = s.pending[1:]
			if err := await(ctx, oldest); err != nil {
				return err
			}
		}
	}
	return nil
}

// publishOffline says that the node is offline and, if it is stopping, that its cameras are. It gives up quickly.
func (s *session) publishOffline(stopping bool) {
	ctx, cancel := context.WithTimeout(context.Background(), disconnectLimit)
	defer cancel()
	if stopping && s.sendRetained(ctx, s.offlineMessages()) != nil {
		return
	}
	_ = await(ctx, s.client.Publish(s.Topic("status"), 1, true, "offline"))
}

func await(ctx context.Context, token paho.Token) error {
	select {
	case <-token.Done():
		return token.Error()
	case <-time.After(answerLimit):
		return fmt.Errorf("no answer in %v", answerLimit)
	case <-ctx.Done():
		return ctx.Err()
	}
}
