package page

import (
	"errors"
	"fmt"
	"testing"

	"hivis/internal/health"
	"hivis/internal/health/readiness"
	"hivis/internal/payload"
	"hivis/vision"
)

// runningCamera has a keep-out zone and a vest zone, which cannot alert for the reasons given, and two people in view.
func runningCamera(name string, pit, bay readiness.Reason) payload.Camera {
	answer := readiness.Answer{
		Camera: readiness.Camera{Video: readiness.VideoArrives},
		Zones: []readiness.ZoneAnswer{
			{Name: "pit", Rule: "keep_out", InForce: !pit.Deliberate(), Reason: pit},
			{Name: "bay", Rule: "vest", InForce: !bay.Deliberate(), Reason: bay},
			{Name: "new", Rule: "keep_out", InForce: true, Trial: true},
		},
	}
	camera := payload.Camera{Name: name, Online: true, Streaming: true, Width: 1280, Height: 720, Codec: "h264"}
	if pit == readiness.Covered {
		answer.Camera.Picture = vision.Covered
	} else {
		camera.Counts = vision.Counts{People: 2, Unknown: 2}
	}
	camera.Readiness = payload.NewReadiness(answer)
	return camera
}

func (s *testSite) setRunning(cameras ...payload.Camera) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.running = cameras
}

func TestThePageSaysWhenNoAlertCanBeRaised(t *testing.T) {
	s, b := newSite(t), openBrowser(t)
	const ready, infrared, offSchedule = readiness.Ready, readiness.Infrared, readiness.OutsideSchedule
	s.setRunning(runningCamera("gate", offSchedule, ready))
	b.logIn(s.URL+"/#/live", "val")

	b.step("one zone outside its schedule is no cause for alarm", func(b browser) {
		b.see("All is well", "2 in view")
		b.expect(`$("#banner").textContent + $(".tile").querySelector(".tile-flag").textContent`, "")
	})

	b.step("infrared leaves only the keep-out zone", func(b browser) {
		s.setRunning(runningCamera("gate", ready, infrared))
		b.see("Partly watching", "INFRARED PICTURE")
	})

	b.step("no zone is left", func(b browser) {
		dock := runningCamera("dock", readiness.Disarmed, readiness.Disarmed)
		s.setRunning(runningCamera("gate", offSchedule, infrared), dock)
		const why = "No alert can be raised. " +
			"Outside the schedule: gate · pit. Infrared picture: gate · bay. Disarmed: dock."
		for _, view := range []string{"live", "wall", "system"} {
			b.visit("#/" + view)
			b.see(why, "Cannot alert")
			b.expect(`text.includes("All is well")`, "false")
			b.screenshot("no-alert-" + view)
		}
		b.phone()
		b.visit("#/live")
		b.await(`document.documentElement.scrollWidth <= innerWidth`)
		b.screenshot("no-alert-phone")
		b.desktop()
	})

	b.step("a covered camera's counts are not known", func(b browser) {
		covered := runningCamera("dock", readiness.Covered, readiness.Covered)
		s.setRunning(runningCamera("gate", ready, ready), covered)
		b.see("2/2 online", "1 not counted", "2 in view", "COVERED PICTURE")
		b.expect(`$("[data-camera=dock] .tile-counts").textContent`, "")
		b.screenshot("covered")
		s.setRunning(covered)
		b.see("– in view")
		b.visit("#/live/dock")
		b.see("Not known")
	})

	b.step("a camera whose detail stream stands in has counts, and no video", func(b browser) {
		gate := runningCamera("gate", ready, ready)
		gate.Streaming, gate.Video, gate.Error = false, true, "the stream has ended"
		s.setRunning(gate)
		b.visit("#/live")
		b.see("1/1 online", "2 in view", "No video", "The stream has ended")
		b.screenshot("standing-in")
		b.visit("#/system")
		b.see("Keyframes only: no video")
	})

	b.step("a model that fails is blamed for no more and no less than needs it", func(b browser) {
		s.setRunning(runningCamera("gate", ready, ready))
		for _, model := range []struct{ name, lost string }{
			{"helmet", "No alert needs them."},
			{"classifier", "Vests are not being judged."},
			{"detector", "Nobody is being detected."},
		} {
			s.health.Set(health.InferenceFailed, model.name, errors.New("the server is down"))
			b.await(fmt.Sprintf(`$("#banner").textContent.includes(%q)`, model.lost))
		}
	})
}
