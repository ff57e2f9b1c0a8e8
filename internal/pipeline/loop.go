package pipeline

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"golang.org/x/sync/errgroup"

	"hivis/internal/config"
	"hivis/internal/engine"
	"hivis/internal/evidence"
	"hivis/internal/health"
	"hivis/internal/incident"
	"hivis/internal/rules"
	"hivis/internal/scene"
	"hivis/tracker"
	"hivis/vision"
)

// Sink takes what the cameras see. No call may block, except SaveEvidence, which is not made from a camera's loop.
type Sink interface {
	Result(vision.Result)
	// Offline says that a camera is not being analysed. It is repeated for as long as that lasts.
	Offline(camera string)
	Incident(incident.Incident)
	// Violation says whether a camera has a person's incident open.
	Violation(camera string, open bool)
	Tallies([]incident.Tally)
	Snapshot(camera string, jpeg []byte)
	SaveEvidence(id string, kind incident.Evidence, parts ...[]byte) error
}

// Shared is what all the cameras of a daemon have in common.
type Shared struct {
	Settings config.Config
	Engine   *engine.Engine
	Sink     Sink
	Health   *health.List
	Log      *slog.Logger
	Epoch    time.Time // the cameras' turns are counted from here, so that they fall together
}

// loop is the state that only the camera's own goroutine touches.
type loop struct {
	*Camera
	Shared
	tracks   *tracker.Tracker
	scene    scene.Watcher
	rest     rest
	fixtures fixtures
	recent   sightings
	rules    *rules.Rules
	evidence *evidence.Recorder // nil for a camera that gives out no video

	lastTally     time.Time
	described     string // the stream, as last logged
	leaveDetector func() // nil unless the detector's batches wait for this camera
}

var errNotAnalysed = errors.New("its video is not being analysed")

// Run captures and analyses until the context ends, and then ends the incidents that are open.
func (c *Camera) Run(ctx context.Context, shared Shared) error {
	options := shared.Settings.Rules(c.Config)
	l := loop{Camera: c, Shared: shared, tracks: shared.Engine.NewTrackerFor(c.Config), rules: rules.New(options)}

	// These outlast the loop, so that the evidence of its last incidents is saved.
	var helpers errgroup.Group
	helping, stop := context.WithCancel(context.WithoutCancel(ctx))
	helpers.Go(func() error { return c.source.Run(helping) })
	if c.clips != c.source {
		helpers.Go(func() error { return c.clips.Run(helping) })
	}
	if c.Config.Video {
		l.evidence = l.newRecorder(options.Zones)
		helpers.Go(func() error { return l.evidence.Run(helping) })
	}
	l.run(ctx)
	l.stop()
	stop()
	return helpers.Wait()
}

func (l *loop) run(ctx context.Context) {
	turns := schedule{epoch: l.Epoch, period: l.Config.Interval()}
	var frame vision.Frame
	l.start()
	for turns.wait(ctx) {
		err := l.source.NextSample(ctx, &frame)
		turns.begin()
		if ctx.Err() == nil {
			l.report(err)
		}
		if err == nil && !l.skips(&frame) {
			before := l.source.Status().Frames
			err = l.analyse(ctx, &frame)
			l.dropped.Add(turns.missed(l.source.Status().Frames - before))
		}
		if err != nil && ctx.Err() == nil {
			l.goDark()
			l.handOn(l.rules.Blind(l.moment(time.Now()), err.Error()))
		}
		l.doze(frame.Time)
	}
}

// skips reports a frame of an empty and still view. After a rest, it has the rules count that time as empty.
func (l *loop) skips(frame *vision.Frame) bool {
	if !mayRest(l.zones.Load()) {
		l.rest = rest{}
		return false
	}
	rested := l.rest.resting(frame.Time)
	if l.rest.skips(frame) && !l.source.Status().Asleep { // the few pictures of a sleeping camera all count
		return true
	}
	if rested {
		l.handOn(l.rules.See(l.moment(frame.Time.Add(-l.Config.Interval())), l.Latest()))
	}
	return false
}

