package capture

import (
	"bytes"
	"image/jpeg"
	"time"

	"github.com/bluenviron/mediacommon/v2/pkg/codecs/h264"
	"github.com/bluenviron/mediacommon/v2/pkg/codecs/h265"

	"hivis/internal/av"
	"hivis/vision"
)

// findUnit returns a packet's first NAL unit of a kind, or nil.
func findUnit(packet vision.Packet, kind unitKind) []byte {
	kindOf := h264Kind
	if packet.Stream.Codec == vision.H265 {
		kindOf = h265Kind
	}
	for unit := range bytes.SplitSeq(packet.Data, []byte{0, 0, 1}) {
		if len(unit) > 1 && kindOf(unit[0]) == kind {
			return unit
		}
	}
	return nil
}

// checkSize reads a keyframe's size from its headers. The decoder has the same limit, but cannot say what it refused.
func checkSize(packet vision.Packet) error {
	if !packet.Key {
		return nil
	}
	switch packet.Stream.Codec {
	case vision.H264:
		if sps := new(h264.SPS); sps.Unmarshal(findUnit(packet, sequenceParameters)) == nil && sps.Width() > 0 && sps.Height() > 0 {
			return av.CheckSize(sps.Width(), sps.Height())
		}
	case vision.H265:
		if sps := new(h265.SPS); sps.Unmarshal(findUnit(packet, sequenceParameters)) == nil && sps.Width() > 0 && sps.Height() > 0 {
			return av.CheckSize(sps.Width(), sps.Height())
		}
	case vision.MJPEG:
		if header, err := jpeg.DecodeConfig(bytes.NewReader(packet.Data)); err == nil {
			return av.CheckSize(header.Width, header.Height)
		}
	}
	return nil
}

// isBFrame reads the start of an H.264 slice header: the first macroblock, 0, and the type, 1 or 6, in Exp-Golomb code.
func isBFrame(packet vision.Packet) bool {
	slice := findUnit(packet, otherSlice)
	return slice != nil && (slice[1]>>4 == 0b1_010 || slice[1]>>2 == 0b1_00111)
}

// browserCheck works out, from a connection's packets, whether browsers can play them over WebRTC.
type browserCheck struct {
	turned  bool   // by the configuration
	problem string // empty if they can
	seen    bool
	seenKey bool
	lastPTS time.Duration
}

// observe reports whether there is news: the first packet, or the first problem.
func (b *browserCheck) observe(packet vision.Packet) bool {
	const highProfile = 100
	if b.problem != "" {
		return false
	}
	first := !b.seen
	switch codec := packet.Stream.Codec; {
	case codec != vision.H264:
		b.problem = "the source is " + vision.CodecName(codec)
	case b.turned || packet.Stream.Quarters != 0:
		b.problem = "the picture is rotated"
	case !first && packet.PTS < b.lastPTS && isBFrame(packet): // a clock that is being set steps back too
		b.problem = "the source has B-frames"
	case !packet.Key:
	case !b.seenKey && findUnit(packet, keySlice) == nil:
		b.problem = "the source has no IDR keyframes"
	default:
		if sps := findUnit(packet, sequenceParameters); sps != nil && sps[1] > highProfile {
			b.problem = "the source is not 8-bit 4:2:0"
		}
	}
	b.seen, b.seenKey, b.lastPTS = true, b.seenKey || packet.Key, packet.PTS
	return first || b.problem != ""
}

// standsAlone reports a keyframe after which no picture refers to one before it.
func standsAlone(key vision.Packet) bool {
	switch key.Stream.Codec {
	case vision.H264:
		return findUnit(key, keySlice) != nil
	case vision.H265:
		const idrWithLeading, idr = 19, 20
		slice := findUnit(key, keySlice)
		return slice != nil && (slice[0]>>1 == idrWithLeading || slice[0]>>1 == idr)
	}
	return key.Stream.Codec == vision.MJPEG
}

// disposable reports a picture that no other refers to. H.265's headers say so only within one temporal layer.
func disposable(packet vision.Packet) bool {
	if packet.Stream.Codec != vision.H264 || packet.Key {
		return packet.Stream.Codec == vision.MJPEG
	}
	const referenceBits = 0x60
	slice := findUnit(packet, otherSlice)
	return slice != nil && slice[0]&referenceBits == 0 && findUnit(packet, pictureParameters) == nil
}
