package speed

import (
	"cmp"
	"flag"
	"fmt"
	"math"
	"os"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"hivis/internal/model/catalogue"
	"hivis/internal/testkit"
)

var (
	model  = flag.String("model", "", "yolox_nano.onnx, if it is not to be downloaded")
	window = flag.Duration("window", 30*time.Second, "how long each side is measured with people always in view")

	fixedCameras = flag.Int("cameras", 0, "how many cameras each side runs, if not as many as the peer carries")
	embedded     = flag.Bool("embedded", false, "run the embedded detector, and no peer")
	released     = flag.String("released", "", "the program of an earlier release, to compare with")
)

func clipPath(name string) string { return testkit.Path("share/bench/" + name + ".mov") }

func detectorPath(b testing.TB) string {
	for _, path := range []string{*model, testkit.Path("../shared/models/yolox_nano.onnx")} {
		if _, err := os.Stat(path); err == nil {
			return path
		}
	}
	entry, _ := catalogue.Find("yolox-nano")
	path, err := entry.Fetch(b.Context(), testkit.Path("share/bench"), nil)
	if err != nil {
		b.Fatalf("%v; give the file with ARGS='-model PATH'", err)
	}
	return path
}

// benchmark holds the report, and the figures that later parts need from earlier ones.
type benchmark struct {
	report   strings.Builder
	bars     []bar
	cameras  int     // as many as the peer can analyse at its full rate
	busyCost float64 // hivis's cores for each camera; 1 unless that part has run
}

func BenchmarkSpeed(b *testing.B) {
	m := &benchmark{cameras: cmp.Or(*fixedCameras, runtime.NumCPU()), busyCost: 1}
	m.printf("%d cores of %s\n", runtime.NumCPU(), cpuName())
	b.Run("busy", m.busy)
	b.Run("scenes", m.scenes)
	b.Run("release", m.release)
	b.Run("empty", m.empty)
	b.Run("visits", m.visits)
	b.Run("many", m.many)
	b.Run("overload", m.overload)
	b.Run("viewers", m.viewers)
	b.Run("simulation", m.simulation)
	b.Run("gpu", m.gpu)
	fmt.Print("\n", m.report.String())
	for name, text := range map[string]string{"results.md": m.report.String(), "results.svg": chart(m.bars)} {
		if err := os.WriteFile(testkit.Path("share/bench/"+name), []byte(text), 0o644); err != nil {
			b.Error(err)
		}
	}
}

func (m *benchmark) printf(format string, arguments ...any) {
	fmt.Fprintf(&m.report, format+"\n", arguments...)
}

func (m *benchmark) table(title string) {
	m.printf("\n### %s\n", title)
	m.printf("| side | cameras | cores a camera | memory, MB | not code, MB | frames a second | mean batch | " +
		"crops a second | delay p50, ms | p99 |")
	m.printf("|---|---|---|---|---|---|---|---|---|---|")
}

func (m *benchmark) row(name string, f figures) {
	frames, batches := f.items("detector")
	crops, _ := f.items("classifier")
	m.printf("| %s | %d | %.3f | %.0f | %.0f | %.1f | %.1f | %.1f | %.0f | %.0f |",
		name, f.cameras, f.cores, f.memory, f.private, f.fps(), frames/batches,
		crops/f.seconds/float64(f.cameras), f.delay(0.5), f.delay(0.99))
}

// loadPeerFully finds the most cameras that the peer analyses at its full rate, and returns its figures with those. It
// starts from the number that leaves a tenth of the box for the cameras and the broker.
func (m *benchmark) loadPeerFully(b *testing.B) figures {
	if *embedded {
		return figures{}
	}
	if *fixedCameras > 0 {
		return run(b, "peer", "busy", m.cameras, *window, startPeer)
	}
	trial := run(b, "peer-alone", "busy", 1, 10*time.Second, startPeer)
	if trial.cameras == 0 { // -bench has left it out
		return figures{}
	}
	m.cameras = max(int(0.9*float64(runtime.NumCPU())/trial.cores), 1)
	for {
		peer := run(b, "peer", "busy", m.cameras, *window, startPeer)
		if peer.fps() > 0.95*analysedFPS || m.cameras == 1 {
			return peer
		}
		m.cameras--
	}
}

