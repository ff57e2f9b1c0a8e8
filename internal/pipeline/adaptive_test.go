package pipeline

import (
	"fmt"
	"math"
	"slices"
	"testing"
	"time"

	"hivis/internal/config"
	"hivis/internal/incident/rules"
	"hivis/internal/secret"
	"hivis/vision"
)

const halfSize = "scale=320:240"

// crew is someone who stands and someone who paces up and down, both in vests.
var crew = []block{{inVest, "20", 20, 120, "1"}, {inVest, "300+150*sin(t/2)", 160, 120, "1"}}

func adaptive(camera config.Camera) config.Camera {
	camera.Adaptive = true
	return camera
}

// expectSameOutcome compares an adaptive camera with one that analyses every frame.
func expectSameOutcome(t *testing.T, every, fewer *watched, incidents int) {
	t.Helper()
	want, got := every.raised(), fewer.raised()
	if len(want) != incidents || len(got) != incidents {
		t.Fatalf("every frame raises %+v, and fewer frames raise %+v", want, got)
	}
	for i := range got {
		startsLater := got[i].Started.Sub(want[i].Started)
		raisedLater := startsLater + got[i].Duration - want[i].Duration
		if got[i].Kind != want[i].Kind || startsLater.Abs() > 700*time.Millisecond || raisedLater > time.Second {
			t.Errorf("the incident %+v has become %+v", want[i], got[i])
		}
	}
	wantWatched, wantWorn, wantMissing := every.totals()
	watched, worn, missing := fewer.totals()
	if math.Abs(watched-wantWatched) > 0.5 || math.Abs(worn/(worn+missing)-wantWorn/(wantWorn+wantMissing)) > 0.02 {
		t.Errorf("the seconds watched, worn and missing are %.1f, %.1f and %.1f, and not %.1f, %.1f and %.1f",
			watched, worn, missing, wantWatched, wantWorn, wantMissing)
	}
	for i := 1; i < len(fewer.results); i++ {
		if a, b := fewer.results[i-1], fewer.results[i]; b.PTS <= a.PTS {
			t.Errorf("the result for %v follows that for %v", b.PTS, a.PTS)
		}
	}
}

func TestOnlyKeyframesAreDecodedWhileEveryoneComplies(t *testing.T) {
	newcomer := block{inVest, "(t-8.5)*90-48", 330, 120, "1"}
	yard := blockCamera(film(t, 20, halfSize, append(crew, newcomer)...))
	every := watchBlocks(t, yard, 20, nil)
	fewer := watchBlocks(t, adaptive(yard), 20, func(at time.Duration, camera *Camera) {
		if at > 5*time.Second && (!camera.Settled() || camera.Status().Asleep) {
			t.Fatalf("at %v it is settled: %t, and asleep: %t", at, camera.Settled(), camera.Status().Asleep)
		}
	})
	expectSameOutcome(t, every, fewer, 0)
	if every.framesIn(4, 18) < 69 || fewer.framesIn(4, 18) != 7 || fewer.decoded > every.decoded/5 {
		t.Errorf("in 14 s it analyses %d frames and not %d; in all it decodes %d and not %d",
			fewer.framesIn(4, 18), every.framesIn(4, 18), fewer.decoded, every.decoded)
	}
	for _, r := range fewer.results {
		if counts := r.Counts(); r.PTS > 3*time.Second && (counts.Vest < 2 || counts.Vest != counts.People) {
			t.Errorf("at %v the counts are %+v", r.PTS, counts)
		}
	}
}

func TestABreachAmongTheCompliantLosesNoneOfItsDwell(t *testing.T) {
	walksIn := func(comes, stays float64) block {
		when := fmt.Sprintf("between(t,%v,%v)", comes, comes+stays)
		return block{noVest, fmt.Sprintf("60+(t-%v)*60", comes), 330, 120, when}
	}
	for name, c := range map[string]struct {
		person    block
		incidents int
	}{
		"just after a keyframe":  {walksIn(6.1, 6.4), 1},
		"just before a keyframe": {walksIn(7.9, 6.4), 1},
		"only just long enough":  {walksIn(6.1, 5.95), 1},
		"too briefly":            {walksIn(6.1, 4.6), 0},
		"a vest is taken off":    {block{noVest, "20", 20, 120, "between(t,6.5,14.5)"}, 1},
	} {
		t.Run(name, func(t *testing.T) {
			yard := blockCamera(film(t, 27, halfSize, append(crew, c.person)...))
			fewer := watchBlocks(t, adaptive(yard), 27, nil)
			expectSameOutcome(t, watchBlocks(t, yard, 27, nil), fewer, c.incidents)
			if fewer.framesIn(22, 26) != 2 {
				t.Errorf("afterwards it analyses %d frames in 4 s", fewer.framesIn(22, 26))
			}
		})
	}
}

