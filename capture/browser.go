package capture

import (
	"bytes"
	"time"

	"github.com/bluenviron/mediacommon/v2/pkg/codecs/h264"

	"hivis/vision"
)

// browserCheck works out, from a connection's packets, whether browsers can play them over WebRTC.
type browserCheck struct {
	problem string // empty if they can
	seen    bool
	lastPTS time.Duration
}

// observe reports whether there is news: the first packet, or the first problem.
func (b *browserCheck) observe(packet vision.Packet) bool {
	if b.problem != "" {
		return false
	}
	first := !b.seen
	switch codec := packet.Stream.Codec; {
	case codec == vision.H265:
		b.problem = "the source is H.265"
	case codec != vision.H264:
		b.problem = "the source is " + codec
	case !first && packet.PTS < b.lastPTS:
		b.problem = "the source has B-frames"
	case packet.Key && beyondHighProfile(packet.Data):
		b.problem = "the source is not 8-bit 4:2:0"
	}
	b.seen, b.lastPTS = true, packet.PTS
	return first || b.problem != ""
}

func beyondHighProfile(annexB []byte) bool {
	const highProfile = 100
	for unit := range bytes.SplitSeq(annexB, []byte{0, 0, 1}) {
		if len(unit) > 1 && h264.NALUType(unit[0]&0x1f) == h264.NALUTypeSPS {
			return unit[1] > highProfile
		}
	}
	return false
}
