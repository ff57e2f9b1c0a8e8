package pipeline

import (
	"context"
	"fmt"
	"log/slog"
	"time"

	"golang.org/x/sync/errgroup"

	"hivis/internal/config"
	"hivis/internal/health"
	"hivis/internal/incident"
	"hivis/internal/incident/evidence"
	"hivis/internal/incident/rules"
	"hivis/vision"
)

// Sink takes what the cameras see. No call may block, except SaveEvidence and ShareClip, which are not made from a
// camera's loop.
type Sink interface {
	Result(vision.Result)
	// Offline says that a camera is not being analysed. It is repeated for as long as that lasts.
	Offline(camera string)
	Incident(incident.Incident)
	// Violations follows each change of a camera's incidents. It gives those of people that are open and not on trial.
	Violations(camera string, open []incident.Incident)
	Tallies([]incident.Tally)
	Snapshot(camera, id string, jpeg []byte)
	SaveEvidence(id string, kind incident.Evidence, parts ...[]byte) error
	// ShareClip gives an incident the clip that has been saved for another.
	ShareClip(id, with string) error
}

// Shared is what all the cameras of a daemon have in common.
type Shared struct {
	Settings config.Config
	Models   *Models
	Sink     Sink
	Health   *health.List
	Log      *slog.Logger
	Cameras  func() int // how many there are
	Epoch    time.Time  // the cameras' turns are counted from here, so that they coincide
	Overload *Overload  // if it is nil, each camera has its own
}

// Run captures and analyses until the context ends, and then ends the incidents that are open. Until the models have
// loaded, it only captures. The index is the camera's in the list of all cameras.
func (c *Camera) Run(ctx context.Context, shared Shared, index int) error {
	// The streams and the recorder outlast the loop, so that the evidence of its last incidents is saved.
	var background errgroup.Group
	backgroundCtx, stopBackground := context.WithCancel(context.WithoutCancel(ctx))
	for _, stream := range c.streams() {
		background.Go(func() error { return stream.Run(backgroundCtx) })
	}
	if c.awaitModels(ctx, shared) {
		l := newLoop(c, shared, index)
		if l.evidence != nil {
			background.Go(func() error { return l.evidence.Run(backgroundCtx) })
		}
		l.run(ctx)
	}
	stopBackground()
	return background.Wait()
}

func newLoop(c *Camera, shared Shared, index int) *loop {
	settings := c.Settings()
	options := rules.OptionsFor(shared.Settings, settings)
	models := shared.Models.Engine()
	l := &loop{
		Camera: c, Shared: shared, frames: c.source, engine: models,
		schedule: schedule{epoch: shared.Epoch, period: settings.Interval()},
		follower: models.NewLiveFollower(settings),
		rules:    rules.New(options),
	}
	if l.Overload == nil {
		l.Overload = &Overload{}
	}
	l.detailReader.source = c.detail
	// A GPU is fastest with every camera's frame in one batch. On a CPU the frames would only queue.
	if l.onCPU() {
		l.schedule.stagger(index, models.Detector.Info().Batching.MaxBatchSize)
	}
	if settings.KeepsSnapshots() {
		l.evidence = newRecorder(c, shared, longestDwell(options.Zones))
	}
	return l
}

func newRecorder(c *Camera, shared Shared, longestDwell time.Duration) *evidence.Recorder {
	settings := shared.Settings.Evidence
	options := evidence.Options{
		Items:      shared.Settings.Items(),
		Blur:       c.blur,
		Masks:      c.masks,
		MoreMasks:  c.masksInClips,
		Rotate:     c.Settings().Rotate,
		BlurHeads:  settings.BlurHeads,
		Lead:       longestDwell,
		Before:     time.Duration(settings.Before),
		After:      time.Duration(settings.After),
		MaxClip:    time.Duration(settings.MaxClip),
		Save:       shared.Sink.SaveEvidence,
		ShareClip:  shared.Sink.ShareClip,
		OnSnapshot: func(id string, jpeg []byte) { shared.Sink.Snapshot(c.Name(), id, jpeg) },
		OnFault:    func(err error) { shared.Health.Set(health.EvidenceFailed, c.Name(), err) },
	}
	if camera := c.Settings(); camera.KeepsClips() {
		options.Packets, options.Frames = c.clips, c.source
		if camera.ClipURL != "" && camera.Blurs() {
			shared.Log.Warn("clip_url is not used, since only the analysed stream can be blurred", "camera", c.Name())
		}
	}
	return evidence.New(options)
}

// reportStreams keeps the health list and the log up to date on the camera's streams. The error is that of the last
// request for a frame.
func (l *loop) reportStreams(offline error) {
	l.Health.Set(health.CameraOffline, l.Name(), offline)
	if l.clips != l.source {
		l.Health.Set(health.ClipStream, l.Name(), l.clips.Status().Err)
	}
	l.reportDetail()
	status := l.frames.Status()
	stream := fmt.Sprintf("%dx%d %s", status.Width, status.Height, vision.CodecName(status.Codec))
	if offline == nil && stream+status.Decoder != l.loggedStream {
		l.loggedStream = stream + status.Decoder
		l.Log.Info("camera sends "+stream, "camera", l.Name(), "decoder", status.Decoder, "why", status.DecoderWhy)
	}
}
