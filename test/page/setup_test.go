package page

import (
	"bytes"
	"fmt"
	"image/color"
	"image/jpeg"
	"strings"
	"syscall"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"hivis/internal/testkit"
	"hivis/internal/testkit/testcam"
	"hivis/internal/testkit/testmail"
	"hivis/internal/testkit/testntfy"
)

// startNtfy is set with the tag peers. The alerts then go to a real ntfy server too.
var startNtfy func(testing.TB, ...string) *testntfy.Server

// firstRun is an integrator's first hour with a box.
type firstRun struct {
	*newBox
	camera *testcam.Camera
	mail   *testmail.Server
	ntfy   *testntfy.Server // it may be nil
}

func TestFromAnEmptyDataDirToAnAlert(t *testing.T) {
	run := firstRun{camera: startLockedCamera(t), mail: testmail.Start(t), newBox: setUpNewBox(t)}
	if startNtfy != nil {
		run.ntfy = startNtfy(t)
	}
	b := run.openChromium()
	b.step("make the first admin", run.makeTheAdmin)
	b.step("find a camera, see it, and mask it", run.addTheCamera)
	b.step("draw a zone", run.drawAZone)
	b.step("take the strict choices", run.chooseStrictPrivacy)
	b.step("add destinations, and test them", run.addDestinations)
	b.step("get an alert with its picture", run.getAnAlert)
	b.step("edit the camera beside another admin", run.editTheCamera)
	b.step("change a destination, and remove it", run.changeADestination)
	b.step("add a user, and remove them", run.addAUser)
	b.step("restart, and reload with a camera in the file", run.restartAndReload)
	b.step("add a recorder's cameras, and remove one", run.addARecorder)
}

func (run firstRun) makeTheAdmin(b browser) {
	b.do(chromedp.Navigate(run.url))
	b.see("Make the first admin")
	for _, code := range []string{"AAAA-AAAA-AAAA", strings.ToLower(run.code)} {
		b.typeIn("code", code)
		b.typeIn("user", "ann")
		b.typeIn("password", password)
		b.typeIn("again", password+kb.Enter)
		if code == "AAAA-AAAA-AAAA" {
			b.see("The code is wrong")
			b.fitsBothScreens("setup-admin")
		}
	}
	b.see("Add a camera", "No picture yet", "Next: Zones")
	b.fitsBothScreens("setup-empty")
}

func (run firstRun) addTheCamera(b browser) {
	b.typeIn("url", "/dev/video0")
	b.click("Check the camera")
	b.see("Address of the stream: must start with rtsp://")

	b.typeIn("username", "admin")
	b.typeIn("password", "a slip")
	b.findCamerasAt(testcam.StartRecorder(b.T, markup, run.camera.URL()))
	b.see(markup + " 127.0.0.1")
	b.fitsBothScreens("setup-found")
	b.activate(`$(".found button")`)
	b.await(`/No video.*password/.test(text)`)

	b.typeIn("password", cameraPassword)
	b.click("Check the camera")
	b.see("It sends 384x288 H.264", "Use a larger stream")
	b.await(`$(".stage img").naturalWidth === 384`)
	b.click("Add a privacy mask")
	for _, corner := range [][2]float64{{0.01, 0.01}, {0.3, 0.01}, {0.3, 0.3}, {0.01, 0.3}} {
		b.do(chromedp.MouseClickXY(b.onPicture(corner[0], corner[1])))
	}
	b.click("Finish the outline")
	b.typeIn("display_name", "Tor 1 Süd")
	b.fitsBothScreens("setup-camera")
	b.click("Save")
	b.see("1 camera", "Tor 1 Süd", "tor-1-sud", "1 mask", "Online")
}

func (run firstRun) drawAZone(b browser) {
	b.click("Next: Zones")
	b.await(`$(".stage img")?.naturalWidth === 384`)
	b.click("Draw a zone")
	b.click("Start with a rectangle")
	b.typeIn("name", "crossing")
	b.fitsBothScreens("setup-zone")
	b.activate(control("Save"))
	b.await(`$(".zone-line")?.innerText.includes("crossing")`)
}

func (run firstRun) chooseStrictPrivacy(b browser) {
	b.click("Next: Privacy")
	b.await(`$("[name=evidence]")?.value === "clip" && $("[name=blur]").value === "none"`)
	b.click("Use the strict choices")
	b.fitsBothScreens("setup-privacy")
	b.click("Save")
	b.click("Save and delete")
	b.see("The privacy settings are saved")
	b.await(`!$("form[inert]") && $("[name=delete_evidence_after]").value === "72"`)
}

