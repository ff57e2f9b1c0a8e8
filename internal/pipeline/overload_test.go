package pipeline

import (
	"context"
	"iter"
	"slices"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"hivis/capture"
	"hivis/internal/backoff"
	"hivis/internal/config"
	"hivis/internal/health/readiness"
	"hivis/internal/incident/rules"
	"hivis/internal/testkit"
	"hivis/vision"
)

// core is one simulated CPU core, which its users take in turns.
type core chan struct{}

func (c core) spend(work time.Duration) {
	const slice = 3 * time.Millisecond
	for ; work > 0; work -= slice {
		c <- struct{}{}
		time.Sleep(min(work, slice))
		<-c
	}
}

// costlyCamera shows someone without a vest who walks slowly. It sends 25 pictures a second and a keyframe every 2 s,
// and decodes them on request, on a core.
type costlyCamera struct {
	cpu    core
	cost   *atomic.Int64 // of a picture
	start  time.Time
	last   int // the picture that was last decoded
	status capture.Status
}

const pictureTime, picturesInGOP = 40 * time.Millisecond, 50

func (c *costlyCamera) Status() capture.Status {
	c.status.Online, c.status.CanSleep, c.status.Received = true, true, uint64(time.Since(c.start)/pictureTime)
	return c.status
}

func (c *costlyCamera) Sample(ctx context.Context, demand capture.Demand, frame *vision.Frame) error {
	newest := int(time.Since(c.start) / pictureTime)
	wanted := max(newest, c.last+1)
	if c.status.Asleep = demand.KeyframesOnly; demand.KeyframesOnly {
		wanted = max(newest/picturesInGOP, c.last/picturesInGOP+1) * picturesInGOP
	}
	frame.PTS = time.Duration(wanted) * pictureTime
	frame.Time = c.start.Add(frame.PTS)
	backoff.Sleep(ctx, time.Until(frame.Time))

	began := time.Now()
	c.cpu.spend(time.Duration(c.cost.Load()) * time.Duration(min(wanted-c.last, wanted%picturesInGOP+1)))
	c.last = wanted
	c.status.DecodeTime += time.Since(began)

	frame.Resize(160, 120)
	for i := range frame.Pix {
		frame.Pix[i] = 128
	}
	_, blue, red := frame.Planes()
	left := 5 + int(frame.PTS.Seconds()/2)
	for i := range 10 * 25 {
		at := (20+i/10)*80 + left + i%10
		blue[at], red[at] = 90, 240
	}
	return ctx.Err()
}

func (*costlyCamera) Missed(
	context.Context, capture.Demand, *vision.Frame, *vision.Frame, time.Duration,
) iter.Seq[*vision.Frame] {
	return slices.Values([]*vision.Frame{})
}

// crowdedBox runs cameras on one core for 50 s. After that, decoding is free, and they run for as long again. It
// returns what each saw, and how many were shedding at the end of each half.
func crowdedBox(t *testing.T, count int, decoding, detection time.Duration) (seen []*recordingSink, shed [2]int) {
	synctest.Test(t, func(t *testing.T) {
		site, cpu := startBlockSite(t, count), make(core, 1)
		site.detector.spend = func() { cpu.spend(detection) }
		var cost atomic.Int64
		cost.Store(int64(decoding))
		var cameras []*Camera
		for i := range count {
			settings := blockCamera("unused.mp4")
			settings.LookCloser, settings.CheckCovered = false, false
			cameras, seen = append(cameras, testkit.Must(NewCamera(settings))), append(seen, &recordingSink{})
			site.Sink = seen[i]
			l := newLoop(cameras[i], site.Shared, i)
			l.frames = &costlyCamera{cpu: cpu, cost: &cost, start: time.Now().Add(-time.Duration(i) * 370 * time.Millisecond)}
			defer testkit.Go(t, func(ctx context.Context) error { l.run(ctx); return nil })()
		}
		for half := range shed {
			time.Sleep(50 * time.Second)
			cost.Store(0)
			for _, camera := range cameras {
				if camera.Shedding() {
					shed[half]++
				}
			}
		}
	})
	return seen, shed
}

