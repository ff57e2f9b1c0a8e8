// Package readiness answers one question: could this zone raise its alert now? The rules, and so the reports, ask it at
// each step. Health, the page, MQTT and the metrics ask it about the present. It does no I/O, and has no clock.
package readiness

import (
	"time"

	"hivis/vision"
)

// Reason says why a zone cannot raise its alert.
type Reason string

// The reasons. docs/incidents.md explains each.
const (
	Ready Reason = "" // there is none

	Disarmed        Reason = "disarmed"
	OutsideSchedule Reason = "outside_schedule"
	Ignored         Reason = "ignored"
	Waived          Reason = "waived"

	ModelsLoading  Reason = "models_loading"
	DetectorFailed Reason = "detector_failed"
	Starting       Reason = "starting"
	CameraOffline  Reason = "camera_offline"
	Frozen         Reason = "frozen"
	Covered        Reason = "covered"
	Stalled        Reason = "stalled"
	TooSlow        Reason = "too_slow"

	// These hold up only one item of PPE.
	Infrared          Reason = "infrared"
	ClassifierFailed  Reason = "classifier_failed"
	ClassifierLoading Reason = "classifier_loading"
	ClassifierSlow    Reason = "classifier_slow" // its verdicts come so late that a breach may be over by then
)

// Deliberate reports whether somebody chose that the zone should not alert now. Its rule is then not in force.
func (r Reason) Deliberate() bool {
	return r == Disarmed || r == OutsideSchedule || r == Ignored || r == Waived
}

// Watched reports whether the people in the zone are followed, even if what they wear cannot be judged.
func (r Reason) Watched() bool { return r == Ready || r.OfItem() }

// OfItem reports whether the reason holds up only one item of PPE.
func (r Reason) OfItem() bool {
	return r == Infrared || r == ClassifierFailed || r == ClassifierLoading || r == ClassifierSlow
}

// Video is whether a camera gives pictures.
type Video int

// The states of a camera's video.
const (
	VideoAwaited Video = iota // the first picture has not been analysed yet
	VideoLost
	VideoArrives
)

// Models is the state of the models that rules need.
type Models struct {
	Loading        bool
	DetectorFailed bool
	// Items says why the classifier of an item of PPE is not ready, by item. One that is left out is ready.
	Items map[string]Reason
}

// Camera is what all the zones of a camera depend on.
type Camera struct {
	Disarmed bool
	Models   Models
	Video    Video
	Picture  vision.Condition
	Rate     Rate
	Silence  time.Duration // since the last analysed frame
}

// Zone is what the answer needs to know of a zone.
type Zone struct {
	OutsideSchedule bool
	Ignored         bool // it lies wholly in an ignore zone that is in force
	Waived          bool // it requires PPE, and lies wholly in a zone in force that waives it
	Dwell           time.Duration
}

// Check returns why a zone can raise no alert, whatever its items. Of several reasons, it returns the one that would
// remain if all those after it were fixed.
func Check(camera Camera, zone Zone) Reason {
	switch {
	case camera.Disarmed:
		return Disarmed
	case zone.OutsideSchedule:
		return OutsideSchedule
	case zone.Ignored:
		return Ignored
	case zone.Waived:
		return Waived
	}
	if reason := camera.WhyBlind(); reason != Ready {
		return reason
	}
	if camera.Rate.TooSlow() || camera.Rate.misses(zone.Dwell) {
		return TooSlow
	}
	return Ready
}

// WhyBlind returns why it is not known who is in view, or Ready if that is known.
func (c Camera) WhyBlind() Reason {
	switch {
	case c.Models.DetectorFailed:
		return DetectorFailed
	case c.Models.Loading:
		return ModelsLoading
	case c.Video == VideoAwaited:
		return Starting
	case c.Video == VideoLost:
		return CameraOffline
	case c.Picture == vision.Frozen:
		return Frozen
	case c.Picture == vision.Covered:
		return Covered
	case c.Silence > c.Rate.Grace():
		return Stalled
	}
	return Ready
}

// Item is what the answer needs to know of an item of PPE.
type Item struct {
	Name     string
	Infrared bool // it can be judged in a picture with no colour
}

// CheckItem returns why an item cannot be judged in a zone that passes Check.
func CheckItem(camera Camera, item Item) Reason {
	model := camera.Models.Items[item.Name]
	if camera.Picture == vision.Infrared && !item.Infrared && model != ClassifierFailed {
		return Infrared
	}
	return model
}
