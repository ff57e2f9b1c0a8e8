package engine

import (
	"context"
	"image"

	"hivis/internal/config"
	"hivis/internal/media/collage"
	"hivis/vision"
)

// CanStandIn reports whether a keyframe of the detail stream can take the place of the tracked stream, given the last
// frame of that. It must show all of the view, or zones would pass for watched that are not.
func (f *Follower) CanStandIn(sharp, frame *vision.Frame) bool {
	return f.detail.shape.Known(frame) && f.detail.shape.Covers(sharp) && f.DetailFault() == nil
}

// StandIn is Detect and Survey for a camera whose tracked stream is down. It makes the frame after the given one from a
// keyframe of the detail stream, at the same size, so that tracks, zones and sizes carry on. People are found and
// classified in the sharp picture.
func (f *Follower) StandIn(
	ctx context.Context, sharp, frame *vision.Frame, camera config.Camera,
) ([]vision.Detection, []Sighting, error) {
	view := f.detail.shape.ToDetail(vision.Box{X2: float32(frame.Width), Y2: float32(frame.Height)})
	collage.Paste(frame, image.Rect(0, 0, frame.Width, frame.Height), sharp, view)
	frame.FullRange, frame.BT709 = sharp.FullRange, sharp.BT709
	frame.PTS, frame.Time = frame.PTS+sharp.Time.Sub(frame.Time), sharp.Time

	found, err := f.searchDetail(ctx, sharp, frame, camera)
	if err != nil {
		return nil, nil, err
	}
	sightings := f.lookAtDetail(ctx, sharp, frame, found)
	for i, each := range found {
		found[i].Box = f.detail.inTracked(each.Box, frame)
	}
	return found, sightings, nil
}
