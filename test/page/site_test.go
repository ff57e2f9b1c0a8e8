package page

import (
	"context"
	"errors"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"hivis/internal/access"
	"hivis/internal/api"
	"hivis/internal/config"
	"hivis/internal/health"
	"hivis/internal/payload"
	"hivis/internal/store"
	"hivis/internal/testkit"
	"hivis/internal/zones"
	"hivis/publish/web"
)

// markup stands in wherever someone else chooses a text.
const markup = `<img id="injected" src=x>`

// site is the daemon's HTTP side in Tokyo, with cameras that are all offline. ann is its admin, and val a viewer.
type site struct {
	*httptest.Server
	data   string
	store  *store.Store
	health *health.List
	book   *zones.Book
	down   atomic.Bool
	// streams counts the open event streams.
	streams atomic.Int32

	mu      sync.Mutex
	cameras []config.Camera
}

func addUsers(t *testing.T, data string) {
	hashed := testkit.Must(access.NewPassword(password))
	if err := access.Edit(data, func(a *access.Accounts) error {
		return errors.Join(a.AddUser("ann", access.Admin, hashed), a.AddUser("val", access.Viewer, hashed))
	}); err != nil {
		t.Fatal(err)
	}
}

func newSite(t *testing.T) *site {
	log := slog.New(slog.DiscardHandler)
	s := &site{data: t.TempDir(), health: health.NewList(log)}
	addUsers(t, s.data)
	s.store = testkit.Must(store.Open(store.Options{Dir: s.data, Node: "edge"}))
	t.Cleanup(func() { _ = s.store.Close() })
	testkit.Go(t, s.store.Run)
	s.book = zones.NewBook(filepath.Join(s.data, zones.FileName), s.health, func(config.Camera) {})
	s.book.SetCameras(nil)
	handler := web.NewServer(web.Options{
		Backend: s, WHEP: http.NotFoundHandler(), Metrics: http.NotFoundHandler(), Node: "edge", Log: log,
		Keeper: access.NewKeeper(s.data), Login: true, Report: func(string, error) {},
		Limits: web.Limits{MaxBytes: 1, PerSecond: 1, Concurrency: 1},
		Routes: map[string]http.Handler{
			"/api/v1/":      api.Handler(s.store, testkit.Must(time.LoadLocation("Asia/Tokyo"))),
			"/api/v1/zones": s.book.Handler(), "/api/v1/zones/": s.book.Handler(), "/api/v1/zones.toml": s.book.Handler(),
		},
	}).Handler()
	s.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if s.down.Load() {
			panic(http.ErrAbortHandler)
		}
		if r.URL.Path == "/api/v1/events" {
			s.streams.Add(1)
			defer s.streams.Add(-1)
		}
		handler.ServeHTTP(w, r)
	}))
	t.Cleanup(func() { s.CloseClientConnections(); s.Close() })
	return s
}

// addCamera gives it the zone "fixed" in the configuration file.
func (s *site) addCamera(name string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	camera := config.DefaultCamera(name, "")
	camera.Zones = []config.Zone{{Name: "fixed", Rule: "keep_out", Polygon: config.Polygon{{0, 0}, {0.2, 0}, {0, 0.2}}}}
	s.cameras = append(s.cameras, camera)
	s.book.SetCameras(slices.Clone(s.cameras))
}

func (s *site) Cameras() (cameras []payload.Camera) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, camera := range s.cameras {
		cameras = append(cameras, payload.Camera{Name: camera.Name, Error: markup, LastError: markup, Video: true, Armed: true})
	}
	return cameras
}

func (s *site) System() payload.System {
	report, _ := s.health.Report()
	return payload.System{
		Node: "edge", Health: report, TimeZone: "Asia/Tokyo", Started: payload.Time(time.Unix(1e9, 0)), Broker: "embedded",
		Models: []payload.Model{{Name: "detector", Model: markup, Provider: "tensorrt", Batches: []uint64{0, 2, 7}}},
		Outbox: map[string]int{"webhook:erp": 3}, Store: payload.Store{Revision: s.store.Stats().Revision},
	}
}

func (s *site) Analyze(context.Context, []byte) (payload.Detections, error) {
	return payload.Detections{}, errors.ErrUnsupported
}
