// Package pipeline runs one plain loop for each camera: take the newest frame, detect, track, classify, hand on.
// The batching across cameras hides behind the engine's blocking calls.
package pipeline

import (
	"context"
	"fmt"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"hivis/capture"
	"hivis/internal/config"
	"hivis/internal/engine"
	"hivis/internal/health"
	"hivis/internal/scene"
	"hivis/tracker"
	"hivis/vision"
)

// Sink takes what the cameras see. No call may block.
type Sink interface {
	Result(vision.Result)
	// Offline says that a camera is not being analysed. It is repeated for as long as that lasts.
	Offline(camera string)
}

// Stats count a camera's frames.
type Stats struct {
	Analysed uint64
	Dropped  uint64        // turns that passed while the frame before was still being analysed
	Delay    time.Duration // summed over frames, from arrival to result
}

// Camera is one camera and its loop. Its methods are safe for concurrent use.
type Camera struct {
	*capture.Camera
	Config config.Camera
	Clips  *capture.Camera // the stream that evidence is cut from: a sharper one, or the same

	latest                   atomic.Pointer[vision.Result] // nil while blind
	analysed, dropped, delay atomic.Uint64
}

// NewCamera opens nothing until Run.
func NewCamera(c config.Camera) (*Camera, error) {
	source, err := capture.New(c.Capture())
	if err != nil {
		return nil, err
	}
	camera := &Camera{Camera: source, Config: c, Clips: source}
	if c.ClipURL != "" {
		camera.Clips, err = capture.New(c.ClipCapture())
	}
	return camera, err
}

// Shared is what all the cameras of a daemon have in common.
type Shared struct {
	Engine *engine.Engine
	Sink   Sink
	Health *health.List
	Log    *slog.Logger
	Epoch  time.Time // the cameras' turns are counted from here, so that they fall together
}

// Run captures and analyses until the context ends.
func (c *Camera) Run(ctx context.Context, shared Shared) error {
	var capturing sync.WaitGroup
	defer capturing.Wait()
	capturing.Go(func() { _ = c.Camera.Run(ctx) }) // it retries for ever, and so has no error
	if c.Clips != c.Camera {
		capturing.Go(func() { _ = c.Clips.Run(ctx) })
	}

	l := loop{Camera: c, Shared: shared, tracks: shared.Engine.NewTracker()}
	defer l.blind()
	turns := schedule{epoch: shared.Epoch, period: time.Duration(float64(time.Second) / c.Config.FPS)}
	var frame vision.Frame
	for turns.wait(ctx) {
		err := c.NextFrame(ctx, &frame)
		if ctx.Err() != nil {
			break
		}
		l.report(err)
		turns.begin()
		if err != nil {
			l.blind()
			continue
		}
		l.analyse(ctx, &frame)
		c.dropped.Add(turns.missed())
	}
	return nil
}

// loop is the state that only the camera's own goroutine touches.
type loop struct {
	*Camera
	Shared
	tracks        *tracker.Tracker
	scene         scene.Watcher
	described     string // the stream, as last logged
	leaveDetector func() // nil unless the detector's batches wait for this camera
}

// report keeps the health list and the log up to date on the camera's streams.
func (l *loop) report(offline error) {
	name, status := l.Config.Name, l.Status()
	l.Health.Set(health.CameraOffline, name, offline)
	if l.Clips != l.Camera.Camera {
		l.Health.Set(health.ClipStream, name, l.Clips.Status().Err)
	}
	stream := fmt.Sprintf("%dx%d %s", status.Width, status.Height, vision.CodecName(status.Codec))
	if offline == nil && stream+status.Decoder != l.described {
		l.described = stream + status.Decoder
		l.Log.Info("camera sends "+stream, "camera", name, "decoder", status.Decoder, "why", status.DecoderWhy)
	}
}

// analyse leaves a model's errors to be reported from its own stats, once for all cameras.
func (l *loop) analyse(ctx context.Context, frame *vision.Frame) {
	if l.leaveDetector == nil {
		l.leaveDetector = l.Engine.Detector.Join()
	}
	defer l.Engine.Expect()()
	detections, err := l.Engine.Detector.Detect(ctx, frame)
	if err != nil {
		l.blind()
		return
	}
	// People are worth reporting even when their vests cannot be judged.
	result, _ := l.Engine.Follow(ctx, l.tracks, frame, detections)
	result.Camera, result.Picture = l.Config.Name, l.scene.Observe(frame)
	l.Health.Set(health.CameraPicture, l.Config.Name, scene.Fault(result.Picture))
	l.latest.Store(&result)
	l.Sink.Result(result)
	l.analysed.Add(1)
	l.delay.Add(uint64(time.Since(frame.Time)))
}

func (l *loop) blind() {
	if l.leaveDetector != nil {
		l.leaveDetector()
		l.leaveDetector = nil
	}
	l.latest.Store(nil)
	l.scene = scene.Watcher{}
	l.Health.Set(health.CameraPicture, l.Config.Name, nil)
	l.Sink.Offline(l.Config.Name)
}

// Latest returns the last result, which has no people if the camera is blind.
func (c *Camera) Latest() vision.Result {
	if result := c.latest.Load(); result != nil {
		return *result
	}
	return vision.Result{}
}

// Watching reports whether the last turn gave a result.
func (c *Camera) Watching() bool { return c.latest.Load() != nil }

// Playback says whether there is video, and why browsers cannot play it as it is.
func (c *Camera) Playback() (online bool, unplayable string) {
	status := c.Status()
	return status.Online, status.Unplayable
}

// Stats returns the counts so far.
func (c *Camera) Stats() Stats {
	return Stats{c.analysed.Load(), c.dropped.Load(), time.Duration(c.delay.Load())}
}
