package page

import (
	"fmt"
	"strings"

	"github.com/chromedp/chromedp"
)

// fetchCall is a script's call for a request such as "PUT zones/gate/pit".
func fetchCall(line, body string) string {
	method, path, _ := strings.Cut(line, " ")
	return fmt.Sprintf(`fetch("api/v1/%s", {method: %q, body: %q})`, path, method, body)
}

// elsewhere makes a request that the open view has no part in, as another admin would.
func (b browser) elsewhere(line, body string) {
	b.Helper()
	b.expect("(await "+fetchCall(line, body)+").ok", "true")
}

// reconfigure changes the daemon's configuration, and waits until the page has taken that in.
func (b browser) reconfigure(change func()) {
	b.Helper()
	b.expect(`await import(new URL("daemon.js", document.querySelector("script[type=module]").src)).then(({on}) => {
		on("reconfigured", () => (window.reconfigured = true));
		return (window.reconfigured = false);
	})`, "false")
	change()
	b.await("reconfigured")
}

// onNextRequest runs a script in place of the page's next request for which a condition holds. Both can use url and
// options, and the script calls send() to make the request.
func (b browser) onNextRequest(condition, script string) {
	b.Helper()
	b.expect(fmt.Sprintf(`((original) => typeof (window.fetch = async (url, options) => {
		const send = () => original(url, options);
		if (!(%s)) return send();
		window.fetch = original;
		%s
	}))(fetch.bind(window))`, condition, script), "function")
}

// raceWith has another admin's request arrive just before the page's next edit, so that the page cannot know of it.
func (b browser) raceWith(line, body string) {
	b.Helper()
	b.onNextRequest("options?.method", "await "+fetchCall(line, body)+"; return send();")
}

// loseNextAnswer lets the page's next edit be made, and then fails its request.
func (b browser) loseNextAnswer() {
	b.Helper()
	b.onNextRequest("options?.method", `await send(); throw new TypeError("lost");`)
}

// holdNextEdit keeps the page's next edit back until release is called.
func (b browser) holdNextEdit() (release func()) {
	b.Helper()
	b.onNextRequest("options?.method", `await new Promise((done) => (window.release = done)); return send();`)
	return func() { b.expect("release()", "undefined") }
}

// doubleClick clicks an element, and clicks the same spot again once the first click has had its effect.
func (b browser) doubleClick(element, effect string) {
	b.Helper()
	x, y := b.pointIn(element, 0.5, 0.5)
	b.do(chromedp.MouseClickXY(x, y))
	b.await(effect)
	b.do(chromedp.MouseClickXY(x, y, chromedp.ClickCount(2)))
}

// placesOf says where some elements are in the window.
func (b browser) placesOf(selector string) string {
	b.Helper()
	b.await(fmt.Sprintf("$(%q)", selector))
	places, err := evaluate[string](b, fmt.Sprintf(
		`return $$(%q).map((e) => e.getBoundingClientRect()).map((box) => [box.x, box.y, box.width]).join(" ")`, selector))
	if err != nil {
		b.Fatal(err)
	}
	return places
}
