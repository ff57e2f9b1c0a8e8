package pipeline

import (
	"context"
	"fmt"
	"time"

	"hivis/internal/model/engine"
	"hivis/vision"
)

// longestStandInInterval is the time between keyframes beyond which they cannot follow anyone. It lies between the
// usual settings of 3 s and 4 s, so that a late packet does not change the answer.
const longestStandInInterval = 3500 * time.Millisecond

// StandsIn reports whether the keyframes of the detail stream are analysed in place of the camera's video, because that
// is down.
func (c *Camera) StandsIn() bool { return c.standsIn.Load() }

// explainOutage adds to the reason why the camera has no video, if it is watched all the same.
func (c *Camera) explainOutage(cause error) error {
	if cause == nil || !c.StandsIn() {
		return cause
	}
	return fmt.Errorf("%w; meanwhile only the keyframes of detail_url are analysed", cause)
}

// mayStandIn reports whether the detail stream is fit for that, given the last frame. A camera that blurs needs its
// frames close together, and one that sheds has no time for larger pictures.
func (l *loop) mayStandIn(frame *vision.Frame) bool {
	reader := &l.detailReader
	if reader.source == nil || l.blur != nil || l.attention.state == shedding {
		return false
	}
	reader.next(time.Now())
	newest := reader.keyframe.Time
	arriving := reader.err == nil && reader.source.Status().Online && time.Since(newest) < engine.DetailLifetime
	return arriving && reader.nextDue.Sub(newest) <= longestStandInInterval &&
		l.follower.CanStandIn(&reader.keyframe, frame)
}

// chooseStream takes the error of the request for a frame, and reports whether the detail stream stands in this turn.
func (l *loop) chooseStream(outage error, frame *vision.Frame) (standsIn bool) {
	stoodIn := l.standsIn.Swap(outage != nil && l.mayStandIn(frame))
	// A silent stream is found to be down only after some time. The rules must hear of that time as an outage, or a
	// camera that keeps stalling would never raise its incident.
	wasBlind := !stoodIn && time.Since(frame.Time) > engine.DetailLifetime
	return l.StandsIn() && !wasBlind
}

// standIn analyses the detail stream's keyframe, if it is new, and leaves it in the frame.
func (l *loop) standIn(ctx context.Context, frame *vision.Frame) error {
	l.leaveBatches()
	// There is nothing to replay when the video comes back.
	defer l.forgetView()
	reader := &l.detailReader
	if !reader.keyframe.Time.After(frame.Time) {
		return nil
	}
	l.busySince.Store(new(time.Now()))
	defer l.busySince.Store(nil)
	settings := l.Camera.Settings()
	detections, sightings, err := l.follower.StandIn(ctx, &reader.keyframe, frame, settings)
	if err != nil {
		return ErrNotAnalysed
	}
	l.follow(ctx, frame, findings{detections, engine.SearchFor(settings).Region, sightings})
	l.countAnalysed(frame)
	return nil
}
