package store

import (
	"cmp"
	"context"
	"database/sql"
	"maps"
	"slices"
	"time"

	"hivis/internal/health/readiness"
	"hivis/internal/incident"
	"hivis/internal/payload"
)

// BoxFigures reads a hub's copy of a box's figures, with the methods of a FigureTable. It keeps the last day that it
// has read, so make one for each report, and use it in one goroutine.
type BoxFigures struct {
	Box
	db     *sql.DB
	keptAt int64 // the Unix millisecond before which the hub has had to delete figures, or they are another box's
	days   map[string]*unpackedDay
}

// OfBoxes returns a hub's figures in the order of BoxTable.All. A node has none.
func (t *FigureTable) OfBoxes(ctx context.Context) (all []*BoxFigures, err error) {
	boxes := t.boxes.All()
	if len(boxes) == 0 {
		return nil, nil
	}
	db, err := t.db.reader()
	if err != nil {
		return nil, err
	}
	var setting string
	err = db.QueryRowContext(ctx, "SELECT coalesce((SELECT value FROM settings WHERE key = ?), '')", firstDayKey).
		Scan(&setting)
	keptAt := startOf(firstDayOf(setting) * quartersPerDay).UnixMilli()
	for _, box := range boxes {
		all = append(all, &BoxFigures{Box: box, db: db, keptAt: max(keptAt, box.ownHistoryBegins(boxes))})
	}
	return all, err
}

// history returns a copy of the box's zones, in which those that a retired box still had end at its retirement. A box
// that has told of no zone gets one place with no name, so that it is in reports as not watched.
func (b *BoxFigures) history() payload.ZoneHistory {
	history := b.Zones
	if len(history.Lifetimes) == 0 && b.Digest == "" {
		seen := b.FirstSeen.UnixMilli()
		history = payload.ZoneHistory{Began: seen, Lifetimes: []payload.ZoneLifetime{{Since: seen}}}
	}
	history.Lifetimes = slices.Clone(history.Lifetimes) // the table of boxes shares the original
	for i, life := range history.Lifetimes {
		if life.Until == 0 && !b.Retired.IsZero() {
			history.Lifetimes[i].Until = b.Retired.UnixMilli()
		}
	}
	return history
}

// Began is when the box's records begin, or zero if there are none.
func (b *BoxFigures) Began(context.Context) (time.Time, error) {
	began := b.history().Began
	if began == 0 {
		return time.Time{}, nil
	}
	return time.UnixMilli(max(began, b.keptAt)), nil
}

// Lifetimes are as on the node. The time for which the hub has no figures yet counts as stopped, unless they are due in
// the next seconds.
func (b *BoxFigures) Lifetimes(_ context.Context, now time.Time) (map[Place][]Lifetime, error) {
	rows := b.history().Lifetimes
	for i := range rows {
		rows[i].Since = max(rows[i].Since, b.keptAt)
	}
	last := map[Place]time.Time{}
	for _, counted := range b.Counted {
		last[Place{counted.Camera, counted.Zone}] = time.UnixMilli(counted.Until)
	}
	return lifetimesAt(rows, now, func(place Place) time.Time { return last[place] }), nil
}

// Places lists the same places as the node would, and those whose figures have yet to arrive.
func (b *BoxFigures) Places(ctx context.Context, from, to time.Time) ([]Place, error) {
	const ofBox = " FROM box_figures WHERE box = ?1 AND series = '" + figuresSeries + "'"
	first, end := quarterOf(from), quarterOf(to)
	var nearest int64
	err := b.db.QueryRowContext(ctx, `SELECT coalesce(
		(SELECT min(max(last), ?2 - 1)`+ofBox+` AND first < ?2 AND day = (
			SELECT day`+ofBox+` AND day <= ?3 AND first < ?2 ORDER BY day DESC LIMIT 1)),
		(SELECT first`+ofBox+` ORDER BY day LIMIT 1), 0)`, b.ID, end, dayOf(end)).Scan(&nearest)
	if err != nil {
		return nil, err
	}
	type recorded struct {
		Place
		last int64
	}
	oldest := min(first, nearest-7*quartersPerDay)
	rows, err := collect(ctx, b.db, func(r *recorded) []any { return []any{&r.Camera, &r.Zone, &r.last} },
		"SELECT camera, zone, max(last)"+ofBox+" AND day BETWEEN ?2 AND ?3 AND last >= ?4 AND first <= ?5 GROUP BY 1, 2",
		b.ID, dayOf(oldest), dayOf(nearest), oldest, nearest)
	listed, isRecent := map[Place]bool{}, map[Place]bool{}
	for _, r := range rows {
		isRecent[r.Place] = true
		if r.last >= first {
			listed[r.Place] = true
		}
	}
	for _, life := range b.history().Lifetimes {
		place, until := Place{life.Camera, life.Zone}, life.Until
		if (until == 0 || until > from.UnixMilli()) && (isRecent[place] || (!life.Old && life.Since < to.UnixMilli())) {
			listed[place] = true
		}
	}
	return slices.SortedFunc(maps.Keys(listed), func(a, b Place) int {
		return cmp.Or(cmp.Compare(a.Camera, b.Camera), cmp.Compare(a.Zone, b.Zone))
	}), err
}

