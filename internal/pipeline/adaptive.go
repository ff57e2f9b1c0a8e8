package pipeline

import (
	"slices"
	"time"

	"hivis/internal/model/engine"
	"hivis/vision"
)

// boxesWantedFor is how long a camera stays at its full rate after a viewer has last asked for that.
const boxesWantedFor = 1500 * time.Millisecond

// WantBoxes keeps an adaptive camera at its full rate for a moment. A viewer who draws boxes calls it for each picture.
func (c *Camera) WantBoxes() {
	c.boxesWanted.Store(new(time.Now()))
	if c.Settled() {
		c.source.Sleep(false) // the loop is waiting for a keyframe
	}
}

func (c *Camera) hasViewer() bool {
	wanted := c.boxesWanted.Load()
	return wanted != nil && time.Since(*wanted) < boxesWantedFor
}

// Settled reports whether the camera looks less often because everyone in view complies.
func (c *Camera) Settled() bool { return state(c.state.Load()) == settled }

// certaintyOf says how much more could be learnt from the frames after one that the rules have just seen.
func (l *loop) certaintyOf(frame *vision.Frame, result vision.Result) certainty {
	settings, tracks := l.settings.Load(), l.follower.Tracks
	nearKeepOut := func(p vision.Person) bool { return l.rules.NearKeepOut(p.Box, frame) }
	if !settings.Adapts() || l.hasViewer() || result.Picture != "" || slices.ContainsFunc(result.People, nearKeepOut) {
		return uncertain
	}
	inDoubt := func(p vision.Person) bool {
		return slices.ContainsFunc(l.rules.Required(p.Box, frame), func(item string) bool {
			return tracks.InDoubt(p.Track, item)
		})
	}
	switch {
	case !tracks.Steady() && l.attention.state != settled: // a survey has already looked at everyone new
		return unsteady
	case l.rules.AnyBreach() || slices.ContainsFunc(result.People, inDoubt) || l.detailReader.needsTracks(frame.Time):
		return steady
	case l.follower.DetailOutOfStep(): // keyframes alone could not show that it is back in step
		return steady
	}
	return compliant
}

// anyDoubt reports whether a survey shows someone near a keep-out zone, or who may lack an item that they need.
func (l *loop) anyDoubt(frame *vision.Frame, sightings []engine.Sighting) bool {
	return slices.ContainsFunc(sightings, func(s engine.Sighting) bool {
		return (s.MayBePerson() && l.rules.NearKeepOut(s.Box, frame)) ||
			slices.ContainsFunc(l.rules.Required(s.Box, frame), s.RaisesDoubt)
	})
}

// movesNearKeepOut reports movement in or near a keep-out zone. What moves may be only a part of someone, so it is
// taken to be at least as tall as a far person.
func (l *loop) movesNearKeepOut(frame *vision.Frame) bool {
	const leastHeight = 0.1 // of the picture
	return slices.ContainsFunc(l.follower.Tracks.Leads(frame).Motion, func(moved vision.Box) bool {
		moved.Y1 = min(moved.Y1, moved.Y2-leastHeight*float32(frame.Height))
		return l.rules.NearKeepOut(moved, frame)
	})
}
