package pipeline

import (
	"context"
	"errors"
	"iter"
	"runtime"
	"slices"
	"time"

	"hivis/capture"
	"hivis/infer/onnx"
	"hivis/internal/health"
	"hivis/internal/incident/evidence"
	"hivis/internal/incident/rules"
	"hivis/internal/media/scene"
	"hivis/internal/model/engine"
	"hivis/vision"
)

// ErrNotAnalysed is the error of a camera whose frame the detector has failed on.
var ErrNotAnalysed = errors.New("its video is not being analysed, because the detector fails")

// frameSource is what a loop needs of a capture.Camera.
type frameSource interface {
	Status() capture.Status
	Sample(ctx context.Context, demand capture.Demand, frame *vision.Frame) error
	Missed(
		ctx context.Context, demand capture.Demand, after, before *vision.Frame, every time.Duration,
	) iter.Seq[*vision.Frame]
}

// loop is the state that only the camera's own goroutine touches.
type loop struct {
	*Camera
	Shared

	frames    frameSource
	engine    *engine.Engine
	schedule  schedule
	attention attention
	motion    scene.Motion
	previous  vision.Frame // the times of the last analysed frame, without its pixels
	follower  *engine.Follower
	rules     *rules.Rules
	evidence  *evidence.Recorder // nil for a camera that keeps no evidence

	detailReader detailReader
	progress     progress  // at the start of the time over which starvation is judged
	returnedAt   time.Time // when it last stopped shedding

	lastTally      time.Time
	detectorFailed bool   // the detector failed in this turn
	judgesHeads    bool   // an item that is worn on the head is required
	loggedStream   string // the stream's size, codec and decoder, as last logged
	leaveDetector  func() // nil unless the detector's batches wait for this camera
}

// run takes the camera's turns until the context ends.
func (l *loop) run(ctx context.Context) {
	var frame vision.Frame
	l.startRules()
	for l.schedule.wait(ctx) {
		l.detectorFailed = false
		err := l.turn(ctx, &frame)
		if err != nil && ctx.Err() == nil {
			l.detectorFailed = errors.Is(err, ErrNotAnalysed)
			l.goBlind()
			l.publishIncidents(l.rules.Blind(l.prepareRules(time.Now()), err.Error()))
		}
		l.checkLoad()
		l.state.Store(int32(l.attention.state))
		if l.attention.needsOnlyKeyframes() {
			l.leaveBatches() // so that the other cameras' batches do not wait for this one
		}
	}
	l.stopRules()
	l.goBlind()
	l.Overload.leave(l.Camera)
	l.state.Store(int32(starting))
	l.noteStopped()
	l.follower.Close()
}

// turn takes the newest frame, and analyses it unless attention says that it can be skipped.
func (l *loop) turn(ctx context.Context, frame *vision.Frame) error {
	asked := time.Now()
	receivedBefore := l.frames.Status().Received
	err := l.frames.Sample(ctx, l.demand(), frame)
	l.schedule.begin(asked, frame.Time)
	if ctx.Err() == nil {
		standsIn := l.chooseStream(err, frame)
		l.reportStreams(l.explainOutage(err))
		if standsIn {
			return l.standIn(ctx, frame)
		}
	}
	if err != nil {
		return err
	}
	if l.attention.frameArrived(l.arrivalOf(frame)) == searchNothing {
		return nil
	}
	catchingUp := l.attention.gap != noGap // this can take several turns, and is a sign of overload only if slow
	err = l.analyse(ctx, frame)
	if !catchingUp || time.Since(frame.Time) > capture.KeyframeLimit {
		receivedMeanwhile := l.frames.Status().Received - receivedBefore
		l.countDropped(l.schedule.missed(receivedMeanwhile))
	}
	if l.demand().OnRequest {
		l.schedule.coast(frame.Time, l.attention.coastsFor(), l.frames.Status().NextKeyframe)
	} else { // every picture is decoded anyway, and on a GPU the turns must coincide for batches
		l.schedule.skip(l.attention.coastsFor())
	}
	return err
}

// analyse takes a live frame through the detector, the tracker, the classifiers and the rules.
func (l *loop) analyse(ctx context.Context, frame *vision.Frame) error {
	defer l.busySince.Store(nil) // detect sets it
	l.joinBatches()
	done := l.follower.ExpectCrops()
	defer done()

	started := time.Now()
	found, err := l.detect(ctx, frame)
	if err != nil {
		return err
	}
	detectionTook := time.Since(started)
	news := l.surveyDetail(ctx, frame)
	if l.attention.surveys(frame.Time) {
		found.sightings = l.follower.Survey(ctx, frame, found.detections)
		news = news || l.anyDoubt(frame, found.sightings)
	} else {
		news = news || l.anyoneNew(frame, found.detections)
	}
	switch l.attention.detected(frame.Time, news) {
	case replayGap:
		found.sightings = nil // the replay brings enough looks for the usual verdicts
		l.replayUpTo(ctx, frame, detectionTook)
	case assumeUnchanged:
		l.extendLastResultUpTo(frame)
	}
	l.follow(ctx, frame, found)
	l.countAnalysed(frame)
	return nil
}

