package cameras

import (
	"sync/atomic"

	"hivis/internal/pipeline"
)

// Camera is a camera of a Set: its pipeline, with the counts that the daemon keeps of it.
type Camera struct {
	*pipeline.Camera
	Rates     Rates
	Incidents IncidentCounts

	running atomic.Bool
	removed atomic.Bool
	stop    func() // guarded by the Set's mutex
}

// Running reports whether the camera has been started, and not yet stopped.
func (c *Camera) Running() bool { return c.running.Load() }

// Removed reports whether a reload has removed the camera, or replaced it with one that has new settings. It is true
// from before the camera is told to stop.
func (c *Camera) Removed() bool { return c.removed.Load() }

// Analysing reports whether one of the camera's streams gives frames, and the last one gave a result.
func (c *Camera) Analysing() bool { return (c.Status().Online || c.StandsIn()) && c.Watching() }
