package speed

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"hivis/internal/testkit"
	"hivis/vision"
)

// warmUp is long enough to fill the buffer that each camera keeps for the start of a clip.
const warmUp = 12 * time.Second

// figures are one side's, over one window of time.
type figures struct {
	cameras int
	seconds float64
	cores   float64 // for each camera
	memory  float64 // MB, the highest seen
	private float64 // the part of that which no file backs
	results [][]result
	batches map[string]map[int]int // by model, then size
	outcome outcome
}

// entrant is a side that has not been started, and what its cameras play.
type entrant struct {
	clips streams
	start starter
}

// run measures a side on a site of its own, as a part of the benchmark.
func run(b *testing.B, name, clip string, cameras int, window time.Duration, start starter) figures {
	return runTogether(b, name, cameras, window, entrant{streams{url: clip}, start})[0]
}

// runTogether measures sides at the same time, each on a site of its own. A virtual machine's speed drifts by a fifth
// within minutes, and this way that changes no ratio. The figures are zero if -bench leaves the part out.
func runTogether(b *testing.B, name string, cameras int, window time.Duration, entrants ...entrant) []figures {
	all := make([]figures, len(entrants))
	succeeded := b.Run(name, func(b *testing.B) {
		var measurements []func()
		for i, e := range entrants {
			s := newSite(b, e.clips, cameras)
			running := e.start(b, s)
			s.awaitVideo(b)
			measurements = append(measurements, func() { all[i] = measure(s, running, window) })
		}
		time.Sleep(warmUp)
		var measuring sync.WaitGroup
		for _, measurement := range measurements {
			measuring.Go(measurement)
		}
		measuring.Wait()
		last := all[len(all)-1]
		b.ReportMetric(0, "ns/op")
		b.ReportMetric(last.cores, "cores/camera")
		b.ReportMetric(last.memory, "MB")
		b.ReportMetric(last.fps(), "fps")
		b.ReportMetric(last.delay(0.99), "ms-p99")
	})
	if !succeeded {
		b.FailNow()
	}
	return all
}

func measure(s *site, running side, window time.Duration) figures {
	f := figures{cameras: len(s.cameras), batches: map[string]map[int]int{}}
	if running.batches != nil {
		f.batches["detector"], f.batches["classifier"] = running.batches("detector"), running.batches("classifier")
	}
	s.take()
	started, before := time.Now(), cpuSeconds(running.processes)
	for time.Since(started) < window {
		time.Sleep(min(time.Second, window-time.Since(started)))
		if resident, private := megabytes(running.processes); resident > f.memory {
			f.memory, f.private = resident, private
		}
	}
	f.seconds, f.results = time.Since(started).Seconds(), s.take()
	f.cores = (cpuSeconds(running.processes) - before) / f.seconds / float64(f.cameras)
	if running.compliance != nil {
		f.outcome = outcome{s.alerts(), running.compliance()}
	}
	for model, earlier := range f.batches {
		f.batches[model] = running.batches(model)
		for size, count := range earlier {
			f.batches[model][size] -= count
		}
	}
	return f
}

// processStats returns the fields of /proc/PID/stat after the name, for the processes and their children, by folder.
func processStats(processes []*testkit.Process) map[string][]string {
	found := map[string][]string{}
	for _, path := range testkit.Must(filepath.Glob("/proc/[0-9]*/stat")) {
		stat, _ := os.ReadFile(path) // it may have ended
		fields := strings.Fields(string(stat[strings.LastIndex(string(stat), ")")+1:]))
		if len(fields) > 12 && slices.ContainsFunc(processes, func(p *testkit.Process) bool {
			return strconv.Itoa(p.PID()) == fields[1] || strconv.Itoa(p.PID()) == fields[2] // its parent, or its group
		}) {
			found[filepath.Dir(path)] = fields
		}
	}
	return found
}

func cpuSeconds(processes []*testkit.Process) (seconds float64) {
	const ticksPerSecond, user, system = 100, 11, 12
	for _, fields := range processStats(processes) {
		ticks := testkit.Must(strconv.Atoi(fields[user])) + testkit.Must(strconv.Atoi(fields[system]))
		seconds += float64(ticks) / ticksPerSecond
	}
	return seconds
}

// megabytes is the resident memory, and the part of it that no file backs. Where there are several processes, what they
// share is counted once.
func megabytes(processes []*testkit.Process) (resident, private float64) {
	members, residentField := processStats(processes), "Pss"
	if len(members) == 1 {
		residentField = "Rss"
	}
	for folder := range members {
		rollup, _ := os.ReadFile(folder + "/smaps_rollup")
		read := func(name string) float64 {
			if match := regexp.MustCompile(`\n` + name + `:\s+(\d+) kB`).FindSubmatch(rollup); match != nil {
				return float64(testkit.Must(strconv.Atoi(string(match[1])))) * 1024 / 1e6
			}
			return 0 // it has ended
		}
		resident += read(residentField)
		private += read("Pss_Anon")
	}
	return resident, private
}

// fps is the frames analysed a second, for each camera.
func (f figures) fps() float64 {
	return float64(len(slices.Concat(f.results...))) / f.seconds / float64(f.cameras)
}

// delay is a quantile of the time from a picture's last packet to its message, in milliseconds.
func (f figures) delay(quantile float64) float64 {
	var delays []float64
	for _, r := range slices.Concat(f.results...) {
		delays = append(delays, r.delay.Seconds()*1000)
	}
	slices.Sort(delays)
	if len(delays) == 0 {
		return 0
	}
	return delays[int(quantile*float64(len(delays)-1))]
}

// items is how many pictures went through a model, and in how many batches.
func (f figures) items(model string) (items, batches float64) {
	for size, count := range f.batches[model] {
		items += float64(size * count)
		batches += float64(count)
	}
	return items, batches
}

// signpost is where the footage has one that the detector takes for a person. The peer reports it, and hivis does not.
var signpost = vision.Box{X1: 60, Y1: 140, X2: 140, Y2: 260}

// alsoFoundBy is the share of the people in f's results whom the other side has too, in a picture at most two away.
func (f figures) alsoFoundBy(other figures) float64 {
	var people, found float64
	theirs := slices.Concat(other.results...)
	for _, mine := range slices.Concat(f.results...) {
		apart := func(r result) int { return max(r.picture-mine.picture, mine.picture-r.picture) }
		nearest := slices.MinFunc(theirs, func(a, b result) int { return apart(a) - apart(b) })
		for _, person := range mine.people {
			if apart(nearest) > 2 {
				break
			}
			if signpost.Intersect(person).Area() > person.Area()/2 {
				continue
			}
			people++
			for _, box := range nearest.people {
				if box.IoU(person) > 0.4 {
					found++
					break
				}
			}
		}
	}
	return found / people
}
