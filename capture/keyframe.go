package capture

import (
	"errors"
	"fmt"
	"time"

	"hivis/internal/media/av"
	"hivis/vision"
)

// Keyframe fills the frame with the newest keyframe, if that arrived after the given time. It is for a camera with
// Options.PacketsOnly, of which nothing else is then decoded.
//
// It decodes in software, with a decoder of its own. That works with any GOP, holds no memory between calls, and leaves
// the hardware's decoder to the streams that are decoded whole.
func (c *Camera) Keyframe(after time.Time, frame *vision.Frame) (filled bool, err error) {
	packet, found := c.packets.NewestKeyframe()
	if !found || !packet.Arrived.After(after) {
		return false, nil
	}
	decoder := streamDecoder{kinds: []decoderKind{softwareDecoder(1)}}
	frame.Time, frame.PTS = packet.Arrived, packet.PTS
	outcome := errUndecodable
	store := func(picture *av.Picture, _ time.Time) {
		if !picture.Concealed() {
			outcome = new(orienter).store(picture, packet.Stream.Quarters+c.quarters, frame)
		}
	}
	if err := errors.Join(decoder.decode(packet, store), decoder.drain(store)); err != nil {
		outcome = err
	}
	if outcome != nil {
		return false, fmt.Errorf("its keyframe cannot be decoded: %w", outcome)
	}
	return true, nil
}
