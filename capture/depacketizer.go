package capture

import (
	"errors"
	"slices"
	"time"

	"github.com/bluenviron/gortsplib/v5/pkg/format/rtph264"
	"github.com/bluenviron/gortsplib/v5/pkg/format/rtph265"
	"github.com/bluenviron/gortsplib/v5/pkg/format/rtpmjpeg"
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
	foreignUnit // no stream of this codec has it
)

func h264Kind(header byte) unitKind {
	switch kind := header & 0x1f; {
	case kind == 7:
		return sequenceParameters
	case kind == 8:
		return pictureParameters
	case kind == 5:
		return keySlice
	case kind == 1:
		return otherSlice
	case kind >= 2 && kind <= 4: // H.265's headers read as these
		return foreignUnit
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
	kindOf     func(header byte) unitKind // nil for MJPEG
	parameters [keySlice][]byte           // in Annex B form, by kind

	started   bool
	sequence  uint16
	timestamp uint32
	ticks     int64 // the timestamp, unwrapped

	data          []byte // the picture so far
	fresh         [keySlice]bool
	hasSlice, key bool
	damaged       bool
}

func newDepacketizer(o offer, out sink) *depacketizer {
	d := &depacketizer{out: out, stream: &vision.Stream{Codec: o.codec}}
	switch o.codec {
	case vision.H264:
		d.kindOf, d.unpack = h264Kind, (&rtph264.Decoder{PacketizationMode: 1}).Decode
	case vision.H265:
		d.kindOf, d.unpack = h265Kind, (&rtph265.Decoder{}).Decode
	default:
		jpeg := &rtpmjpeg.Decoder{}
		d.unpack = func(packet *rtp.Packet) ([][]byte, error) {
			image, err := jpeg.Decode(packet)
			return [][]byte{image}, err
		}
		return d
	}
	for _, unit := range o.parameters {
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
	marked.Marker = marked.Marker || d.kindOf != nil
	units, err := d.unpack(&marked)
	unfinished := errors.Is(err, rtph264.ErrMorePacketsNeeded) || errors.Is(err, rtph265.ErrMorePacketsNeeded) || errors.Is(err, rtpmjpeg.ErrMorePacketsNeeded)
	if err != nil && !unfinished && len(packet.Payload) > 0 {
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
	if d.kindOf == nil {
		d.data, d.hasSlice, d.key = unit, true, true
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
	if len(*into)+len(unit) > maxPictureBytes || kind == foreignUnit {
		d.damaged = true
		return
	}
	*into = append(append(*into, 0, 0, 0, 1), unit...)
	d.hasSlice = d.hasSlice || kind == keySlice || kind == otherSlice
	// Some cameras never send an IDR picture, and mark where decoding can begin with a recovery point instead.
	recovery := d.stream.Codec == vision.H264 && len(unit) > 1 && unit[0]&0x1f == 6 && unit[1] == 6
	d.key = d.key || kind == keySlice || recovery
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
