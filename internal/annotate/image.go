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

// imageOf stretches the frame's range to the full one that Go's images have.
func imageOf(frame *vision.Frame) *image.YCbCr {
	y, u, v := frame.Planes()
	if !frame.FullRange {
		stretch(y, 16, 0, 219)
		stretch(u, 128, 128, 224)
		stretch(v, 128, 128, 224)
		frame.FullRange = true
	}
	chromaWidth, _ := frame.ChromaSize()
	return &image.YCbCr{
		Y: y, Cb: u, Cr: v, YStride: frame.Width, CStride: chromaWidth,
		SubsampleRatio: image.YCbCrSubsampleRatio420, Rect: image.Rect(0, 0, frame.Width, frame.Height),
	}
}

func stretch(plane []byte, from, to, span int) {
	for i, value := range plane {
		plane[i] = byte(min(max(to+(int(value)-from)*255/span, 0), 255))
	}
}
