package speed

import (
	"cmp"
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

func (s scene) hivis(cameraKeys string) entrant {
	return entrant{s.streams, hivisSetup{classifierKeys: s.classifierKeys(), cameraKeys: cameraKeys}.start}
}

// peer has one stream, which is the main one.
func (s scene) peer() entrant {
	return entrant{streams{url: cmp.Or(s.streams.detail, s.streams.url)}, startPeer}
}

// half is the cameras of each of two sides that run together.
func (m *benchmark) half() int { return cmp.Or(*fixedCameras, max(m.cameras/2, 1)) }

// scenes runs an adaptive hivis on each scene. It compares its cost with the peer's, and its outcome with that of
// analysing every frame of the main stream.
func (m *benchmark) scenes(b *testing.B) {
	m.printf("\n### Adaptive cameras, %d a side\n", m.half())
	m.printf("| scene | cores a camera | at every frame | the peer | times the peer's cameras | memory, MB | " +
		"frames a second | delay p99, ms | incidents found | latest, s | extra | compliance, points | same outcome |")
	m.printf("|---|---|---|---|---|---|---|---|---|---|---|---|---|")
	references := map[string]figures{}
	for _, s := range scenes {
		b.Run(s.name, func(b *testing.B) {
			every := references[s.reference]
			if s.reference == "" {
				every = runTogether(b, "every", m.half(), s.window(), s.hivis("sleep = false"))[0]
				references[s.name] = every
			}
			if adaptive := s.hivis("adaptive = true"); *embedded {
				m.sceneRow(s, runTogether(b, "adaptive", m.half(), s.window(), adaptive)[0], every, figures{})
			} else {
				both := runTogether(b, "adaptive", m.half(), s.window(), s.peer(), adaptive)
				m.sceneRow(s, both[1], every, both[0])
			}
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
	busy := streams{url: "busy"}
	both := runTogether(b, "adaptive", m.half(), *window,
		entrant{busy, hivisSetup{program: *released}.start}, entrant{busy, startHivis("adaptive = true")})
	earlier, hivis := both[0], both[1]
	m.table("Beside an earlier release")
	m.row("the release", earlier)
	m.row("hivis, adaptive", hivis)
	m.printf("\nhivis takes %.0f%% less CPU.", 100*(1-hivis.cores/earlier.cores))
}
