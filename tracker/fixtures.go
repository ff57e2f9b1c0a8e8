package tracker

import (
	"slices"
	"time"

	"hivis/vision"
)

const (
	maxFixtures = 64
	// What was taken for a fixture may have been someone who stood there from the start, and has since gone.
	fixtureLifetime = time.Minute
)

// fixture is a part of the background, such as a cone, that the detector has faintly taken for a person. Moving tape or
// leaves can make it stand out in a later frame, but it has not walked there.
type fixture struct {
	box  vision.Box
	seen time.Duration
}

func (f fixture) isAt(box vision.Box) bool { return f.box.IoU(box) > 0.6 }

func (t *Tracker) isFixture(box vision.Box) bool {
	return slices.ContainsFunc(t.fixtures, func(f fixture) bool { return f.isAt(box) })
}

// noteFixtures takes a frame's faint detections that belong to no track.
func (t *Tracker) noteFixtures(faint []vision.Detection) {
	t.fixtures = slices.DeleteFunc(t.fixtures, func(f fixture) bool { return t.now-f.seen > fixtureLifetime })
	for _, d := range faint {
		if t.background.Foreground(d.Box, nil) < leastForeground {
			t.fixtures = slices.DeleteFunc(t.fixtures, func(f fixture) bool { return f.isAt(d.Box) })
			t.fixtures = append(t.fixtures, fixture{d.Box, t.now})
		}
	}
	t.fixtures = slices.Delete(t.fixtures, 0, max(len(t.fixtures)-maxFixtures, 0))
}
