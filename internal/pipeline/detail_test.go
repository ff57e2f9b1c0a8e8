package pipeline

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"hivis/internal/config"
	"hivis/internal/health"
	"hivis/internal/incident/rules"
	"hivis/internal/secret"
	"hivis/internal/testkit"
	"hivis/vision"
)

const quarterSize = "scale=160:120"

// inFile walks one behind the other, a second apart, so that a wrong skew would swap their verdicts. They are too small
// to judge at a quarter of the size.
func inFile(ahead float64) []block {
	path := fmt.Sprintf("320+170*sin((t+%v)/2.5)", ahead)
	return []block{{noVest, path + "+35", 200, 100, "1"}, {inVest, path + "-35", 200, 100, "1"}}
}

func TestTheDetailStreamJudgesThoseWhoAreTooSmallInTheOther(t *testing.T) {
	sub := film(t, 24, quarterSize, inFile(0)...)
	if alone := watchBlocks(t, blockCamera(sub), 24, nil); len(alone.raised()) > 0 {
		t.Fatalf("the sub-stream alone raises %+v", alone.raised())
	}
	for name, c := range map[string]struct {
		ahead    float64
		filters  string
		adaptive bool
	}{
		"in step":               {0, "null", false},
		"a second ahead":        {1, "null", false},
		"a second behind":       {-1, "null", false},
		"stretched":             {0.4, "scale=854:480,setsar=1", false},
		"cut above and below":   {0.4, "crop=640:360", false},
		"on an adaptive camera": {0.4, "null", true},
	} {
		t.Run(name, func(t *testing.T) {
			yard := blockCamera(sub)
			yard.DetailURL, yard.Adaptive = film(t, 24, c.filters, inFile(c.ahead)...), c.adaptive
			got := watchBlocks(t, yard, 24, nil)
			if raised := got.raised(); len(raised) != 1 || len(got.faults) > 0 {
				t.Errorf("it raises %+v, with the faults %+v", raised, got.faults)
			}
			for _, r := range got.results {
				if r.PTS.Seconds() < 8 {
					continue
				}
				counts := r.Counts()
				if counts.Vest != 1 || counts.NoVest != 1 || counts.People != 2 {
					t.Fatalf("at %v the counts are %+v", r.PTS, counts)
				}
				if a, b := r.People[0], r.People[1]; a.Lacks("vest") != (a.Box.X1 > b.Box.X1) {
					t.Fatalf("at %v the verdicts are swapped", r.PTS)
				}
			}
		})
	}
}

func TestTheDetailStreamFindsSomeoneWhomTheOtherCannot(t *testing.T) {
	far := block{noVest, "400", 100, 40, "between(t,3,16)"}
	// The sub-stream blurs them into the yard.
	yard := blockCamera(film(t, 22, "scale=160:120,gblur=sigma=2.5", far))
	anyone := func(r vision.Result) bool { return len(r.People) > 0 }
	if slices.ContainsFunc(watchBlocks(t, yard, 22, nil).results, anyone) {
		t.Fatal("the sub-stream alone finds them")
	}
	yard.DetailURL = film(t, 22, "null", far)
	got := watchBlocks(t, yard, 22, nil)
	if len(got.raised()) != 1 || len(got.results[len(got.results)-1].People) > 0 {
		t.Errorf("it raises %+v, and ends with %+v", got.raised(), got.results[len(got.results)-1].People)
	}
}

func TestFarWalkersWhoComplyCountOnAnAdaptiveCamera(t *testing.T) {
	near := block{inVest, "10", 20, 280, "1"}
	walker := func(ahead float64) block {
		return block{inVest, fmt.Sprintf("380+200*sin((t+%v)/3)", ahead), 340, 100, "1"}
	}
	yard := blockCamera(film(t, 30, quarterSize, near, walker(0)))
	yard.DetailURL = film(t, 30, "null", near, walker(1))
	_, want, _ := watchBlocks(t, yard, 30, nil).totals()
	if _, got, _ := watchBlocks(t, adaptive(yard), 30, nil).totals(); want < 45 || got < 0.9*want {
		t.Errorf("vests are worn for %.1f s, and not %.1f s", got, want)
	}
}

func TestSomeoneFarInAKeepOutZoneLosesNoneOfTheirDwell(t *testing.T) {
	near := block{inVest, "10", 10, 130, "1"}
	yard := blockCamera(film(t, 22, quarterSize, near, block{inVest, "300+(t-8)*30", 340, 130, "between(t,8.1,14.5)"}))
	yard.DetailURL = film(t, 22, "null", near) // as when the detector misses them there
	yard.Zones = []config.Zone{{
		Name: "pit", Rule: rules.KeepOut, Polygon: config.Polygon{{0.45, 0.9}, {1, 0.9}, {1, 1}, {0.45, 1}},
	}}
	want, got := watchBlocks(t, yard, 22, nil).raised(), watchBlocks(t, adaptive(yard), 22, nil).raised()
	if len(want) != 1 || len(got) != 1 || got[0].Started.Sub(want[0].Started).Abs() > 700*time.Millisecond {
		t.Errorf("every frame raises %+v, and fewer frames raise %+v", want, got)
	}
}

