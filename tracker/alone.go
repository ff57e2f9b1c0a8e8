package tracker

import (
	"cmp"
	"slices"
	"time"

	"hivis/vision"
)

// ClearAt is the chance from which a look is trusted by itself, where the next one is a keyframe away.
const ClearAt = 0.8

const (
	// ordinaryLookHeight is the height in pixels from which ordinary looks may overrule a sharp one.
	ordinaryLookHeight = 64
	longestRest        = 3 * time.Second // of a track's ordinary looks, after a sharp one
)

// Candidate is a detection that is worth a look, in a frame that comes long after the one before.
type Candidate struct {
	vision.Detection
	// Unlikely marks one that may well be no person: it is faint, or stands where a thing has always stood.
	Unlikely bool
}

// Candidates picks from a frame's detections. Call it after See, and before Update.
func (t *Tracker) Candidates(detections []vision.Detection) (candidates []Candidate) {
	var confident []vision.Box
	for _, d := range detections {
		if d.Score >= t.options.MinScore && d.Box.Area() > 0 {
			isThing := func(k *track) bool {
				return k.last.Box.IoU(d.Box) > 0.5 && (!t.isPerson(k) || t.Idle(k.id))
			}
			candidates = append(candidates, Candidate{d, slices.ContainsFunc(t.tracks, isThing)})
			confident = append(confident, d.Box)
		}
	}
	if t.options.MinMovingScore == 0 || !t.background.Started() {
		return candidates
	}
	for _, d := range detections {
		faint := d.Score < t.options.MinScore && d.Score >= t.options.MinMovingScore && d.Box.Area() > 0
		if faint && t.background.Foreground(d.Box, confident) >= leastForeground && !t.isFixture(d.Box) {
			candidates = append(candidates, Candidate{d, true})
		}
	}
	return candidates
}

// ObserveAlone adds a look at a detection of the last Update, in a frame that came long after the one before. If the
// look is clear, it gives a verdict at once.
func (t *Tracker) ObserveAlone(item string, detected vision.Box, look vision.Chances) {
	i := slices.IndexFunc(t.tracks, func(k *track) bool { return k.seen == t.now && k.last.Box == detected })
	if _, judged := t.Item(item); !judged || i < 0 {
		return
	}
	k := t.tracks[i]
	if state := k.item(item); t.now >= state.sharpUntil && showsItem(item, look) {
		// A track that is not confirmed yet has not been rated.
		state.addAlone(t.now, look, cmp.Or(state.lookQuality, qualityOf(k.last, 0, 0)), true)
	}
}

// ObserveSharp adds a recent look at a track from a sharper picture of the same view, of which the next is expected
// after the interval. If the look is clear it gives a verdict at once, and the track needs no other until the next.
func (t *Tracker) ObserveSharp(item string, id int, look vision.Chances, interval time.Duration) {
	i := slices.IndexFunc(t.tracks, func(k *track) bool { return k.id == id })
	if _, judged := t.Item(item); !judged || i < 0 {
		return
	}
	k := t.tracks[i]
	state := k.item(item)
	if state.touching || !showsItem(item, look) {
		return
	}
	small := k.last.Box.Height() < ordinaryLookHeight
	state.addAlone(t.now, look, 1, small)
	state.delay = min(interval, LookLimit) / 2 // so that the verdict lasts until the next sharp look
	if single := clearVerdict(item, look); single != vision.Unknown && (single == state.verdict || small) {
		state.sharpUntil = t.now + min(interval+recheck, longestRest)
	}
}

// showsItem reports whether a look says anything of an item. For the vest, background says that this is no person.
func showsItem(item string, look vision.Chances) bool {
	return item == vision.VestItem || look.Background < unseenAt
}

func clearVerdict(item string, look vision.Chances) vision.Verdict {
	switch {
	case look.Worn >= ClearAt:
		return vision.Worn(item)
	case look.Missing >= ClearAt:
		return vision.Missing(item)
	}
	return vision.Unknown
}

// addAlone takes a look that no other will follow soon. A clear one makes a verdict where there is none. If it
// contradicts the verdict and may overrule it, it leaves none, since either it is wrong or this is another person.
func (h *lookHistory) addAlone(now time.Duration, look vision.Chances, quality float64, overrules bool) {
	single := clearVerdict(h.item, look)
	switch {
	case single == vision.Unknown:
	case !h.hasVerdict():
		*h = lookHistory{item: h.item, looks: minLooks - 1, quality: quality}
		h.worn, h.missing = float64(look.Worn), float64(look.Missing)
	case single != h.verdict && overrules:
		*h = lookHistory{item: h.item}
	}
	h.add(now, look, quality)
}
