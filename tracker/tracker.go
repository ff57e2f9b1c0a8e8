// Package tracker turns boxes into tracks, each with verdicts on its PPE that have settled over many frames. It is the
// one place that remembers who was where.
//
// A look is a classifier's result for one crop of a track. A verdict is what a track's looks at one item add up to.
//
// The tracker matches in two rounds, as ByteTrack does: confident detections first, then faint ones for the tracks
// left over. Given a fixed camera's frames too, it tells people from things that have always stood there.
// Every step goes by the time that has passed, never by a count of frames. It does no I/O and takes no locks.
package tracker

import (
	"slices"
	"time"

	"hivis/internal/media/scene"
	"hivis/vision"
)

// FaintScore is the lowest score that the tracker has a use for.
const FaintScore = 0.1

// sureScore is a score that needs no support from the classifier or the pixels.
const sureScore = 0.7

const (
	lostLimit     = 2500 * time.Millisecond // a hidden person keeps their track this long
	faintLimit    = 600 * time.Millisecond  // a faint box continues only a track seen this recently
	tentativeLife = 300 * time.Millisecond  // a track waits this long for the second box that confirms it
	// With frames further apart than this, a passer-by would be gone before a second one could confirm them.
	slowFrames = 750 * time.Millisecond
	// The slowest camera sends a frame every ten seconds. A longer silence is a break in the stream.
	longestFrame = 12 * time.Second
)

// Options tune a tracker.
type Options struct {
	// MinScore is the score that starts a track.
	MinScore float32
	// MinHeight is the height in pixels below which a person is too small for their vest to be judged.
	MinHeight float32
	// MinMovingScore is a lower score that is enough for something that walks, if the classifier takes it for a
	// person. It needs the frames, from See. Zero turns it off.
	MinMovingScore float32
	// Coasts says that frames are left out while the tracks are Steady. Two clear looks then give a first verdict, if
	// they are at least 0.3 s apart.
	Coasts bool
}

// Tracker follows the people in one view.
type Tracker struct {
	options Options
	items   []Item // those that are judged, the vest first
	tracks  []*track
	lastID  int

	started       bool
	now, interval time.Duration
	width, height int

	identities      Identities
	sinceIdentified time.Duration // the time since People last assigned identities

	background scene.Background
	fixtures   []fixture // the one that was seen last is last
	seenFrame  frameKey  // the last one given to See
}

// New returns a tracker with no tracks, which judges the vest alone.
func New(options Options) *Tracker {
	t := &Tracker{options: options}
	t.SetOtherItems(nil)
	return t
}

// Update takes the detections of the frame at the given time.
func (t *Tracker) Update(at time.Duration, width, height int, detections []vision.Detection) {
	t.advance(at, width, height)
	var confident, faint []vision.Detection
	for _, d := range detections {
		switch {
		case !(d.Box.Area() > 0): // empty, or NaN
		case d.Score >= t.options.MinScore:
			confident = append(confident, d)
		case d.Score >= FaintScore:
			faint = append(faint, d)
		}
	}

	justSeen := func(k *track) bool { return k.confirmed() && at-k.seen <= max(faintLimit, t.interval) }
	tentative := func(k *track) bool { return !k.confirmed() }
	// Each round returns the detections that it could not match.
	m := matching{tracker: t, unmatched: slices.Clone(t.tracks)}
	confident = m.match(confident, matchCost, (*track).confirmed)
	faint = m.match(faint, overlapCost, justSeen)
	confident = m.match(confident, matchCost, tentative)
	for _, d := range confident {
		k := newTrack(at, d)
		t.tracks = append(t.tracks, k)
		if t.interval >= slowFrames {
			t.confirm(k)
		}
	}
	if t.hasPixels() {
		t.noteFixtures(faint)
		for _, d := range m.match(t.faintNewcomers(faint), matchCost, tentative) {
			t.tracks = append(t.tracks, newTrack(at, d))
		}
	}

	// A track that is not matched in this frame must not look as if it were, even if the time has not moved.
	for _, k := range m.unmatched {
		k.seen = min(k.seen, at-1)
	}
	if t.hasPixels() {
		t.updatePresence()
	}
	t.rateVisibility()
}

// advance moves every track on to the frame's time, and ends those that have been lost for too long.
func (t *Tracker) advance(at time.Duration, width, height int) {
	t.interval = at - t.now
	if !t.started || t.interval < 0 || width != t.width || height != t.height {
		t.tracks, t.fixtures, t.interval = nil, nil, slowFrames // this is another picture altogether
	}
	t.started, t.now, t.width, t.height = true, at, width, height
	t.sinceIdentified += t.interval
	t.tracks = slices.DeleteFunc(t.tracks, func(k *track) bool { return k.expired(at, t.interval) })
	for _, k := range t.tracks {
		k.motion.predict(t.interval.Seconds(), (at - k.seen).Seconds())
		for _, state := range k.items {
			state.expire(at, t.interval)
		}
	}
}

// rateVisibility notes how clearly each person shows in this frame, and who may have been mixed up with whom.
func (t *Tracker) rateVisibility() {
	visible := t.visible()
	boxes := boxesOf(visible)
	for i, k := range visible {
		inFront, behind := occlusion(boxes, i, vision.Body)
		k.learnColours(max(inFront, behind))
		for _, item := range t.items {
			inFront, behind := occlusion(boxes, i, item.Part)
			state := k.item(item.Name)
			state.lookQuality = qualityOf(k.last, inFront, behind)
			state.touching = t.touchesAnother(k, item.Name)
			if state.touching {
				state.noteCrossing(t.now)
			}
		}
	}
}

func (t *Tracker) confirm(k *track) {
	if !k.confirmed() {
		t.lastID++
		k.id = t.lastID
	}
}

// visible returns the confirmed tracks that are in this frame, by id.
func (t *Tracker) visible() []*track {
	var tracks []*track
	for _, k := range t.tracks {
		if k.confirmed() && k.seen == t.now {
			tracks = append(tracks, k)
		}
	}
	slices.SortFunc(tracks, func(a, b *track) int { return a.id - b.id })
	return tracks
}

// People returns the confirmed tracks that are in this frame, by id. It leaves out those that the classifier or the
// pixels show to be things, such as a signpost.
func (t *Tracker) People() []vision.Person {
	people := []vision.Person{}
	for _, k := range t.visible() {
		if !t.isPerson(k) {
			continue
		}
		person := vision.Person{Track: k.id, Box: k.box(t.width, t.height), Score: k.last.Score}
		if k.vest().looks > 0 { // labels expire with the looks that they came with
			person.Labels = k.labels
		}
		for _, item := range t.items {
			person.SetJudgement(item.Name, k.item(item.Name).settled())
		}
		person.VX, person.VY = k.motion.velocity()
		people = append(people, person)
	}
	t.identities.Assign(t.sinceIdentified, t.width, t.height, people)
	t.sinceIdentified = 0
	return people
}

// Missing returns where the people who have dropped out of sight in the last two seconds should be by now. It lets
// a face be blurred in a frame in which the detector missed it. Call it after People.
func (t *Tracker) Missing() []vision.Box { return t.identities.missing(2 * time.Second) }

// Idle reports a track that has stood on one spot for three seconds with no verdict. It can raise no PPE incident.
func (t *Tracker) Idle(id int) bool {
	return slices.ContainsFunc(t.tracks, func(k *track) bool {
		return k.id == id && !k.hasAnyVerdict() && t.now-k.spotSince >= 3*time.Second
	})
}
