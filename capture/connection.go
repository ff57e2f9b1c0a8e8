package capture

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"hivis/internal/av"
	"hivis/internal/backoff"
	"hivis/vision"
)

// connection is one run of a camera's source, with its decoder and its watchdog. It is the source's sink.
type connection struct {
	camera  *Camera
	clock   *timeline
	browser browserCheck

	started     time.Time
	lastVideo   atomic.Int64 // since started
	lastPicture atomic.Int64
}

func newConnection(camera *Camera, clock *timeline) *connection {
	clock.restart()
	return &connection{camera: camera, clock: clock, started: time.Now()}
}

// run returns why the connection ended.
func (c *connection) run(ctx context.Context) error {
	ctx, end := context.WithCancelCause(ctx)
	_, packets := c.camera.packets.Subscribe(ctx)
	var helpers sync.WaitGroup
	helpers.Go(func() { end(c.decode(ctx, packets)) })
	helpers.Go(func() { end(c.watch(ctx)) })
	end(c.camera.source.run(ctx, c))
	helpers.Wait()
	return context.Cause(ctx)
}

func (c *connection) packet(packet vision.Packet) {
	c.stamp(&c.lastVideo)
	shift := c.clock.place(packet.PTS, packet.Arrived) - packet.PTS
	packet.PTS, packet.DTS = packet.PTS+shift, packet.DTS+shift
	if c.browser.observe(packet) {
		c.camera.update(func(s *Status) { s.Codec, s.Unplayable = packet.Stream.Codec, c.browser.problem })
	}
	c.camera.packets.Write(packet)
}

func (c *connection) picture(picture *av.Picture) {
	c.stamp(&c.lastVideo)
	now := time.Now()
	picture.PTS = c.clock.place(now.Sub(c.started), now)
	c.camera.update(func(s *Status) { s.Codec, s.Unplayable = "raw", "the source delivers raw pictures" })
	c.publish(picture, now)
}

func (c *connection) gap() { c.camera.packets.Interrupt() }

func (c *connection) rewind() { c.clock.restart() }

func (c *connection) publish(picture *av.Picture, arrived time.Time) {
	c.stamp(&c.lastPicture)
	c.camera.update(func(s *Status) {
		s.Online, s.Err = true, nil
		s.Width, s.Height = picture.Size()
		s.Frames++
		c.camera.newest.take(picture, arrived)
	})
}

func (c *connection) decode(ctx context.Context, packets <-chan vision.Packet) error {
	decoder := streamDecoder{threads: 1}
	defer decoder.close()
	for packet := range packets {
		if ctx.Err() != nil {
			break
		}
		if err := decoder.decode(packet, func(picture *av.Picture) { c.publish(picture, packet.Arrived) }); err != nil {
			return err
		}
	}
	return nil
}

// watch counts only video, since a dead camera's audio and keep-alives can go on. Waiting for a keyframe is reported,
// but is no reason to hang up.
func (c *connection) watch(ctx context.Context) error {
	for backoff.Sleep(ctx, 500*time.Millisecond) {
		switch silent := c.since(&c.lastVideo); {
		case silent > stallLimit:
			return errStalled
		case silent < time.Second && c.since(&c.lastPicture) > stallLimit:
			c.camera.fail(errUndecodable)
		}
	}
	return nil
}

func (c *connection) stamp(moment *atomic.Int64) { moment.Store(int64(time.Since(c.started))) }

func (c *connection) since(moment *atomic.Int64) time.Duration {
	return time.Since(c.started) - time.Duration(moment.Load())
}
