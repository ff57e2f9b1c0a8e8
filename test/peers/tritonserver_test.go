//go:build peers

package peers

import (
	"fmt"
	"syscall"
	"testing"

	"hivis/internal/testkit"
	"hivis/internal/testkit/testtriton"
)

// tritonServer is the real server, which a test can kill and start again.
type tritonServer struct {
	repository, address string
	process             *testkit.Process
}

func (s *tritonServer) modelURL(name string) string {
	return "http://" + s.address + "/v2/models/" + name
}

func (s *tritonServer) start(t *testing.T) {
	t.Helper()
	s.process = testtriton.Start(t, s.repository, s.address, "")
}

func (s *tritonServer) kill(t *testing.T) {
	t.Helper()
	if err := syscall.Kill(-s.process.PID(), syscall.SIGKILL); err != nil { // with its Python children
		t.Fatal(err)
	}
	s.process.Wait(t)
}

// awaitWork waits until a model has served at least so many items. Triton counts them only after it has answered.
func (s *tritonServer) awaitWork(t *testing.T, model string, least int) (items, runs int) {
	t.Helper()
	testkit.Eventually(t, fmt.Sprint("Triton to count ", least, " items"), func() bool {
		items, runs = s.work(t, model)
		return items >= least && runs > 0
	})
	return items, runs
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
