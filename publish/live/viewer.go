package live

import (
	"context"
	"crypto/rand"
	"sync"
	"time"

	"github.com/pion/rtp"
	"github.com/pion/rtp/codecs"
	"github.com/pion/webrtc/v3"

	"hivis/internal/backoff"
	"hivis/vision"
)

const (
	maxPayload     = 1188 // 1200 bytes with the RTP header
	packetsInBurst = 48   // a socket's buffer takes these at once, and perhaps not a whole keyframe
)

// viewer is one WebRTC session. It has its own track and queue, so a slow one holds up nobody.
type viewer struct {
	id        string
	camera    *source
	codec     string
	annotated bool

	peer   *webrtc.PeerConnection
	sender *webrtc.RTPSender
	track  *webrtc.TrackLocalStaticRTP

	ctx       context.Context
	end       context.CancelFunc
	connected chan struct{}

	payloader rtp.Payloader
	sequence  uint16
	burst     int
	sent      time.Duration // the latest PTS
}

func newViewer(camera *source, codec string, annotated bool) *viewer {
	v := &viewer{id: rand.Text(), camera: camera, codec: codec, annotated: annotated, connected: make(chan struct{}, 1)}
	v.ctx, v.end = context.WithCancel(context.Background())
	v.payloader, v.sent = &codecs.H264Payloader{}, -time.Hour
	if codec == vision.VP8 {
		v.payloader = &codecs.VP8Payloader{EnablePictureID: true}
	}
	return v
}

// whyEncoded is empty if the viewer gets the camera's own packets.
func (v *viewer) whyEncoded() string {
	switch _, unplayable := v.camera.Playback(); {
	case v.annotated:
		return "requested"
	case v.codec != vision.H264:
		return "this browser has no H.264"
	default:
		return unplayable
	}
}

func (v *viewer) stateChanged(state webrtc.PeerConnectionState) {
	switch state {
	case webrtc.PeerConnectionStateConnected:
		select {
		case v.connected <- struct{}{}:
		default:
		}
	case webrtc.PeerConnectionStateFailed, webrtc.PeerConnectionStateClosed:
		v.end()
	default:
	}
}

func (v *viewer) close() {
	v.end()
	if v.peer != nil {
		_ = v.peer.Close() // there is nobody to tell
	}
}

func (v *viewer) run(s *Server) {
	var feedback sync.WaitGroup
	defer feedback.Wait()
	defer v.close()
	select {
	case <-v.connected:
	case <-time.After(s.connectLimit):
		return
	case <-v.ctx.Done():
		return
	}
	// Lost packets are sent again only if someone reads the requests for them.
	feedback.Go(func() {
		for buffer := make([]byte, 1500); ; {
			if _, _, err := v.sender.Read(buffer); err != nil {
				return
			}
		}
	})
	// A camera may come back with other settings. The session outlives that, and only changes its feed.
	for v.ctx.Err() == nil {
		ctx, leave := context.WithCancel(v.ctx)
		encoded := v.whyEncoded() != ""
		subscribe := v.camera.Subscribe
		if encoded {
			shared := s.encodeFor(ctx, v)
			if shared == nil {
				leave()
				return
			}
			subscribe = shared.packets.Subscribe
		}
		backlog, packets := subscribe(ctx)
		v.catchUp(backlog)
		for packet := range packets {
			if (v.whyEncoded() != "") != encoded {
				break
			}
			v.send(packet)
		}
		leave()
	}
}

// catchUp sends the pictures since the last keyframe a millisecond apart, so that the browser races through them and
// shows the present at once.
func (v *viewer) catchUp(backlog []vision.Packet) {
	for i, packet := range backlog {
		packet.PTS = backlog[len(backlog)-1].PTS - time.Duration(len(backlog)-1-i)*time.Millisecond
		v.send(packet)
	}
}

func (v *viewer) send(packet vision.Packet) {
	v.sent = max(packet.PTS, v.sent+100*time.Microsecond) // a browser drops a picture that is not newer than the last
	payloads := v.payloader.Payload(maxPayload, packet.Data)
	for i, payload := range payloads {
		v.sequence++
		header := rtp.Header{Version: 2, Marker: i == len(payloads)-1, SequenceNumber: v.sequence, Timestamp: RTPTime(v.sent)}
		// A connection that is really gone is reported through its state.
		_ = v.track.WriteRTP(&rtp.Packet{Header: header, Payload: payload})
		if v.burst++; v.burst%packetsInBurst == 0 && !backoff.Sleep(v.ctx, 2*time.Millisecond) {
			return
		}
	}
}
