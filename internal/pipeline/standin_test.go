package pipeline

import (
	"context"
	"errors"
	"os"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"hivis/capture"
	"hivis/internal/backoff"
	"hivis/internal/config"
	"hivis/internal/health"
	"hivis/internal/incident"
	"hivis/internal/testkit"
	"hivis/vision"
)

// watchOutage runs a camera whose sub-stream, a loop of 8 s, is down from then until some time after backAt.
func watchOutage(t *testing.T, yard config.Camera, seconds int, backAt time.Duration) *watched {
	sub := string(yard.URL)
	yard.OfflineAfter = config.Duration(5 * time.Second)
	return watchBlocks(t, yard, seconds, func(now time.Duration, _ *Camera) {
		switch now {
		case time.Second: // the file is open, and is missed when it is to be played again
			testkit.Must(0, os.Rename(sub, sub+".gone"))
		case backAt:
			testkit.Must(0, os.Rename(sub+".gone", sub))
		}
	})
}

func kindsOf(incidents []incident.Incident) (kinds []incident.Kind) {
	for _, i := range incidents {
		kinds = append(kinds, i.Kind)
	}
	return kinds
}

func TestTheDetailStreamStandsInWhileTheOtherIsDown(t *testing.T) {
	there, newcomer := block{noVest, "140", 100, 240, "1"}, block{noVest, "400", 200, 100, "gt(t,12)"}
	for name, filters := range map[string][2]string{
		"the same shape": {quarterSize, "null"},
		"stretched":      {quarterSize, "scale=854:480,setsar=1"},
		"wider":          {"crop=480:480,scale=120:120", "null"},
	} {
		t.Run(name, func(t *testing.T) {
			yard := adaptive(blockCamera(film(t, 8, filters[0], there)))
			yard.DetailURL = film(t, 24, filters[1], there, newcomer)
			got := watchOutage(t, yard, 24, time.Hour)
			raised := got.raised()
			if !slices.Equal(kindsOf(raised), []incident.Kind{incident.NoVest, incident.NoVest}) {
				t.Fatalf("it raises %+v", raised)
			}
			if raised[1].Height != 120 || raised[1].Box.Height() > 30 {
				t.Errorf("the newcomer is not in the sub-stream's pixels: %+v", raised[1])
			}
			got.onlyFault(t, health.CameraOffline, "keyframes of detail_url")
		})
	}
}

func TestAnIncidentLastsThroughAnOutageOfTheSubStream(t *testing.T) {
	there := block{noVest, "140", 100, 240, "1"}
	yard := blockCamera(film(t, 8, quarterSize, there))
	yard.DetailURL = film(t, 40, "null", there)
	got := watchOutage(t, yard, 40, 15*time.Second)
	if len(got.raised()) != 1 || len(got.faults) > 0 {
		t.Errorf("it raises %+v, with the faults %+v", got.raised(), got.faults)
	}
	if during, after := got.framesIn(9, 15), got.framesIn(35, 39); during != 3 || after < 18 {
		t.Errorf("it analyses %d frames in 6 s of the outage, and %d in 4 s after it", during, after)
	}
	if !slices.IsSortedFunc(got.results, func(a, b vision.Result) int { return int(a.PTS - b.PTS) }) {
		t.Error("the results' times go back")
	}
}

// stallingSource gives a second of video, is silent for 8 s, and is then down for a second, over and over.
type stallingSource struct {
	frameSource
	start time.Time
}

func (s stallingSource) Sample(ctx context.Context, demand capture.Demand, frame *vision.Frame) error {
	into := time.Since(s.start) % (10 * time.Second)
	if into < time.Second {
		return s.frameSource.Sample(ctx, demand, frame)
	}
	backoff.Sleep(ctx, 9*time.Second-into)
	return errors.New("no video for 8s")
}

func TestACameraThatKeepsStallingIsOfflineThoughItsDetailStreamStandsIn(t *testing.T) {
	yard := blockCamera(film(t, 8, quarterSize))
	yard.DetailURL, yard.OfflineAfter = film(t, 8, "null"), config.Duration(15*time.Second)
	synctest.Test(t, func(t *testing.T) {
		site, camera, seen := startBlockSite(t, 1), testkit.Must(NewCamera(yard)), &recordingSink{}
		site.Sink = seen
		testkit.Go(t, camera.source.Run)
		testkit.Go(t, camera.detail.Run)
		l := newLoop(camera, site.Shared, 0)
		l.frames = stallingSource{l.frames, time.Now()}
		ctx, cancel := context.WithTimeout(t.Context(), 39500*time.Millisecond)
		defer cancel()
		l.run(ctx)
		if !camera.StandsIn() || !slices.Equal(kindsOf(seen.raised()), []incident.Kind{incident.CameraOffline}) {
			t.Errorf("it raises %+v; the detail stream stands in: %t", seen.raised(), camera.StandsIn())
		}
	})
}

func TestACameraIsOfflineIfItsDetailStreamCannotStandIn(t *testing.T) {
	for name, change := range map[string]func(*config.Camera){
		"it shows only a part": func(c *config.Camera) { c.DetailURL = film(t, 18, "crop=640:360") },
		"another view":         func(c *config.Camera) { c.DetailURL = film(t, 18, "hflip,vflip") },
		"keyframes 4 s apart":  func(c *config.Camera) { c.DetailURL = film(t, 18, "fps=12.5") },
		"it is down too":       func(c *config.Camera) { c.DetailURL = c.URL },
		"people are blurred": func(c *config.Camera) {
			c.DetailURL, c.Video, c.Blur = film(t, 18, "null"), true, config.BlurPeople
		},
	} {
		t.Run(name, func(t *testing.T) {
			yard := blockCamera(film(t, 8, quarterSize))
			change(&yard)
			got := watchOutage(t, yard, 18, time.Hour)
			if !slices.Equal(kindsOf(got.raised()), []incident.Kind{incident.CameraOffline}) || got.framesIn(9, 18) > 0 {
				t.Errorf("it raises %+v, and goes on for %d frames", got.raised(), got.framesIn(9, 18))
			}
		})
	}
}
