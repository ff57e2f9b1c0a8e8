package config

// The values of a camera's evidence key, from the least kept to the most.
const (
	EvidenceNone     = "none"
	EvidenceSnapshot = "snapshot"
	EvidenceClip     = "clip" // and a snapshot
)

// The values of a camera's blur key.
const (
	BlurNone   = "none"
	BlurHeads  = "heads"
	BlurPeople = "people"
)

// KeepsSnapshots reports whether the camera's incidents get a snapshot, a thumbnail and a crop.
func (c Camera) KeepsSnapshots() bool { return c.Video && c.Evidence != EvidenceNone }

// KeepsClips reports whether the camera's incidents also get a clip.
func (c Camera) KeepsClips() bool { return c.KeepsSnapshots() && c.Evidence != EvidenceSnapshot }

// Blurs reports whether heads or whole people are blurred in every picture of the camera.
func (c Camera) Blurs() bool { return c.Blur == BlurHeads || c.Blur == BlurPeople }

// Adapts reports whether the camera may look less often while people are in view. One that blurs its video may not,
// since the blur must know where everyone is in every frame.
func (c Camera) Adapts() bool { return c.Adaptive && (!c.Blurs() || !c.Video) }

func (l *loader) checkEvidence(at key, camera Camera) {
	l.checkChoice(at.with("evidence"), camera.Evidence, EvidenceNone, EvidenceSnapshot, EvidenceClip)
	l.checkChoice(at.with("blur"), camera.Blur, BlurNone, BlurHeads, BlurPeople)
}