// doze lets the source sleep while the view rests, and spares the detector's batches the wait for it.
func (l *loop) doze(now time.Time) {
	resting := l.rest.resting(now)
	if l.source.Sleep(resting); resting {
		l.leaveBatches()
	}
}

func (l *loop) leaveBatches() {
	if l.leaveDetector != nil {
		l.leaveDetector()
		l.leaveDetector = nil
	}
}

// analyse leaves a model's errors to be reported from its own stats, once for all cameras.
func (l *loop) analyse(ctx context.Context, frame *vision.Frame) error {
	l.busySince.Store(new(time.Now()))
	defer l.busySince.Store(nil)
	if l.leaveDetector == nil {
		l.leaveDetector = l.Engine.Detector.Join()
	}
	defer l.Engine.Expect()()
	search := l.zones.Load().Search()
	detections, err := l.Engine.Detector.DetectIn(ctx, frame, search)
	if err != nil {
		return errNotAnalysed
	}
	// People are worth reporting even when their vests cannot be judged.
	result, _ := l.Engine.Follow(ctx, l.tracks, frame, detections)
	missed := l.recent.update(frame.Time, result.People)
	result = l.rules.Filter(frame.Time, result)
	result.Camera, result.Picture = l.Config.Name, l.scene.Observe(frame)
	l.latest.Store(&result)
	l.Sink.Result(result)
	if l.Settings.Evidence.BlurHeads && len(result.People) > 0 { // heads where nobody looked would stay sharp
		evidence.Mask(frame, outside(search.Region))
	}
	l.judge(frame, result, detections, missed)
	l.rest.analysed(frame.Time, l.fixtures.anyoneElse(frame.Time, result.People) || len(l.rules.Open()) > 0)

	l.Health.Set(health.CameraPicture, l.Config.Name, scene.Fault(result.Picture))
	l.analysed.Add(1)
	l.delay.Add(uint64(time.Since(frame.Time)))
	return nil
}

// goDark takes down everything that stood on the last picture.
func (l *loop) goDark() {
	l.leaveBatches()
	l.latest.Store(nil)
	l.scene, l.rest = scene.Watcher{}, rest{}
	l.Health.Set(health.CameraPicture, l.Config.Name, nil)
	l.Sink.Offline(l.Config.Name)
}

// report keeps the health list and the log up to date on the camera's streams.
func (l *loop) report(offline error) {
	name, status := l.Config.Name, l.source.Status()
	l.Health.Set(health.CameraOffline, name, offline)
	if l.clips != l.source {
		l.Health.Set(health.ClipStream, name, l.clips.Status().Err)
	}
	stream := fmt.Sprintf("%dx%d %s", status.Width, status.Height, vision.CodecName(status.Codec))
	if offline == nil && stream+status.Decoder != l.described {
		l.described = stream + status.Decoder
		l.Log.Info("camera sends "+stream, "camera", name, "decoder", status.Decoder, "why", status.DecoderWhy)
	}
}

func (l *loop) newRecorder(zones []rules.Zone) *evidence.Recorder {
	name, settings := l.Config.Name, l.Settings.Evidence
	options := evidence.Options{
		Packets: l.clips, Frames: l.source, Masks: l.masks, Rotate: l.Config.Rotate, BlurHeads: settings.BlurHeads,
		Before: time.Duration(settings.Before), After: time.Duration(settings.After), MaxClip: time.Duration(settings.MaxClip),
		Save:       l.Sink.SaveEvidence,
		OnSnapshot: func(jpeg []byte) { l.Sink.Snapshot(name, jpeg) },
		OnFault:    func(err error) { l.Health.Set(health.EvidenceFailed, name, err) },
	}
	for _, zone := range zones {
		options.Lead = max(options.Lead, zone.Dwell)
	}
	return evidence.New(options)
}
