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
func (t *Tracker) Leads(frame *vision.Frame) (leads Leads) {
	tracks, follows := t.tracksToFind(frame)
	if !follows {
		return leads
	}
	var explained []vision.Box
	for _, k := range tracks {
		if box := k.boxAfter(min(frame.PTS-t.now, time.Second)).Clip(t.width, t.height); box.Area() > 0 {
			leads.Tracks = append(leads.Tracks, box)
			explained = append(explained, withShadow(box))
		}
	}
	leads.Motion = t.background.Moving(explained)
	return leads
}

// LeadsBeside is Leads for a frame that has been searched, and comes so long after the one before that nobody who walks
// is where their track would put them. It gives the tracks that may have stayed where they were, and whatever has moved
// besides the people who were found.
func (t *Tracker) LeadsBeside(frame *vision.Frame, found []vision.Detection) (leads Leads) {
	tracks, follows := t.tracksToFind(frame)
	if !follows {
		return leads
	}
	var explained []vision.Box
	for _, d := range found {
		if d.Score >= t.options.MinScore {
			explained = append(explained, withShadow(d.Box))
		}
	}
	for _, k := range tracks {
		// Movement does not show someone who works on one spot, since pixels that keep changing are ignored.
		if t.UnchangedFor(k.last.Box, frame.PTS-k.seen) || t.background.Foreground(k.last.Box, explained) >= leastForeground {
			leads.Tracks = append(leads.Tracks, k.last.Box)
		}
	}
	leads.Motion = t.background.Moving(explained)
	return leads
}

// tracksToFind calls See, and returns the tracks that may be people in a frame. Follows is false if that is not a later
// picture of the same view.
func (t *Tracker) tracksToFind(frame *vision.Frame) (tracks []*track, follows bool) {
	t.See(frame)
	elapsed := frame.PTS - t.now
	if elapsed < 0 || frame.Width != t.width || frame.Height != t.height {
		return nil, false
	}
	for _, k := range t.tracks {
		undecided := frame.PTS-k.born < time.Second && k.bestScore >= t.options.MinScore
		if !k.expired(frame.PTS, elapsed) && (t.isActive(k) || undecided || t.isPerson(k)) {
			tracks = append(tracks, k)
		}
	}
	return tracks, true
}

// withShadow takes in the pixels around a person that change when they move.
func withShadow(person vision.Box) vision.Box {
	x, y := person.Center()
	return vision.BoxAround(x, y, person.Width()+person.Height()/2, 1.3*person.Height())
}

// Newcomers returns the confident detections that have come into the view since the last Update. Call it after See.
func (t *Tracker) Newcomers(detections []vision.Detection) []vision.Detection {
	const samePlace = 0.5
	return slices.DeleteFunc(slices.Clone(detections), func(d vision.Detection) bool {
		tracked := slices.ContainsFunc(t.tracks, func(k *track) bool { return k.last.Box.IoU(d.Box) > samePlace })
		alwaysThere := t.background.Started() && t.background.Foreground(d.Box, nil) < leastForeground
		return d.Score < t.options.MinScore || tracked || alwaysThere
	})
}
