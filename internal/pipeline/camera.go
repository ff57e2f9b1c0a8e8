// Package pipeline runs one loop for each camera: take the newest frame, detect, track, classify, apply the rules, and
// publish. Start reading at loop.go. How much of the video is decoded and searched is decided in attention.go.
//
// A turn is one pass of the loop, and comes once in each period of the camera's fps. A camera is blind while it has no
// frame to analyse, or the detector fails. Frames from different cameras are batched in package infer.
package pipeline

import (
	"context"
	"reflect"
	"slices"
	"sync/atomic"
	"time"

	"hivis/capture"
	"hivis/internal/config"
	"hivis/internal/media/blur"
	"hivis/internal/model/engine"
	"hivis/vision"
)

// Stats count a camera's frames.
type Stats struct {
	Analysed uint64
	Dropped  uint64        // turns that passed while the frame before was still being analysed
	Delay    time.Duration // summed over frames, from arrival to result
}

// Camera is one camera, and what others may read of its loop. Its methods are safe for concurrent use.
type Camera struct {
	settings atomic.Pointer[config.Camera] // replaced whole by SetRules, and never changed in place
	source   *capture.Camera
	clips    *capture.Camera // the stream that evidence is cut from: a sharper one, or the same
	detail   *capture.Camera // the stream whose keyframes give sharp crops, or nil; it may be the same as clips
	masks    []vision.Polygon
	blur     *blur.History // nil unless the camera is blurred

	detailMasks atomic.Pointer[[]vision.Polygon] // see masksInClips

	busySince                atomic.Pointer[time.Time] // nil between frames
	boxesWanted              atomic.Pointer[time.Time] // when a viewer last asked for the full rate
	state                    atomic.Int32              // that of the loop's attention
	disarmed, standsIn       atomic.Bool
	sizes                    atomic.Pointer[engine.Sizes]  // nil until someone has been seen
	latest                   atomic.Pointer[vision.Result] // nil while blind
	lastStep                 atomic.Pointer[lastStep]      // nil until the models have loaded
	cachedOptions            atomic.Pointer[cachedOptions]
	analysed, dropped, delay atomic.Uint64
}

// NewCamera opens nothing until Run.
func NewCamera(c config.Camera) (*Camera, error) {
	options := CaptureOptions(c)
	options.Interval = c.Interval()
	source, err := capture.New(options)
	if err != nil {
		return nil, err
	}
	camera := &Camera{source: source, clips: source, masks: c.MaskShapes(), blur: newBlur(c)}
	camera.settings.Store(&c)
	if c.DetailURL != "" {
		if camera.detail, err = capture.New(PacketOptions(c, c.DetailURL)); err != nil {
			return nil, err
		}
	}
	// Nobody is followed in a second stream, so it could not be blurred with any certainty.
	switch {
	case c.ClipURL == "" || !c.KeepsClips() || c.Blurs():
	case c.ClipURL == c.DetailURL:
		camera.clips = camera.detail
	default:
		camera.clips, err = capture.New(PacketOptions(c, c.ClipURL))
	}
	return camera, err
}

// streams lists each of the camera's connections once.
func (c *Camera) streams() (all []*capture.Camera) {
	for _, stream := range []*capture.Camera{c.source, c.clips, c.detail} {
		if stream != nil && !slices.Contains(all, stream) {
			all = append(all, stream)
		}
	}
	return all
}

// Name never changes.
func (c *Camera) Name() string { return c.settings.Load().Name }

// Settings returns the camera's configuration, with the zones and rules that are in force.
func (c *Camera) Settings() config.Camera { return *c.settings.Load() }

// SetRules puts new zones and rules in force from the next frame. In all else the settings must be the same as before:
// see config.Camera.SameButForRules.
func (c *Camera) SetRules(settings config.Camera) {
	if !reflect.DeepEqual(c.Settings(), settings) {
		c.settings.Store(&settings)
	}
}

// LoginRefused reports whether any of the camera's streams has had its login refused.
func (c *Camera) LoginRefused() bool {
	return slices.ContainsFunc(c.streams(), func(s *capture.Camera) bool { return s.Status().LoginRefused() })
}

// Status is that of the stream that is analysed. A masked or blurred camera is marked unplayable, since its packets
// show everything.
func (c *Camera) Status() capture.Status {
	status := c.source.Status()
	status.Err = c.explainOutage(status.Err)
	status.Asleep = status.Asleep && !c.Settled() && !c.Shedding() // to others, it means that the view is empty
	if len(c.masks) > 0 {
		status.Unplayable = "the picture has a privacy mask"
	} else if c.blur != nil {
		status.Unplayable = "people are blurred"
	}
	return status
}

// Playback says whether there is video, and why browsers cannot play it as it is.
func (c *Camera) Playback() (online bool, unplayable string) {
	status := c.Status()
	return status.Online, status.Unplayable
}

// Subscribe returns the camera's own packets. They may be shown only if Playback finds nothing against it. A
// masked or blurred camera gives none, so that no mistake of a caller can show them.
func (c *Camera) Subscribe(ctx context.Context) ([]vision.Packet, <-chan vision.Packet) {
	if len(c.masks) > 0 || c.blur != nil {
		none := make(chan vision.Packet)
		context.AfterFunc(ctx, func() { close(none) })
		return nil, none
	}
	return c.source.Subscribe(ctx)
}

// NextFrame fills the frame with the newest picture, with the privacy masks and the blur drawn on it.
func (c *Camera) NextFrame(ctx context.Context, frame *vision.Frame) error {
	c.WantBoxes()
	err := c.source.NextFrame(ctx, frame)
	if err == nil {
		c.blur.Apply(frame, c.masks)
	}
	return err
}

// Latest returns the last result, which has no people if the camera is blind.
func (c *Camera) Latest() vision.Result {
	if result := c.latest.Load(); result != nil {
		return *result
	}
	return vision.Result{}
}

// Sizes says how large the camera's people are.
func (c *Camera) Sizes() engine.Sizes {
	if sizes := c.sizes.Load(); sizes != nil {
		return *sizes
	}
	return engine.Sizes{}
}

// Watching reports whether the last turn gave a result.
func (c *Camera) Watching() bool { return c.latest.Load() != nil }

// Arm switches the camera's rules on or off. It is analysed and shown either way.
func (c *Camera) Arm(on bool) { c.disarmed.Store(!on) }

// Armed reports whether the camera raises incidents.
func (c *Camera) Armed() bool { return !c.disarmed.Load() }

// BusyFor is how long the present frame has been in analysis, or how long the decoder has hung.
func (c *Camera) BusyFor() time.Duration {
	if since := c.busySince.Load(); since != nil {
		return time.Since(*since)
	}
	return c.source.HungFor()
}

// Stats returns the counts so far.
func (c *Camera) Stats() Stats {
	return Stats{c.analysed.Load(), c.dropped.Load(), time.Duration(c.delay.Load())}
}
