package pipeline

import (
	"slices"
	"sync"
	"time"

	"hivis/capture"
)

const (
	// A camera that gets fewer frames a second than this, over starvedAfter, because of decoding, sheds that.
	leastFPS     = 2
	starvedAfter = 4 * time.Second

	// The wait between two cameras' returns to the full rate doubles each time that a return overloads the box again.
	shortestReturnWait, longestReturnWait = 4 * time.Second, 2 * time.Minute
	returnOnTrial                         = 15 * time.Second
	// A camera that has just returned is judged sooner, so that it sheds again before it has starved the others.
	starvedOnTrialAfter = 1500 * time.Millisecond
)

// Overload lets the cameras that have shed their decoding return to the full rate one at a time, for as long as the box
// has room. It is safe for concurrent use, and ready at its zero value.
type Overload struct {
	mu         sync.Mutex
	waiting    []*Camera // the one that shed first comes first
	wait       time.Duration
	lastChange time.Time // when a camera last shed or returned
	returned   bool      // that was a return
	lastDrop   time.Time // when any camera last dropped a turn
}

func (o *Overload) noteDrop(now time.Time) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.lastDrop = now
}

func (o *Overload) shed(c *Camera, now time.Time) {
	o.mu.Lock()
	defer o.mu.Unlock()
	switch {
	case o.returned && now.Sub(o.lastChange) < returnOnTrial:
		o.wait = min(2*o.wait, longestReturnWait)
	case len(o.waiting) == 0:
		o.wait = shortestReturnWait
	}
	o.waiting = append(o.waiting, c)
	o.lastChange, o.returned = now, false
}

// tryReturn reports whether it is a camera's turn to return. A box with a slow detector never stops dropping turns, so
// after the longest wait a camera returns in spite of that.
func (o *Overload) tryReturn(c *Camera, now time.Time) bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	waited := now.Sub(o.lastChange)
	hasRoom := waited >= o.wait && now.Sub(o.lastDrop) >= shortestReturnWait
	if slices.Index(o.waiting, c) != 0 || (!hasRoom && waited < longestReturnWait) {
		return false
	}
	if o.returned { // the one before has gone well
		o.wait = max(o.wait/2, shortestReturnWait)
	}
	o.waiting = slices.Delete(o.waiting, 0, 1)
	o.lastChange, o.returned = now, true
	return true
}

// leave takes a camera out of the queue, so that one that has stopped holds up no other.
func (o *Overload) leave(c *Camera) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.waiting = slices.DeleteFunc(o.waiting, func(other *Camera) bool { return other == c })
}

// Shedding reports whether the camera decodes only its keyframes because the box is overloaded.
func (c *Camera) Shedding() bool { return state(c.state.Load()) == shedding }

// progress is a camera's totals at one time.
type progress struct {
	at     time.Time
	stats  Stats
	source capture.Status
}

// starvedSince reports whether decoding has kept the camera from its rate since an earlier time. A slow camera, a
// sleeping one and a slow detector all give few frames too, and gain nothing from less decoding.
func (p progress) starvedSince(before progress, interval time.Duration) bool {
	elapsed := p.at.Sub(before.at)
	fps := float64(p.stats.Analysed-before.stats.Analysed) / elapsed.Seconds()
	// A decoder that gets no core at all is taken for a broken one, and its camera goes offline.
	behind := p.stats.Dropped > before.stats.Dropped || !p.source.Online || !before.source.Online
	fallsShort := behind && fps < min(leastFPS, 0.75/interval.Seconds())
	decoderBusy := p.source.DecodeTime-before.source.DecodeTime > elapsed/2
	return fallsShort && decoderBusy && (p.source.CanSleep || before.source.CanSleep)
}

// checkLoad sheds the camera's decoding if that starves analysis, and ends that when its turn has come.
func (l *loop) checkLoad() {
	now := progress{time.Now(), l.Stats(), l.frames.Status()}
	judgedOver := starvedAfter
	if now.at.Sub(l.returnedAt) < returnOnTrial {
		judgedOver = starvedOnTrialAfter
	}
	switch {
	case l.attention.state == shedding:
		if l.Overload.tryReturn(l.Camera, now.at) {
			l.attention.reset(starting)
			l.returnedAt = now.at
		}
	case l.progress.at.IsZero():
	case now.at.Sub(l.progress.at) < judgedOver:
		return
	case now.starvedSince(l.progress, l.schedule.period):
		l.Overload.shed(l.Camera, now.at)
		l.attention.reset(shedding)
	}
	l.progress = now
}
