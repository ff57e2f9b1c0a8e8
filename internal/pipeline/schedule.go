package pipeline

import (
	"context"
	"time"

	"hivis/internal/backoff"
)

// schedule gives a camera its turns at whole periods from a shared epoch. Cameras that wake together share a batch.
type schedule struct {
	epoch  time.Time
	period time.Duration
	turn   int64 // the one in which the last frame was taken
}

func (s *schedule) now() int64 { return int64(time.Since(s.epoch) / s.period) }

// wait returns at once if the next turn has already begun, so that an overloaded box never idles.
func (s *schedule) wait(ctx context.Context) bool {
	return backoff.Sleep(ctx, time.Until(s.epoch.Add(time.Duration(s.turn+1)*s.period)))
}

func (s *schedule) begin() { s.turn = s.now() }

// missed counts the turns that have passed wholly since begin, and had a picture. Of those that have arrived
// meanwhile, the newest is still to be taken.
func (s *schedule) missed(arrived uint64) uint64 {
	return min(uint64(max(s.now()-s.turn-1, 0)), max(arrived, 1)-1)
}
