package live

import (
	"errors"
	"io"
	"mime"
	"net/http"
	"strconv"
)

const (
	sdpType       = "application/sdp"
	maxOfferBytes = 64 << 10
	// annotatedHeader is set, to the reason, if the boxes are drawn into the video.
	annotatedHeader = "Hivis-Annotated"
)

// Handler serves /whep/<camera> and the sessions under it.
func (s *Server) Handler() http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /video/{camera}/picture.jpg", s.picture)
	mux.HandleFunc("POST /whep/{camera}", s.offer)
	mux.HandleFunc("DELETE /whep/{camera}/{session}", s.hangUp)
	mux.HandleFunc("OPTIONS /whep/{camera}", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Accept-Post", sdpType)
	})
	mux.HandleFunc("PATCH /whep/{camera}/{session}", func(w http.ResponseWriter, _ *http.Request) {
		// The server is ICE-lite: it learns a viewer's addresses from the viewer's own checks.
		w.WriteHeader(http.StatusNoContent)
	})
	return mux
}

func (s *Server) offer(w http.ResponseWriter, r *http.Request) {
	name := r.PathValue("camera")
	camera := s.camera(name)
	if camera == nil {
		http.Error(w, "there is no such camera, or it gives out no video", http.StatusNotFound)
		return
	}
	if contentType, _, _ := mime.ParseMediaType(r.Header.Get("Content-Type")); contentType != sdpType {
		http.Error(w, "the offer's Content-Type must be "+sdpType, http.StatusUnsupportedMediaType)
		return
	}
	offer, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxOfferBytes))
	if err != nil {
		http.Error(w, "the offer is over 64 KiB, or cut short", http.StatusRequestEntityTooLarge)
		return
	}
	codec, err := chooseCodec(offer)
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	if online, _ := camera.Playback(); !online {
		w.Header().Set("Retry-After", "2")
		http.Error(w, "the camera has no video just now", http.StatusConflict)
		return
	}
	annotated, _ := strconv.ParseBool(r.URL.Query().Get("annotated"))
	v := newViewer(camera, codec, annotated)
	answer, err := v.negotiate(r.Context(), s.options.Address, string(offer))
	if err == nil {
		err = s.admit(v)
	}
	if err != nil {
		v.close()
		refuse(w, err)
		return
	}
	if reason := v.whyEncoded(); reason != "" {
		w.Header().Set(annotatedHeader, reason)
	}
	w.Header().Set("Content-Type", sdpType)
	w.Header().Set("Location", "/whep/"+name+"/"+v.id)
	w.WriteHeader(http.StatusCreated)
	_, _ = io.WriteString(w, answer) // a viewer who has gone never connects, and times out
}

func refuse(w http.ResponseWriter, err error) {
	if errors.Is(err, errFull) || errors.Is(err, errEncodes) || errors.Is(err, errClosed) || errors.Is(err, errChanged) {
		w.Header().Set("Retry-After", "5")
		http.Error(w, err.Error(), http.StatusServiceUnavailable)
		return
	}
	http.Error(w, "the offer cannot be answered: "+err.Error(), http.StatusBadRequest)
}

func (s *Server) hangUp(w http.ResponseWriter, r *http.Request) {
	s.mu.Lock()
	v := s.viewers[r.PathValue("session")]
	s.mu.Unlock()
	if v == nil || v.camera.name != r.PathValue("camera") {
		http.Error(w, "there is no such session", http.StatusNotFound)
		return
	}
	v.end()
}
