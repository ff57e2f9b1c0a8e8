package engine

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"hivis/internal/config"
	"hivis/internal/media/scene"
	"hivis/internal/model/align"
	"hivis/internal/model/closeup"
	"hivis/tracker"
	"hivis/vision"
)

// DetailLifetime is how long a keyframe of the detail stream counts, if no newer one comes.
const DetailLifetime = 5 * time.Second

var (
	errOtherView    = errors.New("it does not show the same view as url, so it is not used")
	errDetailFrozen = errors.New("its picture is frozen, so it is not used; restart the camera")
	errOutOfStep    = fmt.Errorf("people who walk are not where url shows them, so it is not used; "+
		"it is frozen, or over %v out of step", align.MaxSkew)
)

// detail is what a follower knows from the keyframes of a camera's detail stream.
type detail struct {
	shape    align.Shape
	timing   align.Timing
	newest   time.Time     // when the last keyframe arrived
	interval time.Duration // between the last two
	pending  []*keyframe   // those that the tracked frames have not yet passed by align.MaxSkew
	far      []farPerson

	freeze scene.Watcher
	frozen bool
	inView []vision.Box // the people of the last keyframe that was searched, in its own pixels
}

// keyframe is a survey of the detail stream, with its boxes in the tracked stream's pixels.
type keyframe struct {
	at        time.Time
	sightings []Sighting
	used      bool
}

// farPerson is someone whom the detail stream has shown, and who is too small to be found reliably in the other.
type farPerson struct {
	vision.Detection
	at time.Time // the earliest at which the tracked stream may have shown that moment
}

func (d *detail) inUse(frame *vision.Frame) bool {
	return d.shape.Known(frame) && frame.Time.Sub(d.newest) < DetailLifetime && d.fault() == nil
}

func (d *detail) fault() error {
	switch {
	case d.frozen:
		return errDetailFrozen
	case d.shape.Mismatched():
		return errOtherView
	case d.timing.OutOfStep():
		return errOutOfStep
	}
	return nil
}

// inTracked takes a box from the detail stream's pixels to a tracked frame's.
func (d *detail) inTracked(box vision.Box, frame *vision.Frame) vision.Box {
	return d.shape.ToTracked(box).Clip(frame.Width, frame.Height)
}

// DetailFault says why the detail stream's pictures are of no use, if they are not.
func (f *Follower) DetailFault() error { return f.detail.fault() }

// DetailOutOfStep reports whether the detail stream is left out until people who walk show that it is in step again.
func (f *Follower) DetailOutOfStep() bool { return f.detail.timing.OutOfStep() }

// DetailLost says that the detail stream's connection has ended.
func (f *Follower) DetailLost() { f.detail.timing.Reconnect() }

// MasksInDetail returns where privacy masks lie in the detail stream, if that may be cut to another shape.
func (f *Follower) MasksInDetail(masks []vision.Polygon) []vision.Polygon {
	return f.detail.shape.MasksInDetail(masks)
}

// SurveyDetail finds and classifies the people in a keyframe of the detail stream, given the newest tracked frame. It
// returns them in that frame's pixels. Their looks reach the tracks in Follow, once that has come to the same moment.
func (f *Follower) SurveyDetail(ctx context.Context, sharp, frame *vision.Frame, camera config.Camera) []Sighting {
	d := &f.detail
	if sharp.Time.Sub(d.newest) >= DetailLifetime {
		d.far = nil // they were seen before an outage
	}
	d.interval, d.newest = min(sharp.Time.Sub(d.newest), DetailLifetime), sharp.Time
	d.shape.Compare(frame, sharp)
	d.frozen = d.freeze.Observe(sharp, d.inView).Condition == vision.Frozen
	if d.frozen || !d.shape.Known(frame) {
		return nil
	}
	found, err := f.searchDetail(ctx, sharp, frame, camera)
	if err != nil {
		return nil // the search of the tracked frames reports a failing detector
	}
	sightings := f.lookAtDetail(ctx, sharp, frame, found)
	f.Tracks.See(frame)
	for i, s := range sightings {
		sightings[i].NeedsTrack = s.Box.Height() < ClearHeight && !s.isThing() && !f.Tracks.UnchangedFor(s.Box, d.interval)
	}
	// A stream that is out of step is still surveyed, since only that can show when it is back in step.
	outOfStep := d.timing.OutOfStep()
	d.pending = append(d.pending, &keyframe{at: sharp.Time, sightings: sightings, used: outOfStep})
	if outOfStep {
		d.far = nil
		return nil
	}
	return sightings
}

// lookAtDetail classifies the confident detections of a keyframe, and returns them in the tracked frame's pixels.
func (f *Follower) lookAtDetail(ctx context.Context, sharp, frame *vision.Frame, found []vision.Detection) []Sighting {
	d := &f.detail
	var candidates []tracker.Candidate
	d.inView = d.inView[:0]
	for _, each := range found {
		if each.Score >= f.minScore {
			candidates, d.inView = append(candidates, tracker.Candidate{Detection: each}), append(d.inView, each.Box)
		}
	}
	sightings := f.lookAt(ctx, sharp, candidates)
	for i, s := range sightings {
		sightings[i].Box = d.inTracked(s.Box, frame)
	}
	return sightings
}

