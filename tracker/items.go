package tracker

import (
	"maps"
	"slices"
	"time"

	"hivis/vision"
)

// A look with this chance of background shows nothing of an item, as when a head is behind a beam.
const unseenAt = 0.5

// Item is an item of PPE on which each track gets a verdict.
type Item struct {
	Name      string
	Part      vision.Part
	MinHeight float32 // in pixels; a smaller person is not judged
}

// itemState is what is known of one item of one track.
type itemState struct {
	lookHistory
	lookQuality float64       // of a look in this frame
	touching    bool          // the track overlaps someone with the other verdict in this frame
	restUntil   time.Duration // after a look that showed nothing, no other is due until then
	sharpUntil  time.Duration // likewise, after a clear look from a sharper picture
}

// item returns the state of one of the track's items, which is empty at first.
func (k *track) item(name string) *itemState {
	if k.items[name] == nil {
		k.items[name] = &itemState{lookHistory: lookHistory{item: name}}
	}
	return k.items[name]
}

// vest is the item whose looks take in the whole person, and so also tell a person from a thing.
func (k *track) vest() *itemState { return k.item(vision.VestItem) }

func (k *track) hasAnyVerdict() bool {
	for _, state := range k.items {
		if state.hasVerdict() {
			return true
		}
	}
	return false
}

// touchesAnother reports an overlap with someone who has the other verdict on an item. Two who touch must part clearly,
// or the jitter of their boxes would let crops through that show both.
func (t *Tracker) touchesAnother(k *track, item string) bool {
	const meetAt, partAt = 0.2, 0.1 // IoU
	mine := k.item(item)
	return mine.hasVerdict() && slices.ContainsFunc(t.tracks, func(other *track) bool {
		theirs := other.item(item)
		if !theirs.hasVerdict() || mine.verdict == theirs.verdict {
			return false
		}
		overlap := other.motion.box().IoU(k.last.Box)
		return overlap > meetAt || (overlap > partAt && (mine.touching || theirs.touching))
	})
}

// SetOtherItems says which items besides the vest are judged, from the next Update. The verdicts on others are dropped.
func (t *Tracker) SetOtherItems(items []Item) {
	vest := Item{Name: vision.VestItem, Part: vision.Body, MinHeight: t.options.MinHeight}
	t.items = append([]Item{vest}, items...)
	for _, k := range t.tracks {
		maps.DeleteFunc(k.items, func(name string, _ *itemState) bool {
			_, judged := t.Item(name)
			return !judged
		})
	}
}

// Item returns one of the items that are judged.
func (t *Tracker) Item(name string) (item Item, judged bool) {
	if i := slices.IndexFunc(t.items, func(item Item) bool { return item.Name == name }); i >= 0 {
		return t.items[i], true
	}
	return Item{}, false
}

// Due is DueFor the vest.
func (t *Tracker) Due() (ids []int, boxes []vision.Box) { return t.DueFor(vision.VestItem) }

// DueFor returns the tracks that want a look from an item's classifier in this frame, and their whole boxes.
func (t *Tracker) DueFor(name string) (ids []int, boxes []vision.Box) {
	item, judged := t.Item(name)
	if !judged {
		return nil, nil
	}
	visible := t.visible()
	all := boxesOf(visible)
	for i, k := range visible {
		state := k.item(name)
		if state != k.vest() && (t.now < state.restUntil || !t.isPerson(k)) {
			continue
		}
		// A crop that shows two touching people would pass one's verdict to the other.
		due := !state.touching && (t.now >= state.sharpUntil || state.crossed) && state.due(t.now, t.interval)
		if due && item.Judgeable(all, i, t.width, t.height) {
			ids, boxes = append(ids, k.id), append(boxes, k.last.Box)
		}
	}
	return ids, boxes
}

// Observe adds a look at a track's vest in this frame.
func (t *Tracker) Observe(id int, look vision.Look) { t.ObserveAt(t.now, id, look) }

// ObserveAt is ObserveItem for the vest. It also keeps the look's labels.
func (t *Tracker) ObserveAt(at time.Duration, id int, look vision.Look) {
	if k := t.observe(vision.VestItem, at, id, look.Chances()); k != nil {
		k.labels = look.Labels
	}
}

// ObserveItem adds a look at a track in the frame of the given time, which may have passed while the classifier worked.
// A track's looks must come in order. A look is dropped if it took too long, or if the track may since have passed to
// another person.
func (t *Tracker) ObserveItem(item string, at time.Duration, id int, look vision.Chances) {
	t.observe(item, at, id, look)
}

// observe returns the track, or nil if the look was dropped.
func (t *Tracker) observe(item string, at time.Duration, id int, look vision.Chances) *track {
	delay := t.now - at
	_, judged := t.Item(item)
	i := slices.IndexFunc(t.tracks, func(k *track) bool { return k.id == id })
	if !judged || i < 0 || delay < 0 || delay > LookLimit+t.interval {
		return nil
	}
	k := t.tracks[i]
	state := k.item(item)
	if state.crossed && state.renewed > at {
		return nil
	}
	// For the vest, background means that this is no person, which counts. For another item it is no vote either way.
	if state != k.vest() && look.Background >= unseenAt {
		state.restUntil = at + recheck/2
		return nil
	}
	if first := t.clearFirstLook(k, state); first != vision.Unknown && first == clearVerdict(item, look) &&
		at-state.last >= leastSpanOfLooks {
		state.looks = minLooks - 1
	}
	state.add(at, look, state.lookQuality)
	state.delay = delay
	return k
}
