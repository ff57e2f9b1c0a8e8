package engine

import (
	"context"
	"slices"
	"time"

	"hivis/infer"
	"hivis/internal/config"
	"hivis/internal/model/closeup"
	"hivis/vision"
)

const (
	// changesSuffice is how long after a search of the whole view it is enough to search where something has changed.
	// That is twice as long with a detail stream, whose keyframes are searched whole too.
	changesSuffice = 1500 * time.Millisecond
	// After a longer time between two frames, what was found in one says little of the next.
	longestStep = 600 * time.Millisecond
)

// DetectChanges is Detect for a camera that saves work. What was found where no pixel has changed since is taken to be
// there still, and only the other places are searched. If there are none, the detector is not run.
func (f *Follower) DetectChanges(
	ctx context.Context, frame *vision.Frame, camera config.Camera,
) ([]vision.Detection, error) {
	sinceFullSearch, limit := frame.PTS-f.lastFullSearch, changesSuffice
	if f.detail.inUse(frame) {
		limit *= 2
	}
	if sinceFullSearch < 0 || sinceFullSearch >= limit || !f.lastFound.precedes(frame, longestStep) {
		return f.Detect(ctx, frame, camera)
	}
	leads := f.Tracks.Leads(frame)
	// Changes are counted from the full search, so that a slow drift adds up.
	kept := slices.DeleteFunc(slices.Clone(f.lastFound.detections), func(d vision.Detection) bool {
		return !f.Tracks.UnchangedFor(d.Box, sinceFullSearch)
	})
	isKept := func(track vision.Box) bool {
		return slices.ContainsFunc(kept, func(d vision.Detection) bool { return d.Box.IoU(track) > 0.5 })
	}
	targets := slices.Concat(slices.DeleteFunc(leads.Tracks, isKept), leads.Motion)
	if len(targets) > 0 {
		layout, fits := f.engine.plannerFor(frame, SearchFor(camera)).Plan(targets)
		if !camera.LookCloser || !fits || !f.engine.takesCloseups(ctx) {
			return f.Detect(ctx, frame, camera)
		}
		closer, err := f.engine.detectCloser(ctx, frame, layout, &f.packed)
		if err != nil {
			return nil, err
		}
		kept = closeup.Merge([][]vision.Detection{closer, kept}, infer.MaxPeople)
	}
	return f.remember(frame, kept), nil
}

// DetectIfChanged is Detect for the keyframes of an empty view. One in which nothing has changed is not searched,
// provided that the one before it was.
func (f *Follower) DetectIfChanged(
	ctx context.Context, frame *vision.Frame, camera config.Camera,
) ([]vision.Detection, error) {
	last := f.lastFound
	if last.pts == f.lastFullSearch && last.precedes(frame, 3*time.Second) {
		if leads := f.Tracks.Leads(frame); len(leads.Motion)+len(leads.Tracks) == 0 {
			return f.remember(frame, last.detections), nil
		}
	}
	return f.Detect(ctx, frame, camera)
}

// lastFound is what the last search of a camera's frames gave.
type lastFound struct {
	detections    []vision.Detection
	pts           time.Duration
	width, height int
}

// precedes reports whether a frame of the same size follows within a time.
func (l lastFound) precedes(frame *vision.Frame, longestStep time.Duration) bool {
	step := frame.PTS - l.pts
	return step > 0 && step <= longestStep && frame.Width == l.width && frame.Height == l.height
}

// remember keeps a frame's detections, and returns them with the far people of the detail stream.
func (f *Follower) remember(frame *vision.Frame, found []vision.Detection) []vision.Detection {
	f.lastFound = lastFound{slices.Clone(found), frame.PTS, frame.Width, frame.Height}
	return f.withFarPeople(frame, found)
}
