package daemon

import (
	"testing"

	"hivis/internal/config"
	"hivis/internal/testkit"
)

// The live view ends the viewers of a camera whose value has changed.
func TestAReloadHandsTheLiveViewTheSameCameraUnlessItRestarts(t *testing.T) {
	var settings []config.Camera
	for _, name := range []string{"same", "zoned", "masked", "hidden"} {
		settings = append(settings, config.DefaultCamera(name, "rtsp://127.0.0.1/stream"))
	}
	d := &daemon{}
	d.cameraList.Store(new(testkit.Must(d.planCameras(settings))))
	settings[1].Zones = []config.Zone{{Name: "bay", Rule: "vest"}}
	settings[2].Masks = []config.Polygon{{{0, 0}, {1, 0}, {1, 1}}}
	settings[3].Video = false
	before, after := viewsOf(d.cameras()), viewsOf(testkit.Must(d.planCameras(settings)))
	if after["same"] != before["same"] || after["zoned"] != before["zoned"] || after["masked"] == before["masked"] || len(after) != 3 {
		t.Errorf("%v became %v", before, after)
	}
}
