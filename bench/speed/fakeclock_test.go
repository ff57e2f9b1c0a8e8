//go:build outcomes

package speed

import (
	"context"
	"fmt"
	"log/slog"
	"testing"
	"testing/synctest"
	"time"

	"hivis/internal/backoff"
	"hivis/internal/config"
	"hivis/internal/daemon/configfile"
	"hivis/internal/health"
	"hivis/internal/incident"
	"hivis/internal/model/engine"
	"hivis/internal/pipeline"
	"hivis/internal/testkit"
	"hivis/vision"
)

// recording is the pipeline's sink for one camera.
type recording struct {
	start         time.Time
	alerts        []alert
	worn, missing time.Duration
}

func (r *recording) Incident(i incident.Incident) {
	if i.Open() && i.Height > 0 {
		r.alerts = append(r.alerts, alertOf(time.Since(r.start), i.Box, i.Height))
	}
}

func (r *recording) Tallies(tallies []incident.Tally) {
	for _, tally := range tallies {
		people := tally.Items[vision.VestItem].People
		r.worn, r.missing = r.worn+people.Worn, r.missing+people.Missing
	}
}

func (*recording) Result(vision.Result)                                    {}
func (*recording) Offline(string)                                          {}
func (*recording) Violations(string, []incident.Incident)                  {}
func (*recording) Snapshot(string, string, []byte)                         {}
func (*recording) SaveEvidence(string, incident.Evidence, ...[]byte) error { return nil }
func (*recording) ShareClip(string, string) error                          { return nil }

// onFakeClock runs one camera's real decoder, models and rules over a scene. They take no time on this clock, so a
// slow box drops no frames. The camera's turns start so long after its first picture.
func (s scene) onFakeClock(t *testing.T, cameraKeys string, firstTurn time.Duration) outcome {
	text := fmt.Sprintf("onnxruntime = %q\n%s%s\n", testkit.Library(t), modelKeys(t, 1, 8), s.classifierKeys())
	var detailURL string
	if s.streams.detail != "" {
		detailURL = clipPath(s.streams.detail)
	}
	text += cameraTable("yard", clipPath(s.streams.url), detailURL, cameraKeys)
	settings := testkit.Must(config.Load(testkit.File(t, "hivis.toml", text), configfile.Parts()))
	log, seen := slog.New(slog.DiscardHandler), &recording{}
	synctest.Test(t, func(t *testing.T) {
		models := pipeline.NewModels()
		models.SetEngine(testkit.Must(engine.Loader{Config: settings, Log: log}.LoadLive(t.Context())))
		defer models.Engine().Close()
		defer testkit.Go(t, models.Engine().Run)()
		seen.start = time.Now()
		shared := pipeline.Shared{
			Settings: settings, Models: models, Sink: seen, Health: health.NewList(log), Log: log,
			Cameras: func() int { return 1 }, Epoch: seen.start.Add(firstTurn),
		}
		camera := testkit.Must(pipeline.NewCamera(settings.Cameras[0]))
		defer testkit.Go(t, func(ctx context.Context) error { return camera.Run(ctx, shared, 0) })()
		backoff.Sleep(t.Context(), s.length)
	})
	return outcome{[][]alert{seen.alerts}, 100 * seen.worn.Seconds() / max(seen.worn+seen.missing, 1).Seconds()}
}
