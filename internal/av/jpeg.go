//nolint:gocritic // dupSubExpr fires on the pointer checks that cgo writes
package av

// #include "av.h"
import "C"

import (
	"errors"
	"strconv"
	"unsafe"

	"hivis/vision"
)

// JPEG encodes a frame, which must be full-range BT.601, as that is all that JPEG knows. Coarseness runs from 2, the
// best, to 31.
func JPEG(frame *vision.Frame, coarseness int) (file []byte, err error) {
	if !frame.FullRange || frame.BT709 {
		return nil, errors.New("a JPEG needs full-range BT.601")
	}
	step := strconv.Itoa(min(max(coarseness, 2), 31))
	// FFmpeg 4.4 takes plain I420 only as an unofficial extension, whatever its range.
	e, err := openEncoder("mjpeg", frame, map[string]string{"qmin": step, "qmax": step, "huffman": "default", "strict": "unofficial", "threads": "1"})
	if err != nil {
		return nil, err
	}
	defer e.close()
	err = e.encode(frame, true, func() error {
		file = C.GoBytes(unsafe.Pointer(e.packet.data), e.packet.size)
		return nil
	})
	if err == nil && file == nil {
		err = errors.New("the JPEG encoder gave no picture")
	}
	return file, err
}
