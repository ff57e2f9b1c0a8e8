package pipeline

import (
	"slices"
	"time"

	"hivis/capture"
	"hivis/internal/config"
	"hivis/internal/incident/rules"
)

const (
	// How long a camera stays at its full rate after the last person, and after the last movement. Someone who is
	// hidden for longer is found by a replay when they come back.
	awakeAfterPeople = 1500 * time.Millisecond
	awakeAfterMotion = 700 * time.Millisecond
	// However still the view, an idle camera is searched this often.
	idleSearchInterval = 800 * time.Millisecond
	// An adaptive camera settles once everyone in view has complied for this long.
	settleAfter = 350 * time.Millisecond
	// A settled camera is searched this often if its source delivers every frame. Keyframes are all searched, but for
	// one that closely follows the last frame.
	settledSearchInterval, leastKeyframeGap = time.Second, 300 * time.Millisecond
	// Steady tracks go this long without a frame.
	coastLimit = 500 * time.Millisecond
	// The newest picture is usually at most this old.
	pictureAge = 50 * time.Millisecond
	// A frame that comes this long after the one before must give verdicts by itself.
	sparseInterval = 750 * time.Millisecond
	// After dropping a turn, a camera decodes in the background for this long.
	backgroundDecodingFor = time.Minute
)

// state is how much of a camera's video is decoded and searched.
//
//	state      demands    searches      goes to
//	starting   all        every frame   occupied or lingering, once a frame is analysed
//	occupied   all        every frame   lingering, when the last person has gone; settled
//	settled    keyframes  now and then  occupied, on any doubt; lingering, when the last person has gone
//	lingering  all        every frame   occupied; idle or asleep, at awakeUntil
//	idle       keyframes  now and then  occupied; lingering, on movement; asleep, when the source is
//	asleep     keyframes  every frame   occupied; lingering, on movement; idle, when the source wakes
//	alwaysOn   all        every frame   starting, when the settings allow sleep
//	shedding   keyframes  every frame   starting, when the box has room; overload.go enters it from any state
//
// An idle camera asks for keyframes only, but its source may go on decoding everything: for a viewer, or because the
// keyframes are too far apart. So may a settled one's.
type state int

const (
	starting  state = iota // no frame has been analysed since the start, or since an outage
	occupied               // someone was in the last analysed frame
	lingering              // nobody is in view, but there were people, movement or an open incident a moment ago
	idle                   // the view is empty and still, and the source delivers frames at the full rate
	asleep                 // the view is empty and still, and the source delivers little but keyframes
	alwaysOn               // the camera's settings do not allow sleep
	settled                // the camera is adaptive, and everyone in view complies
	shedding               // the box is overloaded, and decoding would starve analysis
)

// certainty is how much is known of the people in view. A camera that is not adaptive is always uncertain.
type certainty int

const (
	uncertain certainty = iota
	unsteady            // someone has just been found, and the next frame is needed for them alone
	steady              // the tracks need fewer frames, but someone is in breach or has no clear verdict
	compliant           // everyone wears what they need, as far as can be seen
)

// search is which regions of a frame the detector is given.
type search int

const (
	searchNothing search = iota // the frame is skipped
	searchView                  // the view that the settings name, whole or in closeups: see engine.Follower
)

// gap is what became of the video since the last analysed frame.
type gap int

const (
	noGap        gap = iota // every frame was analysed
	skippedGap              // frames were decoded, and skipped because nothing moved in them
	undecodedGap            // pictures were never examined, so anything may have happened in them
)

// catchUp is what must be done about a gap, before the frame that ends it goes to the tracker.
type catchUp int

const (
	nothingMissed   catchUp = iota
	assumeUnchanged         // the last result is taken to have held through the gap
	replayGap               // the pictures of the gap are decoded and analysed
)

