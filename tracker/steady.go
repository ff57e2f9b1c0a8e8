package tracker

import (
	"slices"
	"time"

	"hivis/vision"
)

// leastSpanOfLooks is a little under the time from the first look to the third, at five frames a second.
const leastSpanOfLooks = 300 * time.Millisecond

// Steady reports whether the tracks could do without the next frame or two: nobody has just been found, and nobody is
// waiting for looks in quick succession to make a first verdict.
func (t *Tracker) Steady() bool {
	unconfirmed := func(k *track) bool {
		return !k.confirmed() && k.seen == t.now && k.bestScore >= t.options.MinScore && t.isPerson(k)
	}
	if slices.ContainsFunc(t.tracks, unconfirmed) {
		return false
	}
	visible := t.visible()
	boxes := boxesOf(visible)
	for i, k := range visible {
		for _, item := range t.items {
			state := k.item(item.Name)
			waiting := state.looks < minLooks && t.now >= max(state.restUntil, state.sharpUntil) &&
				t.clearFirstLook(k, state) == vision.Unknown
			if waiting && t.isPerson(k) && item.Judgeable(boxes, i, t.width, t.height) {
				return false
			}
		}
	}
	return true
}

// clearFirstLook returns what a track's only look at an item shows, if a second can make that its verdict.
func (t *Tracker) clearFirstLook(k *track, state *itemState) vision.Verdict {
	if !t.options.Coasts || state.looks != 1 || k.bestScore < t.options.MinScore {
		return vision.Unknown
	}
	return clearVerdict(state.item, vision.Chances{Worn: float32(state.worn), Missing: float32(state.missing)})
}

// InDoubt reports whether more frames could show that a track lacks an item. Either the last look has contradicted its
// verdict, or it has none, the item can be seen, and the looks so far do not clearly show it worn.
func (t *Tracker) InDoubt(id int, name string) bool {
	item, judged := t.Item(name)
	visible := t.visible()
	i := slices.IndexFunc(visible, func(k *track) bool { return k.id == id })
	if !judged || i < 0 {
		return false
	}
	state := visible[i].item(name)
	if state.hasVerdict() {
		return state.doubted
	}
	unseen := t.now < state.restUntil
	seemsWorn := state.looks > 0 && state.worn >= ClearAt*(state.worn+state.missing)
	return !unseen && !seemsWorn && !t.Idle(id) && item.Judgeable(boxesOf(visible), i, t.width, t.height)
}

// UnchangedFor reports whether the pixels of a box have stayed the same for a time, up to the frame last given to See.
func (t *Tracker) UnchangedFor(box vision.Box, length time.Duration) bool {
	return t.background.Started() && t.background.UnchangedSince(box, max(t.background.Clock()-length, 0))
}

// Boxes returns the place and speed of each confirmed track in this frame, whether or not it is taken for a person.
func (t *Tracker) Boxes() (tracks []vision.Person) {
	for _, k := range t.visible() {
		person := vision.Person{Track: k.id, Box: k.box(t.width, t.height)}
		person.VX, person.VY = k.motion.velocity()
		tracks = append(tracks, person)
	}
	return tracks
}
