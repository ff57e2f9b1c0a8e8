package pipeline

import (
	"context"
	"fmt"
	"image"
	"log/slog"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"hivis/infer"
	"hivis/infer/onnx"
	"hivis/internal/backoff"
	"hivis/internal/config"
	"hivis/internal/health"
	"hivis/internal/incident"
	"hivis/internal/model/engine"
	"hivis/internal/native/bytecast"
	"hivis/internal/secret"
	"hivis/internal/testkit"
	"hivis/internal/testkit/testcam"
	"hivis/internal/testkit/testmodel"
	"hivis/vision"
)

// In these scenes, people are coloured blocks on a grey yard. The colour says what the classifier makes of them.
const inVest, noVest, unsure = "0x00ff00", "0xff0000", "0xc0ff00"

// faint is someone in a vest, of whom the detector is unsure.
const faint = "0x00a800"

// block is a person in a yard of 640x480. X and when are FFmpeg's expressions of the time t.
type block struct {
	colour  string
	x       string
	y, tall int
	when    string
}

// film encodes a yard, after the given filters, with a keyframe every 2 s.
func film(t *testing.T, seconds int, filters string, people ...block) secret.URL {
	graph := "color=gray:16x12:d=0.04,noise=c0s=100,scale=640:480:flags=neighbor,loop=-1:1,setpts=N/25/TB"
	for i, p := range people {
		graph += fmt.Sprintf("[yard%d];color=%s:%dx%d[person%d];[yard%d][person%d]overlay=x='%s':y=%d:enable='%s'",
			i, p.colour, p.tall*2/5, p.tall, i, i, i, p.x, p.y, p.when)
	}
	return secret.URL(testkit.Clip(t, "yard.mov",
		fmt.Sprintf("-filter_complex %s,%s -t %d %s -g 50 -sc_threshold 0", graph, filters, seconds, testcam.H264)))
}

// pixelModel is a model that works on each picture's planes of red, green and blue.
type pixelModel struct {
	size   image.Point
	shape  []int64
	answer func(red, green, blue []float32) []float32
	spend  func() // called for each picture, if it is set
	calls  atomic.Int64
}

func (m *pixelModel) Signature() infer.Signature {
	return infer.Signature{
		Inputs:  testmodel.Floats("pictures", -1, 3, int64(m.size.Y), int64(m.size.X)),
		Outputs: testmodel.Floats("output", append([]int64{-1}, m.shape...)...),
	}
}

func (m *pixelModel) Open(context.Context, infer.Usage) (infer.Runner, error) { return m, nil }
func (m *pixelModel) Provider() (name, why string)                            { return onnx.CPU, "" }
func (m *pixelModel) Close() error                                            { return nil }

func (m *pixelModel) Run(_ context.Context, inputs, outputs []infer.Tensor) error {
	var all []float32
	plane := m.size.X * m.size.Y
	for picture := range slices.Chunk(bytecast.As[float32](inputs[0].Data), 3*plane) {
		all = append(all, m.answer(picture[:plane], picture[plane:2*plane], picture[2*plane:])...)
		m.calls.Add(1)
		if m.spend != nil {
			m.spend()
		}
	}
	err := outputs[0].Resize(infer.Float32, append([]int64{inputs[0].Shape[0]}, m.shape...)...)
	copy(bytecast.As[float32](outputs[0].Data), all)
	return err
}

// blockDetector finds the blocks that are at least 5 pixels tall in its input.
func blockDetector() *pixelModel {
	const width, height, most = 128, 96, 8
	answer := func(red, green, blue []float32) []float32 {
		var blocks []image.Rectangle
		for i := range red {
			if max(red[i], green[i])-blue[i] < 0.5 {
				continue
			}
			pixel := image.Rect(i%width, i/width, i%width+1, i/width+1)
			if at := slices.IndexFunc(blocks, pixel.Inset(-2).Overlaps); at >= 0 {
				blocks[at] = blocks[at].Union(pixel)
			} else {
				blocks = append(blocks, pixel)
			}
		}
		var rows []float32
		for _, b := range blocks {
			score := float32(0.9)
			if i := (b.Min.Y+b.Dy()/2)*width + b.Min.X + b.Dx()/2; green[i] < 0.75 && red[i]+blue[i] < 0.1 {
				score = 0.3
			}
			if b.Dy() >= 5 {
				rows = append(rows, float32(b.Min.X), float32(b.Min.Y), float32(b.Max.X), float32(b.Max.Y), score, 0)
			}
		}
		return append(rows, make([]float32, most*6)...)[:most*6]
	}
	return &pixelModel{size: image.Pt(width, height), shape: []int64{most, 6}, answer: answer}
}

