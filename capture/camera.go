// Package capture turns cameras, files and URLs into packets and frames.
//
// A Camera supervises a live source: it watches for stalls, reconnects with backoff, and keeps one clock running across
// reconnects. A Recording reads a file as fast as its caller wants.
//
// A packet here is one whole compressed picture. For RTSP, rtp.go and depacketizer.go put it together from RTP packets.
// Packets go from a source (rtsp.go, http.go, playback.go) through connection.go to the camera's subscribers. One of
// those is the decoder (streamdecoder.go), behind a gate that passes only what is in demand (gate.go). A reader copies
// the newest decoded picture into its own frame (frames.go).
package capture

import (
	"context"
	"errors"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"hivis/internal/backoff"
	"hivis/internal/media/gop"
	"hivis/vision"
)

// Options say where a camera is, and how to read it.
type Options struct {
	// URL is rtsp://, rtsps://, a URL that FFmpeg opens, a file, a device under /dev/, csi:// and a sensor's number, or
	// gst: and a GStreamer pipeline.
	URL string
	// Username and Password are taken literally, and replace those in the URL.
	Username, Password string
	// UDP carries RTSP's video over UDP instead of TCP.
	UDP bool
	// CAFile has the authorities to trust. Fingerprint is the SHA-256 of the one certificate to trust, for RTSPS.
	CAFile, Fingerprint string
	// Width and Height are the mode to ask of a USB or CSI camera.
	Width, Height int
	// Rotate turns the picture clockwise, by a multiple of 90 degrees.
	Rotate int
	// Decoder is AutoDecoder, which takes the first that works, or the name of the only one to try.
	Decoder string
	// PacketsOnly is for a stream that is recorded, or read with Keyframe. Nothing else is decoded.
	PacketsOnly bool
	// Interval is the time between calls of Sample. Pictures in between that no other refers to are not decoded.
	Interval time.Duration
}

// Status is a snapshot of a camera.
type Status struct {
	Online        bool  // a picture has decoded on the present connection
	Err           error // why not; nil while the first connection is being made
	Codec         string
	Width, Height int // upright, with square pixels
	Decoder       string
	DecoderWhy    string // why no faster one is in use
	// Unplayable says why browsers cannot play the camera's own packets. It is empty if they can.
	Unplayable string

	Asleep   bool // only keyframes are being decoded
	CanSleep bool // the keyframes are close enough together for that
	// NextKeyframe is when one should arrive, going by the last two. It is zero until there have been two.
	NextKeyframe time.Time
	// DecodeTime is how long decoding has taken so far, with the waits for a core.
	DecodeTime time.Duration

	Received   uint64 // pictures that the source sent
	Frames     uint64 // pictures decoded
	Damaged    uint64 // pictures lost on the way
	Reconnects uint64
	Overflows  uint64 // times that a reader of packets fell behind and skipped to a keyframe
}

// LoginRefused reports a camera that has refused its login. It is then tried only rarely, so that it does not lock the
// account.
func (s Status) LoginRefused() bool { return errors.Is(s.Err, errLogin) }

// Camera is one live source. Its methods are safe for concurrent use.
type Camera struct {
	source   source
	decoders []decoderKind // nil if nothing is decoded
	quarters int           // the clockwise quarter turns that Options.Rotate asks for
	retry    backoff.Backoff
	packets  gop.Buffer
	interval time.Duration // between samples

	received, decoded atomic.Uint64
	asleep, canSleep  atomic.Bool
	decodeTime        atomic.Int64
	lastStill         atomic.Pointer[stillSpan]
	hungSince         atomic.Pointer[time.Time] // nil unless the decoder has failed to stop

	readers     readers
	heldUntil   atomic.Pointer[time.Time] // the arrival of the newest packet that has not been decoded yet
	releaseHeld chan struct{}             // tells the decoder's goroutine to decode those packets

	copier copier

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
	if options.Rotate%90 != 0 {
		return nil, errors.New("it can be rotated only by a multiple of 90 degrees")
	}
	c := &Camera{
		source:      source,
		quarters:    vision.Quarters(options.Rotate),
		interval:    options.Interval,
		changed:     make(chan struct{}),
		copier:      copier{store: new(orienter).store},
		releaseHeld: make(chan struct{}, 1),
		retry:       backoff.Backoff{First: 250 * time.Millisecond, Longest: 2 * time.Second},
	}
	if !options.PacketsOnly {
		c.decoders, err = decoderKinds(options.Decoder, os.DirFS("/"))
		c.packets.History = historyLength
		c.packets.Spacing = options.Interval / 2
	}
	return c, err
}

// Run keeps the camera connected until the context ends.
func (c *Camera) Run(ctx context.Context) error {
	defer c.packets.Reset()
	defer c.copier.close()
	defer c.fail(errors.New("stopped"))
	var clock timeline
	// Cameras lock an account after a few bad logins.
	loginRetry := backoff.Backoff{First: 5 * time.Minute, Longest: time.Hour}
	loginWorked := false
	for {
		started := time.Now()
		err := newConnection(c, &clock).run(ctx)
		if ctx.Err() != nil {
			return nil
		}
		if c.Status().Online {
			loginWorked = true
			loginRetry.Reset()
			if time.Since(started) > c.retry.Longest {
				c.retry.Reset()
			}
		}
		delay := c.retry.Next()
		if errors.Is(err, errLogin) && loginWorked { // some cameras refuse every login while they boot
			delay = 20 * time.Second
			loginWorked = false
		} else if errors.Is(err, errLogin) {
			delay = loginRetry.Next()
		}
		c.fail(err)
		c.packets.Reset()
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
	status.Overflows += c.packets.Overflows()
	status.Asleep = c.asleep.Load()
	status.CanSleep = c.canSleep.Load()
	status.DecodeTime = time.Duration(c.decodeTime.Load())
	status.Received = c.received.Load()
	status.Frames = c.decoded.Load()
	return status
}

// HungFor is how long the camera has been in a state that only a new process can end: its decoder hangs, or it is a CSI
// camera that worked and now cannot be opened.
func (c *Camera) HungFor() time.Duration {
	if csi, isCSI := c.source.(*csiSource); isCSI {
		return csi.lostFor()
	}
	if since := c.hungSince.Load(); since != nil && errors.Is(c.Status().Err, errHung) {
		return time.Since(*since)
	}
	return 0
}

// Subscribe returns the packets since the last keyframe, and a channel of those that follow, across reconnects, until
// the context ends. Sources that deliver raw pictures have no packets.
func (c *Camera) Subscribe(ctx context.Context) (backlog []vision.Packet, live <-chan vision.Packet) {
	return c.packets.Subscribe(ctx)
}

func (c *Camera) addDecodeTime(since time.Time) { c.decodeTime.Add(int64(time.Since(since))) }

// fail marks the camera offline until its next picture.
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
