package pipeline

import (
	"context"
	"math"
	"time"

	"hivis/internal/backoff"
)

// schedule gives a camera its turns at whole periods from a shared epoch. Cameras that wake together share a batch.
type schedule struct {
	epoch  time.Time
	period time.Duration
	turn   int64 // the one in which the last frame was taken
}

// stagger moves the turns of a camera by its place in the list, so that only as many fall together as fill a batch.
// Steps of the golden ratio spread any number of groups evenly.
func (s *schedule) stagger(place, batchSize int) {
	_, fraction := math.Modf(float64(place/batchSize) * math.Phi)
	s.epoch = s.epoch.Add(-time.Duration(fraction * float64(s.period)))
}

func (s *schedule) at(when time.Time) int64 { return int64(when.Sub(s.epoch) / s.period) }

// wait returns at once if the next turn has already begun, so that an overloaded box never idles.
func (s *schedule) wait(ctx context.Context) bool {
	return backoff.Sleep(ctx, time.Until(s.epoch.Add(time.Duration(s.turn+1)*s.period)))
}

// begin starts the turn of a picture. Waiting for it to arrive is no part of that turn, but decoding it is.
func (s *schedule) begin(asked, arrived time.Time) { s.turn = max(s.at(asked), s.at(arrived)) }

// missed counts the turns that have passed wholly since begin, and had a picture. Of those that have arrived
// meanwhile, the newest is still to be taken.
func (s *schedule) missed(arrived uint64) uint64 {
	return min(uint64(max(s.at(time.Now())-s.turn-1, 0)), max(arrived, 1)-1)
}