// blockClassifier goes by the colour in the middle of a crop.
func blockClassifier() *pixelModel {
	answer := func(red, green, blue []float32) []float32 {
		const middle = 4*8 + 4
		r, g := max(red[middle]-blue[middle], 1), max(green[middle]-blue[middle], 1)
		if r+g < 64 {
			return []float32{0.01, 0.01, 0.98}
		}
		return []float32{0.99 * g / (r + g), 0.99 * r / (r + g), 0.01}
	}
	return &pixelModel{size: image.Pt(8, 8), shape: []int64{3}, answer: answer}
}

// blockSite runs cameras with the models for blocks. Call its methods on a fake clock.
type blockSite struct {
	Shared
	detector *pixelModel
}

func startBlockSite(t *testing.T, cameras int) *blockSite {
	settings, log := config.Default(), slog.New(slog.DiscardHandler)
	settings.Detector.Model.Model, settings.Classifier.Model.Model = "detector", "vests"
	settings.Classifier.Labels, settings.Classifier.Scaling = []string{"vest", "no_vest", "background"}, "0..255"
	hats := config.Item{Name: "hard_hat", Part: vision.Head, Classifier: settings.Classifier.Classifier}
	hats.Model.Model, hats.Labels = "hats", []string{"hard_hat", "no_hard_hat", "background"}
	settings.PPE = []config.Item{hats}
	s := &blockSite{detector: blockDetector()}
	sources := map[secret.URL]infer.Model{"detector": s.detector, "vests": blockClassifier(), "hats": blockClassifier()}
	models := testkit.Must(engine.Loader{Config: settings, Log: log, Sources: sources}.LoadLive(t.Context()))
	testkit.Go(t, models.Run)
	s.Shared = Shared{
		Settings: settings, Models: loaded(models), Health: health.NewList(log), Log: log,
		Cameras: func() int { return cameras }, Epoch: time.Now(), Overload: &Overload{},
	}
	return s
}

func blockCamera(url secret.URL) config.Camera {
	yard := config.DefaultCamera("yard", url)
	yard.Video, yard.Decoder, yard.CheckInfrared = false, "software", false
	return yard
}

// watched is what came of running one camera.
type watched struct {
	recordingSink
	start      time.Time
	decoded    uint64
	detections []int64        // so far, for each tenth of a second
	faults     []health.Fault // at the end
}

// watchBlocks runs a camera on a fake clock. It calls each, unless that is nil, ten times a second.
func watchBlocks(t *testing.T, settings config.Camera, seconds int, each func(time.Duration, *Camera)) *watched {
	w := &watched{}
	synctest.Test(t, func(t *testing.T) {
		site, camera := startBlockSite(t, 1), testkit.Must(NewCamera(settings))
		site.Sink, w.start = &w.recordingSink, time.Now()
		stop := testkit.Go(t, func(ctx context.Context) error { return camera.Run(ctx, site.Shared, 0) })
		for time.Since(w.start) < time.Duration(seconds)*time.Second-500*time.Millisecond {
			backoff.Sleep(t.Context(), 100*time.Millisecond)
			w.detections = append(w.detections, site.detector.calls.Load())
			if each != nil {
				each(time.Since(w.start), camera)
			}
		}
		report, _ := site.Health.Report()
		stop()
		w.faults, w.decoded = report.Faults, camera.Status().Frames
	})
	return w
}

// onlyFault checks that the run ended with one fault, which names a cause.
func (w *watched) onlyFault(t *testing.T, code health.Code, cause string) {
	t.Helper()
	if len(w.faults) != 1 || w.faults[0].Code != code || !strings.Contains(w.faults[0].Text, cause) {
		t.Errorf("the faults are %+v, and not %s for %q", w.faults, code, cause)
	}
}

// raised lists the incidents as they were when they were raised.
func (w *recordingSink) raised() []incident.Incident {
	return slices.DeleteFunc(slices.Clone(w.incidents), func(i incident.Incident) bool { return !i.Open() })
}

// framesIn counts the results for a part of the video, in seconds.
func (w *recordingSink) framesIn(from, to float64) (count int) {
	for _, r := range w.results {
		if r.PTS.Seconds() >= from && r.PTS.Seconds() < to {
			count++
		}
	}
	return count
}

// totals are the seconds that were watched, and the person-seconds by their verdict on the vest.
func (w *recordingSink) totals() (watched, worn, missing float64) {
	for _, tally := range w.tallies {
		people := tally.Items[vision.VestItem].People
		watched += tally.Watched.Seconds()
		worn += people.Worn.Seconds()
		missing += people.Missing.Seconds()
	}
	return watched, worn, missing
}
