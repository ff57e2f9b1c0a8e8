package web

import (
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"embed"
	"fmt"
	"io/fs"
	"mime"
	"net/http"
	"path"
	"regexp"
	"sync"
	"time"
)

//go:embed page
var page embed.FS

// asset is a file of the page, ready to send.
type asset struct {
	plain, gzipped []byte
	tag            string
}

// assets are by their paths. Each is compressed when it is first asked for.
type assets map[string]func() asset

func newAssets(files fs.FS) assets {
	all := assets{}
	_ = fs.WalkDir(files, ".", func(name string, entry fs.DirEntry, err error) error { // embedded files can be read
		if err == nil && !entry.IsDir() {
			all[name] = sync.OnceValue(func() asset {
				plain, _ := fs.ReadFile(files, name)
				var gzipped bytes.Buffer
				compressor := gzip.NewWriter(&gzipped)
				_, _ = compressor.Write(plain)
				_ = compressor.Close()
				return asset{plain, gzipped.Bytes(), fmt.Sprintf("%.12x", sha256.Sum256(plain))}
			})
		}
		return err
	})
	return all
}

var acceptsGzip = regexp.MustCompile(`(?i)\bgzip\s*(,|$|;\s*q=(1|0\.\d*[1-9]))`)

func (a assets) serve(w http.ResponseWriter, r *http.Request, name string) {
	load, found := a[name]
	if !found {
		writeError(w, &Error{http.StatusNotFound, "there is no such file"})
		return
	}
	file, header := load(), w.Header()
	body, tag := file.plain, file.tag
	if acceptsGzip.MatchString(r.Header.Get("Accept-Encoding")) && len(file.gzipped) < len(body) {
		body, tag = file.gzipped, tag+"-gzip"
		header.Set("Content-Encoding", "gzip")
	}
	if header.Set("Content-Type", mime.TypeByExtension(path.Ext(name))); header.Get("Content-Type") == "" {
		header.Set("Content-Type", http.DetectContentType(file.plain))
	}
	header.Set("ETag", `"`+tag+`"`)
	header.Set("Vary", "Accept-Encoding")
	http.ServeContent(w, r, "", time.Time{}, bytes.NewReader(body))
}
