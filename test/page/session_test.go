package page

import (
	"bytes"
	"image"
	"image/jpeg"
	"testing"

	"github.com/chromedp/chromedp"

	"hivis/internal/auth"
	"hivis/internal/incident"
	"hivis/internal/testkit"
)

func TestBackAfterALogoutShowsNothing(t *testing.T) {
	s, b := newSite(t), openBrowser(t)
	var picture bytes.Buffer
	_ = jpeg.Encode(&picture, image.NewGray(image.Rect(0, 0, 64, 48)), nil)
	s.store.Incidents.Record(incident.Incident{ID: "a", Kind: incident.NoVest, Camera: "gate", Started: monday})
	if err := s.store.Evidence.Save("a", incident.Snapshot, picture.Bytes()); err != nil {
		t.Fatal(err)
	}
	b.logIn(s.onLAN()+"/#/incidents", "ann")
	b.see("gate")
	b.do(chromedp.Navigate(s.onLAN() + "/api/v1/incidents/a/snapshot.jpg"))
	b.await(`document.images[0].naturalWidth === 64`)
	b.do(chromedp.Navigate(s.onLAN() + "/#/system"))
	b.click("Log out")
	b.await(`$("[name=password]")`)

	// Back leads to the system view, the snapshot and the incidents. Each must now be the login form.
	for range 3 {
		b.await(`(window.left = true, setTimeout(() => history.back()), true)`)
		b.await(`!window.left && $("[name=password]") && !text.includes("gate")`)
	}
}

func TestAnOpenViewFollowsAReloadAndARole(t *testing.T) {
	s, b := newSite(t), openBrowser(t)
	setRole := func(role auth.Role) {
		if err := auth.Edit(s.data, func(a *auth.Accounts) error { return a.SetRole("ann", role) }); err != nil {
			t.Fatal(err)
		}
	}
	b.logIn(s.URL+"/#/live/gate", "ann")

	b.step("cameras that are added", func(b browser) {
		b.see("There is no camera called gate")
		s.addCamera("gate")
		b.see("In view now", "fixed")
		b.visit("#/incidents")
		b.await(`$("[name=camera]").options.length === 2`)
		s.addCamera("yard")
		b.await(`$("[name=camera]").options[2].value === "yard"`)
	})

	b.step("a zone that the file changes", func(b browser) {
		b.visit("#/live/gate")
		b.see("fixed")
		s.mu.Lock()
		s.cameras[0].Zones = s.cameras[0].Zones[:0:0]
		s.zones.SetCameras(s.cameras)
		s.mu.Unlock()
		s.reloads.Add(1)
		b.await(`text.includes("In view now") && !text.includes("fixed")`)
	})

	b.step("a role that is taken and given", func(b browser) {
		b.see("Edit zones")
		setRole(auth.Viewer)
		b.await(`$("#account").innerText.includes("Viewer") && !text.includes("Edit zones")`)
		setRole(auth.Admin)
		b.see("Edit zones")
	})

	b.step("but not at the cost of the cursor, or of what is typed", func(b browser) {
		s.store.Incidents.Record(incident.Incident{ID: "a", Kind: incident.NoVest, Camera: "gate", Started: monday})
		testkit.Eventually(b, "the incident", func() bool {
			_, err := s.store.Incidents.Get(b.Context(), "a")
			return err == nil
		})
		b.visit("#/incidents/a")
		b.await(`$("[name=note]") && ($("[name=note]").focus(), true)`)
		b.reconfigure(func() { s.reloads.Add(1) })
		b.press("half a thought")
		setRole(auth.Viewer)
		b.await(`$("#account").innerText.includes("Viewer")`)
		b.expect(`$("[name=note]").value`, "half a thought")
		b.typeIn("note", "\b")
		b.see("Only a reviewer or an admin")
	})
}
