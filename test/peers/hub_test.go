//go:build peers

package peers

import (
	"cmp"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"hivis/internal/payload"
	"hivis/internal/testkit"
)

func TestDemoFallsBackToDETRFromTheHub(t *testing.T) {
	hub := strings.TrimSuffix(cmp.Or(os.Getenv("HF_ENDPOINT"), "https://huggingface.co"), "/")
	told := make(chan struct{})
	mirror := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !strings.HasPrefix(r.URL.Path, "/facebook/detr-resnet-50/") {
			http.Error(w, "not on this mirror", http.StatusForbidden)
			return
		}
		<-told // the user must hear of it before the long download
		http.Redirect(w, r, hub+r.URL.Path, http.StatusFound)
	}))
	defer mirror.Close()
	allow := sync.OnceFunc(func() { close(told) })
	defer allow()

	page := testkit.FreeAddress(t)
	demo := testkit.Start(t, []string{"HF_ENDPOINT=" + mirror.URL, "XDG_DATA_HOME=" + t.TempDir(), "STATE_DIRECTORY="}, hivisPath(t), "demo", "--listen", page)
	testkit.Eventually(t, "word of the refusal", func() bool {
		return strings.Contains(demo.Output(), "yolox-s cannot be had") && strings.Contains(demo.Output(), "403")
	})
	allow()
	testkit.Within(t, 10*time.Minute, "DETR to download and load", func() bool { return strings.Contains(demo.Output(), "detector runs on") })
	awaitPeople(t, page)
	var system payload.System
	if fetchJSON("http://"+page+"/api/v1/system", &system); len(system.Models) == 0 || system.Models[0].Format != "detr" {
		t.Errorf("the models are %+v", system.Models)
	}
	if status := demo.Stop(t, syscall.SIGINT); status != 0 {
		t.Errorf("the demo exited with %d", status)
	}
}
