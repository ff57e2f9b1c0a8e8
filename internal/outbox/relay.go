// Package outbox carries the store's messages to their destinations: at least once, and in order.
package outbox

import (
	"context"
	"time"

	"hivis/internal/backoff"
	"hivis/internal/store"
)

const (
	firstRetry   = 250 * time.Millisecond
	longestRetry = 30 * time.Second
)

// Relay delivers one destination's messages until the context ends. A message is tried until deliver returns nil, and
// those behind it wait. It is for deliver to report its own failures.
func Relay(ctx context.Context, s *store.Store, destination string, deliver func(context.Context, store.Message) error) error {
	retry := backoff.Backoff{First: firstRetry, Longest: longestRetry}
	for {
		message, sent, err := s.Next(ctx, destination)
		switch {
		case ctx.Err() != nil:
			return nil
		case err != nil:
			return err
		case deliver(ctx, message) == nil:
			sent()
			retry.Reset()
		default:
			backoff.Sleep(ctx, retry.Next())
		}
	}
}
