package infer

import (
	"encoding/binary"
	"image"
	"math"
	"sync"

	"hivis/vision"
)

// placement says which part of a frame lands on which part of a model's input.
type placement struct {
	from vision.Box
	to   image.Rectangle
}

func (in *imageInput) place(region vision.Box) placement {
	width, height := float32(in.Width), float32(in.Height)
	whole := image.Rect(0, 0, in.Width, in.Height)
	switch in.Resize {
	case "stretch":
		return placement{region, whole}
	case "crop":
		scale := max(width/region.Width(), height/region.Height())
		x, y := region.Center()
		return placement{vision.BoxAround(x, y, width/scale, height/scale), whole}
	}
	scale := min(width/region.Width(), height/region.Height())
	to := image.Rect(0, 0, max(int(region.Width()*scale+0.5), 1), max(int(region.Height()*scale+0.5), 1)).Intersect(whole)
	if in.Resize == "letterbox" {
		to = to.Add(whole.Max.Sub(to.Max).Div(2))
	}
	return placement{region, to}
}

// toFrame maps a box in the input's pixels back to the frame's.
func (p placement) toFrame(b vision.Box) vision.Box {
	x := func(v float32) float32 { return p.from.X1 + (v-float32(p.to.Min.X))*p.from.Width()/float32(p.to.Dx()) }
	y := func(v float32) float32 { return p.from.Y1 + (v-float32(p.to.Min.Y))*p.from.Height()/float32(p.to.Dy()) }
	return vision.Box{X1: x(b.X1), Y1: y(b.Y1), X2: x(b.X2), Y2: y(b.Y2)}
}

// tap is a bilinear sample along one axis: two indices, and the weight of the second.
type tap struct {
	near, far int32
	weight    float32
}

// tapAt samples at a position whose pixel centres are at whole numbers.
func tapAt(position float32, size int) tap {
	position = min(max(position, 0), float32(size-1))
	near := int32(position)
	return tap{near, min(near+1, int32(size-1)), position - float32(near)}
}

func (t tap) rows(plane []byte, width int) (upper, lower []byte) {
	return plane[int(t.near)*width:][:width], plane[int(t.far)*width:][:width]
}

func (t tap) sample(upper, lower []byte, down float32) float32 {
	top, bottom := float32(upper[t.near]), float32(lower[t.near])
	top += (float32(upper[t.far]) - top) * t.weight
	bottom += (float32(lower[t.far]) - bottom) * t.weight
	return top + (bottom-top)*down
}

// colourMatrix turns YUV into RGB from 0 to 255.
type colourMatrix struct{ black, luma, redV, greenU, greenV, blueU float32 }

func matrixOf(frame *vision.Frame) colourMatrix {
	red, blue := float32(0.299), float32(0.114)
	if frame.BT709 {
		red, blue = 0.2126, 0.0722
	}
	m, chroma := colourMatrix{black: 16, luma: 255.0 / 219}, float32(255.0/224)
	if frame.FullRange {
		m.black, m.luma, chroma = 0, 1, 1
	}
	m.redV, m.blueU = 2*(1-red)*chroma, 2*(1-blue)*chroma
	m.greenU, m.greenV = m.blueU*blue/(1-red-blue), m.redV*red/(1-red-blue)
	return m
}

// sampler is the scratch memory for preparing one picture.
type sampler struct {
	lumaTaps, chromaTaps []tap
	row                  [3][]float32 // one row of the input, in its channel order
}

// writer prepares pictures for one input, on any number of goroutines.
type writer struct {
	*imageInput
	samplers     sync.Pool
	order        [3]int     // the channel that red, green and blue go to
	gain, offset [3]float32 // by red, green and blue
}

func newWriter(in *imageInput) *writer {
	w := &writer{imageInput: in, order: [3]int{0, 1, 2}}
	if in.Color == "bgr" {
		w.order = [3]int{2, 1, 0}
	}
	for colour, channel := range w.order {
		w.gain[colour] = 1 / in.Std[channel]
		w.offset[colour] = -in.Mean[channel] / in.Std[channel]
	}
	w.samplers.New = func() any {
		s := &sampler{lumaTaps: make([]tap, in.Width), chromaTaps: make([]tap, in.Width)}
		for channel := range s.row {
			s.row[channel] = make([]float32, in.Width)
		}
		return s
	}
	return w
}

