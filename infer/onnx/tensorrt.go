package onnx

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	ort "github.com/yalue/onnxruntime_go"

	"hivis/infer"
	"hivis/internal/files"
)

const enginesKept = 32

// tensorRTSettings has everything that shapes an engine. The profile covers every batch that can occur, so nothing is
// ever built after the session exists.
func (m *Model) tensorRTSettings(usage infer.Usage, inputNames []string) map[string]string {
	flag := func(on bool) string { return map[bool]string{true: "1", false: "0"}[on] }
	precision := m.options.Precision
	settings := map[string]string{
		"device_id":                    strconv.Itoa(m.options.GPU),
		"trt_fp16_enable":              flag(precision != "fp32"),
		"trt_int8_enable":              flag(m.graph.Quantized() && precision != "fp32" && precision != "fp16"),
		"trt_layer_norm_fp32_fallback": flag(precision != "fp32"), // transformers overflow without it
		"trt_max_workspace_size":       strconv.Itoa(cmp.Or(m.options.WorkspaceMB, 1024) << 20),
		"trt_engine_cache_enable":      "1",
		"trt_timing_cache_enable":      "1",
	}
	usage.Inputs = slices.Clone(usage.Inputs)
	for i, name := range inputNames {
		usage.Inputs[i].Name = name
	}
	maps.Copy(settings, Profile(usage))
	return settings
}

// Profile returns the TensorRT provider's three shape settings for a usage.
func Profile(usage infer.Usage) map[string]string {
	settings := map[string]string{}
	for key, batch := range map[string]int{"min": usage.MinBatch, "opt": usage.UsualBatch, "max": usage.MaxBatch} {
		var shapes []string
		for _, port := range usage.Inputs {
			shape := fmt.Sprintf("%s:%d", port.Name, batch)
			for _, size := range port.Shape[1:] {
				shape += fmt.Sprintf("x%d", size)
			}
			shapes = append(shapes, shape)
		}
		settings["trt_profile_"+key+"_shapes"] = strings.Join(shapes, ",")
	}
	return settings
}

// openTensorRT builds an engine, or loads one from the cache. ONNX Runtime's own key for that cache ignores the
// weights, so each model gets a folder named after everything that its engine depends on.
func (m *Model) openTensorRT(ctx context.Context, usage infer.Usage) (*runner, error) {
	if err := m.loadTensorRT(); err != nil {
		return nil, err
	}
	if m.options.CacheDir == "" {
		return nil, errors.New("there is no folder for its engines")
	}
	plan := m.plan(TensorRT, usage)
	plan.tensorRT = m.tensorRTSettings(usage, plan.inputs)
	box := digest(ort.GetVersion(), gpuIdentity(os.DirFS("/")), strconv.Itoa(m.options.GPU))
	weights, err := m.digestOfWeights()
	if err != nil {
		return nil, err
	}
	engines := filepath.Join(m.options.CacheDir, "engines", digest(box, weights, fmt.Sprint(plan.tensorRT, usage.Cut)))
	timings := filepath.Join(m.options.CacheDir, "timings", box)
	plan.tensorRT["trt_engine_cache_path"], plan.tensorRT["trt_timing_cache_path"] = engines, timings

	// Neither cache is written atomically. A torn one fails the session instead of being rebuilt.
	for cached := holdsFiles(engines, "*") || holdsFiles(timings, "*"); ; cached = false {
		if err := errors.Join(markUsed(engines), markUsed(timings)); err != nil {
			return nil, err
		}
		r, err := m.openAndTry(ctx, plan, usage, usage.MinBatch, usage.MaxBatch)
		if err == nil && !holdsFiles(engines, "*.engine") {
			return nil, errors.Join(errors.New("TensorRT took no part of the graph"), r.Close())
		}
		if err == nil || !cached || ctx.Err() != nil || !mayBeCache(err) {
			return r, err
		}
		if err := errors.Join(os.RemoveAll(engines), os.RemoveAll(timings)); err != nil {
			return nil, err
		}
	}
}

// mayBeCache keeps a missing driver or a full GPU from costing the engines, which take minutes to build.
func mayBeCache(err error) bool {
	text := strings.ToLower(err.Error())
	if strings.Contains(text, partialGraph) {
		return false
	}
	return strings.Contains(text, "deserializ") || strings.Contains(text, "cache") || strings.Contains(text, "profile")
}

func markUsed(folder string) error {
	if err := os.MkdirAll(folder, 0o755); err != nil {
		return err
	}
	defer files.KeepNewest(filepath.Dir(folder), enginesKept)
	return os.Chtimes(folder, time.Now(), time.Now())
}

func holdsFiles(folder, pattern string) bool {
	found, _ := fs.Glob(os.DirFS(folder), pattern)
	return len(found) > 0
}

func (m *Model) digestOfWeights() (string, error) {
	parts := []string{string(m.graph.Encode())}
	for _, name := range m.graph.ExternalFiles() {
		sum, err := files.SHA256(filepath.Join(filepath.Dir(m.path), name))
		if err != nil {
			return "", err
		}
		parts = append(parts, sum)
	}
	return digest(parts...), nil
}

func digest(parts ...string) string {
	sum := sha256.New()
	for _, part := range parts {
		fmt.Fprintf(sum, "%d:", len(part))
		sum.Write([]byte(part))
	}
	return hex.EncodeToString(sum.Sum(nil)[:16])
}
