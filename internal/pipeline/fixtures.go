package pipeline

import (
	"slices"
	"time"

	"hivis/vision"
)

const (
	fixtureAfter   = 3 * time.Second // on one spot with no verdict
	fixtureMemory  = 10 * time.Minute
	maxFixtures    = 32
	fixtureOverlap = 0.7
)

// fixtures are the spots where the detector sees someone who neither moves nor gets a verdict, as it does in a signpost.
// They can raise no vest incident, so they need not keep a camera awake. They are still tracked and reported.
type fixtures []fixture

type fixture struct {
	box    vision.Box
	stayed time.Duration
	seen   time.Time
}

// at reports whether a box is on a fixture's spot.
func (f *fixtures) at(box vision.Box) bool {
	return slices.ContainsFunc(*f, func(old fixture) bool { return old.stayed >= fixtureAfter && old.box.IoU(box) > fixtureOverlap })
}

// anyoneElse takes a frame's people, and reports whether one of them is no fixture.
func (f *fixtures) anyoneElse(now time.Time, people []vision.Person) (found bool) {
	*f = slices.DeleteFunc(*f, func(old fixture) bool {
		unseen := now.Sub(old.seen)
		return unseen > fixtureMemory || (old.stayed < fixtureAfter && unseen > fixtureAfter)
	})
	for _, p := range people {
		at := slices.IndexFunc(*f, func(old fixture) bool { return old.box.IoU(p.Box) > fixtureOverlap })
		switch {
		case p.Vest != vision.Unknown:
			found = true
		case at >= 0:
			spot := &(*f)[at]
			spot.stayed, spot.seen = min(spot.stayed+now.Sub(spot.seen), fixtureAfter), now
			found = found || spot.stayed < fixtureAfter
		default:
			if found = true; len(*f) < maxFixtures {
				*f = append(*f, fixture{box: p.Box, seen: now})
			}
		}
	}
	return found
}
