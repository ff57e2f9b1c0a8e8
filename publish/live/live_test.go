package live

import (
	"bytes"
	"context"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/pion/ice/v2"
	"github.com/pion/rtp/codecs"
	"github.com/pion/webrtc/v3"
	"go.uber.org/goleak"

	"hivis/internal/backoff"
	"hivis/internal/gop"
	"hivis/internal/testkit"
	"hivis/internal/testkit/testcam"
	"hivis/vision"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

type fakeCamera struct {
	gop.Buffer
	offline    atomic.Bool
	unplayable atomic.Value
	taken      atomic.Int64 // frames
	spoilNext  atomic.Bool
}

func (c *fakeCamera) NextFrame(ctx context.Context, frame *vision.Frame) error {
	if frame.Resize(1920, 1080); c.spoilNext.Swap(false) {
		frame.Pix = nil
	}
	frame.PTS = time.Hour + time.Duration(c.taken.Add(1))*100*time.Millisecond
	return ctx.Err()
}

func (c *fakeCamera) Playback() (bool, string) {
	reason, _ := c.unplayable.Load().(string)
	return !c.offline.Load(), reason
}

func (c *fakeCamera) Latest() vision.Result { return vision.Result{} }

type rig struct {
	*Server
	gate, yard *fakeCamera
}

func newRig(t *testing.T, maxViewers int) rig {
	r := rig{gate: &fakeCamera{}, yard: &fakeCamera{}}
	r.Server = NewServer(Options{
		Address: netip.MustParseAddr("127.0.0.1"), Cameras: map[string]Camera{"gate": r.gate, "yard": r.yard}, Log: slog.New(slog.DiscardHandler),
		MaxViewers: maxViewers, MaxEncodes: 1, EncodePixels: 320 * 180,
	})
	t.Cleanup(r.Close)
	return r
}

func (r rig) request(method, path, contentType, body string) *httptest.ResponseRecorder {
	request, response := httptest.NewRequest(method, path, strings.NewReader(body)), httptest.NewRecorder()
	request.Header.Set("Content-Type", contentType)
	r.Handler().ServeHTTP(response, request)
	return response
}

// player is a WHEP client that keeps the pictures it gets.
type player struct {
	peer  *webrtc.PeerConnection
	offer string

	mu       sync.Mutex
	pictures []picture
}

type picture struct {
	timestamp uint32
	data      []byte
}

func newPlayer(t *testing.T, codec string) *player {
	media, settings := &webrtc.MediaEngine{}, webrtc.SettingEngine{}
	_ = media.RegisterCodec(webrtc.RTPCodecParameters{RTPCodecCapability: capabilityOf(codec), PayloadType: 102}, webrtc.RTPCodecTypeVideo)
	settings.SetIncludeLoopbackCandidate(true)
	settings.SetIPFilter(net.IP.IsLoopback)
	settings.SetICEMulticastDNSMode(ice.MulticastDNSModeDisabled)
	p := &player{peer: testkit.Must(webrtc.NewAPI(webrtc.WithMediaEngine(media), webrtc.WithSettingEngine(settings)).NewPeerConnection(webrtc.Configuration{}))}
	t.Cleanup(func() { _ = p.peer.Close() })
	testkit.Must(p.peer.AddTransceiverFromKind(webrtc.RTPCodecTypeVideo, webrtc.RTPTransceiverInit{Direction: webrtc.RTPTransceiverDirectionRecvonly}))
	p.peer.OnTrack(func(track *webrtc.TrackRemote, _ *webrtc.RTPReceiver) {
		unpack := map[string]func([]byte) ([]byte, error){vision.H264: new(codecs.H264Packet).Unmarshal, vision.VP8: new(codecs.VP8Packet).Unmarshal}[codec]
		var data []byte
		for packet, _, err := track.ReadRTP(); err == nil; packet, _, err = track.ReadRTP() {
			part, _ := unpack(packet.Payload)
			if data = append(data, part...); packet.Marker {
				p.mu.Lock()
				p.pictures, data = append(p.pictures, picture{packet.Timestamp, data}), nil
				p.mu.Unlock()
			}
		}
	})
	offer := testkit.Must(p.peer.CreateOffer(nil))
	gathered := webrtc.GatheringCompletePromise(p.peer)
	if err := p.peer.SetLocalDescription(offer); err != nil {
		t.Fatal(err)
	}
	<-gathered // its sockets are open before a test counts descriptors
	p.offer = offer.SDP
	return p
}

func (r rig) watch(t *testing.T, path, codec string) (*player, http.Header) {
	p := newPlayer(t, codec)
	response := r.request("POST", path, sdpType, p.offer)
	if response.Code != http.StatusCreated {
		t.Fatalf("%d %s", response.Code, response.Body)
	}
	if err := p.peer.SetRemoteDescription(webrtc.SessionDescription{Type: webrtc.SDPTypeAnswer, SDP: response.Body.String()}); err != nil {
		t.Fatal(err)
	}
	return p, response.Header()
}

func (p *player) await(t *testing.T, count int) (pictures []picture) {
	t.Helper()
	testkit.Eventually(t, "pictures", func() bool {
		p.mu.Lock()
		defer p.mu.Unlock()
		pictures = p.pictures
		return len(pictures) >= count
	})
	return pictures
}

func lastUnit(annexB []byte) []byte { return annexB[bytes.LastIndex(annexB, []byte{0, 0, 1}):] }

func TestPacketsPassThroughWithTheirTimestamps(t *testing.T) {
	r, packets := newRig(t, 4), testcam.Encode(t, testcam.Pattern("320x240")+testcam.H264).Packets
	for _, packet := range packets[:15] {
		r.gate.Write(packet)
	}
	p, header := r.watch(t, "/whep/gate", vision.H264)
	p.await(t, 5) // those since the keyframe at 10, at once
	for _, packet := range packets[15:19] {
		r.gate.Write(packet)
	}
	for i, got := range p.await(t, 9) {
		if sent := packets[10+i]; !bytes.Equal(lastUnit(got.data), lastUnit(sent.Data)) || (i >= 4 && got.timestamp != uint32(10+i)*3600) {
			t.Errorf("picture %d differs, or has the timestamp %d", 10+i, got.timestamp)
		}
	}
	if r.gate.taken.Load() != 0 || header.Get(annotatedHeader) != "" {
		t.Error("a plain view was encoded")
	}

	t.Run("and the session outlives a change to a codec that browsers lack", func(t *testing.T) {
		r.gate.unplayable.Store("the source is H.265")
		r.gate.Write(packets[20])
		if got := p.await(t, 12)[11]; got.timestamp < RTPTime(time.Hour) {
			t.Errorf("the timestamp %d is not from the encode", got.timestamp)
		}
	})
}

func TestViewersShareOneSmallEncodeWhileTheyWatch(t *testing.T) {
	r := newRig(t, 4)
	first, one := r.watch(t, "/whep/gate?annotated=1", vision.H264)
	second, two := r.watch(t, "/whep/gate?annotated=1", vision.H264)
	second.await(t, 2)
	recording := testkit.File(t, "view.h264", first.await(t, 2)[0].data)
	if size := len(testkit.Must(os.ReadFile(testkit.Clip(t, "view.gray", "-i "+recording+" -f rawvideo -pix_fmt gray")))); size != 320*180 {
		t.Errorf("the picture has %d pixels", size)
	}
	if stats := r.Stats("gate"); stats != (Stats{Viewers: 2, Encodes: 1}) {
		t.Errorf("%+v", stats)
	}
	if response := r.request("POST", "/whep/yard?annotated=1", sdpType, first.offer); response.Code != 503 || !strings.Contains(response.Body.String(), "max_encodes") {
		t.Errorf("an encode over the cap got %d %s", response.Code, response.Body)
	}
	for _, header := range []http.Header{one, two} {
		if code := r.request("DELETE", header.Get("Location"), "", "").Code; code != 200 {
			t.Errorf("DELETE got %d", code)
		}
	}
	testkit.Eventually(t, "the encode to stop", func() bool { return r.Stats("gate") == Stats{} })
}

func TestAnEncodeThatFailsStartsAgain(t *testing.T) {
	r := newRig(t, 4)
	r.encodeRetry = backoff.Backoff{}
	r.gate.spoilNext.Store(true)
	p, _ := r.watch(t, "/whep/gate?annotated=1", vision.H264)
	p.await(t, 2)
}

func TestAnOfferWithOnlyVP8GetsAPictureAndTheReason(t *testing.T) {
	p, header := newRig(t, 4).watch(t, "/whep/gate", vision.VP8)
	if key := p.await(t, 1)[0].data; !bytes.Equal(key[3:6], []byte{0x9d, 0x01, 0x2a}) || header.Get(annotatedHeader) != "this browser has no H.264" {
		t.Errorf("the first picture starts %x, and the reason is %q", key[:6], header.Get(annotatedHeader))
	}
}

func TestRefusals(t *testing.T) {
	r, offer := newRig(t, 4), newPlayer(t, vision.H264).offer
	r.yard.offline.Store(true)
	for _, c := range []struct {
		want                            int
		method, path, contentType, body string
	}{
		{404, "POST", "/whep/nowhere", sdpType, offer},
		{415, "POST", "/whep/gate", "text/plain", offer},
		{400, "POST", "/whep/gate", sdpType, "hello"},
		{400, "POST", "/whep/gate", sdpType, strings.ReplaceAll(offer, "H264", "AV1")},
		{400, "POST", "/whep/gate", sdpType, strings.ReplaceAll(offer, "a=fingerprint", "a=other")},
		{413, "POST", "/whep/gate", sdpType, strings.Repeat(offer, 1000)},
		{409, "POST", "/whep/yard", sdpType, offer},
		{404, "DELETE", "/whep/gate/none", "", ""},
		{200, "OPTIONS", "/whep/gate", "", ""},
	} {
		if got := r.request(c.method, c.path, c.contentType, c.body); got.Code != c.want {
			t.Errorf("%s %s %.20q got %d %s, and not %d", c.method, c.path, c.body, got.Code, got.Body, c.want)
		}
	}
	if stats := r.Stats("gate"); stats.Viewers != 0 {
		t.Errorf("refused offers left %+v", stats)
	}
}

func TestOffersThatAreNeverCompletedAreCappedAndFreed(t *testing.T) {
	r, offer := newRig(t, 8), newPlayer(t, vision.H264).offer
	r.connectLimit = time.Second
	descriptors := func() int { return len(testkit.Must(os.ReadDir("/proc/self/fd"))) }
	before, refused := descriptors(), 0
	for range 200 {
		response := r.request("POST", "/whep/gate", sdpType, offer)
		if response.Code == http.StatusServiceUnavailable {
			refused++
		} else if answer := response.Body.String(); strings.Count(answer, "a=candidate") != strings.Count(answer, " 127.0.0.1 ") {
			t.Fatalf("a candidate is not on loopback:\n%s", answer)
		}
		if viewers := r.Stats("gate").Viewers; viewers > 8 {
			t.Fatalf("%d viewers", viewers)
		}
	}
	testkit.Eventually(t, "the sessions to be freed", func() bool { return r.Stats("gate").Viewers == 0 && descriptors() <= before })
	if refused == 0 {
		t.Error("none was refused")
	}
}

func TestRTPTimeIsExactAndWraps(t *testing.T) {
	for _, ticks := range []int64{0, 1, 3003, 1<<32 - 1, 1 << 32, 90000 * 3600 * 24 * 400} {
		pts := time.Duration(ticks/90000)*time.Second + time.Duration(ticks%90000)*time.Second/90000
		if got := RTPTime(pts); got != uint32(ticks) {
			t.Errorf("%d ticks come back as %d", ticks, got)
		}
	}
}
