package config

import (
	"cmp"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"hivis/internal/files"
)

var namesSecret = regexp.MustCompile(`(password|secret|key|auth_header)_file$`)

// locate returns the file that a key names. A bare name may be one of systemd's credentials. Outside the service, as
// in hivis check, it is also looked for where the unit suggests keeping it, and among those of the running service.
func (l *loader) locate(name string) string {
	beside := l.absolute(name)
	if strings.Contains(name, "/") {
		return beside
	}
	if folder := os.Getenv("CREDENTIALS_DIRECTORY"); folder != "" {
		return cmp.Or(files.FirstExisting(filepath.Join(folder, name)), beside)
	}
	stored, running := filepath.Join(l.root, "etc/credstore/hivis-"+name), filepath.Join(l.root, "run/credentials/hivis.service", name)
	return cmp.Or(files.FirstExisting(beside, stored, running), beside)
}