func (run firstRun) addDestinations(b browser) {
	b.click("Next: Alerts")
	b.click("Add a destination")
	b.typeIn("url", run.mail.URL)
	b.typeIn("from", "hivis@example.com")
	b.typeIn("to", "ann@example.com, safety@example.com")
	b.click("Test")
	b.await(`/The test failed.*STARTTLS/i.test(text)`)
	b.click("Require encryption")
	b.click("Test")
	b.see("The test was sent")
	b.fitsBothScreens("setup-destination")
	test := run.mail.Await(b.T, 1)[0]
	if _, err := jpeg.Decode(bytes.NewReader(test.Files["snapshot.jpg"])); err != nil || len(test.Recipients) != 2 {
		b.Errorf("the test went to %v, with a picture that gives %v", test.Recipients, err)
	}
	b.click("Save")
	b.see("1 destination", "ann@example.com")
	if run.ntfy == nil {
		return
	}

	b.click("Add a destination")
	b.choose("service", "ntfy")
	b.typeIn("url", run.ntfy.Topic("hunter-topic"))
	b.click("Save")
	b.see("2 destinations")
	b.click("Test")
	b.see("ntfy: The test was sent")
	if _, err := jpeg.Decode(bytes.NewReader(run.ntfy.Await(b.T, "hunter-topic", 1)[0].Picture)); err != nil {
		b.Errorf("the test's picture gives %v", err)
	}
}

func (run firstRun) getAnAlert(b browser) {
	b.fitsBothScreens("setup-destinations")
	b.click("Next: Try it")
	b.elsewhere("PATCH zones/tor-1-sud/crossing", `{"dwell": 1}`) // the person has been there all along
	mail := run.mail.Await(b.T, 2)[1]
	run.checkAlert(b, mail.Text, mail.Files["snapshot.jpg"])
	if run.ntfy != nil {
		message := run.ntfy.Await(b.T, "hunter-topic", 2)[1]
		run.checkAlert(b, message.Message+message.Click, message.Picture)
	}
	b.await(`$(".incident-line")`)
	b.fitsBothScreens("setup-done")
	b.click("Finish")
	b.await(`!$("#guide")`)
}

func (run firstRun) checkAlert(b browser, text string, picture []byte) {
	b.Helper()
	if !strings.Contains(text, "Tor 1 Süd") || !strings.Contains(text, run.url+"#/incidents/") {
		b.Errorf("the alert says %q", text)
	}
	snapshot, err := jpeg.Decode(bytes.NewReader(picture))
	if err != nil {
		b.Fatalf("its picture gives %v", err)
	}
	brightness := func(x, y int) uint8 { return color.GrayModel.Convert(snapshot.At(x, y)).(color.Gray).Y }
	masked, open := brightness(60, 45), brightness(300, 100)
	if snapshot.Bounds().Dx() != 384 || masked > 20 || open < 40 {
		b.Errorf("the picture is %v, as bright as %d in the mask and %d outside", snapshot.Bounds(), masked, open)
	}
}

func (run firstRun) editTheCamera(b browser) {
	b.visit("#/settings/cameras?edit=tor-1-sud")
	b.await(`$("[name=password]")?.value === "***" && $("[name=blur]").value === "heads"`)
	b.typeIn("url", strings.Replace(run.camera.URL(), "127.0.0.1", "localhost", 1))
	b.click("Save")
	b.see("Camera's password: type it again")
	b.typeIn("url", run.camera.URL())

	b.typeIn("display_name", "Südtor")
	b.raceWith("PATCH settings/cameras/tor-1-sud", `{"dwell": "30m"}`)
	b.click("Save")
	b.see("Someone else has just changed Dwell")
	b.fitsBothScreens("settings-camera")
	b.click("Save")
	b.see("1 camera", "Südtor", "keeps snapshots, blurs heads, 1 mask", "Online")
}

func (run firstRun) changeADestination(b browser) {
	b.click("Alerts")
	b.click("email")
	b.await(`window.opened = $(".settings-form")`)
	b.reconfigure(func() { b.elsewhere("PATCH settings/cameras/tor-1-sud", `{"display_name": "Südtor 1"}`) })
	b.expect("opened.isConnected", "true") // a form that is built anew loses the user's next click or keys
	b.typeIn("to", "it@example.com")
	b.click("The box has a fault")
	b.fitsBothScreens("settings-destination")
	b.click("Save")
	b.see("it@example.com · incidents, faults")
	b.click("email")
	b.click("Remove")
	b.see("It gets no more messages")
	b.click("Remove")
	b.see("email is removed")
	b.await(`$(".settings h2") && !text.includes("it@example.com")`)
}

