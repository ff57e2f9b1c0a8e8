package rules

import (
	"cmp"
	"slices"
	"time"

	"hivis/internal/config"
	"hivis/internal/config/schedule"
	"hivis/internal/health/readiness"
	"hivis/internal/incident"
	"hivis/vision"
)

// Readiness says of each zone whether it could raise its alert, with the camera in the given state.
func (o Options) Readiness(camera readiness.Camera, wall time.Time) readiness.Answer {
	answer := readiness.Answer{Camera: camera}
	for _, z := range o.Zones {
		reason := z.check(camera, wall)
		zone := readiness.ZoneAnswer{
			Name: z.Name, Rule: z.Rule, Trial: z.Trial, InForce: !reason.Deliberate(), Reason: reason,
		}
		vestAlone := slices.Equal(z.items(), []string{vision.VestItem})
		for _, item := range z.items() {
			ofItem := cmp.Or(reason, o.checkItem(camera, item))
			zone.Reason = cmp.Or(zone.Reason, ofItem)
			if !vestAlone {
				zone.Items = append(zone.Items, readiness.ItemAnswer{Item: item, Reason: ofItem})
			}
		}
		answer.Zones = append(answer.Zones, zone)
	}
	return answer
}

func (o Options) checkItem(camera readiness.Camera, name string) readiness.Reason {
	item, _ := o.PPE.Find(name)
	return readiness.CheckItem(camera, readiness.Item{Name: name, Infrared: item.Infrared})
}

// check returns why the zone can raise no alert, whatever its items.
func (z Zone) check(camera readiness.Camera, wall time.Time) readiness.Reason {
	outsideSchedule := !z.Schedule.Covers(wall)
	if !config.RaisesIncidents(z.Rule) { // it has no alert to raise, and applies to a disarmed camera too
		if outsideSchedule {
			return readiness.OutsideSchedule
		}
		return readiness.Ready
	}
	inForce := func(s schedule.Schedule) bool { return s.Covers(wall) }
	return readiness.Check(camera, readiness.Zone{
		OutsideSchedule: outsideSchedule,
		Ignored:         slices.ContainsFunc(z.ignoredDuring, inForce),
		Waived:          slices.ContainsFunc(z.waivedDuring, inForce),
		Dwell:           z.Dwell,
	})
}

// Camera returns the camera's state as of the last step.
func (r *Rules) Camera() readiness.Camera { return r.camera }

// SetModels gives the state of the models, from the next step.
func (r *Rules) SetModels(models readiness.Models) { r.models = models }

// zonesInForce checks every zone against the camera's state since the step before. It returns those that are in force,
// and ends the incidents of the others.
func (r *Rules) zonesInForce(camera readiness.Camera) (steps []zoneStep) {
	camera.Disarmed = r.disarmed
	for _, z := range r.zones {
		if reason := z.check(camera, r.now.Wall); !reason.Deliberate() {
			steps = append(steps, zoneStep{zone: z, camera: camera, reason: reason})
		} else {
			z.endAll(incident.Disarmed)
		}
	}
	return steps
}
