package daemon

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"hivis/infer"
	"hivis/infer/onnx"
	"hivis/internal/backoff"
	"hivis/internal/engine"
	"hivis/internal/health"
	"hivis/internal/pipeline"
)

// monitor turns counters into faults, once a second.
func (d *daemon) monitor(ctx context.Context) error {
	for backoff.Sleep(ctx, time.Second) {
		for _, stage := range d.engine.Load().Stages {
			d.health.Set(health.InferenceFailed, stage.Name, stage.Stats().Err)
		}
		stats := make([]frameCounts, len(d.cameras))
		for i, camera := range d.cameras {
			status := camera.Status()
			stats[i] = frameCounts{camera.Stats(), status.Received, status.Frames}
		}
		d.health.Set(health.Overloaded, "", d.rates.add(stats))
	}
	return nil
}

// reportGPU raises a fault for each model that ended up on the CPU beside a GPU, unless the user put it there.
func (d *daemon) reportGPU(models *engine.Engine) {
	for _, stage := range models.Stages {
		d.health.Set(health.GPUUnused, stage.Name, gpuUnused(stage.Config.Provider, stage.Info(), onnx.HasNVIDIAGPU()))
	}
}

func gpuUnused(asked string, info infer.Info, hasGPU bool) error {
	if hasGPU && asked == onnx.Auto && info.Provider == onnx.CPU {
		return fmt.Errorf("this box has an NVIDIA GPU, but the model runs on the CPU: %s", info.Why)
	}
	return nil
}

const rateWindow = 10 // seconds

var errOverloaded = errors.New("the box cannot keep up, and frames are being dropped; lower fps, or choose a smaller detector (hivis tune measures what it can carry)")

type frameCounts struct {
	pipeline.Stats
	received, decoded uint64
}

// rates keeps each camera's counts for the last few seconds.
type rates struct {
	mu         sync.Mutex
	history    [][]frameCounts // oldest first
	overloaded bool
}

func newRates(cameras int) *rates {
	return &rates{history: [][]frameCounts{make([]frameCounts, cameras)}}
}

// add takes the counts of one more second, and says whether too many frames are being dropped.
func (r *rates) add(now []frameCounts) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.history = append(r.history[max(len(r.history)-rateWindow, 0):], now)
	var dropped, turns uint64
	for i, then := range r.history[0] {
		dropped += now[i].Dropped - then.Dropped
		turns += now[i].Dropped - then.Dropped + now[i].Analysed - then.Analysed
	}
	// It comes at a fifth and goes at a twentieth, so that a box at its limit does not flap.
	r.overloaded = len(r.history) > rateWindow && (5*dropped > turns || (r.overloaded && 20*dropped > turns))
	if r.overloaded {
		return errOverloaded
	}
	return nil
}

func (r *rates) fps(camera int) (received, decoded, analysed float64) {
	r.mu.Lock()
	defer r.mu.Unlock()
	seconds := len(r.history) - 1
	then, now := r.history[0][camera], r.history[seconds][camera]
	rate := func(frames uint64) float64 { return tenths(float64(frames) / float64(max(seconds, 1))) }
	return rate(now.received - then.received), rate(now.decoded - then.decoded), rate(now.Analysed - then.Analysed)
}
