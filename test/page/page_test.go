// Package page runs the page's modules in Chromium, with no daemon behind them.
package page

import (
	"context"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"testing"

	"github.com/chromedp/chromedp"

	"hivis/internal/testkit"
)

// prelude makes a tile whose offer is never answered, and whose video shows a frame when the test says so.
const prelude = `
	let onFrame;
	HTMLVideoElement.prototype.requestVideoFrameCallback = (callback) => (onFrame = callback);
	window.fetch = () => new Promise(() => {});
	const labels = [];
	CanvasRenderingContext2D.prototype.fillText = (text) => labels.push(text);
	const tile = new (await import("./page/tile.js")).Tile("gate");
	document.querySelector("#wall").replaceChildren(tile.element);
	tile.update({name: "gate", online: true, video: true, armed: true, codec: "h264", width: 1600, height: 900,
		analysed_fps: 1, people: 120, vest: 100, no_vest: 10, unknown: 10});
	const person = (x, vest) => ({track: x, box: [x, 400, x + 40, 500], vest, velocity: [0, 0]});
	const add = (rtp, ...people) => tile.addResult({rtp, width: 1600, height: 900, people});
`

func TestATileOnAPhone(t *testing.T) {
	mux := http.NewServeMux()
	mux.Handle("/page/", http.FileServer(http.Dir(testkit.Path("publish/web"))))
	mux.Handle("/{$}", http.FileServer(http.Dir(testkit.Path("publish/web/page"))))
	server := httptest.NewServer(mux)
	defer server.Close()
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.DisableGPU, chromedp.WSURLReadTimeout(testkit.Patience),
		chromedp.Flag("disable-component-update", true), chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"),
		chromedp.Flag("no-sandbox", os.Geteuid() == 0))
	if path, err := exec.LookPath("chromium"); err == nil {
		options = append(options, chromedp.ExecPath(path))
	}
	allocator, stop := chromedp.NewExecAllocator(context.Background(), options...)
	defer stop()
	tab, closeTab := chromedp.NewContext(allocator)
	defer closeTab()
	testkit.Must(chromedp.Run(tab, chromedp.EmulateViewport(320, 640)))

	for name, c := range map[string]struct{ script, want string }{
		"a result that comes after its frame is drawn on it": {
			`onFrame(0, {rtpTimestamp: 90000}); add(90000, person(100, "vest")); return labels.join();`, "VEST",
		},
		"no label hides part of another": {
			`add(0, person(100, "vest"), person(120, "no_vest"), person(140, "unknown"), person(1000, "vest"));
			onFrame(0, {rtpTimestamp: 0}); return labels.join();`, "NO VEST,VEST",
		},
		"no count is cut off": {
			`const edge = tile.element.getBoundingClientRect().right;
			return [...tile.element.querySelectorAll("li")].filter((li) => li.getBoundingClientRect().right > edge).map((li) => li.textContent).join();`, "",
		},
	} {
		testkit.Must(chromedp.Run(tab, chromedp.Navigate(server.URL)))
		got, err := chromedp.Run(tab, chromedp.Evaluate[string]("(async () => {"+prelude+c.script+"})()", chromedp.EvalAwaitPromise))
		if err != nil || got != c.want {
			t.Errorf("%s: got %q, and want %q: %v", name, got, c.want, err)
		}
	}
}