func TestWhatKeepsAnAdaptiveCameraAwake(t *testing.T) {
	doubtful := block{unsure, "100+t*30", 330, 120, "gt(t,6.5)"}
	video, oneStands := film(t, 14, halfSize, crew...), film(t, 14, halfSize, crew[0])
	pit := func(left float32) func(*config.Camera) {
		return func(c *config.Camera) {
			polygon := config.Polygon{{left, 0.95}, {1, 0.95}, {1, 1}, {left, 1}}
			c.Zones = []config.Zone{{Name: "pit", Rule: rules.KeepOut, Polygon: polygon}}
		}
	}
	for name, c := range map[string]struct {
		change      func(*config.Camera)
		viewed      bool
		least, most int // frames in the last 4 s
	}{
		"nothing":               {change: func(*config.Camera) {}, least: 2, most: 2},
		"a viewer":              {change: func(*config.Camera) {}, viewed: true, least: 19, most: 21},
		"an unsure verdict":     {func(c *config.Camera) { c.URL = film(t, 14, halfSize, crew[0], doubtful) }, false, 8, 21},
		"the blur":              {func(c *config.Camera) { c.Video, c.Blur = true, config.BlurPeople }, false, 19, 21},
		"a short dwell":         {func(c *config.Camera) { c.Dwell = config.Duration(time.Second) }, false, 19, 21},
		"a keep-out zone, near": {pit(0), false, 19, 21},
		"a keep-out zone, far":  {func(c *config.Camera) { pit(0.9)(c); c.URL = oneStands }, false, 2, 2},
	} {
		yard := adaptive(blockCamera(video))
		yard.Evidence = config.EvidenceNone
		c.change(&yard)
		got := watchBlocks(t, yard, 14, func(at time.Duration, camera *Camera) {
			if c.viewed && at > 8200*time.Millisecond {
				camera.WantBoxes()
			}
		})
		if frames := got.framesIn(9, 13); frames < c.least || frames > c.most {
			t.Errorf("with %s it analyses %d frames in 4 s", name, frames)
		}
	}
}

func TestADashThroughAKeepOutZoneBetweenKeyframesIsCaught(t *testing.T) {
	dash := block{inVest, "560", 330, 120, "between(t,8.5,9.3)"}
	for _, people := range [][]block{{crew[0], dash}, {dash}} {
		yard := blockCamera(film(t, 14, halfSize, people...))
		yard.Zones = []config.Zone{{Name: "all", Rule: rules.VestRequired}, {
			Name: "pit", Rule: rules.KeepOut, Dwell: new(config.Duration(0)),
			Polygon: config.Polygon{{0.8, 0.8}, {1, 0.8}, {1, 1}, {0.8, 1}},
		}}
		fewer := watchBlocks(t, adaptive(yard), 14, nil)
		expectSameOutcome(t, watchBlocks(t, yard, 14, nil), fewer, 1)
		if frames := fewer.framesIn(4, 8); frames > 5 {
			t.Errorf("before the dash it analyses %d frames in 4 s", frames)
		}
	}
}

func TestAFaintWalkerInAKeepOutZoneWakesASettledCamera(t *testing.T) {
	yard := blockCamera(film(t, 22, halfSize, crew[0], block{faint, "300+(t-8)*35", 340, 120, "between(t,8.5,17)"}))
	yard.Zones = []config.Zone{{
		Name: "pit", Rule: rules.KeepOut, Polygon: config.Polygon{{0.45, 0.9}, {1, 0.9}, {1, 1}, {0.45, 1}},
	}}
	want, got := watchBlocks(t, yard, 22, nil).raised(), watchBlocks(t, adaptive(yard), 22, nil).raised()
	if len(want) != 1 || len(got) != 1 {
		t.Errorf("every frame raises %+v, and fewer frames raise %+v", want, got)
	}
}

func TestEveryOtherKeyframeOfAnUnchangedViewIsSearched(t *testing.T) {
	yard := blockCamera(film(t, 30, halfSize, block{noVest, "100", 200, 120, "gt(t,22.5)"}))
	every, fewer := watchBlocks(t, yard, 30, nil), watchBlocks(t, adaptive(yard), 30, nil)
	expectSameOutcome(t, every, fewer, 1)
	searches := func(w *watched) int64 { return w.detections[210] - w.detections[90] }
	if searches(every) != 6 || searches(fewer) != 3 {
		t.Errorf("of 6 keyframes it searches %d, and %d if it is adaptive", searches(every), searches(fewer))
	}
}

