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
	ToJPEGColours(frame)
	y, u, v := frame.Planes()
	chromaWidth, _ := frame.ChromaSize()
	picture := &image.YCbCr{
		Y: y, Cb: u, Cr: v, YStride: frame.Width, CStride: chromaWidth,
		SubsampleRatio: image.YCbCrSubsampleRatio420, Rect: image.Rect(0, 0, frame.Width, frame.Height),
	}
	var file bytes.Buffer
	var err error
	if strings.EqualFold(filepath.Ext(path), ".png") {
		rgb := image.NewRGBA(picture.Rect) // or the encoder would write 16 bits a channel
		draw.Draw(rgb, rgb.Rect, picture, image.Point{}, draw.Src)
		err = png.Encode(&file, rgb)
	} else {
		err = jpeg.Encode(&file, picture, &jpeg.Options{Quality: 90})
	}
	if err != nil {
		return err
	}
	return files.Write(path, file.Bytes())
}

// ToJPEGColours converts a frame to the full range and the BT.601 matrix that JPEG and Go's images have.
func ToJPEGColours(frame *vision.Frame) {
	if y, u, v := frame.Planes(); !frame.FullRange {
		stretch(y, 16, 0, 219)
		stretch(u, 128, 128, 224)
		stretch(v, 128, 128, 224)
	}
	if frame.BT709 {
		toBT601(frame)
	}
	frame.FullRange, frame.BT709 = true, false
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
	columns, rows := frame.ChromaSize()
	shifts := make([]int, columns) // of the luma
	for row := range rows {
		u, v := u[row*columns:][:columns], v[row*columns:][:columns]
		for x := range shifts {
			blue, red := int(u[x])-128, int(v[x])-128
			shifts[x] = (104*blue + 201*red + 512) >> 10
			u[x], v[x] = toByte(128+(1014*blue-113*red+512)>>10), toByte(128+(1007*red-74*blue+512)>>10)
		}
		for line := 2 * row; line < min(2*row+2, frame.Height); line++ {
			luma := y[line*frame.Width:][:frame.Width]
			for x, value := range luma {
				luma[x] = toByte(int(value) + shifts[x>>1])
			}
		}
	}
}

func toByte(value int) byte { return byte(min(max(value, 0), 255)) }
