package live

import (
	"context"
	"time"

	"github.com/pion/rtp"
	"github.com/pion/webrtc/v3"

	"hivis/internal/backoff"
	"hivis/vision"
)

// More than this since the last keyframe would take a browser too long to race through, or overflow its buffers.
const (
	maxReplayPictures = 300
	maxReplayBytes    = 6 << 20
)

// RTPTime is the RTP timestamp of the picture with the given PTS. It is even. Pictures from the past, which are sent
// only so that the present can be decoded, have odd timestamps, and so a page knows not to show them.
func RTPTime(pts time.Duration) uint32 {
	return uint32((pts.Microseconds()*9+50)/100) &^ 1
}

// stream is the RTP that one viewer is sent.
type stream struct {
	track  *webrtc.TrackLocalStaticRTP
	bursts *bursts
	cut    packetizer

	packet  rtp.Packet
	sent    time.Duration // the latest PTS
	unpaced int           // packets since the last pause
	waiting bool          // for a keyframe
}

func newStream(codec string, track *webrtc.TrackLocalStaticRTP, bursts *bursts) *stream {
	return &stream{track: track, bursts: bursts, cut: newPacketizer(codec), packet: rtp.Packet{Header: rtp.Header{Version: 2}}, sent: -time.Hour}
}

// catchUp sends the pictures since the last keyframe a millisecond apart, so that the player races through them and
// shows the present at once. If there are too many, the stream starts at the next keyframe.
func (s *stream) catchUp(ctx context.Context, backlog []vision.Packet) {
	size := 0
	for _, packet := range backlog {
		size += len(packet.Data)
	}
	if s.waiting = len(backlog) > maxReplayPictures || len(backlog) > 1 && size > maxReplayBytes; s.waiting {
		return
	}
	for i, packet := range backlog {
		behind := len(backlog) - 1 - i
		s.write(ctx, packet.Data, backlog[len(backlog)-1].PTS-time.Duration(behind)*time.Millisecond, behind > 0 || isPast(packet))
	}
}

func (s *stream) send(ctx context.Context, packet vision.Packet) {
	if s.waiting = s.waiting && !packet.Key; !s.waiting {
		if time.Since(packet.Arrived) < 10*time.Millisecond {
			s.unpaced = 0 // the wait for this packet was a pause
		}
		s.write(ctx, packet.Data, packet.PTS, isPast(packet))
	}
}

// isPast is true of a stalled camera's last picture, and of those that have queued for a slow viewer.
func isPast(packet vision.Packet) bool { return time.Since(packet.Arrived) > staleAge }

func (s *stream) write(ctx context.Context, picture []byte, pts time.Duration, past bool) {
	s.sent = max(pts, s.sent+100*time.Microsecond) // a browser drops a picture that is not newer than the last
	if s.packet.Timestamp = RTPTime(s.sent); past {
		s.packet.Timestamp |= 1
	}
	s.bursts.hold()
	defer s.bursts.release()
	s.cut(picture, func(payload []byte, last bool) {
		s.packet.SequenceNumber++
		s.packet.Marker, s.packet.Payload = last, payload
		_ = s.track.WriteRTP(&s.packet) // a connection that is really gone is reported through its state
		if s.unpaced++; s.unpaced == packetsInBurst {
			s.bursts.release()
			backoff.Sleep(ctx, 2*time.Millisecond)
			s.bursts.hold()
			s.unpaced = 0
		}
	})
}