// EachHour is as on the node.
func (b *BoxFigures) EachHour(ctx context.Context, from, to time.Time, visit func(time.Time, Place, Figures)) error {
	return b.each(ctx, figuresSeries, from, to, func(hour time.Time, key *seriesKey, sum *seriesValues) {
		visit(hour, key.Place, sum.figures(key.item))
	})
}

// EachDueTime is as on the node.
func (b *BoxFigures) EachDueTime(ctx context.Context, from, to time.Time, visit func(time.Time, Place, DueTime)) error {
	return b.each(ctx, dueTimeSeries, from, to, func(hour time.Time, key *seriesKey, sum *seriesValues) {
		visit(hour, key.Place, DueTime{key.item, key.trial, readiness.Reason(key.cause), sum.duration(0)})
	})
}

// EachLeftOut is as on the node.
func (b *BoxFigures) EachLeftOut(ctx context.Context, from, to time.Time, visit func(time.Time, Place, LeftOut)) error {
	return b.each(ctx, leftOutSeries, from, to, func(hour time.Time, key *seriesKey, sum *seriesValues) {
		people := incident.PersonTime{Worn: sum.duration(0), Missing: sum.duration(1), Unknown: sum.duration(2)}
		visit(hour, key.Place, LeftOut{key.item, Cause(key.cause), people})
	})
}

// EachUptime is as on the node.
func (b *BoxFigures) EachUptime(ctx context.Context, from, to time.Time, visit func(time.Time, time.Duration)) error {
	return b.eachDay(ctx, uptimeSeries, from, to, func(day *unpackedDay, first, end int64) {
		for quarter := first; quarter < end; quarter++ {
			for i := range day.keys {
				if sum, found := day.sum(i, quarter, quarter+1); found {
					visit(startOf(quarter), sum.duration(0))
				}
			}
		}
	})
}

// each visits the sums of each series for each hour of from's time zone. An hour that spans midnight in UTC is visited
// in two parts.
func (b *BoxFigures) each(
	ctx context.Context, table string, from, to time.Time, visit func(time.Time, *seriesKey, *seriesValues),
) error {
	var sum seriesValues
	return b.eachDay(ctx, table, from, to, func(day *unpackedDay, first, end int64) {
		for first < end {
			hour := startOf(first).In(from.Location())
			next := min(quarterOf(EndOfHour(hour)), end)
			for i := range day.keys {
				var found bool
				if sum, found = day.sum(i, first, next); found {
					visit(hour, &day.keys[i], &sum)
				}
			}
			first = next
		}
	})
}

// eachDay visits the days that have values, each with those of its quarters that lie between from and to.
func (b *BoxFigures) eachDay(
	ctx context.Context, table string, from, to time.Time, visit func(day *unpackedDay, first, end int64),
) error {
	if b.days == nil {
		b.days = map[string]*unpackedDay{}
	}
	if b.days[table] == nil {
		b.days[table] = &unpackedDay{width: seriesWidths[table]}
	}
	day := b.days[table]
	for first, end := max(quarterOf(from), b.keptAt/1000/secondsPerQuarter), quarterOf(to); first < end; {
		if !day.isRead || dayOf(first) < day.asked || dayOf(first) > day.number {
			if err := day.read(ctx, b.db, b.ID, table, dayOf(first)); err != nil {
				return err
			}
		}
		first = max(first, day.number*quartersPerDay)
		next := min((day.number+1)*quartersPerDay, end)
		if first < next {
			visit(day, first, next)
		}
		first = next
	}
	return nil
}

// Release frees the days that it has kept.
func (b *BoxFigures) Release() { b.days = nil }
