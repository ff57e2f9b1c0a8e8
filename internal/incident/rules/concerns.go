package rules

import (
	"math"
	"slices"
	"time"

	"hivis/vision"
)

// keepOutMargin is how far around a keep-out zone someone counts as near it, in their own heights. It is what a brisk
// walk covers between two keyframes.
const keepOutMargin = 2

// AnyBreach reports whether anyone's breach has begun and not ended, whether or not it has raised an incident yet.
func (r *Rules) AnyBreach() bool {
	return slices.ContainsFunc(r.zones, func(z *zoneState) bool {
		return slices.ContainsFunc(z.episodes, func(e *episode) bool { return e.active })
	})
}

// NextDue returns how long it is until the first of those who are in breach now raises an incident, if they stay so. It
// is zero if nobody is waiting for that.
func (r *Rules) NextDue() (soonest time.Duration) {
	for _, z := range r.zones {
		for _, e := range z.episodes {
			wait := max(z.Dwell-e.timeInBreach, e.cooldownUntil-r.now.At)
			if e.active && e.incident == nil && e.lastBreach == r.now.At && (soonest == 0 || wait < soonest) {
				soonest = wait
			}
		}
	}
	return soonest
}

// Required lists the items that the zones in force ask of someone in a frame, as of the last step.
func (r *Rules) Required(person vision.Box, frame *vision.Frame) (items []string) {
	at := positionIn(frame, person)
	if r.options.ignores(at, r.now.Wall) {
		return nil
	}
	for _, z := range r.zones {
		if z.inForce() && z.appliesAt(at) {
			items = append(items, z.items()...)
		}
	}
	return items
}

// NearKeepOut reports whether someone in a frame is in or near a keep-out zone that is in force, as of the last step.
func (r *Rules) NearKeepOut(person vision.Box, frame *vision.Frame) bool {
	at := positionIn(frame, person)
	return slices.ContainsFunc(r.zones, func(z *zoneState) bool {
		return z.Rule == KeepOut && z.inForce() &&
			(z.contains(at) || distanceToEdge(z.Polygon, at, frame) <= keepOutMargin*float64(at.size))
	})
}

func (z *zoneState) inForce() bool {
	camera := z.rules.camera
	camera.Disarmed = z.rules.disarmed
	return !z.check(camera, z.rules.now.Wall).Deliberate()
}

func positionIn(frame *vision.Frame, person vision.Box) position {
	return positionOf(vision.Person{Box: person}, vision.Result{Width: frame.Width, Height: frame.Height})
}

// distanceToEdge is in the frame's pixels.
func distanceToEdge(polygon vision.Polygon, at position, frame *vision.Frame) float64 {
	fromPosition := func(corner [2]float32) (x, y float64) {
		return float64((corner[0] - at.x) * float32(frame.Width)), float64((corner[1] - at.y) * float32(frame.Height))
	}
	least := math.Inf(1)
	for i, corner := range polygon {
		x, y := fromPosition(corner)
		nextX, nextY := fromPosition(polygon[(i+1)%len(polygon)])
		dx, dy := nextX-x, nextY-y
		along := 0.0 // the share of the edge at which it comes nearest
		if length := dx*dx + dy*dy; length > 0 {
			along = min(max(-(x*dx+y*dy)/length, 0), 1)
		}
		least = min(least, math.Hypot(x+along*dx, y+along*dy))
	}
	return least
}
