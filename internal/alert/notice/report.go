package notice

import (
	"cmp"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"time"

	"hivis/internal/config"
	"hivis/internal/incident"
	"hivis/internal/incident/report"
	"hivis/internal/payload"
)

// ReportEvent is the event of a message that stands for a report.
const ReportEvent = "report"

// maxReportZones keeps the mail readable. Its attachment has every zone.
const maxReportZones = 100

// ReportOrder is the payload of such a message. The figures are read when it is sent.
type ReportOrder struct {
	payload.Header
	Period string `json:"period"`
	// From and To are the first and the last day, as in 2026-01-31.
	From string `json:"from"`
	To   string `json:"to"`
}

func (w Writer) reportTitle(order Facts) string {
	return fmt.Sprintf("%s report for %s, %s", Capitalised(order.Period), w.Origin.Node, days(order))
}

func days(order Facts) string {
	const layout = "Mon 2 Jan 2006"
	from, _ := time.Parse(time.DateOnly, order.From) // hivis wrote them
	to, _ := time.Parse(time.DateOnly, order.To)
	if from.Equal(to) {
		return from.Format(layout)
	}
	return from.Format(layout) + " to " + to.Format(layout)
}

// Report describes the totals of some zones. The headline counts each person once, has a period for each shift, and is
// nil if it is not known.
func (w Writer) Report(order Facts, headline *report.Sums, zones []report.Row, shifts config.Shifts) Notice {
	link := w.pageLink("reports") + "?" + url.Values{"from": {order.From}, "to": {order.To}}.Encode()
	notice := Notice{Title: w.reportTitle(order), Link: link}
	if len(zones) == 0 {
		notice.Text = notice.Title + ".\n\nNothing was recorded in that time, so nothing is known of compliance."
		return notice
	}
	paragraphs := []string{notice.Title + "."}
	if headline != nil {
		paragraphs = append(paragraphs, w.headline(*headline, zones, shifts)...)
	}
	for _, zone := range zones[:min(len(zones), maxReportZones)] {
		var place Facts
		place.Site, place.Node, place.Zone = zone.Site, zone.Node, zone.Zone
		place.Camera = cmp.Or(zone.Camera, "Every camera") // of a box that has never reported
		place.CameraDisplayName, place.ZoneDisplayName = w.Origin.Names.Of(zone.StoredCamera(), zone.Zone)
		name := w.place(place)
		if zone.Trial {
			name += " (on trial)"
		}
		paragraphs = append(paragraphs, w.figures(name, zone.Figures, itemsOf(zone), zone.Rule == config.KeepOut))
	}
	if more := len(zones) - maxReportZones; more > 0 {
		paragraphs = append(paragraphs, "The attachment has "+count(more, "more zone")+".")
	}
	paragraphs = append(paragraphs, "Compliance is the share of people's time in which they wore the item. "+
		"Time that was not watched never counts as compliant. The attachment has the figures for each day.")
	notice.Text = strings.Join(paragraphs, "\n\n")
	return notice
}

// headline has a paragraph for all the zones together, and one for each shift that had hours.
func (w Writer) headline(sums report.Sums, zones []report.Row, shifts config.Shifts) (paragraphs []string) {
	items, keepOut := itemsOf(zones...), hasKeepOut(zones)
	if len(zones) > 1 {
		paragraphs = append(paragraphs, w.figures("All zones", sums.Total, items, keepOut))
	}
	for _, period := range sums.Periods {
		if period.Shift == "" || period.Status == report.OffShift {
			continue
		}
		title := period.Shift // on a hub, the shifts are those of the nodes
		if index := slices.IndexFunc(shifts, func(s config.Shift) bool { return s.Name == period.Shift }); index >= 0 {
			title = shifts[index].Title()
		}
		paragraphs = append(paragraphs, w.figures("Shift: "+title, period.Figures, items, keepOut))
	}
	return paragraphs
}

// itemsOf lists the items that any of the zones required, or has figures for.
func itemsOf(zones ...report.Row) (items []string) {
	for _, zone := range zones {
		requiresVest := slices.Contains(config.Zone{Rule: zone.Rule, Require: zone.Require}.Required(), incident.Vest)
		if requiresVest || zone.Vest+zone.NoVest > 0 || zone.NoVestIncidents > 0 {
			items = []string{incident.Vest}
		}
	}
	return append(items, report.OtherItems(zones)...)
}

func hasKeepOut(zones []report.Row) bool {
	return slices.ContainsFunc(zones, func(zone report.Row) bool { return zone.Rule == config.KeepOut })
}

// figures is a paragraph: a place, how much of the time it could alert, and a line for each item.
func (w Writer) figures(place string, f report.Figures, items []string, keepOut bool) string {
	lines := []string{place}
	switch {
	case f.AlertCoverage == nil:
		lines = append(lines, "It was not due to be watched.")
	case f.Watched == 0:
		lines = append(lines, "It was not watched at all.")
	default:
		lines = append(lines, "hivis could alert "+percent(*f.AlertCoverage)+" of the time.")
	}
	for _, item := range items {
		of := f.Of(item)
		compliance := "nobody was judged"
		if of.Compliance != nil {
			compliance = percent(*of.Compliance) + " compliance"
		}
		lines = append(lines, fmt.Sprintf("%s: %s, %s.",
			Capitalised(w.Items.Title(item)), compliance, incidents(of.Incidents, of.FalseAlerts)))
	}
	if keepOut || f.KeepOutIncidents > 0 {
		lines = append(lines, "Keep-out: "+incidents(f.KeepOutIncidents, f.KeepOutFalseAlerts)+".")
	}
	return strings.Join(lines, "\n")
}

func incidents(all, falseAlerts int) string {
	if falseAlerts == 0 {
		return count(all, "incident")
	}
	return fmt.Sprintf("%s, %d of them marked false", count(all, "incident"), falseAlerts)
}