// write scales, converts and normalises part of a frame straight into a batch's memory.
func (w *writer) write(dst []byte, frame *vision.Frame, p placement) {
	s := w.samplers.Get().(*sampler)
	defer w.samplers.Put(s)
	if w.encoded {
		writeBMPHeader(dst, w.Width, w.Height)
	}
	w.padRow(s)
	for y := range w.Height {
		if y < p.to.Min.Y || y >= p.to.Max.Y {
			w.storeRow(dst, s, y)
		}
	}

	chromaWidth, chromaHeight := frame.ChromaSize()
	stepX, stepY := p.from.Width()/float32(p.to.Dx()), p.from.Height()/float32(p.to.Dy())
	for i := range p.to.Dx() {
		x := p.from.X1 + (float32(i)+0.5)*stepX
		s.lumaTaps[i], s.chromaTaps[i] = tapAt(x-0.5, frame.Width), tapAt(x/2-0.5, chromaWidth)
	}
	for i := range p.to.Dy() {
		y := p.from.Y1 + (float32(i)+0.5)*stepY
		w.sampleRow(s, frame, tapAt(y-0.5, frame.Height), tapAt(y/2-0.5, chromaHeight), p.to)
		w.storeRow(dst, s, p.to.Min.Y+i)
	}
}

func (w *writer) padRow(s *sampler) {
	for colour, channel := range w.order {
		for x := range s.row[channel] {
			s.row[channel][x] = w.pad[colour]*w.gain[colour] + w.offset[colour]
		}
	}
}

func (w *writer) sampleRow(s *sampler, frame *vision.Frame, lumaRow, chromaRow tap, to image.Rectangle) {
	m := matrixOf(frame)
	chromaWidth, _ := frame.ChromaSize()
	yPlane, uPlane, vPlane := frame.Planes()
	y0, y1 := lumaRow.rows(yPlane, frame.Width)
	u0, u1 := chromaRow.rows(uPlane, chromaWidth)
	v0, v1 := chromaRow.rows(vPlane, chromaWidth)
	red, green, blue := s.row[w.order[0]][to.Min.X:], s.row[w.order[1]][to.Min.X:], s.row[w.order[2]][to.Min.X:]
	for i := range to.Dx() {
		y := (s.lumaTaps[i].sample(y0, y1, lumaRow.weight) - m.black) * m.luma
		u := s.chromaTaps[i].sample(u0, u1, chromaRow.weight) - 128
		v := s.chromaTaps[i].sample(v0, v1, chromaRow.weight) - 128
		red[i] = clampByte(y+m.redV*v)*w.gain[0] + w.offset[0]
		green[i] = clampByte(y-m.greenU*u-m.greenV*v)*w.gain[1] + w.offset[1]
		blue[i] = clampByte(y+m.blueU*u)*w.gain[2] + w.offset[2]
	}
}

// clampByte avoids min and max, whose care for NaN is slow.
func clampByte(v float32) float32 {
	if v < 0 {
		return 0
	}
	if v > math.MaxUint8 {
		return math.MaxUint8
	}
	return v
}

func (w *writer) storeRow(dst []byte, s *sampler, y int) {
	for channel, values := range s.row {
		switch w.Layout {
		case "nchw":
			storeFloats(w.port.Type, dst, (channel*w.Height+y)*w.Width, 1, values)
		case "nhwc":
			storeFloats(w.port.Type, dst, y*w.Width*3+channel, 3, values)
		case "bmp":
			storeFloats(Uint8, dst, bmpHeaderSize+(w.Height-1-y)*bmpStride(w.Width)+channel, 3, values)
		}
	}
}

// A model that wants an image file gets BMP: it costs nothing to encode, and its constant length lets it be batched.
const bmpHeaderSize = 54

func bmpStride(width int) int { return (3*width + 3) &^ 3 }

func writeBMPHeader(dst []byte, width, height int) {
	const onePlaneOf24Bits = 24<<16 | 1
	clear(dst[:bmpHeaderSize])
	copy(dst, "BM")
	for i, field := range []int{len(dst), 0, bmpHeaderSize, 40, width, height, onePlaneOf24Bits} {
		binary.LittleEndian.PutUint32(dst[2+4*i:], uint32(field))
	}
}
