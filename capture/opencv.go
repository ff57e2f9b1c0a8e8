package capture

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"gocv.io/x/gocv"

	"hivis/internal/av"
)

// openCVSource reads raw pictures from a V4L2 device or a GStreamer pipeline.
//
// OpenCV's calls cannot be interrupted. One that hangs is left behind on its goroutine, cut off from the sink, and no
// new one starts until it returns: a camera costs at most one stuck thread.
type openCVSource struct {
	open func() (*gocv.VideoCapture, error)
	busy chan struct{} // holds a token while a reader runs
}

func newDeviceSource(path string) *openCVSource {
	return &openCVSource{busy: make(chan struct{}, 1), open: func() (*gocv.VideoCapture, error) {
		device, err := filepath.EvalSymlinks(path) // a by-id link moves when cameras are plugged in again
		if err != nil {
			return nil, fmt.Errorf("there is no device %s", path)
		}
		file, err := os.OpenFile(device, os.O_RDWR, 0)
		if errors.Is(err, fs.ErrPermission) {
			return nil, fmt.Errorf("no permission to open %s; add the user to the video group", device)
		}
		if err != nil {
			return nil, err
		}
		_ = file.Close() // opened only for a better message than OpenCV's
		return openCapture(device, gocv.VideoCaptureV4L2, device+" is busy, or is not a camera")
	}}
}

func newPipelineSource(pipeline string) (*openCVSource, error) {
	elements := strings.Split(pipeline, "!")
	if last := strings.TrimSpace(elements[len(elements)-1]); strings.TrimSpace(elements[0]) == "" || last == "" {
		return nil, errors.New("the GStreamer pipeline is empty at one end")
	} else if !strings.HasPrefix(last, "appsink") {
		pipeline += " ! videoconvert ! video/x-raw,format=BGR ! appsink drop=true max-buffers=1"
	}
	return &openCVSource{busy: make(chan struct{}, 1), open: func() (*gocv.VideoCapture, error) {
		return openCapture(pipeline, gocv.VideoCaptureGstreamer, "the GStreamer pipeline did not start; try it with gst-launch-1.0")
	}}, nil
}

func openCapture(location string, api gocv.VideoCaptureAPI, failure string) (*gocv.VideoCapture, error) {
	capture, err := gocv.VideoCaptureFileWithAPI(location, api)
	if err != nil {
		_ = capture.Close()
		return nil, errors.New(failure) // gocv's error quotes the pipeline, which may hold a password
	}
	return capture, nil
}

func (s *openCVSource) run(ctx context.Context, out sink) error {
	select {
	case s.busy <- struct{}{}:
	case <-ctx.Done():
		return ctx.Err()
	}
	var delivering sync.Mutex
	done := make(chan error, 1)
	go func() {
		defer func() { <-s.busy }()
		done <- s.read(func(picture *av.Picture) bool {
			delivering.Lock()
			defer delivering.Unlock()
			if ctx.Err() != nil {
				return false
			}
			out.picture(picture)
			return true
		})
	}()
	select {
	case err := <-done:
		return err
	case <-ctx.Done():
	}
	select {
	case <-done:
	case <-time.After(2 * time.Second):
	}
	delivering.Lock() // waits out a delivery that began before the context ended
	defer delivering.Unlock()
	return ctx.Err()
}

func (s *openCVSource) read(deliver func(*av.Picture) bool) error {
	capture, err := s.open()
	if err != nil {
		return err
	}
	defer capture.Close()
	mat := gocv.NewMat()
	defer mat.Close()
	picture := av.NewPicture()
	defer picture.Close()

	for capture.Read(&mat) && !mat.Empty() {
		if err := loadMat(picture, mat); err != nil {
			return err
		}
		if !deliver(picture) {
			return nil
		}
	}
	return errors.New("the source stopped delivering pictures")
}

func loadMat(picture *av.Picture, mat gocv.Mat) error {
	if !mat.IsContinuous() {
		mat = mat.Clone()
		defer mat.Close()
	}
	pixels, err := mat.DataPtrUint8()
	if err != nil {
		return err
	}
	return picture.LoadPacked(pixels, mat.Cols(), mat.Rows())
}