func TestADetailStreamThatIsOfNoUseIsAFaultAndNoMore(t *testing.T) {
	near := block{noVest, "100+t*20", 100, 240, "1"}
	sub := film(t, 10, quarterSize, near)
	for cause, detail := range map[string]secret.URL{
		"o such file":   secret.URL(t.TempDir() + "/gone.mov"),
		"keyframes":     film(t, 10, "fps=5", near), // which makes them 10 s apart
		"the same view": film(t, 10, "hflip,vflip", block{inVest, "100+t*20", 100, 240, "1"}),
	} {
		yard := blockCamera(sub)
		yard.DetailURL = detail
		got := watchBlocks(t, yard, 10, nil)
		if len(got.raised()) != 1 {
			t.Errorf("it raises %+v", got.raised())
		}
		got.onlyFault(t, health.DetailStream, cause)
	}
}

// pacing walks to and fro, at a height that either stream can judge.
func pacing(colour string, ahead float64) block {
	return block{colour, fmt.Sprintf("abs(mod((t+%v)*60,1000)-500)+20", ahead), 200, 200, "1"}
}

func TestADetailStreamThatIsFarOutOfStepIsNotUsedUntilItIsBack(t *testing.T) {
	// The second walker complies, and so would let the camera settle.
	first, late, second := pacing(noVest, 0), pacing(noVest, -3), pacing(inVest, 0)
	first.when, late.when, second.when, second.tall = "lt(t,40)", "lt(t,40)", "gte(t,42)", 270
	yard := adaptive(blockCamera(film(t, 80, quarterSize, first, second)))
	yard.DetailURL = film(t, 80, "null", late, second)
	watchBlocks(t, yard, 38, nil).onlyFault(t, health.DetailStream, "out of step")
	if faults := watchBlocks(t, yard, 80, nil).faults; len(faults) > 0 {
		t.Errorf("back in step, the faults are %+v", faults)
	}
}

func TestWalkersBeyondTheDetailStreamsViewAreNotExpectedInIt(t *testing.T) {
	alongTheTop := block{inVest, "abs(mod(t*60,1000)-500)+20", 2, 56, "1"}
	yard := blockCamera(film(t, 36, "scale=320:240", alongTheTop))
	yard.DetailURL = film(t, 36, "crop=640:360", alongTheTop)
	got := watchBlocks(t, yard, 36, nil)
	if len(got.faults) > 0 || len(got.results[len(got.results)-1].People) != 1 {
		t.Errorf("it ends with %+v, and the faults %+v", got.results[len(got.results)-1].People, got.faults)
	}
}

func TestSomeoneInAFrozenDetailStreamIsLetGo(t *testing.T) {
	// They are too far for the sub-stream, and the picture freezes as they walk.
	far := block{noVest, "100+min(t,6)*30", 100, 40, "1"}
	yard := blockCamera(film(t, 50, quarterSize))
	yard.DetailURL = film(t, 50, "null", far)
	got := watchBlocks(t, yard, 50, nil)
	got.onlyFault(t, health.DetailStream, "its picture is frozen")
	if people := got.results[len(got.results)-1].People; len(people) > 0 {
		t.Errorf("it ends with %+v", people)
	}
}

func TestClipsFromADetailStreamOfAnotherShapeAreToldWhereItsMasksLie(t *testing.T) {
	yard := blockCamera(film(t, 4, quarterSize))
	yard.DetailURL = film(t, 4, "crop=640:360")
	yard.ClipURL, yard.Video = yard.DetailURL, true
	yard.Masks = []config.Polygon{{{0, 0.6}, {1, 0.6}, {1, 0.8}, {0, 0.8}}}
	var masks []vision.Polygon
	watchBlocks(t, yard, 4, func(_ time.Duration, camera *Camera) { masks = camera.masksInClips() })
	if len(masks) != 1 || !masks[0].Contains(0.5, 0.89) || masks[0].Contains(0.5, 0.91) {
		t.Errorf("the masks are %v", masks)
	}
}

func TestClipsAndDetailShareAConnection(t *testing.T) {
	for clips, connections := range map[secret.URL]int{"": 2, "main.mp4": 2, "third.mp4": 3} {
		yard := config.DefaultCamera("yard", "sub.mp4")
		yard.DetailURL, yard.ClipURL = "main.mp4", clips
		camera := testkit.Must(NewCamera(yard))
		if len(camera.streams()) != connections || (camera.clips == camera.source) != (clips == "") {
			t.Errorf("with the clip_url %q there are %d connections", clips, len(camera.streams()))
		}
	}
}