func (m *benchmark) busy(b *testing.B) {
	peer := m.loadPeerFully(b)
	hivis := run(b, "hivis", "busy", m.cameras, *window, startHivis(""))
	decoding := run(b, "ffmpeg", "busy", m.cameras, *window, startFFmpeg)
	m.table("People always in view")
	m.row("peer", peer)
	m.row("hivis", hivis)
	if hivis.cameras == 0 {
		return
	}
	m.busyCost = hivis.cores
	detector, classifier := modelCores(b, hivis)
	floor := decoding.cores + detector + classifier
	m.printf("\nThe floor is %.3f cores a camera: decoding %.3f, the detector %.3f and the classifier %.3f. "+
		"hivis is %.0f%% above it.",
		floor, decoding.cores, detector, classifier, 100*(hivis.cores/floor-1))
	if peer.cameras == 0 {
		return
	}
	theirs, ours := peer.alsoFoundBy(hivis), hivis.alsoFoundBy(peer)
	m.printf("hivis carries %.2f times the peer's cameras.", peer.cores/hivis.cores)
	m.printf("It finds %.1f%% of the peer's people, and the peer %.1f%% of its.", 100*theirs, 100*ours)
	if hivis.fps() < 0.95*peer.fps() {
		b.Error("hivis analysed fewer frames than the peer, so their costs cannot be compared; is the box busy?")
	}
	if !(theirs > 0.85 && ours > 0.7) { // a tracker also keeps people whose score has dipped
		b.Error("the sides do not find the same people, so their costs cannot be compared")
	}
}

func (m *benchmark) many(b *testing.B) {
	// The highest rate at which this box can be expected to carry forty.
	rate := min(math.Max(math.Round(float64(runtime.NumCPU())/m.busyCost/2.5)/10, 0.1), analysedFPS)
	m.table(fmt.Sprintf("Small streams at %g fps", rate))
	var all []figures
	for _, cameras := range []int{1, 4, 40} {
		f := run(b, fmt.Sprint(cameras), "small", cameras, *window, startHivis(fmt.Sprintf("fps = %.1f", rate)))
		m.row("hivis", f)
		all = append(all, f)
	}
	if all[2].fps() < 0.9*all[1].fps() {
		m.printf("\nThe box does not carry forty, so their CPU cannot be compared.")
	}
	m.printf("\nEach camera after the first adds %.1f MB with 4, and %.1f MB with 40.",
		(all[1].memory-all[0].memory)/3, (all[2].memory-all[0].memory)/39)
}

func (m *benchmark) overload(b *testing.B) {
	cameras := cmp.Or(*fixedCameras, int(math.Ceil(2*float64(runtime.NumCPU())/m.busyCost)))
	f := run(b, "hivis", "busy", cameras, *window, startHivis(""))
	m.table("Twice the cameras that the box can carry")
	m.row("hivis", f)
	var rates []float64
	halves, kept := [2]figures{}, 0
	for _, results := range f.results {
		if keepsItsShare(results, f.seconds) {
			kept++
		}
		rates = append(rates, float64(len(results))/f.seconds)
		halves[0].results = append(halves[0].results, results[:len(results)/2])
		halves[1].results = append(halves[1].results, results[len(results)/2:])
	}
	if len(rates) > 0 {
		m.printf("\nEach camera gets %.2f to %.2f frames a second. "+
			"The delay's p99 is %.0f ms in the first half and %.0f ms in the second.",
			slices.Min(rates), slices.Max(rates), halves[0].delay(0.99), halves[1].delay(0.99))
		m.printf("%d of %d cameras keep 2 frames a second, or all their keyframes.", kept, len(rates))
	}
}

// keepsItsShare reports whether each whole GOP had two results a second, or one for its keyframe. One GOP may be lost
// each time that the camera changes from one to the other, up to a tenth of them.
func keepsItsShare(results []result, seconds float64) bool {
	var gops [][]result
	for i, r := range results {
		if i == 0 || r.picture/picturesInGOP != results[i-1].picture/picturesInGOP {
			gops = append(gops, nil)
		}
		gops[len(gops)-1] = append(gops[len(gops)-1], r)
	}
	served := slices.DeleteFunc(gops, func(gop []result) bool {
		return gop[0].picture%picturesInGOP != 0 && float64(len(gop)) < 2*keyframeInterval.Seconds()
	})
	return float64(len(served)) >= math.Floor(0.9*seconds/keyframeInterval.Seconds())
}

func cpuName() string {
	info, _ := os.ReadFile("/proc/cpuinfo")
	for line := range strings.Lines(string(info)) {
		if key, value, _ := strings.Cut(line, ":"); strings.TrimSpace(key) == "model name" {
			return strings.TrimSpace(value)
		}
	}
	return runtime.GOARCH
}
