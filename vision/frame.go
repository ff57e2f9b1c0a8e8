package vision

import "time"

// Frame is a picture in I420: a plane of luma, then two of chroma at half the width and height, with no padding.
// A frame has one owner, who passes it to be refilled so that its memory is reused.
type Frame struct {
	Width, Height int
	Pix           []byte
	FullRange     bool // luma runs from 0 to 255, not from 16 to 235
	BT709         bool // the colour matrix is BT.709, not BT.601

	PTS  time.Duration // time into the stream
	Time time.Time     // when the picture reached this machine
}

// Resize sets the frame's size, keeping its memory if that is large enough. The pixels are then undefined.
func (f *Frame) Resize(width, height int) {
	f.Width, f.Height = width, height
	chromaWidth, chromaHeight := f.ChromaSize()
	size := width*height + 2*chromaWidth*chromaHeight
	if cap(f.Pix) < size {
		f.Pix = make([]byte, size)
	}
	f.Pix = f.Pix[:size]
}

// ChromaSize is the size of the U and V planes.
func (f *Frame) ChromaSize() (width, height int) { return (f.Width + 1) / 2, (f.Height + 1) / 2 }

// Planes returns the three planes, which share the frame's memory.
func (f *Frame) Planes() (y, u, v []byte) {
	luma := f.Width * f.Height
	chroma := (len(f.Pix) - luma) / 2
	return f.Pix[:luma], f.Pix[luma : luma+chroma], f.Pix[luma+chroma:]
}
