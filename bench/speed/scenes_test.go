package speed

import (
	"testing"
	"time"
)

// The footage has nobody in a vest. With the classifier's labels swapped, its people comply and the visitor does not.
const swappedLabels = `labels = ["background", "vest", "no_vest"]`

// scene is footage on which hivis saves work in some way.
type scene struct {
	name, title string
	streams     streams
	length      time.Duration // of its clip
	compliant   bool
	reference   string // the scene whose run at every frame this one shares, if it has none of its own
}

const busyLength = 30 * time.Second

var scenes = []scene{
	{name: "breach", title: "Everyone in breach", streams: streams{url: "busy"}, length: busyLength},
	{
		name: "two", title: "The same, with two streams", streams: streams{url: "sub", detail: "busy"},
		length: busyLength, reference: "breach",
	},
	{name: "compliant", title: "Everyone compliant", streams: streams{url: "busy"}, length: busyLength, compliant: true},
	{
		name: "visited", title: "One in breach walks in", streams: streams{url: "visited"},
		length: busyLength, compliant: true,
	},
	{name: "quiet", title: "People in view a tenth of the time", streams: streams{url: "quiet"}, length: time.Minute},
}

// window is at least once through the clip.
func (s scene) window() time.Duration { return max(*window, s.length) }

func (s scene) classifierKeys() string {
	if s.compliant {
		return swappedLabels
	}
	return ""
}

func (s scene) run(b *testing.B, name string, cameras int, setup hivisSetup) figures {
	setup.classifierKeys = s.classifierKeys()
	return runOn(b, name, s.streams, cameras, s.window(), setup.start)
}

// scenes runs an adaptive hivis on each scene. It compares its cost with the peer's, and its outcome with that of
// analysing every frame of the main stream.
func (m *benchmark) scenes(b *testing.B) {
	m.printf("\n### Adaptive cameras\n")
	m.printf("| scene | cores a camera | at every frame | the peer | times the peer's cameras | memory, MB | " +
		"frames a second | delay p99, ms | incidents found | latest, s | extra | compliance, points | same outcome |")
	m.printf("|---|---|---|---|---|---|---|---|---|---|---|---|---|")
	references := map[string]figures{}
	for _, s := range scenes {
		b.Run(s.name, func(b *testing.B) {
			every, peer := references[s.reference], m.busyPeer
			if s.reference == "" {
				every = s.run(b, "every", m.cameras, hivisSetup{cameraKeys: "sleep = false"})
				references[s.name] = every
			}
			if s.streams.url == "quiet" && !*embedded {
				peer = run(b, "peer", "quiet", m.cameras, s.window(), startPeer)
			}
			hivis := s.run(b, "adaptive", m.cameras, hivisSetup{cameraKeys: "adaptive = true"})
			m.sceneRow(s, hivis, every, peer)
		})
	}
}

// sceneRow takes figures that are zero for a side that -bench has left out.
func (m *benchmark) sceneRow(s scene, hivis, every, peer figures) {
	if hivis.cameras == 0 {
		return
	}
	agreement := "| | | |"
	if every.cameras > 0 {
		agreement = hivis.outcome.against(every.outcome, warmUp+s.window()).cells()
	}
	m.printf("| %s | %.3f | %.3f | %.3f | %.1f | %.0f | %.1f | %.0f | %s |", s.title, hivis.cores, every.cores,
		peer.cores, peer.cores/hivis.cores, hivis.memory, hivis.fps(), hivis.delay(0.99), agreement)
	if peer.cameras > 0 {
		m.bars = append(m.bars, bar{s.title, "peer", 1 / peer.cores}, bar{s.title, "hivis", 1 / hivis.cores})
	}
}

// release compares an adaptive hivis with an earlier build, with everyone in breach.
func (m *benchmark) release(b *testing.B) {
	if *released == "" {
		return
	}
	earlier := run(b, "released", "busy", m.cameras, *window, hivisSetup{program: *released}.start)
	hivis := run(b, "adaptive", "busy", m.cameras, *window, startHivis("adaptive = true"))
	m.table("Beside an earlier release")
	m.row("the release", earlier)
	m.row("hivis, adaptive", hivis)
	m.printf("\nhivis takes %.0f%% less CPU.", 100*(1-hivis.cores/earlier.cores))
}
