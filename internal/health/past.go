package health

import (
	"context"
	"log/slog"
	"time"

	"golang.org/x/time/rate"
)

const (
	// A fault whose text keeps changing is logged again no sooner than this.
	logPause = time.Minute
	// One that keeps coming and going gets flapLines at once, and then one line in each flapPause.
	flapLines = 6
	flapPause = 5 * time.Minute
)

type faultKey struct {
	code    Code
	subject string
}

// past is what is remembered of a fault, after it has gone too, and what the log has been told of it.
type past struct {
	text    string
	raised  time.Time // when it last came, or changed its text
	present bool
	since   time.Time // when it last came or went

	flaps     int // comings and goings that the log has not had
	allowance *rate.Limiter
	toldText  string
	told      time.Time
}

func newPast() *past { return &past{allowance: rate.NewLimiter(rate.Every(flapPause), flapLines)} }

// tell logs the fault's present state, if that is news and its turn has come.
func (p *past) tell(log *slog.Logger, key faultKey) {
	reworded := p.present && p.text != p.toldText && time.Since(p.told) >= logPause
	if due := p.flaps > 0 && p.allowance.Allow() || p.flaps == 0 && reworded; !due || key.code.logsItself() {
		return
	}
	attributes := []any{"fault", key.code}
	if key.subject != "" {
		attributes = append(attributes, "subject", key.subject)
	}
	if p.flaps > 1 {
		attributes = append(attributes, "changes", p.flaps)
	}
	level, message := slog.LevelWarn, p.text
	if !p.present {
		level, message = slog.LevelInfo, "recovered"
	} else if key.code.severity() == Critical {
		level = slog.LevelError
	}
	log.Log(context.Background(), level, message, attributes...)
	p.flaps, p.toldText, p.told = 0, p.text, time.Now()
}
