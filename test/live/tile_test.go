package live

import (
	"testing"

	"hivis/internal/testkit"
	"hivis/internal/testkit/testcam"
)

const (
	byWebRTC = `state === "live" && by === "webrtc"`
	byHTTP   = `state === "live" && by === "http"`
	noVideo  = ` && !wall.visible(element.dataset.camera)`
)

// scriptedTile makes a tile whose requests all fail, and whose video shows a frame only when the test calls frame.
const scriptedTile = `
	const {Tile} = await import("/page/tile.js");
	let onFrame;
	HTMLVideoElement.prototype.requestVideoFrameCallback = (callback) => (onFrame = callback);
	const asked = [];
	window.fetch = (url) => Promise.reject(new Error(asked.push(url)));
	performance.now = () => 10000;
	const tile = new Tile("gate");
	document.body.append(tile.element);
	tile.update({name: "gate", online: true, streaming: true, video: true, codec: "h264", width: 16, height: 9,
		analysed_fps: 1});
	const frame = (rtpTimestamp, receiveTime) => onFrame(0, {rtpTimestamp, receiveTime});
	const state = () => tile.element.dataset.state;
`

func says(text string) string { return ` && text.includes("` + text + `")` }

func TestTheTile(t *testing.T) {
	const slow = " -r 10 -frames 20" // five cameras, two encodes and a browser must fit on a slow machine
	plain := walk(t, testcam.H264+slow)
	start := func(clip *testcam.Clip) *testcam.Camera { return testcam.Start(t, clip, testcam.Script{}) }
	gate := start(plain)
	d := startDaemon(t, "[live]\nmax_encodes = 2\n"+cameraTable("gate", gate)+
		cameraTable("bframes", start(walk(t, testcam.H264+"-bf 2"+slow)))+
		cameraTable("hevc", start(walk(t, testcam.H265+slow)))+
		cameraTable("masked", start(plain))+"masks = [[[0, 0], [0.2, 0], [0.2, 0.2], [0, 0.2]]]\n"+
		cameraTable("private", start(plain))+"video = false\n")
	b := openBrowser(t)
	viewers := func(t *testing.T, camera string, count int) {
		t.Helper()
		testkit.Eventually(t, camera+"'s viewers", func() bool { return d.cameras(t)[camera].Viewers == count })
	}

	t.Run("has a picture of what browsers cannot play, and says why", func(t *testing.T) {
		b.show(t, d, `{only: ["bframes", "hevc", "private"], columns: 2}`)
		b.await(t, "bframes", byWebRTC+says("Encoded, as the source has B-frames"))
		b.await(t, "hevc", byWebRTC+says("Encoded, as the source is H.265"))
		b.await(t, "private", `state === "paused"`+says("give out no pictures")+noVideo)
		if status := evaluate[int](t, b, `return (await fetch("/video/private/picture.jpg")).status`); status != 404 {
			t.Errorf("a camera with video = false answers %d", status)
		}
	})

	t.Run("has stills, masked, when there are too many encodes", func(t *testing.T) {
		b.show(t, d, `{columns: 3}`)
		for _, camera := range []string{"bframes", "hevc", "masked"} {
			b.await(t, camera, `state === "live"`)
		}
		b.await(t, "gate", `[...wall.tiles.values()].some(({element}) =>
			/Live · HTTP.*max_encodes/.test(element.textContent))`)
		b.screenshot(t, "wall")
		b.show(t, d, `{only: ["gate", "masked"], columns: 2, blocked: "udp|tcp"}`)
		b.await(t, "gate", byHTTP+` && wall.read(wall.visible("gate")).corner > 40`)
		b.await(t, "masked", byHTTP+` && wall.read(wall.visible("masked")).corner < 10`)
	})

	t.Run("says that WebRTC cannot connect, and takes it up when it can", func(t *testing.T) {
		b.show(t, d, `{only: ["gate"], blocked: "udp|tcp"}`)
		b.await(t, "gate", byHTTP+says("Stills over HTTP: WebRTC cannot connect"))
		evaluate[bool](t, b, `wall.blocked = "udp"; return true`)
		b.await(t, "gate", byWebRTC+` && !text.includes("HTTP") && await wall.protocol() === "tcp"`)
	})

	t.Run("plays in a browser with only VP8", func(t *testing.T) {
		b.show(t, d, `{only: ["gate", "masked"], columns: 2, codec: "video/VP8"}`)
		b.await(t, "gate", byWebRTC+says("this browser has no H.264"))
		b.await(t, "masked", byWebRTC+` && wall.read(wall.visible("masked")).corner < 10`)
	})

	t.Run("streams only while it can be seen", func(t *testing.T) {
		b.show(t, d, `{only: ["gate"]}`)
		b.await(t, "gate", byWebRTC+` && await wall.protocol() === "udp"`)
		const hidden = `Object.defineProperty(document, "hidden", {value: away, configurable: true});
			document.dispatchEvent(new Event("visibilitychange"))`
		for _, leave := range []string{`wall.tiles.get("gate").element.style.marginTop = away ? "300vh" : ""`, hidden} {
			evaluate[bool](t, b, `const away = true;`+leave+`; return true`)
			b.await(t, "gate", `state === "paused"`+noVideo)
			evaluate[bool](t, b, `const away = false;`+leave+`; return true`)
			b.await(t, "gate", byWebRTC)
		}
		evaluate[bool](t, b, `wall.tiles.get("gate").close(); return true`)
		viewers(t, "gate", 0)
	})

	t.Run("hides the picture of a camera that stalls or goes, and recovers", func(t *testing.T) {
		b.show(t, d, `{only: ["gate"]}`)
		b.await(t, "gate", byWebRTC)
		gate.Stalled.Store(true)
		b.await(t, "gate", `/Video stalled|Offline/.test(text) && !text.includes("Live")`+noVideo)
		b.screenshot(t, "stalled")
		gate.PowerOff()
		b.await(t, "gate", `state === "offline"`+noVideo)
		viewers(t, "gate", 0)
		gate.Stalled.Store(false)
		gate.PowerOn()
		b.await(t, "gate", byWebRTC)
	})

	b.show(t, d, `{only: []}`)
	for name, c := range map[string]struct{ script, want string }{
		"needs no results to be live":                   {`frame(90000); return state();`, "live"},
		"asks for a still before WebRTC has had a turn": {`return asked[0].split("?")[0];`, "video/gate/picture.jpg"},
		"hides replayed frames":                         {`frame(90000); frame(90001); return state();`, "waiting"},
		"hides video that lags behind the analysis": {
			`frame(0); tile.addResult({rtp: 270000, width: 16, height: 9, people: []}); frame(3600); return state();`, "waiting",
		},
		"hides video that lags in the browser": {
			`frame(0); frame(3600, performance.now() - 2500); return state();`, "waiting",
		},
		"is not fooled by the timestamps' wrap": {
			`tile.addResult({rtp: 2 ** 32 - 3600, width: 16, height: 9, people: []}); frame(3600); return state();`, "live",
		},
		"names zones and their rules, with nobody in view": {
			`const labels = [];
			CanvasRenderingContext2D.prototype.fillText = (text) => labels.push(text);
			frame(0);
			const polygon = [[0.5, 0.5], [1, 0.5], [1, 1]];
			tile.setZones([{name: "<b>", rule: "keep_out", trial: true, polygon}, {name: "all", rule: "vest"}]);
			return labels.join();`, "<b> · keep out · trial,all · vest zone",
		},
	} {
		t.Run(name, func(t *testing.T) {
			if got := evaluate[string](t, b, scriptedTile+"try {"+c.script+"} finally { tile.close() }"); got != c.want {
				t.Errorf("got %q, and not %q", got, c.want)
			}
		})
	}

	t.Run("reads the ICE servers that it is told of", func(t *testing.T) {
		got := evaluate[string](t, b, `
			const {iceServersOf} = await import("/page/whep.js");
			return JSON.stringify(iceServersOf(String.raw`+"`"+`<stun:a:1>; rel="ice-server", <b>; rel="next", `+
			`<turn:c?transport=tcp>; rel="ice-server"; username="me"; `+
			`credential="x\", <y>;\\"; credential-type="password"`+"`))")
		const want = `[{"urls":"stun:a:1"},{"urls":"turn:c?transport=tcp","username":"me","credential":"x\", <y>;\\"}]`
		if got != want {
			t.Errorf("got %s", got)
		}
	})
}

func TestThePageDrawsTheBoxesOfAnEncodedViewOnTheWalker(t *testing.T) {
	camera := testcam.Start(t, walk(t, testcam.H265+" -r 10"), testcam.Script{})
	d, b := startDaemon(t, cameraTable("hevc", camera)), openBrowser(t)
	b.show(t, d, `{}`)
	b.await(t, "hevc", byWebRTC+says("Encoded, as the source is H.265"))
	// In one recording, most frames must have a box within 8 pixels, which is 0.16 s of the walk.
	b.await(t, "hevc", `await wall.record(2000, true).then((frames) => {
		const onWalker = ({middle, number}) => Math.abs(320 * middle - 60 - 2 * Math.min(number, 200 - number)) < 8;
		return frames.filter(onWalker).length > Math.max(4, frames.length / 2);
	})`)
	b.screenshot(t, "encoded")
}
