package infer

import (
	"slices"
	"testing"

	"hivis/vision"
)

func TestEveryFarPersonIsWholeInSomeTile(t *testing.T) {
	frame := &vision.Frame{Width: 1920, Height: 1080}
	regions := regionsOf(frame, 3, 2)
	if len(regions) != 7 || len(regionsOf(frame, 0, 0)) != 1 || regions[6].IoU(regions[6].Intersect(regions[0])) < 0.999 {
		t.Fatalf("%v", regions)
	}
	for x := float32(0); x <= 1890; x += 7 {
		for y := float32(0); y <= 1010; y += 7 {
			box := vision.Box{X1: x, Y1: y, X2: x + 30, Y2: y + 70}
			if !slices.ContainsFunc(regions[1:], func(tile vision.Box) bool { return !cutBySeam(box, tile, regions[0]) }) {
				t.Fatalf("%v is cut in every tile", box)
			}
		}
	}
}

func TestAPersonSeenInSeveralRegionsCountsOnce(t *testing.T) {
	at := func(x, score float32) vision.Detection {
		return vision.Detection{Box: vision.BoxAround(x, 500, 30, 70), Score: score}
	}
	// The two in one tile stand close, and are still two.
	got := merge([][]vision.Detection{{at(103, 0.4)}, {at(100, 0.9), at(111, 0.8)}, {at(101, 0.7), at(400, 0.6)}})
	if want := []vision.Detection{at(100, 0.9), at(111, 0.8), at(400, 0.6)}; !slices.Equal(got, want) {
		t.Errorf("got %v", got)
	}
}
