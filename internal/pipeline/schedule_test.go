package pipeline

import (
	"maps"
	"slices"
	"testing"
	"testing/synctest"
	"time"
)

func TestTurnsCoincideWheneverACameraStarts(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		epoch := time.Now()
		<-time.After(1234 * time.Millisecond)
		s := schedule{epoch: epoch, period: 200 * time.Millisecond}
		s.begin(time.Now(), time.Time{})
		for want := 1400 * time.Millisecond; want < 3*time.Second; want += s.period {
			s.wait(t.Context())
			if time.Since(epoch) != want {
				t.Fatalf("a turn at %v, and not %v", time.Since(epoch), want)
			}
			s.begin(time.Now(), time.Time{})
			<-time.After(70 * time.Millisecond)
			if s.missed(2) != 0 {
				t.Fatal("a turn was counted as missed")
			}
		}
	})
}

func TestUnderOverloadNoTimeIsLostAndEveryTurnIsCounted(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := schedule{epoch: time.Now(), period: 200 * time.Millisecond}
		var dropped uint64
		for range 100 {
			s.wait(t.Context())
			s.begin(time.Now(), time.Time{})
			<-time.After(300 * time.Millisecond)
			dropped += s.missed(7)
			if s.missed(1) != 0 {
				t.Fatal("a slow camera's turns with no picture were counted as dropped")
			}
		}
		if took := time.Since(s.epoch); took != 30200*time.Millisecond || dropped != 50 {
			t.Errorf("100 frames took %v, and %d were dropped", took, dropped)
		}
	})
}

func TestSlowDecodingDropsTurnsAndASlowCameraDoesNot(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := schedule{epoch: time.Now(), period: 200 * time.Millisecond}
		asked := time.Now()
		<-time.After(time.Second)
		s.begin(asked, asked)
		if s.missed(25) != 4 {
			t.Errorf("a second of decoding drops %d turns", s.missed(25))
		}
		s.begin(asked, time.Now())
		if s.missed(25) != 0 {
			t.Errorf("a second of waiting drops %d turns", s.missed(25))
		}
	})
}

func TestStaggeredTurnsFillBatchesAndLeaveNoLongGap(t *testing.T) {
	epoch := time.Unix(1000, 0)
	turns := map[time.Duration]int{}
	for place := range 40 {
		s := schedule{epoch: epoch, period: time.Second}
		s.stagger(place, 4)
		turns[epoch.Sub(s.epoch)]++
	}
	previous := time.Duration(0)
	for _, at := range slices.Sorted(maps.Keys(turns)) {
		gap := at - previous
		if turns[at] != 4 || at > 0 && (gap < 50*time.Millisecond || gap > 150*time.Millisecond) {
			t.Errorf("%d cameras take their turn at %v, after those at %v", turns[at], at, previous)
		}
		previous = at
	}
}

func TestCoastingTurnsTakeEachKeyframeAndLeaveOutThePicturesBeforeIt(t *testing.T) {
	const picture = 40 * time.Millisecond
	for _, pictures := range []time.Duration{1, 12, 25, 30, 50, 75} { // in a GOP
		gop := pictures * picture
		for first := range pictures {
			s := schedule{epoch: at(0), period: 200 * time.Millisecond}
			for frame := first * picture; frame < 3*gop+time.Second; {
				keyframe := frame.Truncate(gop) + gop
				s.begin(at(0).Add(frame), time.Time{})
				s.coast(at(0).Add(frame), coastLimit, at(0).Add(keyframe))
				next := s.epoch.Add(time.Duration(s.turn+1) * s.period).Sub(at(0)).Truncate(picture)
				passesKeyframe := next > keyframe && keyframe-frame >= coastLimit/2
				if step := next - frame; step < s.period || step > 560*time.Millisecond || passesKeyframe {
					t.Fatalf("with keyframes %v apart, the frame at %v follows that at %v", gop, next, frame)
				}
				frame = next
			}
		}
	}
}
