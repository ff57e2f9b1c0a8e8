package vision

// Colours is a person's mean Y, U and V, for the torso and then the legs. It is zero if nobody has looked.
type Colours [6]float32

// ColoursOf samples the middle of a box, where there is least background.
func (f *Frame) ColoursOf(box Box) (colours Colours) {
	const across, down = 4, 6
	luma, u, v := f.Planes()
	chromaWidth, _ := f.ChromaSize()
	for part, top := range [...]float32{0.2, 0.55} {
		for i := range across * down {
			x := min(max(int(box.X1+box.Width()*(0.3+0.4*(float32(i%across)+0.5)/across)), 0), f.Width-1)
			y := min(max(int(box.Y1+box.Height()*(top+0.3*(float32(i/across)+0.5)/down)), 0), f.Height-1)
			for channel, value := range [...]byte{luma[y*f.Width+x], u[y/2*chromaWidth+x/2], v[y/2*chromaWidth+x/2]} {
				colours[3*part+channel] += float32(value) / (across * down)
			}
		}
	}
	return colours
}
