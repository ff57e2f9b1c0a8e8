// Package align lines up a camera's two streams: the one in which people are tracked, and the detail stream. Shape
// learns from their pixels where a point of one lies in the other. Timing learns from people's boxes how far the two
// are out of step. It does no I/O, and has no clock.
package align

import (
	"image"
	"math"

	"hivis/vision"
)

// fit is one way in which a camera makes pictures of two shapes from one sensor.
type fit int

const (
	stretched  fit = iota // both show the same view
	sameHeight            // the wider one shows more at both sides
	sameWidth             // the taller one shows more above and below
	fitCount
)

const (
	// leastLikeness is the correlation that two pictures of one view reach, though people have moved between them.
	leastLikeness = 0.5
	// A fit must beat another by this much, since all are the same for pictures of one shape.
	likenessMargin = 0.01
)

// Shape maps boxes between the two streams. It is ready to use at its zero value.
type Shape struct {
	tracked, detail image.Point
	likeness        [fitCount]float64 // running means
	compared        int
	best            fit
}

// Compare takes a picture of each stream, from about the same time.
func (s *Shape) Compare(tracked, detail *vision.Frame) {
	const memory = 5 // pictures
	if sizeOf(tracked) != s.tracked || sizeOf(detail) != s.detail {
		*s = Shape{tracked: sizeOf(tracked), detail: sizeOf(detail)}
	}
	var likeness [fitCount]float64
	for f := range fitCount {
		var telling bool
		if likeness[f], telling = s.correlation(f, tracked, detail); !telling {
			return
		}
	}
	s.compared++
	s.best = stretched
	for f := range fitCount {
		s.likeness[f] += (likeness[f] - s.likeness[f]) / float64(min(s.compared, memory))
		if s.likeness[f] > s.likeness[s.best]+likenessMargin {
			s.best = f
		}
	}
}

// Known reports whether the streams have been found to show one view, at the size of this tracked frame.
func (s *Shape) Known(tracked *vision.Frame) bool {
	return sizeOf(tracked) == s.tracked && s.likeness[s.best] >= leastLikeness
}

// Mismatched reports whether several pictures have shown that the streams have different views.
func (s *Shape) Mismatched() bool { return s.compared >= 3 && s.likeness[s.best] < leastLikeness }

// Covers reports whether a picture of the detail stream shows all that the tracked stream does.
func (s *Shape) Covers(detail *vision.Frame) bool {
	return sizeOf(detail) == s.detail && s.Shown().Area() >= 0.99*float32(s.tracked.X*s.tracked.Y)
}

// Shown is the part of the tracked picture that the detail stream shows.
func (s *Shape) Shown() vision.Box {
	return s.ToTracked(vision.Box{X2: float32(s.detail.X), Y2: float32(s.detail.Y)}).Clip(s.tracked.X, s.tracked.Y)
}

// Zoom is how many times as tall someone is in the detail stream.
func (s *Shape) Zoom() float32 {
	_, y := s.scale(s.best)
	return y
}

// ToDetail takes a box from the tracked stream's pixels to the detail stream's.
func (s *Shape) ToDetail(box vision.Box) vision.Box {
	x, y := s.scale(s.best)
	return rescale(box, s.tracked, s.detail, x, y)
}

// ToTracked undoes ToDetail.
func (s *Shape) ToTracked(box vision.Box) vision.Box {
	x, y := s.scale(s.best)
	return rescale(box, s.detail, s.tracked, 1/x, 1/y)
}

// MasksInDetail returns where masks of the tracked picture lie in a detail picture that is cut to another shape. It
// returns none for a stretched one, in which they lie where they are. While the fit is not known, it returns them for
// every fit. A mask that reaches an edge goes on over whatever the detail stream shows beyond that.
func (s *Shape) MasksInDetail(masks []vision.Polygon) (moved []vision.Polygon) {
	const edge = 0.01
	move := func(at, zoom float32) float32 {
		to := 0.5 + (at-0.5)*zoom
		switch {
		case at <= edge:
			return min(to, 0)
		case at >= 1-edge:
			return max(to, 1)
		}
		return to
	}
	if s.tracked.X*s.detail.Y == s.tracked.Y*s.detail.X {
		return nil
	}
	wholeX, wholeY := s.scale(stretched)
	for _, f := range []fit{sameHeight, sameWidth} {
		if f != s.best && s.likeness[s.best] >= leastLikeness {
			continue
		}
		x, y := s.scale(f)
		for _, mask := range masks {
			var polygon vision.Polygon
			for _, corner := range mask {
				polygon = append(polygon, [2]float32{move(corner[0], x/wholeX), move(corner[1], y/wholeY)})
			}
			moved = append(moved, polygon)
		}
	}
	return moved
}

func sizeOf(frame *vision.Frame) image.Point { return image.Pt(frame.Width, frame.Height) }

// scale is the detail stream's pixels for each of the tracked stream's.
func (s *Shape) scale(f fit) (x, y float32) {
	x, y = float32(s.detail.X)/float32(s.tracked.X), float32(s.detail.Y)/float32(s.tracked.Y)
	switch f {
	case sameHeight:
		return y, y
	case sameWidth:
		return x, x
	default:
		return x, y
	}
}

// rescale maps a box between two pictures that have the same middle.
func rescale(box vision.Box, from, to image.Point, scaleX, scaleY float32) vision.Box {
	x, y := box.Center()
	return vision.BoxAround(
		(x-float32(from.X)/2)*scaleX+float32(to.X)/2, (y-float32(from.Y)/2)*scaleY+float32(to.Y)/2,
		box.Width()*scaleX, box.Height()*scaleY)
}

// correlation compares the brightness of the cells that both pictures show under a fit. It is not telling if the
// tracked picture is blank, as in the dark.
func (s *Shape) correlation(f fit, tracked, detail *vision.Frame) (_ float64, telling bool) {
	const columns, rows, leastVariance = 40, 24, 4
	width, height := float32(tracked.Width)/columns, float32(tracked.Height)/rows
	scaleX, scaleY := s.scale(f)
	var count, sumA, sumB, sumAA, sumBB, sumAB float64
	for i := range columns * rows {
		cell := vision.BoxAround((float32(i%columns)+0.5)*width, (float32(i/columns)+0.5)*height, width, height)
		mapped := rescale(cell, s.tracked, s.detail, scaleX, scaleY)
		if mapped.Clip(detail.Width, detail.Height).Area() < 0.99*mapped.Area() {
			continue
		}
		a, b := brightness(tracked, cell), brightness(detail, mapped)
		count++
		sumA, sumB = sumA+a, sumB+b
		sumAA, sumBB, sumAB = sumAA+a*a, sumBB+b*b, sumAB+a*b
	}
	spreadA, spreadB := sumAA-sumA*sumA/count, sumBB-sumB*sumB/count
	if !(spreadA/count >= leastVariance) { // which includes NaN, for no cells
		return 0, false
	}
	return (sumAB - sumA*sumB/count) / math.Sqrt(spreadA*max(spreadB, count)), true
}

// brightness averages 16 pixels of a box.
func brightness(frame *vision.Frame, box vision.Box) float64 {
	const side = 4
	sum := 0
	for i := range side * side {
		x := int(box.X1 + (float32(i%side)+0.5)*box.Width()/side)
		y := int(box.Y1 + (float32(i/side)+0.5)*box.Height()/side)
		sum += int(frame.Pix[min(max(y, 0), frame.Height-1)*frame.Width+min(max(x, 0), frame.Width-1)])
	}
	return float64(sum) / (side * side)
}
