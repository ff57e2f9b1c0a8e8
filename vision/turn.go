package vision

// Quarters converts a clockwise angle, a multiple of 90 degrees and of either sign, to 0 to 3 quarter turns.
func Quarters(degrees int) int { return (degrees/90%4 + 4) % 4 }

// Turn fills dst with the frame turned clockwise by quarter turns.
func (f *Frame) Turn(dst *Frame, quarters int) {
	dst.FullRange, dst.BT709, dst.PTS, dst.Time = f.FullRange, f.BT709, f.PTS, f.Time
	if quarters%2 == 0 {
		dst.Resize(f.Width, f.Height)
	} else {
		dst.Resize(f.Height, f.Width)
	}
	y, u, v := f.Planes()
	toY, toU, toV := dst.Planes()
	chromaWidth, chromaHeight := f.ChromaSize()
	turnPlane(toY, y, f.Width, f.Height, quarters)
	turnPlane(toU, u, chromaWidth, chromaHeight, quarters)
	turnPlane(toV, v, chromaWidth, chromaHeight, quarters)
}

func turnPlane(dst, src []byte, width, height, quarters int) {
	// Where the first pixel goes, and how far each step right and down moves it.
	start, right, down := 0, 1, width
	switch quarters % 4 {
	case 1:
		start, right, down = height-1, height, -1
	case 2:
		start, right, down = len(src)-1, -1, -width
	case 3:
		start, right, down = (width-1)*height, -height, 1
	}
	const strip = 64 // columns at a time, so that the rows being written stay in the cache
	for left := 0; left < width; left += strip {
		for y := range height {
			at := start + left*right + y*down
			for _, pixel := range src[y*width+left : y*width+min(left+strip, width)] {
				dst[at] = pixel
				at += right
			}
		}
	}
}
