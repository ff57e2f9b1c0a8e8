package speed

import (
	"fmt"
	"math"
	"slices"
	"time"

	"hivis/vision"
)

const keyframeInterval = picturesInGOP * time.Second / streamFPS

// alert is an incident as a subscriber got it.
type alert struct {
	at  time.Duration // since its camera began to play
	box vision.Box    // in a picture of 1080 lines
}

// alertOf takes a box in a picture of the given height.
func alertOf(at time.Duration, box vision.Box, height int) alert {
	scale := 1080 / float32(height)
	x, y := box.Center()
	return alert{at, vision.BoxAround(x*scale, y*scale, box.Width()*scale, box.Height()*scale)}
}

// outcome is what a run of hivis concluded, from its start.
type outcome struct {
	alerts     [][]alert // by camera
	compliance float64   // in points
}

// agreement is how an outcome differs from that of analysing every frame.
type agreement struct {
	expected, found, extra int
	latest                 time.Duration // by which one of those found came later
	compliance             float64       // the difference, in points
}

// samePerson reports whether the person of one alert could have walked to the place of another, in the time between.
func samePerson(a, b alert) bool {
	ax, ay := a.box.Center()
	bx, by := b.box.Center()
	apart := (a.at - b.at).Abs()
	reach := float64(a.box.Height()) * (0.5 + apart.Seconds())
	return apart <= 2*keyframeInterval && math.Hypot(float64(ax-bx), float64(ay-by)) <= reach
}

// against pairs each alert of the reference with the nearest in time that could be of the same person. One that has no
// partner and came in the last keyframe interval before the end is left out, since its partner may have been due next.
func (o outcome) against(reference outcome, end time.Duration) agreement {
	result := agreement{compliance: o.compliance - reference.compliance}
	inTime := func(a alert) bool { return a.at < end-keyframeInterval }
	for camera, expected := range reference.alerts {
		left := slices.Clone(o.alerts[camera])
		for _, want := range expected {
			nearest := -1
			for i, got := range left {
				if samePerson(want, got) && (nearest < 0 || (got.at-want.at).Abs() < (left[nearest].at-want.at).Abs()) {
					nearest = i
				}
			}
			if nearest >= 0 {
				result.found++
				result.latest = max(result.latest, left[nearest].at-want.at)
				left = slices.Delete(left, nearest, nearest+1)
			}
			if nearest >= 0 || inTime(want) {
				result.expected++
			}
		}
		for _, got := range left {
			if inTime(got) {
				result.extra++
			}
		}
	}
	return result
}

func (a agreement) same() bool {
	return float64(a.found) >= 0.95*float64(a.expected) && a.latest <= keyframeInterval && a.extra == 0 &&
		math.Abs(a.compliance) <= 2
}

// cells are those of a row of the report.
func (a agreement) cells() string {
	verdict := "**no**"
	if a.same() {
		verdict = "yes"
	}
	return fmt.Sprintf("%d of %d | %.1f | %d | %+.1f | %s",
		a.found, a.expected, a.latest.Seconds(), a.extra, a.compliance, verdict)
}
