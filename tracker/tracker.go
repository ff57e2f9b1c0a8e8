// Package tracker turns boxes into tracks, each with a vest verdict that has settled over many frames.
//
// It matches in two rounds, as ByteTrack does: confident detections first, then faint ones for the tracks left over.
// Every step goes by the time that has passed, never by a count of frames. It does no I/O and takes no locks.
package tracker

import (
	"slices"
	"time"

	"hivis/vision"
)

// FaintScore is the lowest score that the tracker has a use for.
const FaintScore = 0.1

const sureScore = 0.7

const (
	lostLimit     = 2500 * time.Millisecond // a hidden person keeps their track this long
	faintLimit    = 600 * time.Millisecond  // a faint box continues only a track seen this recently
	tentativeLife = 300 * time.Millisecond
	// With frames further apart than this, a passer-by would be gone before a second one could confirm them.
	slowFrames = 750 * time.Millisecond
	// The slowest camera sends a frame every ten seconds. A longer silence is a break in the stream.
	longestFrame = 12 * time.Second
)

// Options tune a tracker.
type Options struct {
	// MinScore is the score that starts a track.
	MinScore float32
	// MinHeight is the height in pixels below which a person is too small to judge.
	MinHeight float32
}

// Tracker follows the people in one view.
type Tracker struct {
	options Options
	tracks  []*track
	lastID  int

	started       bool
	now, interval time.Duration
	width, height int
}

type track struct {
	id       int // 0 until confirmed
	motion   motion
	seen     time.Duration
	last     vision.Detection
	best     float32 // its highest score
	colours  vision.Colours
	quality  float64 // of a look in this frame
	touching bool    // someone with another verdict, in this frame
	vest     evidence
}

// box is the filtered box, which is steadier than the detector's, within the picture.
func (k *track) box(width, height int) vision.Box {
	if clipped := k.motion.box().Clip(width, height); clipped.Area() > 0 {
		return clipped
	}
	return k.last.Box
}

// New returns a tracker with no tracks.
func New(options Options) *Tracker { return &Tracker{options: options} }

// Update takes the detections of the frame at the given time.
func (t *Tracker) Update(at time.Duration, width, height int, detections []vision.Detection) {
	elapsed := at - t.now
	if !t.started || elapsed < 0 || width != t.width || height != t.height {
		t.tracks, elapsed = nil, slowFrames // another picture altogether
	}
	t.started, t.now, t.interval, t.width, t.height = true, at, elapsed, width, height
	t.tracks = slices.DeleteFunc(t.tracks, func(k *track) bool {
		// Whatever the frame rate, a track that was in the last frame gets a chance in this one.
		missed := at - elapsed - k.seen
		return at-k.seen > longestFrame || (missed > 0 && (at-k.seen > lostLimit || (k.id == 0 && at-k.seen > tentativeLife)))
	})
	for _, k := range t.tracks {
		k.motion.predict(elapsed.Seconds(), (at - k.seen).Seconds())
		k.vest.lapse(at, elapsed)
	}

	var confident, faint []vision.Detection
	for _, d := range detections {
		switch {
		case !(d.Box.Area() > 0):
		case d.Score >= t.options.MinScore:
			confident = append(confident, d)
		case d.Score >= FaintScore:
			faint = append(faint, d)
		}
	}
	unmatched := map[*track]bool{}
	for _, k := range t.tracks {
		unmatched[k] = true
	}
	confident = t.match(unmatched, confident, matchCost, func(k *track) bool { return k.id != 0 })
	t.match(unmatched, faint, overlapCost, func(k *track) bool { return k.id != 0 && at-k.seen <= max(faintLimit, elapsed) })
	confident = t.match(unmatched, confident, matchCost, func(k *track) bool { return k.id == 0 })

	for _, d := range confident {
		k := &track{motion: newMotion(d.Box), seen: at, last: d, best: d.Score}
		if t.tracks = append(t.tracks, k); elapsed >= slowFrames {
			t.confirm(k)
		}
	}
	// A track that is not matched in this frame must not look as if it were, even if the time has not moved.
	for k := range unmatched {
		k.seen = min(k.seen, at-1)
	}
	t.weighViews()
}

