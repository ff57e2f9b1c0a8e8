package speed

import (
	"math"
	"slices"
	"testing"
	"time"

	"hivis/vision"
)

// As clips.sh makes them, in seconds.
const visitEvery, visitStart, visitCount = 6.3, 3.95, 18

func visitLength(visit int) float64 { return 2 / math.Pow(2, float64(visit%3)) }

// isVisitor reports whether a box is in the visits' window. Outside it stands a signpost that the detector takes for a
// person.
func isVisitor(box vision.Box) bool {
	return box.Intersect(vision.Box{X1: 750, Y1: 230, X2: 1350, Y2: 630}).Area() > box.Area()/2
}

// caught lists the visits during which someone was reported.
func caught(f figures) map[int]bool {
	visits := map[int]bool{}
	for _, r := range slices.Concat(f.results...) {
		at := float64(r.picture) / streamFPS
		visit := int(at / visitEvery)
		elapsed := at - float64(visit)*visitEvery - visitStart
		if slices.ContainsFunc(r.people, isVisitor) && elapsed >= 0 && elapsed < visitLength(visit)+0.1 {
			visits[visit] = true
		}
	}
	return visits
}

// empty compares sleeping cameras with a bare decode of the same streams.
func (m *benchmark) empty(b *testing.B) {
	empty := streams{url: "empty"}
	both := runTogether(b, "adaptive", m.half(), *window,
		entrant{empty, startFFmpeg}, entrant{empty, startHivis("adaptive = true")})
	decoding, hivis := both[0], both[1]
	m.table("An empty view")
	m.row("hivis, adaptive", hivis)
	m.printf("\nThat is %.2f of a bare decode.", hivis.cores/decoding.cores)
}

// visits counts the visits that sleeping cameras miss, against the same cameras kept awake. Together the cameras play
// the whole clip.
func (m *benchmark) visits(b *testing.B) {
	const cameras, share = 3, 41 * time.Second
	awake := caught(run(b, "awake", "visits", cameras, share, startHivis("sleep = false")))
	sleeping := run(b, "asleep", "visits", cameras, share, startHivis(""))
	asleep := caught(sleeping)
	m.printf("\n### Brief visits\n\n| visit | made | caught awake | of those, caught with sleep |\n|---|---|---|---|")
	for kind := range 3 {
		var seen, both int
		for visit := kind; visit < visitCount; visit += 3 {
			if awake[visit] {
				seen++
				if asleep[visit] {
					both++
				}
			}
		}
		m.printf("| %g s | %d | %d | %d |", visitLength(kind), visitCount/3, seen, both)
		if kind == 0 && len(asleep) > 0 && both < seen {
			b.Error("sleep missed someone who stayed for a keyframe interval")
		}
	}
	m.printf("\nWith sleep, the delay's p99 is %.0f ms.", sleeping.delay(0.99))
}
