package readiness

import "time"

const (
	// LongestInterval is a little more than the time between frames at the lowest fps. A longer gap is a break.
	LongestInterval = 12 * time.Second
	// With frames further apart than this, someone who walks is not recognised from one to the next. It is more than
	// the time between a sleeping camera's frames.
	slowInterval = 3500 * time.Millisecond
	leastGrace   = 4 * time.Second
)

// Rate is the time between a camera's analysed frames.
type Rate struct {
	Configured time.Duration
	Achieved   time.Duration // it may be zero if frames are frequent
}

// Grace is how long a person may be out of sight within one episode. It allows for one missed frame at the rate that is
// achieved, so that a dwell time adds up on a slow camera too.
func (r Rate) Grace() time.Duration {
	interval := max(r.Configured, min(r.Achieved, LongestInterval))
	return max(leastGrace, 5*interval/2)
}

// TooSlow reports whether people who move may be missed. A low rate that was asked for does not count.
func (r Rate) TooSlow() bool { return r.misses(slowInterval) }

// misses reports whether a visit of some length can fall between two frames, at well under the configured rate.
func (r Rate) misses(visit time.Duration) bool { return r.Achieved > max(visit, 7*r.Configured/4) }