// searchDetail searches the whole keyframe, and then looks closer wherever either stream hints at someone. It leaves
// out those who are mostly beyond the tracked view.
func (f *Follower) searchDetail(
	ctx context.Context, sharp, frame *vision.Frame, camera config.Camera,
) ([]vision.Detection, error) {
	search := SearchFor(camera)
	view := f.detail.shape.ToDetail(closeup.ViewOf(frame, search.Region)).Clip(sharp.Width, sharp.Height)
	width, height := float32(sharp.Width), float32(sharp.Height)
	search.Region = vision.Box{X1: view.X1 / width, Y1: view.Y1 / height, X2: view.X2 / width, Y2: view.Y2 / height}
	found, err := f.engine.Detector.DetectIn(ctx, sharp, search)
	if err == nil && camera.LookCloser {
		targets := f.targetsInDetail(frame, found)
		found, err = f.engine.addCloseups(ctx, sharp, f.engine.plannerFor(sharp, search), found, targets, &f.packed)
	}
	return slices.DeleteFunc(found, func(each vision.Detection) bool {
		return f.detail.inTracked(each.Box, frame).Area() <= f.detail.shape.ToTracked(each.Box).Area()/2
	}), err
}

// targetsInDetail returns the places in a keyframe that are worth a closeup, given what was found in it.
func (f *Follower) targetsInDetail(frame *vision.Frame, found []vision.Detection) (targets []vision.Box) {
	leads := f.Tracks.Leads(frame)
	for _, lead := range slices.Concat(leads.Tracks, leads.Motion) {
		if lead.Height() < ClearHeight { // anyone larger is judged well enough without
			targets = append(targets, f.detail.shape.ToDetail(lead))
		}
	}
	for _, each := range found {
		if f.detail.shape.ToTracked(each.Box).Height() < ClearHeight {
			targets = append(targets, each.Box)
		}
	}
	return targets
}

// useDetail gives the tracks the looks of the keyframes whose moment the tracked frames have reached.
func (f *Follower) useDetail(frame *vision.Frame, picture scene.Picture) {
	d := &f.detail
	if d.newest.IsZero() {
		return
	}
	d.timing.Note(frame.Time, f.Tracks.Boxes())
	d.pending = slices.DeleteFunc(d.pending, func(k *keyframe) (done bool) {
		age := frame.Time.Sub(k.at)
		if age > DetailLifetime || !d.shape.Known(frame) {
			return true
		}
		boxes := make([]vision.Box, len(k.sightings))
		for i, s := range k.sightings {
			boxes[i] = s.Box
		}
		if done = age >= align.MaxSkew; done {
			d.timing.Learn(k.at, boxes, d.shape.Shown())
		}
		if skew, known := d.timing.Skew(); !k.used && (done || (known && age >= skew)) {
			k.used = true
			f.observeSharp(k.sightings, d.timing.Pair(k.at, boxes), picture)
			d.far = farPeopleOf(k.sightings, k.at.Add(min(skew, 0)))
		}
		return done
	})
}

func (f *Follower) observeSharp(sightings []Sighting, tracks []int, picture scene.Picture) {
	for _, c := range f.classifiers.items() {
		for i, s := range sightings {
			look := s.Looks[c.item.Name]
			if tracks[i] != 0 && look != (vision.Chances{}) && c.canJudge(picture, s.Box) {
				f.Tracks.ObserveSharp(c.item.Name, tracks[i], look, f.detail.interval)
			}
		}
	}
}

// farPeopleOf takes only those whom the classifier has seen too, since a closeup of clutter is easily misread.
func farPeopleOf(sightings []Sighting, at time.Time) (far []farPerson) {
	for _, s := range sightings {
		look := s.Looks[vision.VestItem]
		if s.Box.Height() < ClearHeight && look.Worn+look.Missing >= tracker.ClearAt {
			far = append(far, farPerson{s.Detection, at})
		}
	}
	return far
}

// withFarPeople adds what the detail stream knows to a frame's detections. A faint detection within a far person's
// reach gets their score. With none, the person is taken to be where they were, while those pixels stay the same.
func (f *Follower) withFarPeople(frame *vision.Frame, found []vision.Detection) []vision.Detection {
	if !f.detail.inUse(frame) {
		return found
	}
	f.Tracks.See(frame)
	for _, far := range f.detail.far {
		age := frame.Time.Sub(far.at).Abs()
		still := f.Tracks.UnchangedFor(far.Box, age)
		reach := 0.5 // in their heights
		if !still {
			reach += age.Seconds()
		}
		if i := nearestLike(found, far.Box, reach); i >= 0 {
			if still || !f.Tracks.UnchangedFor(found[i].Box, age) { // a walker has not turned into a post
				found[i].Score = max(found[i].Score, far.Score)
			}
		} else if still {
			found = append(found, far.Detection)
		}
	}
	return found
}

// nearestLike returns the index of the nearest detection of about a box's size, within so many of its heights, or -1.
func nearestLike(found []vision.Detection, box vision.Box, reach float64) int {
	const mostGrowth = 1.5
	x, y := box.Center()
	nearest := -1
	for i, d := range found {
		otherX, otherY := d.Box.Center()
		distance := math.Hypot(float64(otherX-x), float64(otherY-y)) / float64(box.Height())
		growth := d.Box.Height() / box.Height()
		if distance < reach && max(growth, 1/growth) < mostGrowth {
			nearest, reach = i, distance
		}
	}
	return nearest
}