func TestSteadyTracksNeedFewerDetections(t *testing.T) {
	for name, c := range map[string]struct {
		x    string
		most int64 // detections in 8 s, where the full rate has 40
	}{"walking": {"100+t*20", 22}, "standing": {"100", 6}} {
		t.Run(name, func(t *testing.T) {
			yard := blockCamera(film(t, 16, halfSize, block{noVest, c.x, 200, 120, "between(t,1,12)"}))
			every, fewer := watchBlocks(t, yard, 16, nil), watchBlocks(t, adaptive(yard), 16, nil)
			expectSameOutcome(t, every, fewer, 1)
			if count := fewer.detections[110] - fewer.detections[30]; count > c.most {
				t.Errorf("it detects %d times", count)
			}
			lingers := func(r vision.Result) bool { return r.PTS > 12500*time.Millisecond && len(r.People) > 0 }
			if slices.ContainsFunc(fewer.results, lingers) {
				t.Error("someone is reported after they have gone")
			}
		})
	}
}

func TestSomeoneWhoShowsOnlyBetweenTwoKeyframesKeepsTheirIncident(t *testing.T) {
	const shows = "between(t,1,9)+between(t,10.7,11.7)+between(t,14.5,17)"
	yard := blockCamera(film(t, 24, halfSize, block{noVest, "100", 200, 120, shows}))
	every, fewer := watchBlocks(t, yard, 24, nil), watchBlocks(t, adaptive(yard), 24, nil)
	expectSameOutcome(t, every, fewer, 1)
	want, got := every.incidents[1], fewer.incidents[1]
	if want.Duration < 15*time.Second || (got.Duration-want.Duration).Abs() > time.Second || got.Reason != want.Reason {
		t.Errorf("the incident %+v has ended as %+v", want, got)
	}
	if count := fewer.detections[209] - fewer.detections[179]; count > 7 {
		t.Errorf("it detects %d times in 3 s while the incident waits to end", count)
	}
}

func TestACoastingCameraRaisesAnIncidentWhenItIsDue(t *testing.T) {
	video := film(t, 10, halfSize, block{noVest, "100+t*20", 200, 120, "gt(t,1)"})
	for dwell := 5 * time.Second; dwell < 5500*time.Millisecond; dwell += 100 * time.Millisecond {
		yard := adaptive(blockCamera(video))
		yard.Dwell = config.Duration(dwell)
		if raised := watchBlocks(t, yard, 10, nil).raised(); len(raised) != 1 || raised[0].Duration > dwell+yard.Interval() {
			t.Errorf("with a dwell of %v it raises %+v", dwell, raised)
		}
	}
}

func TestCoastingLeavesTheEndOfEachGOPUndecoded(t *testing.T) {
	yard := blockCamera(film(t, 22, halfSize, block{noVest, "100+t*15", 200, 120, "1"}))
	yard.Dwell = config.Duration(time.Minute)
	var before uint64
	got := watchBlocks(t, adaptive(yard), 22, func(at time.Duration, camera *Camera) {
		if at == 5500*time.Millisecond {
			before = camera.Status().Frames
		}
	})
	if decoded, frames := got.decoded-before, got.framesIn(6, 20); decoded > 8*40 || frames < 7*4 || frames > 7*4+2 {
		t.Errorf("of 8 GOPs it decodes %d pictures, and of 7 it analyses %d", decoded, frames)
	}
}

func TestAHardHatThatIsTakenOffWakesASettledCamera(t *testing.T) {
	worker := block{inVest, "100", 100, 240, "1"}
	bareHead := []block{{noVest, "100", 100, 80, "between(t,8.5,17)"}, {noVest, "132", 100, 80, "between(t,8.5,17)"}}
	people := append([]block{worker}, bareHead...)
	for name, detail := range map[string]secret.URL{"one stream": "", "two streams": film(t, 20, "null", people...)} {
		t.Run(name, func(t *testing.T) {
			yard := blockCamera(film(t, 20, halfSize, people...))
			yard.DetailURL = detail
			yard.Zones = []config.Zone{{Name: "all", Rule: rules.VestRequired, Require: []string{"vest", "hard_hat"}}}
			want, fewer := watchBlocks(t, yard, 20, nil).raised(), watchBlocks(t, adaptive(yard), 20, nil)
			got := fewer.raised()
			if len(want) != 1 || len(got) != 1 || got[0].Kind != "no_hard_hat" ||
				got[0].Started.Sub(want[0].Started).Abs() > time.Second {
				t.Errorf("every frame raises %+v, and fewer frames raise %+v", want, got)
			}
			if frames := fewer.framesIn(4, 8); frames != 2 {
				t.Errorf("while the hat is on, it analyses %d frames in 4 s", frames)
			}
		})
	}
}