// match pairs detections with the chosen tracks at the least total cost, and returns those left over.
func (t *Tracker) match(unmatched map[*track]bool, detections []vision.Detection, cost func(*track, vision.Detection) float64, chosen func(*track) bool) []vision.Detection {
	var tracks []*track
	for _, k := range t.tracks {
		if unmatched[k] && chosen(k) {
			tracks = append(tracks, k)
		}
	}
	var left []vision.Detection
	pairs := assign(len(detections), len(tracks), func(d, k int) float64 { return cost(tracks[k], detections[d]) })
	for d, index := range pairs {
		if index < 0 {
			left = append(left, detections[d])
			continue
		}
		k := tracks[index]
		delete(unmatched, k)
		k.motion.correct(detections[d].Box)
		k.seen, k.last, k.best = t.now, detections[d], max(k.best, detections[d].Score)
		t.confirm(k)
	}
	return left
}

// weighViews notes how good a look this frame gives of each person, and who may have been mixed up with whom.
func (t *Tracker) weighViews() {
	visible := t.visible()
	boxes := boxesOf(visible)
	for i, k := range visible {
		inFront, behind := cover(boxes, i)
		k.learnColours(max(inFront, behind))
		k.quality = qualityOf(k.last, inFront, behind)
		mine, _ := k.vest.settled()
		k.touching = mine != vision.Unknown && slices.ContainsFunc(t.tracks, func(other *track) bool {
			theirs, _ := other.vest.settled()
			return theirs != vision.Unknown && theirs != mine && other.motion.box().IoU(k.last.Box) > 0.2
		})
		k.vest.crossed = k.vest.crossed || k.touching
	}
}

func boxesOf(tracks []*track) []vision.Box {
	boxes := make([]vision.Box, len(tracks))
	for i, k := range tracks {
		boxes[i] = k.last.Box
	}
	return boxes
}

func (t *Tracker) confirm(k *track) {
	if k.id == 0 {
		t.lastID++
		k.id = t.lastID
	}
}

// overlapCost is strict, since a faint box is often not a person at all.
func overlapCost(k *track, d vision.Detection) float64 {
	const leastOverlap = 0.4
	return float64(1-k.motion.box().IoU(d.Box)) / (1 - leastOverlap)
}

func (t *Tracker) visible() []*track {
	var tracks []*track
	for _, k := range t.tracks {
		if k.id != 0 && k.seen == t.now {
			tracks = append(tracks, k)
		}
	}
	slices.SortFunc(tracks, func(a, b *track) int { return a.id - b.id })
	return tracks
}

// Due returns the tracks that want a look from the classifier in this frame, and their boxes.
func (t *Tracker) Due() (ids []int, boxes []vision.Box) {
	visible := t.visible()
	all := boxesOf(visible)
	for i, k := range visible {
		// A crop with both of them in it would pass one's verdict to the other.
		if !k.touching && k.vest.due(t.now, t.interval) && Judgeable(all, i, t.width, t.height, t.options.MinHeight) {
			ids, boxes = append(ids, k.id), append(boxes, k.last.Box)
		}
	}
	return ids, boxes
}

// Observe adds a look at a track in this frame.
func (t *Tracker) Observe(id int, look vision.Look) {
	for _, k := range t.tracks {
		if k.id == id {
			k.vest.add(t.now, look, k.quality)
		}
	}
}

// People returns the confirmed tracks that are in this frame, by id. It leaves out what the detector has never been
// sure of and the classifier takes for background, such as a signpost.
func (t *Tracker) People() []vision.Person {
	people := []vision.Person{}
	for _, k := range t.visible() {
		if k.best < sureScore && k.vest.scenery() {
			continue
		}
		person := vision.Person{Track: k.id, Box: k.box(t.width, t.height), Score: k.last.Score, Labels: k.vest.labels}
		person.Vest, person.VestScore = k.vest.settled()
		person.VX, person.VY = k.motion.velocity()
		people = append(people, person)
	}
	return people
}
