// Package vision holds the plain types that capture, infer, tracker and publish share.
package vision

import (
	"encoding/json"
	"fmt"
	"math"
)

// Box is a rectangle in a picture's pixels, from its top left corner to its bottom right.
type Box struct{ X1, Y1, X2, Y2 float32 }

// BoxAround returns the box with the given centre and size.
func BoxAround(x, y, width, height float32) Box {
	return Box{x - width/2, y - height/2, x + width/2, y + height/2}
}

// Width is negative for a box whose corners are swapped.
func (b Box) Width() float32 { return b.X2 - b.X1 }

// Height is negative for a box whose corners are swapped.
func (b Box) Height() float32 { return b.Y2 - b.Y1 }

// Area is zero for a box whose corners are swapped.
func (b Box) Area() float32 { return max(b.Width(), 0) * max(b.Height(), 0) }

// Center returns the middle of the box.
func (b Box) Center() (x, y float32) { return (b.X1 + b.X2) / 2, (b.Y1 + b.Y2) / 2 }

// Intersect returns the part that both boxes cover. Its area is zero if there is none.
func (b Box) Intersect(o Box) Box {
	return Box{max(b.X1, o.X1), max(b.Y1, o.Y1), min(b.X2, o.X2), min(b.Y2, o.Y2)}
}

// Clip returns the part of the box inside a picture of the given size.
func (b Box) Clip(width, height int) Box {
	return b.Intersect(Box{0, 0, float32(width), float32(height)})
}

// IoU is the area of the intersection over that of the union.
func (b Box) IoU(o Box) float32 {
	shared := b.Intersect(o).Area()
	if shared == 0 {
		return 0
	}
	return shared / (b.Area() + o.Area() - shared)
}

// MarshalJSON writes [x1, y1, x2, y2] in whole pixels.
func (b Box) MarshalJSON() ([]byte, error) {
	round := func(v float32) int { return int(math.Round(float64(v))) }
	return fmt.Appendf(nil, "[%d,%d,%d,%d]", round(b.X1), round(b.Y1), round(b.X2), round(b.Y2)), nil
}

// UnmarshalJSON reads what MarshalJSON writes.
func (b *Box) UnmarshalJSON(data []byte) error {
	var corners [4]float32
	err := json.Unmarshal(data, &corners)
	*b = Box{corners[0], corners[1], corners[2], corners[3]}
	return err
}
