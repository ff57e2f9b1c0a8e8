package pipeline

import (
	"testing"
	"time"

	"hivis/vision"
)

func TestOnlyWhatStandsStillWithNoVerdictIsAFixture(t *testing.T) {
	at := func(x float32, verdict vision.Verdict) []vision.Person {
		return []vision.Person{{Box: vision.BoxAround(x, 100, 40, 100), Vest: verdict}}
	}
	for name, c := range map[string]struct {
		people func(frame int) []vision.Person
		awake  bool
	}{
		"a signpost":         {func(i int) []vision.Person { return at(float32(100+i%2), vision.Unknown) }, false},
		"one that flickers":  {func(i int) []vision.Person { return at(100, vision.Unknown)[:i/5%2] }, false},
		"someone standing":   {func(int) []vision.Person { return at(100, vision.NoVest) }, true},
		"someone far, slow":  {func(i int) []vision.Person { return at(float32(100+2*i), vision.Unknown) }, true},
		"one judged at last": {func(i int) []vision.Person { return at(100, []vision.Verdict{vision.Unknown, vision.NoVest}[i/90]) }, true},
		"one beside the post": {func(i int) []vision.Person {
			return append(at(100, vision.Unknown), at(float32(9*i), vision.Unknown)...)
		}, true},
	} {
		var known fixtures
		awake := false
		for i := range 100 {
			awake = known.anyoneElse(time.Unix(0, 0).Add(time.Duration(i)*200*time.Millisecond), c.people(i))
		}
		if awake != c.awake || len(known) > maxFixtures {
			t.Errorf("%s keeps the camera awake: %t, with %d spots", name, awake, len(known))
		}
	}
}
