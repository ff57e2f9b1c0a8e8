package align

// agreement tells whether the detail stream shows walkers where the tracked one has them. It does not if it is frozen,
// or further out of step than MaxSkew. It is ready to use at its zero value.
type agreement struct {
	share     float32 // a running mean of the walkers who were found
	keyframes int
	lost      bool
}

// add takes the share of the walkers whom one keyframe shows.
func (a *agreement) add(share float32) {
	const memory, leastKeyframes = 10, 8
	// The detector misses some walkers, and in a crowd others match by chance. The gap keeps the answer from flapping.
	const lostBelow, regainedAt = 0.25, 0.5
	a.keyframes = min(a.keyframes+1, memory)
	a.share += (share - a.share) / float32(a.keyframes)
	switch {
	case a.share >= regainedAt:
		a.lost = false
	case a.share < lostBelow && a.keyframes >= leastKeyframes:
		a.lost = true
	}
}
