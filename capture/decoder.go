package capture

import (
	"hivis/internal/av"
	"hivis/vision"
)

// streamDecoder decodes packets, opening a new decoder whenever their stream changes.
type streamDecoder struct {
	threads int
	damaged int // packets that did not decode

	stream  *vision.Stream
	decoder *av.Decoder
}

// decode fails only if the stream cannot be decoded at all. A damaged packet is counted and passed over.
func (d *streamDecoder) decode(packet vision.Packet, emit func(*av.Picture)) error {
	if packet.Stream != d.stream {
		d.drain(emit)
		decoder, err := av.NewDecoder(packet.Stream, d.threads)
		if err != nil {
			return err
		}
		d.stream, d.decoder = packet.Stream, decoder
	}
	if d.decoder.Decode(packet, emit) != nil {
		d.damaged++
	}
	return nil
}

// drain emits the pictures still held, and closes the decoder.
func (d *streamDecoder) drain(emit func(*av.Picture)) {
	if d.decoder != nil && d.decoder.Drain(emit) != nil {
		d.damaged++
	}
	d.close()
}

func (d *streamDecoder) close() {
	if d.decoder != nil {
		d.decoder.Close()
	}
	d.stream, d.decoder = nil, nil
}
