package capture

import (
	"context"
	"sync"
	"time"

	"hivis/internal/backoff"
	"hivis/internal/media/av"
	"hivis/vision"
)

// connection is one run of a camera's source, with its decoder and its watchdog. It is the source's sink.
type connection struct {
	camera   *Camera
	clock    *timeline
	browser  browserCheck
	watchdog watchdog
	late     lateSkipper
	started  time.Time
	lastKey  time.Time // when the last keyframe arrived
	end      context.CancelCauseFunc
	tooLarge bool // a picture was too large, so nothing more may reach a decoder
}

func newConnection(camera *Camera, clock *timeline) *connection {
	clock.restart()
	c := &connection{camera: camera, clock: clock, started: time.Now()}
	c.watchdog.lastVideo = c.started
	c.browser.rotated = camera.quarters != 0
	c.late.onSkip = func() { camera.update(func(s *Status) { s.Overflows++ }) }
	return c
}

// run starts the source, the decoder and the watchdog. The first to return ends the others, and run returns its cause.
func (c *connection) run(ctx context.Context) error {
	ctx, c.end = context.WithCancelCause(ctx)
	var workers sync.WaitGroup
	if c.camera.decoders != nil {
		_, packets := c.camera.packets.Subscribe(ctx)
		workers.Go(func() { c.end(c.decode(ctx, packets)) })
	}
	workers.Go(func() { c.end(c.watch(ctx)) })
	c.end(c.camera.source.run(ctx, c))
	// A hardware decoder can hang in a call that nothing interrupts.
	hung := time.AfterFunc(hangLimit, func() {
		c.camera.hungSince.Store(new(time.Now()))
		c.camera.fail(errHung)
	})
	workers.Wait()
	hung.Stop()
	c.camera.hungSince.Store(nil)
	return context.Cause(ctx)
}

// packet takes one compressed picture from the source. It moves its times onto the camera's clock, and passes it to
// the subscribers.
func (c *connection) packet(packet vision.Packet) {
	if err := checkSize(packet); err != nil || c.tooLarge {
		c.tooLarge = true
		c.end(err)
		return
	}
	c.watchdog.video(packet.Key)
	c.camera.received.Add(1)
	shift := c.clock.place(packet.PTS, packet.Arrived) - packet.PTS
	packet.PTS, packet.DTS = packet.PTS+shift, packet.DTS+shift
	if c.browser.observe(packet) {
		c.camera.update(func(s *Status) { s.Codec, s.Unplayable = packet.Stream.Codec, c.browser.problem })
	}
	if packet.Key {
		c.expectKeyframeAfter(packet.Arrived)
	}
	c.late.queued(packet)
	c.camera.packets.Write(packet)
	if c.camera.decoders == nil {
		c.watchdog.picture()
		c.camera.update(func(s *Status) { s.Online, s.Err = true, nil })
	}
}

func (c *connection) expectKeyframeAfter(arrived time.Time) {
	var next time.Time
	if !c.lastKey.IsZero() {
		next = arrived.Add(arrived.Sub(c.lastKey))
	}
	c.lastKey = arrived
	c.camera.update(func(s *Status) { s.NextKeyframe = next })
}

// picture takes a picture from a source that needs no decoder, such as a USB camera.
func (c *connection) picture(picture *av.Picture) {
	c.watchdog.video(true)
	c.camera.received.Add(1)
	c.camera.decoded.Add(1)
	now := time.Now()
	picture.PTS = c.clock.place(now.Sub(c.started), now)
	c.publish(picture, 0, now, func(s *Status) { s.Codec, s.Unplayable = "raw", "the source delivers raw pictures" })
}

// gap notes that a picture was lost or damaged.
func (c *connection) gap(cause error) {
	c.watchdog.damage(cause)
	c.camera.packets.Interrupt()
	c.camera.update(func(s *Status) { s.Damaged++ })
}

// rewind notes that the source's timestamps start again, as when a file loops.
func (c *connection) rewind() { c.clock.restart() }

// publish makes a picture the newest. It calls describe to put the codec or the decoder in the status.
func (c *connection) publish(picture *av.Picture, quarters int, arrived time.Time, describe func(*Status)) {
	c.watchdog.picture()
	quarters += c.camera.quarters
	c.camera.update(func(s *Status) {
		s.Online, s.Err = true, nil
		s.Width, s.Height = uprightSize(picture, quarters)
		describe(s)
		c.camera.newest.take(picture, quarters, arrived)
	})
}

// decode takes packets through the gate to the decoder, until the connection ends or the stream cannot be decoded.
func (c *connection) decode(ctx context.Context, packets <-chan vision.Packet) error {
	decoder := streamDecoder{kinds: c.camera.decoders}
	defer decoder.close()
	describe := func(s *Status) { s.Decoder, s.DecoderWhy = decoder.chosen.name, decoder.why }
	var outputPTS time.Duration
	var wanted need
	var still stillWatcher
	gate := gate{decode: func(packet vision.Packet, from time.Duration) (time.Duration, error) {
		defer c.camera.addDecodeTime(time.Now())
		err := decoder.decode(packet, func(picture *av.Picture, arrived time.Time) {
			c.camera.decoded.Add(1)
			outputPTS = picture.PTS
			if outputPTS < from {
				c.watchdog.picture() // on an overloaded box, catching up can take longer than the watchdog waits
				still.skipped(picture)
				return
			}
			wakesOnMovement := c.camera.asleep.Load() && !wanted.ignoreMovement
			if span := still.published(picture, wakesOnMovement); span != nil {
				c.camera.lastStill.Store(span)
			}
			c.publish(picture, decoder.stream.Quarters, arrived, describe)
		})
		return outputPTS, err
	}}
	defer c.camera.asleep.Store(false)
	defer c.camera.heldUntil.Store(nil)
	for {
		var err error
		select {
		case <-c.camera.releaseHeld:
			err = gate.release()
		case packet, open := <-packets:
			if !open || ctx.Err() != nil {
				return nil
			}
			if c.late.skips(packet) {
				continue
			}
			wanted = c.camera.readers.need(packet.Arrived, c.camera.interval)
			if decoder.chosen.name != Software {
				wanted.onRequest = false // a hardware decoder would save no CPU time by it
			}
			var asleep bool
			asleep, err = gate.pass(packet, wanted)
			c.camera.asleep.Store(asleep)
			c.camera.canSleep.Store(gate.canHold)
		}
		if err != nil {
			return err
		}
		c.camera.heldUntil.Store(new(gate.heldUntil()))
	}
}

// watch reports the watchdog's faults, and returns the first that calls for a new connection.
func (c *connection) watch(ctx context.Context) error {
	for backoff.Sleep(ctx, 250*time.Millisecond) {
		hangUp, fault := c.watchdog.check()
		if hangUp {
			return fault
		}
		if fault != nil {
			c.camera.fail(fault)
		}
	}
	return nil
}
