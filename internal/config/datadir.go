package config

import (
	"cmp"
	"os"
	"path/filepath"

	"github.com/BurntSushi/toml"

	"hivis/internal/files"
)

// Where the systemd service has its configuration, and its state unless that says otherwise.
const (
	ServiceFile    = "/etc/hivis/hivis.toml"
	serviceDataDir = "/var/lib/hivis"
)

// IsServiceFile reports whether a path leads to the service's configuration.
func IsServiceFile(path string) bool {
	file, err := os.Stat(path)
	service, serviceErr := os.Stat(ServiceFile)
	return err == nil && serviceErr == nil && os.SameFile(file, service)
}

// DataDirOf returns the data_dir of the daemon that runs on a file. Unlike Load, it needs none of the secrets and
// none of the environment that systemd gives the service.
func DataDirOf(path string) (string, error) {
	text, err := files.ReadText(path, maxFileBytes)
	if err != nil {
		return "", &Error{err.Error()}
	}
	var file struct {
		DataDir string `toml:"data_dir"`
	}
	if _, err := toml.Decode(text, &file); err != nil {
		return "", &Error{describeSyntax(path, text, err)}
	}
	folder, err := filepath.Abs(filepath.Dir(path))
	if err != nil {
		return "", &Error{err.Error()}
	}
	fallback := defaultDataDir()
	if IsServiceFile(path) {
		fallback = serviceDataDir
	}
	return (&loader{folder: folder}).absolute(cmp.Or(file.DataDir, fallback)), nil
}
