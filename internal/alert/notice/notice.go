// Package notice puts the outbox's messages into sentences for people, in the site's time and with its display names.
// The sentences are plain text. Package service escapes them for each service.
package notice

import (
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"hivis/internal/config"
	"hivis/internal/payload"
)

// Notice is a message in words.
type Notice struct {
	Title string // one line
	Text  string // sentences, which say all that the title does
	Link  string
}

// Facts are what a message's payload says. The fields that its event does not have are empty.
type Facts struct {
	payload.Review
	// These are a fault's.
	Code, Subject, Severity, Since, Time string
	// These are a report's.
	Period, From, To string
}

// Read decodes a payload. One that is damaged gives empty facts, which still make a sentence.
func Read(message []byte) (facts Facts) {
	_ = json.Unmarshal(message, &facts)
	return facts
}

// Joins reports whether people are told of both messages at once: they are the same event of one person's incidents.
func (f Facts) Joins(other Facts) bool { return f.Group != "" && f.groupKey() == other.groupKey() }

func (f Facts) groupKey() string { return f.Group + " " + f.Event + " " + f.Review.Review }

// Writer knows what the site calls things.
type Writer struct {
	Origin   payload.Origin
	Location *time.Location
	Items    config.Items
}

// Write describes one message, or several that join.
func (w Writer) Write(group []Facts, now time.Time) Notice {
	first := group[0]
	if node, found := w.Origin.Names.Node(first.Node); found && first.Site != "" {
		w.Location = node.Location // a hub gives the time at the site
	}
	notice := Notice{Title: w.Title(group), Link: w.Origin.PageLink(first.ID, now)}
	switch first.Event {
	case payload.Started:
		notice.Text = w.started(group)
	case payload.Ended:
		notice.Text = w.ended(group)
	case payload.Reviewed:
		notice.Text = w.reviewed(group)
	case payload.FaultRaised, payload.FaultCleared:
		notice.Text, notice.Link = w.fault(first), w.pageLink("system")
	default:
		notice.Text, notice.Link = notice.Title+".", w.pageLink("reports")
	}
	return notice
}

// Title is the title of what Write returns.
func (w Writer) Title(group []Facts) string {
	first := group[0]
	switch first.Event {
	case payload.Started:
		return Capitalised(w.wrong(group)) + ": " + w.place(group...)
	case payload.Ended:
		return "Ended: " + w.wrong(group) + ", " + w.place(group...)
	case payload.Reviewed:
		return reviewTitles[first.Review.Review] + ": " + w.wrong(group) + ", " + w.place(group...)
	case payload.FaultRaised:
		return "Fault on " + w.Origin.Node + ": " + w.faultName(first)
	case payload.FaultCleared:
		return "Fault cleared on " + w.Origin.Node + ": " + w.faultName(first)
	case ReportEvent:
		return w.reportTitle(first)
	}
	return "A message from " + w.Origin.Node + " could not be read"
}

// Test is the message that the page's Test button sends.
func (w Writer) Test(destination string, now time.Time) Notice {
	return Notice{
		Title: "Test from hivis on " + w.Origin.Node, Link: w.pageLink("incidents"),
		Text: fmt.Sprintf("This is a test of the destination %s, sent by hivis on %s %s. Nothing is wrong.",
			destination, w.Origin.Node, w.at(payload.Time(now))),
	}
}

func (w Writer) faultName(f Facts) string {
	name := strings.ReplaceAll(f.Code, "_", " ")
	if f.Subject == "" {
		return name
	}
	return name + " (" + w.Origin.Names.Camera(f.Subject) + ")" // which leaves any other subject as it is
}

func (w Writer) fault(f Facts) string {
	if f.Event == payload.FaultCleared {
		return fmt.Sprintf("The fault %s on %s cleared %s. It began %s.",
			w.faultName(f), w.Origin.Node, w.at(f.Time), w.at(f.Since))
	}
	fault := "the fault"
	if f.Severity == "critical" {
		fault = "the critical fault"
	}
	return fmt.Sprintf("hivis on %s has %s %s, which began %s. %s",
		w.Origin.Node, fault, w.faultName(f), w.at(f.Since), because(f.Detail))
}

func (w Writer) pageLink(view string) string {
	return strings.TrimRight(w.Origin.PublicURL, "/") + "/#/" + view
}

// at gives a payload's time as in "at 14:03 CET on Wed 30 Dec".
func (w Writer) at(moment string) string {
	return w.local(moment).Format("at 15:04 MST on Mon 2 Jan")
}

func (w Writer) local(moment string) time.Time {
	parsed, _ := time.Parse(time.RFC3339, moment) // hivis wrote it
	return parsed.In(w.Location)
}
