package infer

import (
	"cmp"
	"slices"

	"hivis/vision"
)

// Tiles overlap by this much of their size, so that a far person on a seam is whole in one of them.
const tileOverlap = 0.15

// Search says where in a frame to look. Its zero value is the whole frame, once.
type Search struct {
	// Region is the part to look at, as fractions of the frame's width and height.
	Region vision.Box
	// Columns and Rows are a grid of tiles that are looked at too, in the same batch, to find people who are far away.
	Columns, Rows int
}

// regionsOf returns the search's whole region, which finds those too large for a tile, and then the tiles if there are several.
func regionsOf(frame *vision.Frame, search Search) []vision.Box {
	width, height := float32(frame.Width), float32(frame.Height)
	whole := vision.Box{X2: width, Y2: height}
	if r := search.Region.Clip(1, 1); r.Area() > 0 {
		whole = vision.Box{X1: r.X1 * width, Y1: r.Y1 * height, X2: r.X2 * width, Y2: r.Y2 * height}
	}
	regions := []vision.Box{whole}
	columns, rows := max(search.Columns, 1), max(search.Rows, 1)
	if columns*rows == 1 {
		return regions
	}
	tileWidth, tileHeight := whole.Width()/(1+float32(columns-1)*(1-tileOverlap)), whole.Height()/(1+float32(rows-1)*(1-tileOverlap))
	for i := range columns * rows {
		x, y := whole.X1+float32(i%columns)*tileWidth*(1-tileOverlap), whole.Y1+float32(i/columns)*tileHeight*(1-tileOverlap)
		regions = append(regions, vision.Box{X1: x, Y1: y, X2: x + tileWidth, Y2: y + tileHeight})
	}
	return regions
}

// cutBySeam reports a box that reaches an edge of its tile which is not an edge of the whole region.
func cutBySeam(box, tile, whole vision.Box) bool {
	margin := 0.005 * max(tile.Width(), tile.Height())
	return (tile.X1 > whole.X1+1 && box.X1 < tile.X1+margin) || (tile.X2 < whole.X2-1 && box.X2 > tile.X2-margin) ||
		(tile.Y1 > whole.Y1+1 && box.Y1 < tile.Y1+margin) || (tile.Y2 < whole.Y2-1 && box.Y2 > tile.Y2-margin)
}

// merge keeps the best sighting of each person. Boxes from one region have been told apart by the model already.
func merge(byRegion [][]vision.Detection) []vision.Detection {
	type sighting struct {
		vision.Detection
		region int
	}
	var all, kept []sighting
	for region, found := range byRegion {
		for _, d := range found {
			all = append(all, sighting{d, region})
		}
	}
	slices.SortStableFunc(all, func(a, b sighting) int { return cmp.Compare(b.Score, a.Score) })
	var people []vision.Detection
	for _, s := range all {
		repeated := slices.ContainsFunc(kept, func(k sighting) bool {
			return k.region != s.region && k.Box.Intersect(s.Box).Area() > 0.6*min(k.Box.Area(), s.Box.Area()) && k.Box.IoU(s.Box) > 0.3
		})
		if !repeated && len(people) < MaxPeople {
			kept, people = append(kept, s), append(people, s.Detection)
		}
	}
	return people
}