func (l *loop) countAnalysed(frame *vision.Frame) {
	l.analysed.Add(1)
	l.delay.Add(uint64(time.Since(frame.Time)))
}

// findings are what the detector found, and the region that it searched.
type findings struct {
	detections []vision.Detection
	region     vision.Box
	sightings  []engine.Sighting // nil unless the frame was surveyed
}

// detect searches a frame. If the detector fails, it returns ErrNotAnalysed and not the cause, which health reports
// once for all cameras.
func (l *loop) detect(ctx context.Context, frame *vision.Frame) (findings, error) {
	l.busySince.Store(new(time.Now()))
	settings := l.Camera.Settings()
	detect := l.follower.Detect
	if l.attention.searchesChanges() {
		detect = l.follower.DetectChanges
	} else if l.attention.state == asleep && settings.Adapts() {
		detect = l.follower.DetectIfChanged
	}
	detections, err := detect(ctx, frame, settings)
	if err != nil {
		return findings{}, ErrNotAnalysed
	}
	return findings{detections: detections, region: engine.SearchFor(settings).Region}, nil
}

// follow takes a frame's detections through the tracker, the classifiers and the rules.
func (l *loop) follow(ctx context.Context, frame *vision.Frame, found findings) {
	// An error here is a classifier's. People are worth reporting even when their PPE cannot be judged.
	result, _ := l.follower.FollowSurvey(ctx, frame, found.detections, found.sightings)
	l.observeForBlur(frame, found)
	now := l.prepareRules(frame.Time)
	result = l.rules.Filter(frame.Time, result)
	result.Camera = l.Name()
	if result.Picture == vision.Frozen {
		result.People = nil // whoever is found in it may be long gone
	}
	if result.Picture.Blind() {
		blindFor := frame.PTS - l.follower.PictureChecks.Began()
		l.rules.BlindSince(now.At-blindFor, result.Picture)
	}
	l.latest.Store(&result)
	l.Sink.Result(result)
	if sizes, renewed := l.follower.Measure(result, l.Camera.Settings()); renewed {
		l.sizes.Store(&sizes)
	}
	l.Health.Set(health.CameraPicture, l.Name(), scene.Fault(result.Picture))

	l.publishIncidents(l.rules.See(now, result))
	l.offerEvidence(frame, result, found)

	l.previous = vision.Frame{PTS: frame.PTS, Time: frame.Time}
	active := func(p vision.Person) bool { return !l.follower.Tracks.Idle(p.Track) }
	l.attention.analysed(outcome{
		at:           frame.Time,
		anyoneInView: slices.ContainsFunc(result.People, active),
		incidentOpen: len(l.rules.Open()) > 0,
		dueIn:        l.rules.NextDue(),
		certainty:    l.certaintyOf(frame, result),
	})
}

// goBlind withdraws everything that was concluded from the last picture.
func (l *loop) goBlind() {
	l.leaveBatches()
	l.latest.Store(nil)
	if l.blur != nil {
		l.blur.Interrupt()
	}
	l.forgetView()
	l.Health.Set(health.CameraPicture, l.Name(), nil)
	l.Sink.Offline(l.Name())
}

// forgetView has the next frame searched whole, and compared with no earlier one.
func (l *loop) forgetView() {
	l.attention.wentBlind()
	l.motion = scene.Motion{}
	l.previous = vision.Frame{}
}

// demand asks attention which packets should be decoded now.
func (l *loop) demand() capture.Demand {
	return l.attention.demand(time.Now(), load{onCPU: l.onCPU(), crowded: l.Cameras() >= 2*runtime.GOMAXPROCS(0)})
}

// arrivalOf gathers what attention needs to know about a frame.
func (l *loop) arrivalOf(frame *vision.Frame) arrival {
	settings := l.settings.Load()
	facts := arrival{
		at: frame.Time, sourceAsleep: l.frames.Status().Asleep, maySleep: maySleep(settings), viewed: l.hasViewer(),
		guarded: guardsKeepOut(settings),
	}
	if facts.guarded && (l.attention.resting() || l.attention.state == settled) {
		facts.movedNearKeepOut = l.movesNearKeepOut(frame)
	}
	if l.attention.wantsMotion() {
		facts.moved = l.motion.Observe(frame)
	} else {
		l.motion.Forget()
	}
	return facts
}

func (l *loop) countDropped(turns uint64) {
	if turns > 0 {
		l.dropped.Add(turns)
		l.attention.droppedTurn(time.Now())
		l.Overload.noteDrop(time.Now())
	}
}

func (l *loop) onCPU() bool { return l.engine.Detector.Info().Provider == onnx.CPU }

// joinBatches has the detector's batches wait a moment for this camera's frames.
func (l *loop) joinBatches() {
	if l.leaveDetector == nil {
		l.leaveDetector = l.engine.Detector.Join()
	}
}

// leaveBatches undoes joinBatches.
func (l *loop) leaveBatches() {
	if l.leaveDetector != nil {
		l.leaveDetector()
		l.leaveDetector = nil
	}
}
