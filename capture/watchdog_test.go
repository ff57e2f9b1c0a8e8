package capture

import (
	"errors"
	"testing"
	"testing/synctest"
	"time"
)

func TestAKeyframeThatWasLongAwaitedGetsTimeToDecode(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var w watchdog
		arrive := func(seconds int) {
			for range seconds {
				pass(time.Second)
				w.video(false)
			}
		}
		arrive(59)
		w.video(true)
		arrive(2)
		if hangUp, fault := w.check(); hangUp || fault != nil {
			t.Errorf("two seconds after the keyframe: %v", fault)
		}
		arrive(15)
		if hangUp, fault := w.check(); !hangUp || !errors.Is(fault, errUndecodable) {
			t.Errorf("when it has given no picture: %v", fault)
		}
	})
}
