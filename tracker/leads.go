package tracker

import (
	"slices"
	"time"

	"hivis/vision"
)

// Leads are the places in a frame where the detector is likely to find someone.
type Leads struct {
	// Tracks is where each track should be. Things that have always stood there are left out.
	Tracks []vision.Box
	// Motion is what has moved elsewhere.
	Motion []vision.Box
}

// Leads says where to look for people in a frame, before it is searched. It calls See.
func (t *Tracker) Leads(frame *vision.Frame) Leads {
	t.See(frame)
	var leads Leads
	elapsed := frame.PTS - t.now
	if elapsed < 0 || frame.Width != t.width || frame.Height != t.height {
		return leads
	}
	var explained []vision.Box
	for _, k := range t.tracks {
		undecided := frame.PTS-k.born < time.Second && k.bestScore >= t.options.MinScore
		if k.expired(frame.PTS, elapsed) || (!t.isActive(k) && !undecided && !t.isPerson(k)) {
			continue
		}
		if box := k.boxAfter(min(elapsed, time.Second)).Clip(t.width, t.height); box.Area() > 0 {
			leads.Tracks = append(leads.Tracks, box)
			explained = append(explained, withShadow(box))
		}
	}
	leads.Motion = t.background.Moving(explained)
	return leads
}

// LeadsBeside is Leads for a frame that has been searched, and comes so long after the one before that nobody who walks
// is where their track would put them. It gives the tracks that have stood still, and what has moved away from the
// people who were found.
func (t *Tracker) LeadsBeside(frame *vision.Frame, found []vision.Detection) Leads {
	leads := t.Leads(frame)
	leads.Tracks = slices.DeleteFunc(leads.Tracks, func(box vision.Box) bool {
		return !t.UnchangedFor(box, frame.PTS-t.now)
	})
	var explained []vision.Box
	for _, d := range found {
		if d.Score >= t.options.MinScore {
			explained = append(explained, withShadow(d.Box))
		}
	}
	leads.Motion = t.background.Moving(explained)
	return leads
}

// withShadow takes in the pixels around a person that change when they move.
func withShadow(person vision.Box) vision.Box {
	x, y := person.Center()
	return vision.BoxAround(x, y, person.Width()+person.Height()/2, 1.3*person.Height())
}

// Newcomers returns the confident detections that have come into the view, or back into it, since the last Update.
// Call it after See.
func (t *Tracker) Newcomers(detections []vision.Detection) []vision.Detection {
	const samePlace = 0.5
	return slices.DeleteFunc(slices.Clone(detections), func(d vision.Detection) bool {
		tracked := slices.ContainsFunc(t.tracks, func(k *track) bool {
			wasHidden := k.seen != t.now && k.hasAnyVerdict()
			return k.last.Box.IoU(d.Box) > samePlace && !wasHidden
		})
		alwaysThere := t.background.Started() && t.background.Foreground(d.Box, nil) < leastForeground
		return d.Score < t.options.MinScore || tracked || alwaysThere
	})
}
