package live

import (
	"context"
	"errors"
	"io"
	"net"
	"net/netip"
	"strings"
	"time"

	"github.com/pion/ice/v2"
	"github.com/pion/interceptor"
	"github.com/pion/logging"
	"github.com/pion/sdp/v3"
	"github.com/pion/webrtc/v3"

	"hivis/vision"
)

// chooseCodec prefers H.264, which may need no encode. Our packets are fragmented, which takes packetization mode 1.
func chooseCodec(offer []byte) (string, error) {
	var session sdp.SessionDescription
	if err := session.Unmarshal(offer); err != nil {
		return "", errors.New("the offer is not SDP")
	}
	codec := ""
	for _, media := range session.MediaDescriptions {
		attributes := map[string]string{} // by key and payload type
		for _, attribute := range media.Attributes {
			payloadType, value, _ := strings.Cut(strings.ToLower(attribute.Value), " ")
			attributes[attribute.Key+payloadType] = value
		}
		for _, payloadType := range media.MediaName.Formats {
			switch name := attributes["rtpmap"+payloadType]; {
			case name == "h264/90000" && strings.Contains(attributes["fmtp"+payloadType], "packetization-mode=1"):
				return vision.H264, nil
			case name == "vp8/90000":
				codec = vision.VP8
			}
		}
	}
	if codec == "" {
		return "", errors.New("the offer has neither H.264 with packetization-mode=1 nor VP8")
	}
	return codec, nil
}

// capabilityOf declares Constrained Baseline whatever the camera's profile. Every browser accepts that, and its decoder
// goes by the stream.
func capabilityOf(codec string) webrtc.RTPCodecCapability {
	if codec == vision.VP8 {
		return webrtc.RTPCodecCapability{MimeType: webrtc.MimeTypeVP8, ClockRate: 90000}
	}
	return webrtc.RTPCodecCapability{
		MimeType: webrtc.MimeTypeH264, ClockRate: 90000,
		SDPFmtpLine: "level-asymmetry-allowed=1;packetization-mode=1;profile-level-id=42e01f",
	}
}

// newPeer makes a connection that listens on the address alone. It is ICE-lite, so it sends nothing to an address
// that an offer merely names.
func newPeer(address netip.Addr, codec string) (*webrtc.PeerConnection, error) {
	media, interceptors := &webrtc.MediaEngine{}, &interceptor.Registry{}
	err := errors.Join(
		media.RegisterCodec(webrtc.RTPCodecParameters{RTPCodecCapability: capabilityOf(codec), PayloadType: 96}, webrtc.RTPCodecTypeVideo),
		webrtc.ConfigureNack(media, interceptors),
	)
	if err != nil {
		return nil, err
	}
	settings := webrtc.SettingEngine{LoggerFactory: &logging.DefaultLoggerFactory{Writer: io.Discard}}
	settings.SetLite(true)
	settings.SetICEMulticastDNSMode(ice.MulticastDNSModeDisabled)
	settings.SetICETimeouts(5*time.Second, 10*time.Second, 2*time.Second)
	settings.SetIncludeLoopbackCandidate(true)
	settings.SetIPFilter(func(ip net.IP) bool {
		// pion offers no IPv6 loopback, so any loopback address stands for the others.
		return address.IsUnspecified() || ip.Equal(address.AsSlice()) || (address.IsLoopback() && ip.IsLoopback())
	})
	api := webrtc.NewAPI(webrtc.WithMediaEngine(media), webrtc.WithInterceptorRegistry(interceptors), webrtc.WithSettingEngine(settings))
	return api.NewPeerConnection(webrtc.Configuration{})
}

// negotiate returns the answer, with all of our candidates in it.
func (v *viewer) negotiate(ctx context.Context, address netip.Addr, offer string) (answer string, err error) {
	if v.peer, err = newPeer(address, v.codec); err != nil {
		return "", err
	}
	v.peer.OnConnectionStateChange(v.stateChanged)
	if v.track, err = webrtc.NewTrackLocalStaticRTP(capabilityOf(v.codec), "video", "hivis"); err != nil {
		return "", err
	}
	if v.sender, err = v.peer.AddTrack(v.track); err != nil {
		return "", err
	}
	if err := v.peer.SetRemoteDescription(webrtc.SessionDescription{Type: webrtc.SDPTypeOffer, SDP: offer}); err != nil {
		return "", err
	}
	description, err := v.peer.CreateAnswer(nil)
	if err != nil {
		return "", err
	}
	gathered := webrtc.GatheringCompletePromise(v.peer)
	if err := v.peer.SetLocalDescription(description); err != nil {
		return "", err
	}
	select {
	case <-gathered:
		return v.peer.LocalDescription().SDP, nil
	case <-ctx.Done():
		return "", ctx.Err()
	}
}
