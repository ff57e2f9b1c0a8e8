package speed

import (
	"io"
	"net"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/pion/ice/v2"
	"github.com/pion/webrtc/v3"

	"hivis/internal/testkit"
)

// watch plays a camera by WHEP until the benchmark ends, and counts its pictures.
func watch(b *testing.B, url string, pictures *atomic.Int64) {
	media, settings := &webrtc.MediaEngine{}, webrtc.SettingEngine{}
	_ = media.RegisterDefaultCodecs()
	settings.SetIncludeLoopbackCandidate(true)
	settings.SetIPFilter(net.IP.IsLoopback)
	settings.SetICEMulticastDNSMode(ice.MulticastDNSModeDisabled)
	peer := testkit.Must(webrtc.NewAPI(webrtc.WithMediaEngine(media), webrtc.WithSettingEngine(settings)).NewPeerConnection(webrtc.Configuration{}))
	b.Cleanup(func() { _ = peer.Close() })
	testkit.Must(peer.AddTransceiverFromKind(webrtc.RTPCodecTypeVideo, webrtc.RTPTransceiverInit{Direction: webrtc.RTPTransceiverDirectionRecvonly}))
	peer.OnTrack(func(track *webrtc.TrackRemote, _ *webrtc.RTPReceiver) {
		for packet, _, err := track.ReadRTP(); err == nil; packet, _, err = track.ReadRTP() {
			if packet.Marker {
				pictures.Add(1)
			}
		}
	})
	gathered := webrtc.GatheringCompletePromise(peer)
	_ = peer.SetLocalDescription(testkit.Must(peer.CreateOffer(nil)))
	<-gathered
	response := testkit.Must(http.Post(url, "application/sdp", strings.NewReader(peer.LocalDescription().SDP)))
	defer response.Body.Close()
	answer := string(testkit.Must(io.ReadAll(response.Body)))
	if err := peer.SetRemoteDescription(webrtc.SessionDescription{Type: webrtc.SDPTypeAnswer, SDP: answer}); err != nil {
		b.Fatalf("%v: %s", err, answer)
	}
}

// viewers is the cost of one camera with viewers, less its cost without.
func (m *benchmark) viewers(b *testing.B) {
	const count, length = 8, 30 * time.Second // once through the clip
	var pictures atomic.Int64
	alone := run(b, "none", "busy", 1, length, startHivis("fps = 0.1"))
	watched := run(b, "8", "busy", 1, length, func(b *testing.B, s *site) side {
		hivis := startHivis("fps = 0.1")(b, s)
		testkit.Eventually(b, "the first result", func() bool { return len(s.take()[0]) > 0 })
		for range count {
			watch(b, "http://"+hivis.address+"/whep/camera0", &pictures)
		}
		return hivis
	})
	if least := int64(count * streamFPS * length.Seconds()); watched.cameras > 0 && pictures.Load() < least {
		b.Errorf("the viewers got %d pictures, and were sent more than %d", pictures.Load(), least)
	}
	m.say("\nA pass-through viewer takes %.1f%% of a core.", 100*(watched.cores-alone.cores)/count)
}
