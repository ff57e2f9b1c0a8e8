package evidence

import "hivis/vision"

// recolour rewrites a frame in place for another range and matrix.
func recolour(frame *vision.Frame, fullRange, bt709 bool) {
	if frame.FullRange == fullRange && frame.BT709 == bt709 {
		return
	}
	black, lumaSpan, chromaSpan := levels(frame.FullRange)
	newBlack, newLumaSpan, newChromaSpan := levels(fullRange)
	red, blue := lumaWeights(frame.BT709)
	newRed, newBlue := lumaWeights(bt709)
	gain := newLumaSpan / lumaSpan

	luma, u, v := frame.Planes()
	columns, rows := frame.ChromaSize()
	for row := range rows {
		for column := range columns {
			at := row*columns + column
			// Each primary's distance from the luma. All four pixels of a block share them.
			b := (float32(u[at]) - noColour) / chromaSpan * 2 * (1 - blue)
			r := (float32(v[at]) - noColour) / chromaSpan * 2 * (1 - red)
			g := -(red*r + blue*b) / (1 - red - blue)
			shift := newRed*r + newBlue*b + (1-newRed-newBlue)*g
			u[at] = toByte(noColour + (b-shift)/(2*(1-newBlue))*newChromaSpan)
			v[at] = toByte(noColour + (r-shift)/(2*(1-newRed))*newChromaSpan)
			offset := newBlack - black*gain + shift*newLumaSpan
			for y := 2 * row; y < min(2*row+2, frame.Height); y++ {
				pair := luma[y*frame.Width:][2*column : min(2*column+2, frame.Width)]
				for i, pixel := range pair {
					pair[i] = toByte(float32(pixel)*gain + offset)
				}
			}
		}
	}
	frame.FullRange, frame.BT709 = fullRange, bt709
}

func levels(fullRange bool) (black, lumaSpan, chromaSpan float32) {
	if fullRange {
		return 0, 255, 255
	}
	return 16, 219, 224
}

func lumaWeights(bt709 bool) (red, blue float32) {
	if bt709 {
		return 0.2126, 0.0722
	}
	return 0.299, 0.114
}

func toByte(value float32) byte { return byte(min(max(int(value+0.5), 0), 255)) }
