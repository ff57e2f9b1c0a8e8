package store

import (
	"context"
	"time"
)

// Place is a zone of a camera.
type Place struct{ Camera, Zone string }

// Figures are the sums for a place over some time. The durations are those of incident.Tally.
type Figures struct {
	Due, Watched, Vest, NoVest, Unknown time.Duration
	// Incidents on trial are counted apart. False alerts are among the first two counts.
	NoVestIncidents, KeepOutIncidents, TrialIncidents, FalseAlerts int
}

// Add adds other figures to these.
func (f *Figures) Add(other Figures) {
	f.Due += other.Due
	f.Watched += other.Watched
	f.Vest += other.Vest
	f.NoVest += other.NoVest
	f.Unknown += other.Unknown
	f.NoVestIncidents += other.NoVestIncidents
	f.KeepOutIncidents += other.KeepOutIncidents
	f.TrialIncidents += other.TrialIncidents
	f.FalseAlerts += other.FalseAlerts
}

const secondsPerHour = 3600

func hourOf(t time.Time) int64 { return t.Unix() / secondsPerHour }

func startOf(hour int64) time.Time { return time.Unix(hour*secondsPerHour, 0).UTC() }

// EachHour visits the recorded hours between two whole hours, in order.
func (s *Store) EachHour(ctx context.Context, from, to time.Time, visit func(time.Time, Place, Figures)) error {
	db, err := s.reader()
	if err != nil {
		return err
	}
	rows, err := db.QueryContext(ctx, `SELECT hour, camera, zone, due, watched, vest, no_vest, unknown,
			no_vest_incidents, keep_out_incidents, trial_incidents, false_alerts
		FROM hours WHERE hour >= ? AND hour < ? ORDER BY hour`, hourOf(from), hourOf(to))
	if err != nil {
		return err
	}
	defer rows.Close()
	var place Place
	var f Figures
	var hour int64
	durations := []*time.Duration{&f.Due, &f.Watched, &f.Vest, &f.NoVest, &f.Unknown}
	fields := []any{&hour, &place.Camera, &place.Zone}
	for _, duration := range durations {
		fields = append(fields, (*int64)(duration))
	}
	fields = append(fields, &f.NoVestIncidents, &f.KeepOutIncidents, &f.TrialIncidents, &f.FalseAlerts)
	for rows.Next() {
		if err := rows.Scan(fields...); err != nil {
			return err
		}
		for _, duration := range durations {
			*duration *= time.Millisecond
		}
		visit(startOf(hour), place, f)
	}
	return rows.Err()
}

// EachUptime visits the hours, between two whole hours, in which the daemon ran.
func (s *Store) EachUptime(ctx context.Context, from, to time.Time, visit func(hour time.Time, ran time.Duration)) error {
	db, err := s.reader()
	if err != nil {
		return err
	}
	rows, err := collect(ctx, db, func(pair *[2]int64) []any { return []any{&pair[0], &pair[1]} },
		"SELECT hour, duration FROM uptime WHERE hour >= ? AND hour < ?", hourOf(from), hourOf(to))
	for _, row := range rows {
		visit(startOf(row[0]), time.Duration(row[1])*time.Millisecond)
	}
	return err
}

// Places lists, in order, those that a report between two whole hours must cover: any recorded in that time or in the
// last week of records up to its end. So a place is still listed when the daemon was off throughout.
func (s *Store) Places(ctx context.Context, from, to time.Time) ([]Place, error) {
	db, err := s.reader()
	if err != nil {
		return nil, err
	}
	return collect(ctx, db, func(p *Place) []any { return []any{&p.Camera, &p.Zone} }, `
		WITH nearest(hour) AS (SELECT coalesce((SELECT max(hour) FROM hours WHERE hour < ?2), (SELECT min(hour) FROM hours)))
		SELECT DISTINCT camera, zone FROM hours
		WHERE hour BETWEEN min(?1, (SELECT hour - 7 * 24 FROM nearest)) AND (SELECT hour FROM nearest)
		ORDER BY camera, zone`, hourOf(from), hourOf(to))
}
