package pipeline

import (
	"testing"
	"testing/synctest"
	"time"
)

func TestTurnsFallTogetherWheneverACameraStarts(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		epoch := time.Now()
		<-time.After(1234 * time.Millisecond)
		s := schedule{epoch: epoch, period: 200 * time.Millisecond}
		s.begin()
		for want := 1400 * time.Millisecond; want < 3*time.Second; want += s.period {
			if s.wait(t.Context()); time.Since(epoch) != want {
				t.Fatalf("a turn at %v, and not %v", time.Since(epoch), want)
			}
			s.begin()
			if <-time.After(70 * time.Millisecond); s.missed(2) != 0 {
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
			s.begin()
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
