//go:build peers

package peers

import (
	"crypto/rand"
	"errors"
	"net"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"hivis/internal/testkit"
)

// tritonServer is the real server, with python/backend.py installed under the name of its ONNX Runtime backend.
type tritonServer struct {
	repository, address string
	process             *testkit.Process
}

func (s *tritonServer) modelURL(name string) string {
	return "http://" + s.address + "/v2/models/" + name
}

func (s *tritonServer) start(t *testing.T) {
	t.Helper()
	const where = "import sys, sysconfig as c; print('%d.%d' % sys.version_info[:2], sys.base_prefix, c.get_config_var('LIBDIR'), c.get_path('purelib'), sep='\\n')"
	python := strings.Split(string(outputOf(t, toolPath(t, "triton/bin/python"), "-c", where)), "\n")
	version, home, libraries, packages := python[0], python[1], python[2], python[3]
	installed, backends := filepath.Join(packages, "pytriton/tritonserver"), t.TempDir()
	for name, source := range map[string]string{
		"python/libtriton_python.so":            installed + "/backends/python/libtriton_python.so",
		"python/triton_python_backend_utils.py": installed + "/backends/python/triton_python_backend_utils.py",
		"python/triton_python_backend_stub":     installed + "/python_backend_stubs/" + version + "/triton_python_backend_stub",
		"onnxruntime/model.py":                  testkit.Path("test/peers/python/backend.py"),
	} {
		path := filepath.Join(backends, name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, testkit.Must(os.ReadFile(source)), 0o755)); err != nil {
			t.Fatal(err)
		}
	}
	memory := "hivis_test_" + rand.Text()
	t.Cleanup(func() { // a killed server leaves its shared memory behind
		for _, path := range testkit.Must(filepath.Glob("/dev/shm/" + memory + "*")) {
			_ = os.Remove(path)
		}
	})
	host, port, _ := net.SplitHostPort(s.address)
	s.process = testkit.Start(t,
		[]string{
			"LD_LIBRARY_PATH=" + libraries + ":" + packages + "/nvidia_pytriton.libs", "PYTHONHOME=" + home, "PYTHONPATH=" + packages,
			"PYTHONDONTWRITEBYTECODE=1", "ORT_DISABLE_TELEMETRY=1",
		},
		installed+"/bin/tritonserver", "--model-repository", s.repository, "--backend-directory", backends,
		"--backend-config", "python,shm-region-prefix-name="+memory, "--disable-auto-complete-config",
		"--http-address", host, "--http-port", port, "--allow-grpc=false", "--allow-metrics=false")
	s.process.AwaitPort(t, s.address) // it listens once its models are loaded
}

func (s *tritonServer) kill(t *testing.T) {
	t.Helper()
	if err := syscall.Kill(-s.process.PID(), syscall.SIGKILL); err != nil { // with its Python children
		t.Fatal(err)
	}
	s.process.Wait(t)
}

// work returns how many items a model has served, and in how many runs.
func (s *tritonServer) work(t *testing.T, model string) (items, runs int) {
	t.Helper()
	var stats struct {
		Models []struct {
			Items int `json:"inference_count"`
			Runs  int `json:"execution_count"`
		} `json:"model_stats"`
	}
	if status := fetchJSON(s.modelURL(model)+"/stats", &stats); len(stats.Models) != 1 {
		t.Fatalf("no statistics for %s (%d)", model, status)
	}
	return stats.Models[0].Items, stats.Models[0].Runs
}
