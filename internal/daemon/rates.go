package daemon

import (
	"errors"
	"sync"

	"hivis/internal/pipeline"
)

const rateWindow = 10 // seconds

type frameCounts struct {
	pipeline.Stats
	received, decoded uint64
}

// rates keeps a camera's counts for the last few seconds.
type rates struct {
	mu      sync.Mutex
	history []frameCounts // oldest first
}

// add takes the counts of one more second.
func (r *rates) add(now frameCounts) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.history = append(r.history[max(len(r.history)-rateWindow, 0):], now)
}

// recent returns what has been counted in the window, and how much of that has passed.
func (r *rates) recent() (counts frameCounts, seconds int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if len(r.history) == 0 {
		return counts, 0
	}
	then, now := r.history[0], r.history[len(r.history)-1]
	counts.received, counts.decoded = now.received-then.received, now.decoded-then.decoded
	counts.Analysed, counts.Dropped = now.Analysed-then.Analysed, now.Dropped-then.Dropped
	return counts, len(r.history) - 1
}

func (r *rates) fps() (received, decoded, analysed float64) {
	counts, seconds := r.recent()
	rate := func(frames uint64) float64 { return tenths(float64(frames) / float64(max(seconds, 1))) }
	return rate(counts.received), rate(counts.decoded), rate(counts.Analysed)
}

var errOverloaded = errors.New("the box cannot keep up, and frames are being dropped; lower fps, or choose a smaller detector (hivis tune measures what it can carry)")

// overload comes when a fifth of the frames are dropped and goes at a twentieth, so that a box at its limit does not
// flap. It takes its own last answer.
func overload(cameras []*camera, before error) error {
	var dropped, turns uint64
	for _, c := range cameras {
		if counts, seconds := c.rates.recent(); seconds == rateWindow {
			dropped, turns = dropped+counts.Dropped, turns+counts.Dropped+counts.Analysed
		}
	}
	if 5*dropped > turns || (before != nil && 20*dropped > turns) {
		return errOverloaded
	}
	return nil
}
