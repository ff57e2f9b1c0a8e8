package pipeline

import (
	"slices"
	"time"

	"hivis/vision"
)

// missedFor is how long someone whom the detector has lost is taken to be still there.
const missedFor = 2 * time.Second

// sightings remembers who was in the recent frames, so that a face is not left sharp because one frame missed it.
type sightings []sighting

type sighting struct {
	vision.Person
	at time.Time
}

// update takes a frame's people, and returns where those who are missing from it should be by now.
func (s *sightings) update(now time.Time, people []vision.Person) (missed []vision.Box) {
	*s = slices.DeleteFunc(*s, func(old sighting) bool {
		return now.Sub(old.at) > missedFor || slices.ContainsFunc(people, func(p vision.Person) bool { return p.Track == old.Track })
	})
	for _, old := range *s {
		missed = append(missed, old.BoxAfter(now.Sub(old.at)))
	}
	for _, p := range people {
		*s = append(*s, sighting{p, now})
	}
	return missed
}
