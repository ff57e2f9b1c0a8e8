package daemon

import (
	"errors"
	"log/slog"
	"strings"
	"testing"
	"unicode/utf8"

	"hivis/infer"
	"hivis/infer/onnx"
	"hivis/internal/health"
	"hivis/internal/pipeline"
	"hivis/internal/testkit"
)

func TestTheCPUBesideAGPUIsAFaultUnlessItWasAskedFor(t *testing.T) {
	onCPU := infer.Info{Provider: onnx.CPU, Why: "no cuda: libcudnn.so.9 is missing"}
	testkit.ErrorWith(t, gpuUnused(onnx.Auto, onCPU, true), "runs on the CPU", "libcudnn.so.9")
	if err := errors.Join(gpuUnused(onnx.CPU, onCPU, true), gpuUnused(onnx.Auto, onCPU, false), gpuUnused(onnx.Auto, infer.Info{Provider: onnx.CUDA}, true)); err != nil {
		t.Error(err)
	}
}

func TestOverloadComesAndGoesWithoutFlapping(t *testing.T) {
	c, total := &camera{}, pipeline.Stats{}
	var err error
	for _, phase := range []struct {
		analysed, dropped uint64
		overloaded        bool
	}{{9, 1, false}, {5, 5, true}, {9, 1, true}, {10, 0, false}} {
		for range 2 * rateWindow {
			total.Analysed, total.Dropped = total.Analysed+phase.analysed, total.Dropped+phase.dropped
			c.rates.add(frameCounts{Stats: total})
			err = overload([]*camera{c}, err)
		}
		if _, _, fps := c.rates.fps(); (err != nil) != phase.overloaded || fps != float64(phase.analysed) {
			t.Errorf("%+v: %v at %v fps", phase, err, fps)
		}
	}
}

func TestAFaultCannotSpeakToSystemd(t *testing.T) {
	list := health.NewList(slog.New(slog.DiscardHandler))
	list.Set(health.CameraOffline, "gate", errors.New("odd\nREADY=1"))
	list.Set(health.Overloaded, "", errOverloaded)
	report, _ := list.Report()
	if got := statusLine(report, 1); got != "degraded: gate: odd READY=1 (and 1 more)" {
		t.Error(got)
	}
	if got := oneLine("a\x00" + strings.Repeat("€", 9999)); len(got) > 2048 || !utf8.ValidString(got) || !strings.HasPrefix(got, "a €") {
		t.Errorf("%q", got)
	}
}
