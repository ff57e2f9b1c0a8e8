// Package health keeps the one list of faults that feeds the log, the page, MQTT and systemd.
package health

import (
	"cmp"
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
	Access          Code = "access"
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

// logsItself reports a fault whose cause writes to the log in its own way.
func (c Code) logsItself() bool { return c == ModelsLoading || c == ReloadFailed || c == RestartNeeded }

// Fault is one thing that is wrong.
type Fault struct {
	Code     Code      `json:"code"`
	Subject  string    `json:"subject,omitempty"` // a camera or a model
	Severity Severity  `json:"severity"`
	Text     string    `json:"text"`
	Since    time.Time `json:"since"`
}

// Report is the state of the whole daemon.
type Report struct {
	Status string  `json:"status"` // ok, degraded or failing
	Faults []Fault `json:"faults"`
}

// List holds the present faults. It is safe for concurrent use.
type List struct {
	log *slog.Logger

	mu      sync.Mutex
	pasts   map[faultKey]*past
	changed chan struct{}
}

// NewList returns an empty list that logs each fault and each recovery once, unless they flap.
func NewList(log *slog.Logger) *List {
	return &List{log: log, pasts: map[faultKey]*past{}, changed: make(chan struct{})}
}

// Set raises a fault, or clears it if the cause is nil.
func (l *List) Set(code Code, subject string, cause error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	key := faultKey{code, subject}
	p := l.pasts[key]
	present := p != nil && p.present
	if cause == nil && !present || cause != nil && present && p.text == cause.Error() {
		return
	}
	if p == nil {
		p = newPast()
		l.pasts[key] = p
	}
	if p.present = cause != nil; p.present != present {
		p.flaps++
		p.since = time.Now().UTC().Truncate(time.Second)
	}
	if p.present {
		p.text, p.raised = cause.Error(), time.Now()
	}
	p.tell(l.log, key)
	l.signal()
}

// Forget drops the faults of something that has been removed, which is no recovery.
func (l *List) Forget(subject string, codes ...Code) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, code := range codes {
		key := faultKey{code, subject}
		if p := l.pasts[key]; p != nil && p.present {
			l.signal()
		}
		delete(l.pasts, key)
	}
}

// CatchUp logs what was held back of faults that flapped, so that the log ends on their true state. Call it now and
// then.
func (l *List) CatchUp() {
	l.mu.Lock()
	defer l.mu.Unlock()
	for key, p := range l.pasts {
		p.tell(l.log, key)
	}
}

func (l *List) signal() {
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

// Report lists the faults, worst first. The channel is closed when they next change.
func (l *List) Report() (Report, <-chan struct{}) {
	l.mu.Lock()
	defer l.mu.Unlock()
	report := Report{Status: "ok", Faults: []Fault{}}
	for key, p := range l.pasts {
		if p.present {
			report.Faults = append(report.Faults, Fault{key.code, key.subject, key.code.severity(), p.text, p.since})
		}
	}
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
