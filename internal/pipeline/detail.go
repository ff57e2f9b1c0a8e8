package pipeline

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"hivis/capture"
	"hivis/internal/health"
	"hivis/internal/model/engine"
	"hivis/vision"
)

// detailPause is the least time between two keyframes that are taken from a detail stream.
const detailPause = 900 * time.Millisecond

var errRareKeyframes = fmt.Errorf("its keyframes are over %v apart, so far people are judged only now and then; "+
	"shorten the camera's keyframe interval to 2 s", engine.DetailLifetime)

// detailReader takes each keyframe of a detail stream once.
type detailReader struct {
	source   *capture.Camera // nil if the camera has no detail stream
	keyframe vision.Frame
	err      error     // of the last keyframe
	nextDue  time.Time // when the one after it was expected, as it was taken
	waiting  time.Time // since when the next has been waited for; zero if none has
	overdue  bool      // that wait has been too long
	rare     bool      // that wait, or the one before, has been too long

	showsFarWalker bool // the keyframe has someone whose crop is lost unless they have a track
}

// next takes a new keyframe if there is one, given the time of the newest tracked frame.
func (r *detailReader) next(now time.Time) (filled bool) {
	filled, err := r.source.Keyframe(r.keyframe.Time.Add(detailPause), &r.keyframe)
	switch {
	case filled || err != nil:
		r.err, r.waiting, r.rare, r.overdue = err, r.keyframe.Time, r.overdue, false
		r.nextDue = r.source.Status().NextKeyframe
	case r.waiting.IsZero():
		r.waiting = now
	case now.Sub(r.waiting) > engine.DetailLifetime:
		r.overdue, r.rare = true, true
	}
	return filled
}

// fault says why the stream's keyframes are of little or no use, if they are.
func (r *detailReader) fault() error {
	if r.err == nil && r.rare {
		return errRareKeyframes
	}
	return r.err
}

// surveyDetail has the follower survey the detail stream's keyframe, if there is a new one. It reports whether that
// shows someone who lacks an item that they need, or someone far who must be followed for a rule's sake.
func (l *loop) surveyDetail(ctx context.Context, frame *vision.Frame) (news bool) {
	reader := &l.detailReader
	if reader.source == nil || l.attention.state == shedding || !reader.next(frame.Time) {
		return false
	}
	sightings := l.follower.SurveyDetail(ctx, &reader.keyframe, frame, l.Camera.Settings())
	if l.clips == l.detail {
		l.detailMasks.Store(new(l.follower.MasksInDetail(l.masks)))
	}
	// If only those in breach were followed, the compliance would come out too low.
	reader.showsFarWalker = slices.ContainsFunc(sightings, func(s engine.Sighting) bool {
		return s.NeedsTrack && (len(l.rules.Required(s.Box, frame)) > 0 || l.rules.NearKeepOut(s.Box, frame))
	})
	return reader.showsFarWalker || slices.ContainsFunc(sightings, func(s engine.Sighting) bool {
		return slices.ContainsFunc(l.rules.Required(s.Box, frame), s.Lacks)
	})
}

// needsTracks reports whether the last keyframe still counts, and showed someone far who must be followed.
func (r *detailReader) needsTracks(now time.Time) bool {
	return r.showsFarWalker && now.Sub(r.keyframe.Time) < engine.DetailLifetime
}

// masksInClips returns the masks that clips need besides the camera's own, if they are cut from the detail stream.
func (c *Camera) masksInClips() []vision.Polygon {
	if masks := c.detailMasks.Load(); masks != nil {
		return *masks
	}
	return nil
}

// reportDetail keeps the health list up to date on the detail stream.
func (l *loop) reportDetail() {
	if l.detail != nil {
		offline := l.detail.Status().Err
		if reader := &l.detailReader; offline != nil { // an outage says nothing of the keyframe interval
			reader.waiting, reader.overdue, reader.rare = time.Time{}, false, false
			l.follower.DetailLost()
		}
		fault := cmp.Or(offline, l.detailReader.fault(), l.follower.DetailFault())
		l.Health.Set(health.DetailStream, l.Name(), fault)
	}
}
