// Package health keeps the one list of faults that feeds the log, the page, MQTT and systemd.
package health

import (
	"cmp"
	"context"
	"log/slog"
	"slices"
	"sync"
	"time"
)

// Severity says how much of the job is lost.
type Severity string

// The severities.
const (
	Warning  Severity = "warning"  // part of it, such as one camera
	Critical Severity = "critical" // all of it: nothing is being analysed
)

// Code names a kind of fault.
type Code string

// The kinds of fault. docs/operations.md explains each.
const (
	CameraOffline   Code = "camera_offline"
	CameraPicture   Code = "camera_picture"
	ClipStream      Code = "clip_stream_offline"
	Overloaded      Code = "overloaded"
	ModelsLoading   Code = "models_loading"
	InferenceFailed Code = "inference_failed"
	GPUUnused       Code = "gpu_unused"
	BrokerOffline   Code = "broker_offline"
	Storage         Code = "storage"
	WebhookFailing  Code = "webhook_failing"
	EvidenceFailed  Code = "evidence_failed"
	EmbeddedBroker  Code = "embedded_broker"
	ZonesUnread     Code = "zones_unread"
	ReloadFailed    Code = "reload_failed"
	RestartNeeded   Code = "restart_needed"
	Stalled         Code = "stalled"
)

func (c Code) severity() Severity {
	if c == ModelsLoading || c == InferenceFailed || c == Stalled {
		return Critical
	}
	return Warning
}

// Fault is one thing that is wrong.
type Fault struct {
	Code     Code      `json:"code"`
	Subject  string    `json:"subject,omitempty"` // a camera or a model
	Severity Severity  `json:"severity"`
	Text     string    `json:"text"`
	Since    time.Time `json:"since"`

	logged time.Time
}

// Report is the state of the whole daemon.
type Report struct {
	Status string  `json:"status"` // ok, degraded or failing
	Faults []Fault `json:"faults"`
}

// A fault whose text keeps changing is logged again no sooner than this.
const logPause = time.Minute

// List holds the present faults. It is safe for concurrent use.
type List struct {
	log *slog.Logger

	mu      sync.Mutex
	faults  []Fault
	pasts   map[faultKey]*past
	changed chan struct{}
}

type faultKey struct {
	code    Code
	subject string
}

// past is what is remembered of a fault after it has gone.
type past struct {
	text   string
	raised time.Time // when it last came, or changed its text
}

// NewList returns an empty list that logs each fault and each recovery once.
func NewList(log *slog.Logger) *List {
	return &List{log: log, pasts: map[faultKey]*past{}, changed: make(chan struct{})}
}

// Set raises a fault, or clears it if the cause is nil.
func (l *List) Set(code Code, subject string, cause error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	index := slices.IndexFunc(l.faults, func(f Fault) bool { return f.Code == code && f.Subject == subject })
	switch {
	case cause == nil && index < 0, cause != nil && index >= 0 && l.faults[index].Text == cause.Error():
		return
	case cause == nil:
		l.write(slog.LevelInfo, "recovered", l.faults[index])
		l.faults = slices.Delete(l.faults, index, index+1)
	default:
		if index < 0 {
			index = len(l.faults)
			l.faults = append(l.faults, Fault{Code: code, Subject: subject, Severity: code.severity(), Since: time.Now().UTC().Truncate(time.Second)})
		}
		l.pasts[faultKey{code, subject}] = &past{text: cause.Error(), raised: time.Now()}
		fault := &l.faults[index]
		if fault.Text = cause.Error(); time.Since(fault.logged) >= logPause {
			fault.logged = time.Now()
			l.write(slog.LevelWarn, fault.Text, *fault)
		}
	}
	close(l.changed)
	l.changed = make(chan struct{})
}

// Last returns a fault's latest text and its time, whether or not it has gone. The text is empty if it never came.
func (l *List) Last(code Code, subject string) (text string, raised time.Time) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if p := l.pasts[faultKey{code, subject}]; p != nil {
		return p.text, p.raised
	}
	return "", time.Time{}
}

func (l *List) write(level slog.Level, message string, fault Fault) {
	if fault.Code == ModelsLoading {
		return // every start passes through it, and loading logs for itself
	}
	attributes := []any{"fault", fault.Code}
	if fault.Subject != "" {
		attributes = append(attributes, "subject", fault.Subject)
	}
	l.log.Log(context.Background(), level, message, attributes...)
}

// Report lists the faults, worst first. The channel is closed when they next change.
func (l *List) Report() (Report, <-chan struct{}) {
	l.mu.Lock()
	defer l.mu.Unlock()
	report := Report{Status: "ok", Faults: append([]Fault{}, l.faults...)}
	slices.SortFunc(report.Faults, func(a, b Fault) int {
		return cmp.Or(cmp.Compare(a.Severity, b.Severity), cmp.Compare(a.Code, b.Code), cmp.Compare(a.Subject, b.Subject))
	})
	if len(report.Faults) > 0 {
		report.Status = "degraded"
		if report.Faults[0].Severity == Critical {
			report.Status = "failing"
		}
	}
	return report, l.changed
}
