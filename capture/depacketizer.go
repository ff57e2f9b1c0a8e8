package capture

import (
	"errors"
	"slices"
	"time"

	"github.com/bluenviron/gortsplib/v5/pkg/format"
	"github.com/bluenviron/gortsplib/v5/pkg/format/rtph264"
	"github.com/bluenviron/gortsplib/v5/pkg/format/rtph265"
	"github.com/pion/rtp"

	"hivis/vision"
)

const maxPictureBytes = 16 << 20

// unitKind is what a NAL unit means to us. Parameter sets come first, in the order that decoders need them.
type unitKind int

const (
	videoParameters unitKind = iota
	sequenceParameters
	pictureParameters
	keySlice
	otherSlice
	otherUnit
)

func h264Kind(header byte) unitKind {
	switch kind := header & 0x1f; {
	case kind == 7:
		return sequenceParameters
	case kind == 8:
		return pictureParameters
	case kind == 5:
		return keySlice
	case kind >= 1 && kind <= 4:
		return otherSlice
	}
	return otherUnit
}

func h265Kind(header byte) unitKind {
	switch kind := header >> 1 & 0x3f; {
	case kind >= 32 && kind <= 34:
		return videoParameters + unitKind(kind-32)
	case kind >= 16 && kind <= 21:
		return keySlice
	case kind < 32:
		return otherSlice
	}
	return otherUnit
}

// depacketizer gathers RTP packets into whole pictures. Parameter sets may come from the SDP or the stream, and every
// keyframe that leaves here carries them.
type depacketizer struct {
	out        sink
	stream     *vision.Stream
	unpack     func(*rtp.Packet) ([][]byte, error)
	kindOf     func(header byte) unitKind
	parameters [keySlice][]byte // in Annex B form, by kind

	started   bool
	sequence  uint16
	timestamp uint32
	ticks     int64 // the timestamp, unwrapped

	data          []byte // the picture so far
	fresh         [keySlice]bool
	hasSlice, key bool
	damaged       bool
}

// newDepacketizer returns nil for a format that is not H.264 or H.265.
func newDepacketizer(offered format.Format, out sink) *depacketizer {
	d := &depacketizer{out: out}
	var declared [][]byte
	switch f := offered.(type) {
	case *format.H264:
		// Mode 1 takes in mode 0, and cameras that declare neither send fragments.
		d.stream, d.kindOf, d.unpack = &vision.Stream{Codec: vision.H264}, h264Kind, (&rtph264.Decoder{PacketizationMode: 1}).Decode
		declared = [][]byte{f.SPS, f.PPS}
	case *format.H265:
		d.stream, d.kindOf, d.unpack = &vision.Stream{Codec: vision.H265}, h265Kind, (&rtph265.Decoder{}).Decode
		declared = [][]byte{f.VPS, f.SPS, f.PPS}
	default:
		return nil
	}
	for _, unit := range declared {
		d.add(unit)
	}
	d.reset()
	return d
}

func (d *depacketizer) push(packet *rtp.Packet) {
	if d.started {
		lost := packet.SequenceNumber != d.sequence+1
		d.damaged = d.damaged || lost
		if packet.Timestamp != d.timestamp { // some cameras never set the marker
			d.finish()
			d.ticks += int64(int32(packet.Timestamp - d.timestamp))
			d.damaged = lost
		}
	}
	d.started, d.sequence, d.timestamp = true, packet.SequenceNumber, packet.Timestamp

	// With the marker set, the library hands over units at once, so each keeps its own timestamp.
	marked := *packet
	marked.Marker = true
	units, err := d.unpack(&marked)
	if err != nil && !errors.Is(err, rtph264.ErrMorePacketsNeeded) && !errors.Is(err, rtph265.ErrMorePacketsNeeded) && len(packet.Payload) > 0 {
		d.damaged = true
	}
	for _, unit := range units {
		d.add(unit)
	}
	if packet.Marker && d.hasSlice {
		d.finish()
	}
}

func (d *depacketizer) add(unit []byte) {
	if len(unit) == 0 {
		return
	}
	kind := d.kindOf(unit[0])
	into := &d.data
	if kind < keySlice {
		into = &d.parameters[kind]
		if !d.fresh[kind] { // a stream may have several sets of a kind, which arrive together
			*into, d.fresh[kind] = nil, true
		}
	}
	if len(*into)+len(unit) > maxPictureBytes {
		d.damaged = true
		return
	}
	*into = append(append(*into, 0, 0, 0, 1), unit...)
	d.hasSlice = d.hasSlice || kind == keySlice || kind == otherSlice
	d.key = d.key || kind == keySlice
}

func (d *depacketizer) finish() {
	defer d.reset()
	if d.damaged {
		d.out.gap()
		return
	}
	if !d.hasSlice {
		return
	}
	var parts [][]byte
	for kind, set := range d.parameters {
		if d.key || d.fresh[kind] {
			parts = append(parts, set)
		}
	}
	// Whole seconds first, so that years of ticks cannot overflow.
	pts := time.Duration(d.ticks/90000)*time.Second + time.Duration(d.ticks%90000)*time.Second/90000
	d.out.packet(vision.Packet{
		Stream: d.stream, Data: slices.Concat(append(parts, d.data)...), Key: d.key,
		PTS: pts, DTS: pts, Arrived: time.Now(),
	})
}

func (d *depacketizer) reset() {
	d.data, d.fresh, d.hasSlice, d.key, d.damaged = d.data[:0], [keySlice]bool{}, false, false, false
}
