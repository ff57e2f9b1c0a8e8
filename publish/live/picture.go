package live

import (
	"bytes"
	"context"
	"errors"
	"net/http"
	"slices"
	"strconv"
	"sync"
	"time"

	"hivis/vision"
)

const (
	// rtpHeader has a still's timestamp, by which a page finds its boxes.
	rtpHeader = "Hivis-Rtp"

	freshAge   = 500 * time.Millisecond // an older picture, such as a sleeping camera's, is used only if no other comes
	staleAge   = 3 * time.Second        // and one this old, never
	stillLimit = 3 * time.Second
)

// stillWidths are few, so that viewers share stills.
var stillWidths = [...]int{160, 320, 480, 640, 960, 1280, 1920}

var errStale = errors.New("the camera has sent no picture for some seconds")

type still struct {
	jpeg []byte
	pts  time.Duration
	made time.Time
}

// stills are a camera's latest JPEG at each width.
type stills struct {
	once   sync.Once
	turn   chan struct{} // held to use latest
	latest [len(stillWidths)]still
}

// picture serves the present picture. Polled, it is the video where WebRTC cannot connect: unlike a stream, it ties up
// none of a browser's six connections, and a slow link skips pictures and never falls behind.
func (s *Server) picture(w http.ResponseWriter, r *http.Request) {
	camera := s.camera(r.PathValue("camera"))
	if camera == nil {
		http.Error(w, "there is no such camera, or it gives out no video", http.StatusNotFound)
		return
	}
	size := len(stillWidths) - 1
	if r.URL.Query().Has("width") {
		width, err := strconv.Atoi(r.URL.Query().Get("width"))
		if err != nil || width < 1 {
			http.Error(w, "width must be a number of pixels", http.StatusBadRequest)
			return
		}
		size, _ = slices.BinarySearch(stillWidths[:size], width)
	}
	ctx, cancel := context.WithTimeout(r.Context(), stillLimit)
	defer cancel()
	picture, err := s.still(ctx, camera, size)
	if err != nil {
		w.Header().Set("Retry-After", "2")
		http.Error(w, "the camera has no video just now", http.StatusConflict)
		return
	}
	w.Header().Set("Cache-Control", "no-store")
	w.Header().Set(rtpHeader, strconv.FormatUint(uint64(RTPTime(picture.pts)), 10))
	http.ServeContent(w, r, "picture.jpg", time.Time{}, bytes.NewReader(picture.jpeg))
}

func (s *Server) still(ctx context.Context, camera *source, size int) (still, error) {
	stills := &camera.stills
	stills.once.Do(func() { stills.turn = make(chan struct{}, 1) })
	select {
	case stills.turn <- struct{}{}:
		defer func() { <-stills.turn }()
	case <-ctx.Done():
		return still{}, ctx.Err()
	}
	latest := &stills.latest[size]
	if time.Since(latest.made) < leastFrameGap {
		return *latest, nil
	}
	var frame vision.Frame
	if err := presentFrame(ctx, camera, &frame); err != nil {
		return still{}, err
	}
	jpeg, err := s.darkroom.develop(&frame, stillWidths[size])
	if err != nil {
		return still{}, err
	}
	*latest = still{jpeg, frame.PTS, time.Now()}
	return *latest, nil
}

func presentFrame(ctx context.Context, camera Camera, frame *vision.Frame) error {
	if err := camera.NextFrame(ctx, frame); err != nil || time.Since(frame.Time) < freshAge {
		return err
	}
	soon, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	if err := camera.NextFrame(soon, frame); err != nil && soon.Err() == nil {
		return err
	}
	if time.Since(frame.Time) > staleAge {
		return errStale
	}
	return nil
}
