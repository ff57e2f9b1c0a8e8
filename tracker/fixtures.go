package tracker

import (
	"slices"

	"hivis/vision"
)

const maxFixtures = 64

// fixtures are the places where the detector has faintly taken a part of the background for a person, such as a cone.
// Moving tape or leaves can make one stand out in a later frame, but it has not walked there. The newest is last.
type fixtures []vision.Box

func isSameFixture(a, b vision.Box) bool { return a.IoU(b) > 0.6 }

func (f fixtures) holds(box vision.Box) bool {
	return slices.ContainsFunc(f, func(fixture vision.Box) bool { return isSameFixture(fixture, box) })
}

// noteFixtures takes the faint detections that belong to no track.
func (t *Tracker) noteFixtures(faint []vision.Detection) {
	for _, d := range faint {
		if t.background.Foreground(d.Box, nil) < leastForeground {
			others := slices.DeleteFunc(t.fixtures, func(old vision.Box) bool { return isSameFixture(old, d.Box) })
			t.fixtures = append(others[max(len(others)+1-maxFixtures, 0):], d.Box)
		}
	}
}
