package api

import (
	"cmp"
	"context"
	"crypto/sha256"
	_ "embed"
	"encoding/base64"
	"errors"
	"html/template"
	"net/http"
	"slices"
	"strings"
	"time"

	"hivis/internal/alert/notice"
	"hivis/internal/auth/audit"
	"hivis/internal/config"
	"hivis/internal/incident"
	"hivis/internal/incident/store"
)

var (
	//go:embed signedpage.html
	signedHTML string
	//go:embed signedpage.css
	signedCSS string

	signedTemplate = template.Must(template.New("signed").Parse(signedHTML))
)

const momentLayout = "Mon 2 Jan 2006, 15:04 MST"

// signedPage fills the template. It has no review or note, which may name people.
type signedPage struct {
	ID, Title string
	Problem   string // why there is nothing to show

	Camera, Zone, Started, Lasted, Expires string
	Open                                   bool
	Snapshot, Clip                         string // relative addresses, if there are such files
	ClipComing                             bool

	Style template.HTML
}

// showLinkedIncident serves the page that a signed link opens. It has no script, and needs no other route but the
// link's evidence.
func (d *Data) showLinkedIncident(w http.ResponseWriter, r *http.Request) error {
	id := r.PathValue("id")
	r, expires, err := d.checkLink(w, r)
	if err != nil {
		page := signedPage{Title: notice.Capitalised(err.Error()), Problem: "Log in to see the incident."}
		if statusOfBadLink(err) == http.StatusGone {
			page.ID = id
		}
		writeSignedPage(w, statusOfBadLink(err), page)
		return nil
	}
	page := signedPage{ID: id, Title: "Incident", Expires: expires.In(d.location).Format(momentLayout)}
	d.addEvidence(&page, r.PathValue("token"))
	entry, err := d.store.Incidents.Get(r.Context(), id)
	switch {
	case err == nil:
		d.addFacts(&page, entry.Incident)
		page.Title = d.titleOf(r.Context(), entry.Incident)
	case page.Snapshot != "":
		// The disk is failing, and the alert was sent from memory. The picture is all that there is.
	case errors.Is(err, store.ErrNotFound):
		gone := signedPage{Title: "This incident is no longer kept", Problem: "It has been deleted, with its pictures."}
		writeSignedPage(w, http.StatusNotFound, gone)
		return nil
	default:
		failed := signedPage{ID: id, Title: "This incident cannot be read just now", Problem: "Try again later."}
		writeSignedPage(w, http.StatusServiceUnavailable, failed)
		return nil
	}
	if r.Method != http.MethodHead {
		d.Audit(r, audit.Entry{Action: audit.EvidenceOpened, Camera: entry.Camera, Incident: id, Subject: "page"})
	}
	writeSignedPage(w, http.StatusOK, page)
	return nil
}

func (d *Data) addEvidence(page *signedPage, token string) {
	evidence := d.store.Evidence
	// Coming is asked first, so that a file which is saved between the two questions is not missed.
	if evidence.Coming(page.ID, incident.Snapshot) || evidence.Has(page.ID, incident.Snapshot) {
		page.Snapshot = token + "/" + string(incident.Snapshot)
	}
	page.ClipComing = evidence.Coming(page.ID, incident.Clip)
	if evidence.Has(page.ID, incident.Clip) {
		page.Clip, page.ClipComing = token+"/"+string(incident.Clip), false
	}
}

func (d *Data) addFacts(page *signedPage, i incident.Incident) {
	page.Camera = d.origin.Names.Camera(i.Camera)
	if zone := d.origin.Names.Zone(i.Camera, i.Zone); zone != config.WholeView {
		page.Zone = zone
	}
	location := d.location
	if node, _ := incident.SplitCamera(i.Camera); node != "" {
		remote, _ := d.origin.Names.Node(node)
		location = cmp.Or(remote.Location, location)
	}
	page.Started = i.Started.In(location).Format(momentLayout)
	page.Open, page.Lasted = i.Open(), i.Duration.Round(time.Second).String()
}

// titleOf names all that the person lacked, as the message with the link did.
func (d *Data) titleOf(ctx context.Context, i incident.Incident) string {
	items := d.zones.PPE()
	words := []string{notice.KindName(i.Kind, items)}
	if i.Group != "" {
		members, _ := d.store.Incidents.List(ctx, store.Filter{Group: i.Group}, defaultPage) // the title can do without
		for _, member := range members {
			if word := notice.KindName(member.Kind, items); !slices.Contains(words, word) {
				words = append(words, word)
			}
		}
	}
	return notice.Capitalised(strings.Join(words, ", "))
}

func writeSignedPage(w http.ResponseWriter, status int, page signedPage) {
	page.Style = template.HTML("<style>" + signedCSS + "</style>")
	sum := sha256.Sum256([]byte(signedCSS))
	header := w.Header()
	header.Set("Content-Security-Policy", "default-src 'none'; img-src 'self' data:; media-src 'self'; "+
		"style-src 'sha256-"+base64.StdEncoding.EncodeToString(sum[:])+"'; "+
		"base-uri 'none'; form-action 'none'; frame-ancestors 'none'")
	header.Set("Content-Type", "text/html; charset=utf-8")
	w.WriteHeader(status)
	_ = signedTemplate.Execute(w, page) // it fails only if the client has gone
}
