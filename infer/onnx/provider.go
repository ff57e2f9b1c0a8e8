package onnx

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"

	"hivis/infer"
)

// Open makes one instance, on the first provider that proves itself with a run.
func (m *Model) Open(ctx context.Context, usage infer.Usage) (infer.Runner, error) {
	candidates := []string{TensorRT, CUDA, CPU}
	if named := cmp.Or(m.provider, m.options.Provider, Auto); named != Auto {
		candidates = []string{named}
	}
	var refusals []string
	for ; ; candidates = candidates[1:] {
		provider := candidates[0]
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		r, err := m.openOn(ctx, provider, usage)
		if err == nil {
			m.provider, m.why = provider, cmp.Or(m.why, strings.Join(refusals, "; "))
			r.provider, r.why = m.provider, m.why
			return r, nil
		}
		if len(candidates) == 1 {
			return nil, fmt.Errorf("it does not run on %s: %s", provider, explain(err))
		}
		refusals = append(refusals, fmt.Sprintf("no %s: %s", provider, explain(err)))
	}
}

func (m *Model) openOn(ctx context.Context, provider string, usage infer.Usage) (*runner, error) {
	switch provider {
	case TensorRT:
		return m.openTensorRT(ctx, usage)
	case CUDA:
		// cuDNN chooses its algorithms anew for each batch size. Better now than while a camera waits.
		var sizes []int
		for size := usage.MinBatch; size <= usage.MaxBatch; size++ {
			sizes = append(sizes, size)
		}
		return m.openAndTry(ctx, m.plan(CUDA, usage), usage, sizes...)
	case CPU:
		return m.open(m.plan(CPU, usage))
	}
	return nil, fmt.Errorf("the providers are %s, %s, %s and %s", Auto, TensorRT, CUDA, CPU)
}

func (m *Model) openAndTry(ctx context.Context, plan sessionPlan, usage infer.Usage, sizes ...int) (*runner, error) {
	r, err := m.open(plan)
	if err != nil {
		return nil, err
	}
	inputs, outputs := make([]infer.Tensor, len(usage.Inputs)), make([]infer.Tensor, len(usage.Outputs))
	for _, size := range sizes {
		for i, port := range usage.Inputs {
			err = errors.Join(err, inputs[i].Resize(port.Type, append([]int64{int64(size)}, port.Shape[1:]...)...))
		}
		if err = cmp.Or(err, ctx.Err()); err == nil {
			err = r.Run(ctx, inputs, outputs)
		}
		if err != nil {
			return nil, errors.Join(fmt.Errorf("a batch of %d failed: %w", size, err), r.Close())
		}
	}
	return r, nil
}

// plan lays out a session. TensorRT's own settings are added by openTensorRT.
func (m *Model) plan(provider string, usage infer.Usage) sessionPlan {
	graph, cut := m.graph, map[string]string{}
	if usage.Cut != nil && provider != CPU { // with no bus to cross, the cut would only cost time
		first := usage.Outputs[0].Name
		graph, cut[first] = graph.CutClasses(first, *usage.Cut)
	}
	graph, renamed := graph.Adapted()
	plan := sessionPlan{path: m.path, threads: m.options.Threads}
	if m.edited || len(renamed)+len(cut) > 0 || m.path == "" {
		plan.data = graph.Encode()
	}
	for _, port := range usage.Inputs {
		plan.inputs = append(plan.inputs, cmp.Or(renamed[port.Name], port.Name))
	}
	for _, port := range usage.Outputs {
		name := cmp.Or(cut[port.Name], port.Name)
		plan.outputs = append(plan.outputs, cmp.Or(renamed[name], name))
	}
	if provider != CPU { // CUDA also takes whatever nodes TensorRT refuses
		plan.threads = 1
		plan.cuda = map[string]string{
			"device_id":              strconv.Itoa(m.options.GPU),
			"cudnn_conv_algo_search": "HEURISTIC",
			"arena_extend_strategy":  "kSameAsRequested",
		}
	}
	return plan
}

const partialGraph = "no associated shape profiles"

var (
	missingLibrary = regexp.MustCompile(`(\S+\.so[.\d]*): cannot open shared object file`)
	// ONNX Runtime starts its errors with the place in its source.
	sourcePlace = regexp.MustCompile(`\S*onnxruntime\S*\.(cc|h):\d+ .*?\)( const)? (\[.*?\] )?`)
)

// explain shortens ONNX Runtime's errors, and adds the cure where there is a usual one.
func explain(err error) string {
	text := strings.Join(strings.Fields(err.Error()), " ")
	missing := missingLibrary.FindStringSubmatch(text)
	switch {
	case strings.Contains(text, "not enabled in this build"), missing != nil && strings.Contains(missing[1], "libonnxruntime_providers"):
		return "this build of ONNX Runtime lacks it"
	case missing != nil && strings.HasPrefix(missing[1], "libcuda.so"), strings.Contains(text, "driver version is insufficient"):
		return "NVIDIA's driver is missing, or older than CUDA 12 needs"
	case missing != nil:
		return filepath.Base(missing[1]) + " is missing (make gpu-libs fetches it)"
	case strings.Contains(text, partialGraph):
		return "TensorRT takes only part of the graph, and cannot tell the shapes at the cut"
	case strings.Contains(text, "NMS_TRT"), strings.Contains(text, "TRT_PluginV2"):
		return "it uses a TensorRT plugin, so it runs only on TensorRT or Triton"
	case strings.Contains(text, "Unsupported model IR version"), strings.Contains(text, "is under development"):
		return "it is newer than this ONNX Runtime; export it with opset 17, or set " + LibraryVariable + " to a newer build"
	}
	text = sourcePlace.ReplaceAllString(text, "")
	if len(text) > 400 {
		text = strings.ToValidUTF8(text[:400], "") + "…"
	}
	return text
}
