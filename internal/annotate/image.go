package annotate

import (
	"bytes"
	"image"
	"image/draw"
	"image/jpeg"
	"image/png"
	"path/filepath"
	"strings"

	"hivis/internal/files"
	"hivis/vision"
)

// WriteImage writes a PNG or a JPEG, by the path's extension. The frame is changed.
func WriteImage(path string, frame *vision.Frame) error {
	if !strings.EqualFold(filepath.Ext(path), ".png") {
		file, err := JPEG(frame, 90)
		if err != nil {
			return err
		}
		return files.Write(path, file)
	}
	picture := imageOf(frame)
	rgb := image.NewRGBA(picture.Rect) // or the encoder would write 16 bits a channel
	draw.Draw(rgb, rgb.Rect, picture, image.Point{}, draw.Src)
	var file bytes.Buffer
	if err := png.Encode(&file, rgb); err != nil {
		return err
	}
	return files.Write(path, file.Bytes())
}

// JPEG encodes a frame, which is changed.
func JPEG(frame *vision.Frame, quality int) ([]byte, error) {
	var file bytes.Buffer
	err := jpeg.Encode(&file, imageOf(frame), &jpeg.Options{Quality: quality})
	return file.Bytes(), err
}

// imageOf converts the frame to the full range and the BT.601 colours that JPEG and Go's images have.
func imageOf(frame *vision.Frame) *image.YCbCr {
	y, u, v := frame.Planes()
	if !frame.FullRange {
		stretch(y, 16, 0, 219)
		stretch(u, 128, 128, 224)
		stretch(v, 128, 128, 224)
	}
	if frame.BT709 {
		toBT601(frame)
	}
	frame.FullRange, frame.BT709 = true, false
	chromaWidth, _ := frame.ChromaSize()
	return &image.YCbCr{
		Y: y, Cb: u, Cr: v, YStride: frame.Width, CStride: chromaWidth,
		SubsampleRatio: image.YCbCrSubsampleRatio420, Rect: image.Rect(0, 0, frame.Width, frame.Height),
	}
}

func stretch(plane []byte, from, to, span int) {
	var table [256]byte
	for value := range table {
		table[value] = toByte(to + (value-from)*255/span)
	}
	for i, value := range plane {
		plane[i] = table[value]
	}
}

// toBT601 takes a full-range frame. Without it, a vest's yellow and orange are visibly off. The factors are in 1024ths.
func toBT601(frame *vision.Frame) {
	y, u, v := frame.Planes()
	columns, _ := frame.ChromaSize()
	for row := range frame.Height {
		luma, blue, red := y[row*frame.Width:][:frame.Width], u[row/2*columns:], v[row/2*columns:]
		for x, value := range luma {
			luma[x] = toByte(int(value) + (104*(int(blue[x/2])-128)+201*(int(red[x/2])-128)+512)>>10)
		}
	}
	for i := range u {
		blue, red := int(u[i])-128, int(v[i])-128
		u[i], v[i] = toByte(128+(1014*blue-113*red+512)>>10), toByte(128+(1007*red-74*blue+512)>>10)
	}
}

func toByte(value int) byte { return byte(min(max(value, 0), 255)) }
