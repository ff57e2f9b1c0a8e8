package web

import (
	"compress/gzip"
	"io"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/fstest"

	"hivis/internal/testkit"
)

func TestAssetsAreCompressedAndRevalidated(t *testing.T) {
	script := strings.Repeat("export {};\n", 100)
	files := newAssets(fstest.MapFS{"page/views/a.js": {Data: []byte(script)}})
	get := func(name, encoding, tag string) *httptest.ResponseRecorder {
		request, answer := httptest.NewRequest("GET", "/", nil), httptest.NewRecorder()
		request.Header.Set("Accept-Encoding", encoding)
		request.Header.Set("If-None-Match", tag)
		files.serve(answer, request, name)
		return answer
	}
	packed := get("page/views/a.js", "gzip, br", "")
	if unpacked := testkit.Must(io.ReadAll(testkit.Must(gzip.NewReader(packed.Body)))); string(unpacked) != script ||
		!strings.Contains(packed.Header().Get("Content-Type"), "javascript") || packed.Header().Get("Content-Encoding") != "gzip" {
		t.Errorf("it is served with %v", packed.Header())
	}
	expect(t, get("page/views/a.js", "gzip", packed.Header().Get("ETag")), 304, "")
	for _, encoding := range []string{"", "br", "gzip;q=0", "gzip; q=0.0"} {
		expect(t, get("page/views/a.js", encoding, packed.Header().Get("ETag")), 200, script)
	}
	expect(t, get("page/views", "", ""), 404, "")
}
