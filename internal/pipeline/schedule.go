package pipeline

import (
	"context"
	"math"
	"time"

	"hivis/internal/backoff"
)

// schedule gives a camera its turns, one for each frame to analyse, at whole periods from a shared epoch. Cameras whose
// turns coincide share a batch.
type schedule struct {
	epoch  time.Time
	period time.Duration
	turn   int64 // the one in which the last frame was taken
}

// stagger moves the turns of a camera by its index in the list, so that only as many coincide as fill a batch.
// Steps of the golden ratio spread any number of groups evenly.
func (s *schedule) stagger(index, batchSize int) {
	_, fraction := math.Modf(float64(index/batchSize) * math.Phi)
	s.epoch = s.epoch.Add(-time.Duration(fraction * float64(s.period)))
}

// turnAt returns the number of the turn that a time falls in.
func (s *schedule) turnAt(when time.Time) int64 { return int64(when.Sub(s.epoch) / s.period) }

// wait sleeps until the next turn. It returns at once if that has already begun, so that an overloaded box never idles.
func (s *schedule) wait(ctx context.Context) bool {
	return backoff.Sleep(ctx, time.Until(s.epoch.Add(time.Duration(s.turn+1)*s.period)))
}

// begin notes which turn a frame belongs to: the one in which it was asked for, or in which it arrived if that is
// later. A slow decoder therefore counts as missing turns, and a slow camera does not.
func (s *schedule) begin(asked, arrived time.Time) { s.turn = max(s.turnAt(asked), s.turnAt(arrived)) }

// skip gives up as many turns as leave the next frame at most so long after the last.
func (s *schedule) skip(length time.Duration) { s.turn += max(int64(length/s.period)-1, 0) }

// coast moves the next turn to about so long after a frame. Until a keyframe that is expected, it spaces the turns
// evenly, so that one takes that keyframe. The pictures since the turn before it then need no decoding.
func (s *schedule) coast(frame time.Time, length time.Duration, keyframe time.Time) {
	const jitter = 30 * time.Millisecond // of a keyframe's arrival
	if length <= s.period {
		return
	}
	next, left := frame.Add(length), max(keyframe.Sub(frame), 0) // none may be expected, or it may be overdue
	steps := max((left-2*jitter+length-1)/length, 1)
	switch step := left / steps; {
	case step < max(s.period, length/2): // it comes too soon
	case steps == 1:
		next = keyframe.Add(jitter)
	default:
		next = frame.Add(step)
	}
	// These times are counted from a picture's arrival, so they can be another's. On a fake clock, chance would then
	// decide which picture the turn takes.
	const afterArrival = time.Microsecond
	s.epoch = next.Add(afterArrival - time.Duration(s.turn+1)*s.period)
}

// missed counts the whole turns that have passed since begin, and for which there was a picture. It takes the number of
// pictures that have arrived meanwhile.
func (s *schedule) missed(arrived uint64) uint64 {
	passed := uint64(max(s.turnAt(time.Now())-s.turn-1, 0))
	overtaken := max(arrived, 1) - 1 // the newest picture is not lost, since the next turn takes it
	return min(passed, overtaken)
}
