package daemon

import (
	"cmp"
	"context"
	"net"
	"os"
	"strconv"
	"time"

	"golang.org/x/sync/errgroup"

	"hivis/internal/outbox"
	"hivis/internal/store"
)

const (
	mqttDestination = "mqtt"
	webhookPrefix   = "webhook:"
	// At a stop, the last messages get this long to leave. The rest go out after the next start.
	flushLimit = 2 * time.Second
)

func (d *daemon) openStore(page net.Addr) (*store.Store, error) {
	options := store.Options{
		Dir: cmp.Or(d.StoreDir, d.config.DataDir), Node: d.config.Node, PublicURL: cmp.Or(d.config.PublicURL, d.ownURL(page.(*net.TCPAddr))), Health: d.health,
		MaxAge: time.Duration(d.config.Store.KeepDays) * 24 * time.Hour, MaxBytes: int64(d.config.Store.MaxMB) << 20,
		Destinations: []string{mqttDestination},
	}
	for _, hook := range d.config.Webhooks {
		options.Destinations = append(options.Destinations, webhookPrefix+hook.Name)
	}
	return store.Open(options)
}

// ownURL is the best guess at where others reach the page.
func (d *daemon) ownURL(page *net.TCPAddr) string {
	if host, err := os.Hostname(); err == nil && page.IP.IsUnspecified() {
		return d.scheme() + net.JoinHostPort(host, strconv.Itoa(page.Port))
	}
	return d.scheme() + page.String()
}

// relayAlerts empties the outbox, each destination at its own pace.
func (d *daemon) relayAlerts(ctx context.Context) error {
	relays, ctx := errgroup.WithContext(ctx)
	relays.Go(func() error {
		return outbox.Relay(ctx, d.store, mqttDestination, func(ctx context.Context, m store.Message) error {
			return d.publisher.Deliver(ctx, d.publisher.Topic(m.Camera+"/incident"), false, m.Payload)
		})
	})
	for _, hook := range d.config.Webhooks {
		relays.Go(func() error {
			certificates, err := hook.Config()
			if err != nil {
				return err
			}
			address, err := hook.URL.Parse()
			if err != nil {
				return err
			}
			webhook := &outbox.Webhook{Name: hook.Name, URL: address.String(), Secret: string(hook.Secret), TLS: certificates, Health: d.health}
			return outbox.Relay(ctx, d.store, webhookPrefix+hook.Name, webhook.Deliver)
		})
	}
	return relays.Wait()
}

// flushAlerts waits a little for the ends of the incidents that a stop has closed.
func flushAlerts(stats func() store.Stats) {
	for deadline := time.Now().Add(flushLimit); waitingAlerts(stats()) > 0 && time.Now().Before(deadline); {
		time.Sleep(20 * time.Millisecond)
	}
}

// waitingAlerts also counts those that a slow disk has not yet let into the outbox.
func waitingAlerts(stats store.Stats) int {
	count := stats.Unstored
	for _, depth := range stats.Outbox {
		count += depth
	}
	return count
}