func (run firstRun) addAUser(b browser) {
	b.click("Users")
	b.click("Add a user")
	b.typeIn("name", "val")
	b.typeIn("password", "hunter-long")
	b.click("Reviewer")
	b.activate(`$(".filter summary")`)
	b.click("Südtor")
	b.fitsBothScreens("settings-user")
	b.click("Save")
	b.see("2 users", "Reviewer · 1 camera")
	b.click("ann (you)")
	b.click("Viewer")
	b.click("Save")
	b.see("This is the last admin")
	b.click("Cancel")
	b.see("2 users")
	b.click("val")
	b.click("Remove")
	b.see("They are logged out at once")
	b.click("Remove")
	b.see("1 user")
}

func (run firstRun) restartAndReload(b browser) {
	const log = `(await (await fetch("api/v1/audit?limit=500")).json()).items`
	b.await(log + `.some((e) => e.action === "account_changed" && e.subject === "val" && e.user === "ann")`)
	for _, entry := range []string{
		`e.action === "camera_changed" && e.before?.display_name === "Tor 1 Süd" && e.after.display_name === "Südtor"`,
		`e.action === "destination_changed" && !e.before && e.after.service === "email"`,
		`e.action === "settings_changed" && e.before?.delete_after === "never"`,
		`e.action === "message_sent"`, `e.action === "camera_watched" && e.subject === "preview"`,
	} {
		b.expect(log+`.some((e) => e.user === "ann" && `+entry+`)`, "true")
	}
	b.expect("JSON.stringify("+log+`).includes("hunter")`, "false")

	exported, checked := string(b.download("Export as TOML", "settings.toml")), run.command("check")
	run.stop()
	if !strings.Contains(exported, "adaptive = true") {
		b.Errorf("a new camera is not adaptive:\n%s", exported)
	}
	for what, text := range map[string]string{"export": exported, "check": checked, "log": run.daemon.Output()} {
		if !strings.Contains(text, "tor-1-sud") || strings.Contains(text, "hunter") {
			b.Errorf("the %s lacks the camera, or has a secret:\n%s", what, text)
		}
	}
	run.start()
	b.visit("#/settings/cameras")
	b.await(`(await (await fetch("api/v1/cameras")).json()).items[0].online`)

	run.appendToFile(fmt.Sprintf("[[camera]]\nname = 'fixed'\nurl = 'rtsp://u:hunter@%s/'\n", testkit.FreeAddress(b.T)))
	if err := syscall.Kill(run.daemon.PID(), syscall.SIGHUP); err != nil {
		b.Fatal(err)
	}
	b.see("2 cameras", "Südtor", "Offline")
	b.click("fixed")
	b.see("This comes from the configuration file")
	b.expect(`text.includes("hunter") || Boolean($("form"))`, "false")
	b.fitsBothScreens("settings-locked")
}

func (run firstRun) addARecorder(b browser) {
	streams, unplugged := []string{run.camera.URL()}, testkit.FreeAddress(b.T)
	for channel := range 8 {
		streams = append(streams, fmt.Sprintf("rtsp://%s/live?channel=%d", unplugged, channel+2))
	}
	b.visit("#/settings/cameras?new=1")
	b.await(`$("[name=username]")?.value === "admin" && $("[name=blur]").value === "heads"`)
	b.typeIn("password", cameraPassword)
	b.findCamerasAt(testcam.StartRecorder(b.T, "Recorder", streams...))
	b.see("Added", "Recorder 127.0.0.1 #9")
	b.fitsBothScreens("settings-recorder")
	b.click("Add all that are ticked")
	b.see("10 cameras")
	for _, view := range []string{"users", "privacy"} {
		b.visit("#/settings/" + view)
		b.await(`$(".settings .card")`)
		b.fitsBothScreens("settings-" + view)
	}
	b.see("1 camera has its own choices", "keeps clips · in the configuration file")
	b.elsewhere("PATCH settings/privacy", `{"blur": "people"}`)
	b.await(`$("[name=blur]").value === "people"`)

	b.visit("#/settings/cameras")
	b.see("10 cameras")
	b.fitsBothScreens("settings-cameras")
	b.typeIn("search", "channel=7")
	b.await(`$$(".rows li").length === 1`)
	b.click("Recorder 127.0.0.1 #7")
	b.click("Remove")
	b.see("its zones are deleted")
	b.click("Remove")
	b.see("9 cameras")
	b.expect(`$("#injected")`, "undefined")
}
