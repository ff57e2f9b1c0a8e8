package pipeline

import (
	"slices"
	"testing"
	"time"

	"hivis/vision"
)

func TestSomeoneMissedByAFrameIsStillAccountedFor(t *testing.T) {
	stays := vision.Person{Track: 1, Box: vision.BoxAround(100, 200, 40, 100)}
	walks := vision.Person{Track: 2, Box: vision.BoxAround(300, 200, 40, 100), VX: 30}
	var recent sightings
	for second, c := range []struct {
		seen []vision.Person
		want []vision.Box
	}{
		{[]vision.Person{stays, walks}, nil},
		{[]vision.Person{stays}, []vision.Box{vision.BoxAround(330, 200, 40, 100)}},
		{nil, []vision.Box{vision.BoxAround(360, 200, 40, 100), stays.Box}},
		{[]vision.Person{stays}, nil},
	} {
		if got := recent.update(time.Unix(int64(second), 0), c.seen); !slices.Equal(got, c.want) {
			t.Errorf("after %d s, got %v and want %v", second, got, c.want)
		}
	}
}
