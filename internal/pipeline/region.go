package pipeline

import "hivis/vision"

// outside is what lies around a region of the view. It is nil for no region.
func outside(r vision.Box) []vision.Polygon {
	if r.Area() == 0 {
		return nil
	}
	var strips []vision.Polygon
	for _, b := range []vision.Box{{X2: 1, Y2: r.Y1}, {Y1: r.Y2, X2: 1, Y2: 1}, {X2: r.X1, Y2: 1}, {X1: r.X2, X2: 1, Y2: 1}} {
		if b.Area() > 0 {
			strips = append(strips, vision.Polygon{{b.X1, b.Y1}, {b.X2, b.Y1}, {b.X2, b.Y2}, {b.X1, b.Y2}})
		}
	}
	return strips
}