func TestUnderOverloadEveryCameraKeepsTwoFramesASecondOrItsKeyframes(t *testing.T) {
	seen, shed := crowdedBox(t, 6, 9*time.Millisecond, 22*time.Millisecond) // each needs a third of the core
	if shed[0] == 0 || shed[0] == len(seen) || shed[1] > 0 {
		t.Errorf("%d cameras shed their decoding, and %d still do once the box has room", shed[0], shed[1])
	}
	for i, camera := range seen {
		for from := 12.0; from < 48; from += 4 {
			keyframes := 0
			for key := from; key < from+4; key += 2 {
				keyframes += camera.framesIn(key, key+0.01)
			}
			// A camera may change from one to the other.
			if frames := camera.framesIn(from, from+4); frames < 8 && keyframes < 2 && (keyframes == 0 || frames < 4) {
				t.Errorf("camera %d gets %d frames and %d keyframes in the 4 s from %v", i, frames, keyframes, from)
			}
		}
		if raised := camera.raised(); len(raised) != 1 || raised[0].Duration > 7*time.Second {
			t.Errorf("camera %d raises %+v", i, raised)
		}
	}
}

func TestKeyframesAloneDoNotCountAsWatchingAZoneWithAShortDwell(t *testing.T) {
	yard := blockCamera(film(t, 20, "fps=0.5")) // no more pictures than a camera that sheds
	yard.Zones = []config.Zone{
		{Name: "all", Rule: rules.VestRequired}, {Name: "pit", Rule: rules.KeepOut, Dwell: new(config.Duration(0))},
	}
	var zones []readiness.ZoneAnswer
	watchBlocks(t, yard, 20, func(_ time.Duration, camera *Camera) {
		if last := camera.lastStep.Load(); last != nil {
			zones = camera.ruleOptions(config.Default()).Readiness(last.camera, time.Now()).Zones
		}
	})
	if zones[0].Reason != readiness.Ready || zones[1].Reason != readiness.TooSlow {
		t.Errorf("the zones are %+v", zones)
	}
}

func TestASlowDetectorIsNoReasonToShedDecoding(t *testing.T) {
	seen, shed := crowdedBox(t, 1, 3*time.Millisecond, 700*time.Millisecond)
	if frames := seen[0].framesIn(0, 50); shed[0] > 0 || frames < 60 {
		t.Errorf("it analyses %d frames in 50 s", frames)
	}
}

func TestADecoderTooStarvedToGiveAPictureSheds(t *testing.T) {
	before := progress{at: at(0), source: capture.Status{Online: true, CanSleep: true}}
	for busy, want := range map[time.Duration]bool{4 * time.Second: true, time.Second: false} {
		offline := progress{at: at(5000), source: capture.Status{DecodeTime: busy}}
		if offline.starvedSince(before, 200*time.Millisecond) != want {
			t.Errorf("a camera that went offline after %v of decoding is starved: %t", busy, !want)
		}
	}
	a := attention{state: shedding}
	if a.wentBlind(); !a.demand(at(0), load{}).KeyframesOnly {
		t.Error("an outage ends the shedding")
	}
}

func TestAReturnThatOverloadsTheBoxIsTriedLessAndLessOften(t *testing.T) {
	var box Overload
	camera, now := &Camera{}, at(0)
	var waits []int
	for range 7 {
		box.shed(camera, now)
		wait := 0
		for ; !box.tryReturn(camera, now); wait++ {
			now = now.Add(time.Second)
		}
		waits, now = append(waits, wait), now.Add(starvedAfter)
	}
	if !slices.Equal(waits, []int{4, 8, 16, 32, 64, 120, 120}) {
		t.Errorf("it waits %v seconds", waits)
	}
}
