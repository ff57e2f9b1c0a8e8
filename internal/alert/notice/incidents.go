package notice

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"hivis/internal/config"
	"hivis/internal/incident"
)

var reviewTitles = map[string]string{
	"acknowledged": "Acknowledged", "false_alert": "False alert", "new": "Review undone",
}

var reviewActions = map[string]string{
	"acknowledged": "was acknowledged", "false_alert": "was marked as a false alert", "new": "had its review undone",
}

var endings = map[incident.Reason]string{
	incident.Left:         "they left",
	incident.CameraLost:   "the video stopped",
	incident.Shutdown:     "hivis was stopped",
	incident.Crash:        "hivis stopped unexpectedly",
	incident.Disarmed:     "the zone was no longer in force",
	incident.Recovered:    "the camera recovered",
	incident.Reconfigured: "its zone or its camera was changed",
}

// wrong names what is wrong, as in "no vest and no hard hat". The items come in the order of their table.
func (w Writer) wrong(group []Facts) string {
	kinds := make([]incident.Kind, len(group))
	for i, f := range group {
		kinds[i] = f.Kind
	}
	order := w.Items.Names()
	slices.SortFunc(kinds, func(a, b incident.Kind) int {
		return cmp.Or(cmp.Compare(slices.Index(order, a.Item()), slices.Index(order, b.Item())), cmp.Compare(a, b))
	})
	var names []string
	for _, kind := range slices.Compact(kinds) {
		names = append(names, KindName(kind, w.Items))
	}
	return list(names)
}

// KindName is what people are told that a kind of incident is, as in "no hard hat" or "keep-out breach".
func KindName(kind incident.Kind, items config.Items) string {
	switch {
	case kind.Item() != "":
		return "no " + items.Title(kind.Item())
	case kind == incident.KeepOut:
		return "keep-out breach"
	}
	return strings.ReplaceAll(string(kind), "_", " ")
}

// place is a zone and its camera, or only the camera for its whole view. The names are those of the message's time.
func (w Writer) place(group ...Facts) string {
	if zones := zonesOf(group); len(zones) > 0 {
		return list(zones) + " at " + group[0].CameraTitle()
	}
	return group[0].CameraTitle()
}

// zonesOf may return several, since zones that overlap may each require another item.
func zonesOf(group []Facts) (titles []string) {
	for _, f := range group {
		if hasZone(f) && !slices.Contains(titles, f.ZoneTitle()) {
			titles = append(titles, f.ZoneTitle())
		}
	}
	return titles
}

func hasZone(f Facts) bool {
	return f.Zone != "" && (f.Zone != config.WholeView || f.ZoneDisplayName != "")
}

func (w Writer) started(group []Facts) string {
	f := group[0]
	where := "at " + w.place(group...)
	if slices.ContainsFunc(group, hasZone) {
		where = "in " + w.place(group...)
	}
	switch f.Kind {
	case incident.CameraOffline:
		return joined(fmt.Sprintf("The camera %s went offline %s, so its area is not watched.",
			f.CameraTitle(), w.at(f.Started)), because(f.Detail))
	case incident.CameraUnclear:
		return joined(fmt.Sprintf("The view of the camera %s became too unclear to judge people %s.",
			f.CameraTitle(), w.at(f.Started)), because(f.Detail))
	case incident.KeepOut:
		return fmt.Sprintf("Someone was seen %s, where nobody may be, %s.", where, w.at(f.Started))
	}
	return fmt.Sprintf("Someone with %s was seen %s, %s.", w.wrong(group), where, w.at(f.Started))
}

// subject is the start of a sentence about an incident that people have been told of.
func (w Writer) subject(group []Facts) string {
	return fmt.Sprintf("The incident that began %s (%s, %s)", w.at(group[0].Started), w.wrong(group), w.place(group...))
}

func (w Writer) ended(group []Facts) string {
	var reasons []string
	var longest float64
	for _, f := range group {
		longest = max(longest, f.Duration)
		if reason := w.ending(f); !slices.Contains(reasons, reason) {
			reasons = append(reasons, reason)
		}
	}
	return fmt.Sprintf("%s ended after %s: %s.", w.subject(group), length(longest), list(reasons))
}

func (w Writer) ending(f Facts) string {
	if item := f.Kind.Item(); f.Reason == incident.PutOn(item) {
		return "they put on their " + w.Items.Title(item)
	}
	return cmp.Or(endings[f.Reason], strings.ReplaceAll(string(f.Reason), "_", " "))
}

// reviewed gives the last note, since a later review replaces an earlier one.
func (w Writer) reviewed(group []Facts) string {
	last := group[len(group)-1]
	text := fmt.Sprintf("%s %s %s.", w.subject(group), reviewActions[last.Review.Review], w.at(last.Reviewed))
	if last.Note != "" {
		text += "\nNote: " + last.Note
	}
	return text
}
