//go:build soak

package soak

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"hivis/internal/backoff"
	"hivis/internal/testkit"
)

var (
	duration = flag.Duration("duration", 45*time.Minute, "how long to go on starting rounds")
	seed     = flag.Uint64("seed", 1, "of the faults' targets and times")
)

// tally counts what the daemon was put through.
type tally struct {
	mu     sync.Mutex
	counts map[string]int
}

func (t *tally) add(what string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.counts[what]++
}

func (t *tally) String() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	var parts []string
	for _, what := range slices.Sorted(maps.Keys(t.counts)) {
		parts = append(parts, fmt.Sprintf("%s %d", what, t.counts[what]))
	}
	return strings.Join(parts, ", ")
}

// pause waits for a random time. That time is the test's input, not a wait for anything.
func pause(ctx context.Context, random *rand.Rand, longest time.Duration) {
	backoff.Sleep(ctx, time.Duration(random.Int64N(int64(longest))))
}

// Each round puts the daemon through one fault of each kind at overlapping times, with viewers coming and going, and
// then measures it at rest. Only then can the figures be compared.
func TestSoak(t *testing.T) {
	s := newSite(t)
	started := time.Now()
	var rests []usage
	for round := 0; round < leastRounds || time.Since(started) < *duration; round++ {
		err := s.round(round)
		rest, unsettled := s.rest()
		if err = errors.Join(err, unsettled); err != nil {
			t.Fatalf("round %d, after %v: %v", round+1, time.Since(started).Round(time.Second), err)
		}
		rests = append(rests, rest)
		fmt.Printf("%8v  round %d: %v\n", time.Since(started).Round(time.Second), round+1, rest)
	}
	elapsed, metrics := time.Since(started), s.metrics()

	stored, err := s.finish()
	if err != nil {
		t.Fatal(err)
	}
	delivery, lost := checkDelivery(stored, s.subscriber.received())
	growth, grown := checkFlat(rests)
	silence := s.watchdog.longestSilence()
	if silence > watchdogLimit {
		t.Errorf("systemd would have restarted it: the watchdog was not fed for %v", silence)
	}
	if status := s.daemon.Stop(t, syscall.SIGTERM); status != 0 {
		t.Errorf("it exits with %d", status)
	}
	if err := errors.Join(lost, grown); err != nil {
		t.Error(err)
	}
	fmt.Printf("\nran:         %v in %d rounds, %d cameras, %.2f of a core, seed %d\nendured:     %v\nincidents:   %s\n%swatchdog:    fed every %v at worst\n\n",
		elapsed.Round(time.Second), len(rests), cameraCount, metrics["process_cpu_seconds_total"]/elapsed.Seconds(), *seed,
		&s.endured, delivery, growth, silence.Round(time.Second))
}

func (s *site) round(number int) error {
	group, ctx := errgroup.WithContext(s.ctx)
	for i, trouble := range []func(context.Context, int, *rand.Rand) error{
		s.failCamera, s.failBroker, s.failDisk, s.reloadBadThenGood, s.comeAndGo, s.comeAndGo, s.browse,
	} {
		random := rand.New(rand.NewPCG(*seed, uint64(100*number+i)))
		group.Go(func() error {
			pause(ctx, random, 8*time.Second)
			return trouble(ctx, number, random)
		})
	}
	return group.Wait()
}

// await is testkit.Eventually for any goroutine, at a pace that adds no load. It ends early if the daemon does.
func await(ctx context.Context, what string, happened func() bool) error {
	for deadline := time.Now().Add(2 * testkit.Patience); !happened(); {
		if !backoff.Sleep(ctx, 300*time.Millisecond) {
			return context.Cause(ctx)
		} else if time.Now().After(deadline) {
			return fmt.Errorf("gave up waiting for %s", what)
		}
	}
	return nil
}
