package tracker

import (
	"testing"

	"hivis/vision"
)

// skipTo shows the tracker a frame that comes 2 s after the last.
func (c *camera) skipTo(things ...thing) {
	c.frames += 9
	c.draw(things)
	c.See(&c.frame)
}

func TestAFaintFixtureIsNotWorthALookThoughSomethingMovesInFrontOfIt(t *testing.T) {
	c, cone, walker := newCamera(undecided), thing{300, 0.3}, thing{500, 0.3}
	c.play(1, still(cone))
	c.skipTo(thing{x: 312}, walker)
	got := c.Candidates([]vision.Detection{cone.detection(), walker.detection()})
	if c.background.Foreground(cone.detection().Box, nil) < leastForeground {
		t.Fatal("the cone's pixels have not changed")
	}
	if len(got) != 1 || got[0].Box != walker.detection().Box {
		t.Errorf("the candidates are %+v", got)
	}
}

func TestFixturesAreBoundedAndForgotten(t *testing.T) {
	c := newCamera(undecided)
	c.play(1, still())
	for x := float32(0); x < 600; x++ {
		c.noteFixtures([]vision.Detection{{Box: vision.Box{X1: x, X2: x + 1, Y2: 9}}})
	}
	if len(c.fixtures) != maxFixtures || c.fixtures[maxFixtures-1].box.X1 != 599 {
		t.Errorf("it keeps %v", c.fixtures)
	}
	c.frames += 5 * 60
	if c.play(1, still()); len(c.fixtures) > 0 {
		t.Errorf("after a minute it keeps %v", c.fixtures)
	}
}

func TestAfterALongGapOnlyWhatTheSearchLeftUnexplainedIsALead(t *testing.T) {
	c, stands := newCamera(vision.Look{Vest: 1}), thing{560, 0.9}
	c.play(1, still())
	c.play(2, walking(0.9, stands))
	turned, missed := thing{60, 0.9}, thing{x: 400}
	c.skipTo(turned, thing{x: stands.x + 10}, missed) // the one who stands has leant over
	leads := c.LeadsBeside(&c.frame, []vision.Detection{turned.detection()})
	isOnly := func(boxes []vision.Box, th thing) bool {
		return len(boxes) == 1 && boxes[0].IoU(th.detection().Box) > 0.4
	}
	if !isOnly(leads.Tracks, stands) || !isOnly(leads.Motion[:1], missed) {
		t.Errorf("the leads are %+v", leads)
	}
}
