package tracker

import (
	"testing"
	"time"

	"hivis/vision"
)

func TestTwoClearLooksGiveACoastingTrackItsVerdict(t *testing.T) {
	sure, unsure := vision.Chances{Missing: 0.95, Worn: 0.05}, vision.Chances{Missing: 0.75, Worn: 0.25}
	for name, c := range map[string]struct {
		coasts        bool
		apart         time.Duration
		first, second vision.Chances
		steady        bool // after the first
		verdict       vision.Verdict
	}{
		"both are clear":       {true, 500 * time.Millisecond, sure, sure, true, vision.NoVest},
		"they come too close":  {true, 200 * time.Millisecond, sure, sure, true, vision.Unknown},
		"the first is unsure":  {true, 500 * time.Millisecond, unsure, sure, false, vision.Unknown},
		"the second is unsure": {true, 500 * time.Millisecond, sure, unsure, true, vision.Unknown},
		"it does not coast":    {false, 500 * time.Millisecond, sure, sure, false, vision.Unknown},
	} {
		tracks := New(Options{MinScore: 0.5, Coasts: c.coasts})
		found := []vision.Detection{{Box: vision.BoxAround(300, 200, 60, 160), Score: 0.9}}
		tracks.Update(0, 640, 480, found)
		tracks.ObserveItem(vision.VestItem, 0, 1, c.first)
		steady := tracks.Steady()
		tracks.Update(c.apart, 640, 480, found)
		tracks.ObserveItem(vision.VestItem, c.apart, 1, c.second)
		if verdict := tracks.People()[0].Vest; steady != c.steady || verdict != c.verdict {
			t.Errorf("%s: steady is %t, and the verdict %s", name, steady, verdict)
		}
	}
}

func TestALookThatStandsAlone(t *testing.T) {
	var (
		worn    = vision.Chances{Worn: 0.95, Missing: 0.05}
		missing = vision.Chances{Worn: 0.05, Missing: 0.95}
		unsure  = vision.Chances{Worn: 0.7, Missing: 0.3}
	)
	for name, c := range map[string]struct {
		apart   time.Duration
		looks   []vision.Chances
		verdict vision.Verdict
		inDoubt bool
	}{
		"a clear one":                   {2 * time.Second, []vision.Chances{worn}, vision.Vest, false},
		"an unsure one":                 {2 * time.Second, []vision.Chances{unsure}, vision.Unknown, true},
		"one that contradicts":          {2 * time.Second, []vision.Chances{worn, missing}, vision.Unknown, true},
		"two that contradict":           {2 * time.Second, []vision.Chances{worn, missing, missing}, vision.NoVest, false},
		"before the track is confirmed": {400 * time.Millisecond, []vision.Chances{worn, worn}, vision.Vest, false},
	} {
		tracks, box := New(Options{MinScore: 0.5}), vision.BoxAround(300, 200, 60, 160)
		tracks.Update(0, 640, 480, nil)
		for i, look := range c.looks {
			tracks.Update(time.Duration(i+1)*c.apart, 640, 480, []vision.Detection{{Box: box, Score: 0.9}})
			tracks.ObserveAlone(vision.VestItem, box, look)
		}
		person := tracks.People()[0]
		if inDoubt := tracks.InDoubt(person.Track, vision.VestItem); person.Vest != c.verdict || inDoubt != c.inDoubt {
			t.Errorf("%s: the verdict is %s, and in doubt: %t", name, person.Vest, inDoubt)
		}
	}
}
