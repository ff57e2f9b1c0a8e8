//go:build outcomes

package speed

import (
	"fmt"
	"slices"
	"testing"
	"time"
)

// TestOutcomes compares each scene's adaptive camera with one that analyses every frame of the main stream. It is a
// test only because a benchmark cannot have a fake clock.
func TestOutcomes(t *testing.T) {
	const row = "| %s | %s |\n"
	report := "\n### Outcomes, on a fake clock\n\n" +
		"| scene | incidents found | latest, s | extra | compliance, points | same outcome |\n|---|---|---|---|---|---|\n"
	references := map[string]outcome{}
	for _, s := range scenes {
		every := references[s.reference]
		if s.reference == "" {
			every = s.atEachPhase(t, "sleep = false")
			references[s.name] = every
		}
		if raised := len(slices.Concat(every.alerts...)); (raised == 0) != (s.name == "compliant") {
			t.Errorf("%s: every frame raises %d incidents, so this is not the scene that it is meant to be", s.title, raised)
		}
		adaptive := s.atEachPhase(t, "adaptive = true").against(every, s.length)
		if 2*adaptive.found < adaptive.expected { // far more than chance can cost
			t.Errorf("%s: an adaptive camera raises only %d of %d incidents", s.title, adaptive.found, adaptive.expected)
		}
		report += fmt.Sprintf(row, s.title, adaptive.cells())
		if s.name == "breach" { // tracks in a crowd depend on which pictures are analysed, and this shows by how much
			shifted := outcome{slices.Concat(every.alerts[1:], every.alerts[:1]), every.compliance}
			report += fmt.Sprintf(row, "The same, at every frame, 40 ms later", shifted.against(every, s.length).cells())
		}
	}
	fmt.Print(report)
}

// atEachPhase runs a scene five times, with the camera's turns on each of the five pictures in a period. The runs
// stand for five cameras in the outcome.
func (s scene) atEachPhase(t *testing.T, cameraKeys string) (all outcome) {
	const phases, picture = streamFPS / analysedFPS, time.Second / streamFPS
	for phase := range time.Duration(phases) {
		one := s.onFakeClock(t, cameraKeys, phase*picture+picture/4)
		all.alerts = append(all.alerts, one.alerts...)
		all.compliance += one.compliance / phases
	}
	return all
}
