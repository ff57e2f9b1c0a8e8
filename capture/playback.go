package capture

import (
	"context"
	"errors"
	"io"
	"time"

	"hivis/internal/av"
	"hivis/internal/backoff"
)

// playbackSource plays a file or an HTTP URL in real time, over and over.
type playbackSource struct{ location string }

func (s *playbackSource) run(ctx context.Context, out sink) error {
	for {
		err := s.playOnce(ctx, out)
		if errors.Is(err, av.ErrUnauthorized) {
			return errLogin
		}
		if err != nil {
			return err
		}
		out.rewind()
	}
}

func (s *playbackSource) playOnce(ctx context.Context, out sink) error {
	demuxer, err := av.OpenDemuxer(ctx, s.location)
	if err != nil {
		return err
	}
	defer demuxer.Close()

	selfPaced := demuxer.Untimed() && av.IsHTTP(s.location)
	opened := time.Now()
	var pace pacer
	for count := 0; ; count++ {
		packet, err := demuxer.Read()
		switch {
		case errors.Is(err, io.EOF) && count == 0:
			return errors.New("it holds no video")
		case errors.Is(err, io.EOF):
			// The last picture gets its time on screen, and a one-picture source does not spin.
			backoff.Sleep(ctx, max(pace.until(demuxer.End()), 100*time.Millisecond-time.Since(opened)))
			return context.Cause(ctx)
		case err != nil:
			return err
		case selfPaced:
			packet.PTS = time.Since(opened)
			packet.DTS = packet.PTS
		case !backoff.Sleep(ctx, pace.until(packet.DTS)):
			return context.Cause(ctx)
		}
		packet.Arrived = time.Now()
		out.packet(packet)
	}
}

// pacer tells how long to wait for a timestamp to fall due. After a jump or a hold-up it starts afresh, so that
// playback neither freezes nor bursts.
type pacer struct{ zero time.Time }

func (p *pacer) until(timestamp time.Duration) time.Duration {
	wait := time.Until(p.zero.Add(timestamp))
	if p.zero.IsZero() || wait < -largestStep || wait > stallLimit/2 {
		p.zero, wait = time.Now().Add(-timestamp), 0
	}
	return wait
}
