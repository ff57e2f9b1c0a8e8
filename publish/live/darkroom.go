package live

import (
	"sync"

	"hivis/internal/annotate"
	"hivis/internal/av"
	"hivis/vision"
)

// darkroom makes JPEG files, one at a time.
type darkroom struct{ mu sync.Mutex }

func newDarkroom() *darkroom { return &darkroom{} }

func (d *darkroom) develop(frame *vision.Frame, width int) ([]byte, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	scaler := av.NewPicture()
	defer scaler.Close()
	if err := scaler.Load(frame); err != nil {
		return nil, err
	}
	width = min(width, frame.Width)
	if err := scaler.StoreScaled(frame, width, max(1, frame.Height*width/frame.Width)); err != nil {
		return nil, err
	}
	return annotate.JPEG(frame, 80)
}
