package align

import (
	"slices"
	"time"

	"hivis/vision"
)

// MaxSkew is how far the two streams may be out of step, either way.
const MaxSkew = 1600 * time.Millisecond

const (
	skewStep  = 80 * time.Millisecond
	skewCount = int(2*MaxSkew/skewStep) + 1

	historyLength = 10 * time.Second
	// A track is moved on at its speed for no longer than this.
	longestGuess = 500 * time.Millisecond
	// The skew is learnt only from frames that are no further apart than this.
	longestGap = 1100 * time.Millisecond
)

// Timing pairs the people in a keyframe of the detail stream with tracks. All boxes are in the tracked stream's
// pixels, and all times are those of arrival. It is ready to use at its zero value.
type Timing struct {
	history []moment           // oldest first
	overlap [skewCount]float32 // how well the boxes have lately agreed, at each skew
	lessons int
	agreed  agreement
}

type moment struct {
	at     time.Time
	people []vision.Person
}

// Note takes the people of the next tracked frame.
func (t *Timing) Note(at time.Time, people []vision.Person) {
	t.history = slices.DeleteFunc(t.history, func(m moment) bool { return at.Sub(m.at) > historyLength })
	t.history = append(t.history, moment{at, people})
}

// Skew is how much later than in the detail stream an event arrives in the tracked one. Known is false until walkers in
// two keyframes have shown it.
func (t *Timing) Skew() (skew time.Duration, known bool) {
	// A smaller skew wins unless a larger is clearly better.
	const costOfSecond = 0.02
	var best float32
	for i, overlap := range t.overlap {
		if score := overlap * float32(1-costOfSecond*skewAt(i).Abs().Seconds()); score > best {
			best, skew = score, skewAt(i)
		}
	}
	return skew, t.lessons >= 2
}

// OutOfStep reports whether the detail stream's keyframes have lately shown few of the walkers at any one skew.
func (t *Timing) OutOfStep() bool { return t.agreed.lost }

// Reconnect forgets how well the streams have agreed, which says nothing of a new connection.
func (t *Timing) Reconnect() { t.agreed = agreement{} }

func skewAt(index int) time.Duration { return time.Duration(index)*skewStep - MaxSkew }

// Learn takes the people of a keyframe, and the part of the view that it shows. Call it once the tracked frames have
// reached MaxSkew past it.
func (t *Timing) Learn(at time.Time, boxes []vision.Box, shown vision.Box) {
	const memory = 0.9 // for each keyframe
	// A track that began or ended meanwhile would favour the skews at which it is there.
	first, _ := t.peopleAt(at.Add(-MaxSkew))
	last, _ := t.peopleAt(at.Add(MaxSkew))
	walks := map[int]bool{} // it has the tracks that last throughout
	for _, before := range first {
		if i := slices.IndexFunc(last, func(p vision.Person) bool { return p.Track == before.Track }); i >= 0 {
			walks[before.Track] = before.Box.IoU(last[i].Box) == 0
		}
	}
	isBrief := func(p vision.Person) bool {
		_, lasts := walks[p.Track]
		return !lasts
	}
	var overlap [skewCount]float32
	for i := range overlap {
		people, apart := t.peopleAt(at.Add(skewAt(i)))
		if apart > longestGap/2 {
			return
		}
		people = slices.DeleteFunc(people, isBrief)
		for _, box := range boxes {
			_, best, _ := nearest(people, box)
			overlap[i] += best
		}
	}
	// This comes first, since a single keyframe fits some skew by chance.
	t.checkWalkers(at, boxes, func(p vision.Person) bool { return walks[p.Track] && p.Box.Intersect(shown) == p.Box })
	if slices.Max(overlap[:])-slices.Min(overlap[:]) < leastOverlap { // people who stand still fit any skew
		return
	}
	t.lessons++
	for i := range overlap {
		t.overlap[i] = memory*t.overlap[i] + overlap[i]
	}
}

// checkWalkers notes how many of the tracks that a keyframe should show are in it, at the skew learnt so far.
func (t *Timing) checkWalkers(at time.Time, boxes []vision.Box, expected func(vision.Person) bool) {
	skew, _ := t.Skew()
	people, _ := t.peopleAt(at.Add(skew))
	var walkers, found float32
	for _, p := range people {
		if !expected(p) {
			continue
		}
		walkers++
		if slices.ContainsFunc(boxes, func(box vision.Box) bool { return box.IoU(p.Box) >= leastOverlap }) {
			found++
		}
	}
	if walkers > 0 {
		t.agreed.add(found / walkers)
	}
}

// A box belongs to a track that it overlaps by leastOverlap, if no other comes within leastLead of that.
const leastOverlap, leastLead = 0.4, 0.2

// Pair returns the track of each box of a keyframe, or 0 where that is not certain.
func (t *Timing) Pair(at time.Time, boxes []vision.Box) []int {
	skew, _ := t.Skew()
	people, _ := t.peopleAt(at.Add(skew))
	tracks := make([]int, len(boxes))
	claims := map[int]int{}
	for i, box := range boxes {
		if track, best, second := nearest(people, box); best >= leastOverlap && best-second >= leastLead {
			tracks[i] = track
			claims[track]++
		}
	}
	for i, track := range tracks {
		if claims[track] > 1 {
			tracks[i] = 0
		}
	}
	return tracks
}

// peopleAt returns where the tracks were at a time, and how far the frame that tells it is from that time.
func (t *Timing) peopleAt(at time.Time) (people []vision.Person, apart time.Duration) {
	if len(t.history) == 0 {
		return nil, historyLength
	}
	closest := slices.MinFunc(t.history, func(a, b moment) int { return int(a.at.Sub(at).Abs() - b.at.Sub(at).Abs()) })
	elapsed := at.Sub(closest.at)
	for _, person := range closest.people {
		person.Box = person.BoxAfter(min(max(elapsed, -longestGuess), longestGuess))
		people = append(people, person)
	}
	return people, elapsed.Abs()
}

// nearest returns the track that overlaps a box most, that overlap, and the next best.
func nearest(people []vision.Person, box vision.Box) (track int, best, second float32) {
	for _, person := range people {
		if overlap := person.Box.IoU(box); overlap > best {
			track, best, second = person.Track, overlap, best
		} else {
			second = max(second, overlap)
		}
	}
	return track, best, second
}