// attention decides what a camera needs next: which packets are decoded, and which regions are searched. It is a state
// machine with no I/O and no clock, and its zero value is in the state starting.
//
// On each turn the loop calls demand, and then frameArrived. If the frame is searched, it calls detected and analysed.
type attention struct {
	state        state
	gap          gap
	awakeUntil   time.Time // when lingering ends
	lastAnalysed time.Time // the time of the last analysed frame
	lastDropped  time.Time // when the camera last fell behind and dropped a turn

	certainty      certainty     // after the last analysed frame
	dueIn          time.Duration // likewise
	compliantSince time.Time
	moved, guarded bool // as in arrival
}

// load is how busy the box is.
type load struct {
	onCPU   bool // the detector shares the cores with the decoders
	crowded bool // there are so many cameras that no core is ever free
}

// demand returns which packets the source should decode.
func (a *attention) demand(now time.Time, box load) capture.Demand {
	// Decoding on request does less work, but none of it while a frame is being analysed. A camera that falls behind
	// therefore decodes in the background for a while, if there is a core free for that.
	keepsUp := now.Sub(a.lastDropped) > backgroundDecodingFor
	return capture.Demand{
		KeyframesOnly:  a.needsOnlyKeyframes() && !a.guarded,
		IgnoreMovement: a.state == settled || a.state == shedding,
		EveryKeyframe:  a.state == shedding,
		OnRequest:      box.onCPU && (keepsUp || box.crowded),
	}
}

func (a *attention) needsOnlyKeyframes() bool {
	return a.resting() || a.state == settled || a.state == shedding
}

// coastsFor is how long after the last frame the next is needed. It is zero for the camera's full rate.
func (a *attention) coastsFor() time.Duration {
	switch {
	case !a.searchesChanges() || a.certainty == unsteady:
		return 0
	case a.dueIn > 0: // they may be gone soon after
		return min(a.dueIn+pictureAge, coastLimit)
	}
	return coastLimit
}

// searchesChanges reports whether it is enough to search where the next frame differs from the last.
func (a *attention) searchesChanges() bool {
	follows := a.state == occupied || a.state == settled || (a.state == lingering && !a.moved)
	return follows && a.certainty != uncertain && !a.guarded
}

// surveys reports whether everyone in a frame must be classified before it is followed.
func (a *attention) surveys(at time.Time) bool {
	return a.state == settled || (a.state == shedding && at.Sub(a.lastAnalysed) >= sparseInterval)
}

// resting reports whether the view is taken to be empty and still.
func (a *attention) resting() bool { return a.state == idle || a.state == asleep }

// wantsMotion reports whether movement in the next frame could change anything.
func (a *attention) wantsMotion() bool {
	return a.state == starting || a.state == lingering || a.resting()
}

// arrival is what is known of a frame before it is searched.
type arrival struct {
	at           time.Time
	moved        bool // something has moved since the frame before
	sourceAsleep bool // the source is decoding little but keyframes
	maySleep     bool // the camera's settings allow sleep
	viewed       bool // a viewer wants boxes

	guarded          bool // a keep-out zone must have every frame decoded, and checked for movement
	movedNearKeepOut bool
}

// frameArrived returns which regions of the frame to search.
func (a *attention) frameArrived(frame arrival) search {
	if a.state == shedding {
		return searchView
	}
	switch {
	case !frame.maySleep:
		a.reset(alwaysOn)
	case a.state == alwaysOn:
		a.reset(starting)
	case a.state == lingering && frame.at.After(a.awakeUntil), a.resting():
		a.rest(frame.sourceAsleep)
	}
	a.moved, a.guarded = frame.moved, frame.guarded
	if a.state == settled {
		return a.arrivedWhileSettled(frame)
	}
	if (frame.moved || frame.movedNearKeepOut) && (a.state == lingering || a.resting()) {
		a.linger(frame.at.Add(awakeAfterMotion))
	}
	if a.state == idle && frame.at.Sub(a.lastAnalysed) < idleSearchInterval {
		return searchNothing
	}
	return searchView
}

func (a *attention) arrivedWhileSettled(frame arrival) search {
	a.gap = undecodedGap
	pause := settledSearchInterval
	if frame.sourceAsleep {
		pause = leastKeyframeGap
	}
	if frame.at.Sub(a.lastAnalysed) < pause && !frame.viewed && !frame.movedNearKeepOut {
		return searchNothing
	}
	return searchView
}

