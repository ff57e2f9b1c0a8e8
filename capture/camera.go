// Package capture turns cameras, files and URLs into packets and frames.
//
// A source knows only how to run once. A Camera supervises one: it watches for stalls, reconnects with backoff, and
// keeps one clock running across reconnects. A Recording reads a file as fast as its caller wants.
package capture

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"hivis/internal/backoff"
	"hivis/internal/gop"
	"hivis/vision"
)

const (
	stallLimit = 8 * time.Second
	// Cameras lock an account after a few bad logins.
	loginRetry = 5 * time.Minute
)

var (
	errStalled     = fmt.Errorf("no video for %v", stallLimit)
	errUndecodable = errors.New("packets arrive, but none decodes: keyframes are far apart, or the codec is not the one declared")
)

// Options say where a camera is.
type Options struct {
	// URL is rtsp://, rtsps://, http://, https://, a file, a device under /dev/, or gst: and a GStreamer pipeline.
	URL string
	// Username and Password are taken literally, and replace a login in the URL.
	Username, Password string
}

// Status is a snapshot of a camera.
type Status struct {
	Online        bool  // a picture has decoded on the present connection
	Err           error // why not; nil while the first connection is being made
	Codec         string
	Width, Height int
	// Unplayable says why browsers cannot play the camera's own packets. It is empty if they can.
	Unplayable string

	Frames     uint64 // pictures decoded
	Reconnects uint64
	Overflows  uint64 // times that a reader of packets fell behind and skipped to a keyframe
}

// Camera is one live source. Its methods are safe for concurrent use.
type Camera struct {
	source  source
	packets gop.Buffer

	mu      sync.Mutex
	status  Status
	changed chan struct{} // closed, and replaced, on each new picture or fault
	newest  newestPicture
}

// New checks the options. Nothing is opened until Run.
func New(options Options) (*Camera, error) {
	source, err := newSource(options)
	if err != nil {
		return nil, err
	}
	return newCamera(source), nil
}

func newCamera(source source) *Camera {
	return &Camera{source: source, changed: make(chan struct{})}
}

// Run keeps the camera connected until the context ends.
func (c *Camera) Run(ctx context.Context) error {
	defer c.fail(errors.New("stopped"))
	var clock timeline
	retry := backoff.Backoff{First: 250 * time.Millisecond, Longest: 4 * time.Second}
	for {
		started := time.Now()
		err := newConnection(c, &clock).run(ctx)
		if ctx.Err() != nil {
			return nil
		}
		if c.Status().Online && time.Since(started) > retry.Longest {
			retry.Reset()
		}
		delay := retry.Next()
		if errors.Is(err, errLogin) {
			delay = loginRetry
		}
		c.fail(err)
		c.packets.Interrupt()
		if !backoff.Sleep(ctx, delay) {
			return nil
		}
		c.update(func(s *Status) { s.Reconnects++ })
	}
}

// Status returns the camera's present state.
func (c *Camera) Status() Status {
	c.mu.Lock()
	defer c.mu.Unlock()
	status := c.status
	status.Overflows = c.packets.Overflows()
	return status
}

// Subscribe returns the packets since the last keyframe, and a channel of those that follow, across reconnects, until
// the context ends. Sources that deliver raw pictures have no packets.
func (c *Camera) Subscribe(ctx context.Context) (backlog []vision.Packet, live <-chan vision.Packet) {
	return c.packets.Subscribe(ctx)
}

// NextFrame fills the frame with the newest picture, first waiting for one that the frame does not hold yet.
// While the camera is down it returns the cause at once.
func (c *Camera) NextFrame(ctx context.Context, frame *vision.Frame) error {
	for {
		c.mu.Lock()
		changed, err := c.changed, c.status.Err
		fresh := c.status.Online && !c.newest.isIn(frame)
		if fresh {
			err = c.newest.copyTo(frame)
		}
		c.mu.Unlock()
		if fresh || err != nil {
			return err
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

func (c *Camera) fail(cause error) {
	c.update(func(s *Status) {
		s.Online, s.Err = false, cause
		c.newest.drop()
	})
}

// update changes the status, and wakes whoever waits for a frame.
func (c *Camera) update(change func(*Status)) {
	c.mu.Lock()
	defer c.mu.Unlock()
	change(&c.status)
	close(c.changed)
	c.changed = make(chan struct{})
}
