package vision

// Polygon is an area of a picture. Its corners are x and y from 0 to 1, so it stays in place when the size changes.
type Polygon [][2]float32

// Contains goes by the even-odd rule.
func (p Polygon) Contains(x, y float32) bool {
	inside := false
	for i, a := range p {
		b := p[(i+1)%len(p)]
		if (a[1] > y) != (b[1] > y) && x < a[0]+(y-a[1])*(b[0]-a[0])/(b[1]-a[1]) {
			inside = !inside
		}
	}
	return inside
}