// rest takes a frame that arrives while the view is taken to be empty and still.
func (a *attention) rest(sourceAsleep bool) {
	// A viewer may have woken the source since the last frame, but what it slept through is still undecoded.
	if sourceAsleep || a.state == asleep {
		a.gap = undecodedGap
	} else if a.gap == noGap {
		a.gap = skippedGap
	}
	if sourceAsleep {
		a.state = asleep
	} else {
		a.state = idle
	}
}

// detected returns what to do about the time since the last analysed frame. News says that this frame shows someone
// who was not in that one or, if the camera is settled, someone who may be in breach.
func (a *attention) detected(at time.Time, news bool) catchUp {
	switch {
	case a.gap == noGap:
		return nothingMissed
	case a.gap == undecodedGap && news:
		a.certainty = uncertain
		a.linger(at.Add(awakeAfterMotion)) // the tracker needs a second frame to confirm them
		return replayGap
	default:
		return assumeUnchanged
	}
}

// outcome is what the tracker and the rules made of a frame.
type outcome struct {
	at           time.Time
	anyoneInView bool
	incidentOpen bool
	dueIn        time.Duration // until the next incident is due; zero if none is
	certainty    certainty
}

// analysed takes the outcome of a frame, whether live or replayed.
func (a *attention) analysed(frame outcome) {
	a.lastAnalysed = frame.at
	a.gap = noGap
	if a.state == alwaysOn || a.state == shedding {
		return
	}
	if a.certainty != compliant {
		a.compliantSince = frame.at
	}
	a.certainty, a.dueIn = frame.certainty, frame.dueIn
	if frame.anyoneInView || a.state == starting {
		a.linger(frame.at.Add(awakeAfterPeople))
	}
	// An incident's person may show again for a moment. If that were missed, they would be taken to have left.
	if frame.incidentOpen {
		a.linger(frame.at.Add(awakeAfterMotion))
	}
	switch {
	case frame.anyoneInView && a.certainty == compliant && frame.at.Sub(a.compliantSince) >= settleAfter:
		a.state = settled
	case frame.anyoneInView:
		a.state = occupied
	case !frame.at.After(a.awakeUntil):
		a.state = lingering
	case a.state != asleep:
		a.state = idle
	}
}

// droppedTurn notes that the camera has fallen behind.
func (a *attention) droppedTurn(now time.Time) { a.lastDropped = now }

// wentBlind notes that the camera is offline, or that a frame could not be analysed. That makes no room on the box,
// so a camera that sheds goes on with that.
func (a *attention) wentBlind() {
	if a.state != shedding {
		a.reset(starting)
	}
}

// linger keeps the camera at its full rate until at least the given time.
func (a *attention) linger(until time.Time) {
	a.state = lingering
	if until.After(a.awakeUntil) {
		a.awakeUntil = until
	}
}

// reset forgets all that is known of the view.
func (a *attention) reset(to state) { *a = attention{state: to, lastDropped: a.lastDropped} }

// maySleep is false for a camera on which a visit shorter than a keyframe interval can be an incident. An adaptive
// camera watches the surroundings of its keep-out zones instead.
func maySleep(c *config.Camera) bool {
	needsEveryFrame := func(z config.Zone) bool {
		return (z.Rule == rules.KeepOut && !c.Adapts()) || (z.Rule == rules.VestRequired && hasShortDwell(z))
	}
	return c.Sleep && !tooShort(c.Dwell) && !slices.ContainsFunc(c.Zones, needsEveryFrame)
}

// guardsKeepOut reports a keep-out zone in which a visit between two keyframes would be an incident.
func guardsKeepOut(c *config.Camera) bool {
	return slices.ContainsFunc(c.Zones, func(z config.Zone) bool { return z.Rule == rules.KeepOut && hasShortDwell(z) })
}

func hasShortDwell(z config.Zone) bool { return z.Dwell != nil && tooShort(*z.Dwell) }

func tooShort(dwell config.Duration) bool { return time.Duration(dwell) < capture.KeyframeLimit }
