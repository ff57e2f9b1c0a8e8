// Package web serves the page and the HTTP API. It is wired to the daemon's own types, and is not meant for other
// programs to import: their interface is the routes.
package web

import (
	"context"
	"embed"
	"encoding/json"
	"errors"
	"io/fs"
	"log/slog"
	"net"
	"net/http"
	"time"

	"golang.org/x/net/netutil"

	"hivis/internal/payload"
)

//go:embed page
var page embed.FS

const (
	maxConnections = 512
	requestLimit   = 30 * time.Second
)

// Backend is what the routes show.
type Backend interface {
	Cameras() []payload.Camera
	System() payload.System
	// Analyze fails with an *Error for anything that is the caller's to know.
	Analyze(ctx context.Context, image []byte) (payload.Detections, error)
}

// Error is a refusal with its HTTP status.
type Error struct {
	Status int
	Text   string
}

func (e *Error) Error() string { return e.Text }

// Options configure a server.
type Options struct {
	Backend       Backend
	WHEP, Metrics http.Handler
	// Routes are those that other packages serve, by pattern.
	Routes map[string]http.Handler
	// Hosts are the names that the server answers to, besides localhost and IP addresses.
	Hosts  []string
	Limits Limits
}

// Server is the HTTP side of the daemon.
type Server struct {
	options Options
	events  hub
	gate    *gate
}

// NewServer returns a server that is not yet listening.
func NewServer(options Options) *Server {
	return &Server{options: options, gate: newGate(options.Limits)}
}

// Handler has every route.
func (s *Server) Handler() http.Handler {
	backend := s.options.Backend
	files, _ := fs.Sub(page, "page") // the folder is embedded, so it is there
	mux := http.NewServeMux()
	mux.Handle("GET /{$}", http.FileServerFS(files))
	mux.Handle("GET /page/{file}", http.FileServerFS(page))
	mux.Handle("/whep/", s.options.WHEP)
	mux.Handle("/video/", s.options.WHEP)
	for pattern, handler := range s.options.Routes {
		mux.Handle(pattern, handler)
	}
	mux.Handle("GET /metrics", s.options.Metrics)
	mux.HandleFunc("GET /api/v1/events", s.streamEvents)
	mux.HandleFunc("POST /api/v1/analyze", s.analyze)
	mux.HandleFunc("GET /api/v1/cameras", func(w http.ResponseWriter, _ *http.Request) {
		writeJSON(w, http.StatusOK, map[string]any{"items": backend.Cameras()})
	})
	mux.HandleFunc("GET /api/v1/system", func(w http.ResponseWriter, _ *http.Request) {
		writeJSON(w, http.StatusOK, backend.System())
	})
	mux.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) {
		report, status := backend.System().Health, http.StatusOK
		if report.Status == "failing" {
			status = http.StatusServiceUnavailable
		}
		writeJSON(w, status, report)
	})
	return guard(s.options.Hosts, mux)
}

// Serve answers on the listener until the context ends.
func (s *Server) Serve(ctx context.Context, listener net.Listener) error {
	server := &http.Server{
		Handler:     s.Handler(),
		BaseContext: func(net.Listener) context.Context { return ctx },
		ErrorLog:    slog.NewLogLogger(slog.Default().Handler(), slog.LevelError),

		ReadHeaderTimeout: 10 * time.Second, ReadTimeout: requestLimit, WriteTimeout: 2 * requestLimit,
		IdleTimeout: time.Minute, MaxHeaderBytes: 64 << 10,
	}
	failed := make(chan error, 1)
	go func() { failed <- server.Serve(netutil.LimitListener(listener, maxConnections)) }()
	select {
	case err := <-failed:
		return err
	case <-ctx.Done():
	}
	grace, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	if server.Shutdown(grace) != nil {
		_ = server.Close() // whoever is still sending is cut off
	}
	if err := <-failed; !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}

func writeJSON(w http.ResponseWriter, status int, value any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(value) // it fails only if the client has gone
}

func writeError(w http.ResponseWriter, err error) {
	refusal := &Error{http.StatusServiceUnavailable, err.Error()}
	errors.As(err, &refusal)
	if refusal.Status == http.StatusServiceUnavailable || refusal.Status == http.StatusTooManyRequests {
		w.Header().Set("Retry-After", "1")
	}
	writeJSON(w, refusal.Status, map[string]string{"error": refusal.Text})
}
