package capture

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"strings"

	"hivis/internal/av"
	"hivis/internal/secret"
	"hivis/vision"
)

// A source delivers video until it fails or its context ends, and returns the cause. Errors hold no secrets.
type source interface {
	run(ctx context.Context, out sink) error
}

// A sink takes a source's video: either packets or raw pictures. No call blocks.
type sink interface {
	packet(vision.Packet)
	picture(*av.Picture)
	gap()    // packets were lost
	rewind() // timestamps start again
}

var (
	errLogin = errors.New("the camera refused the user name or password (special characters are safest in the username and password keys)")

	// A path is unlikely to start like these, and a mistyped URL is likely to.
	looksLikeURL = regexp.MustCompile(`(?i)^\s*([a-z][a-z0-9+.-]*(:/|//)|(rtsps?|https?)\b[:;]|[^/]*:.*@)`)
)

const pipelinePrefix = "gst:"

// IsFile reports whether a camera's URL is the path of a recording.
func IsFile(location string) bool {
	return !looksLikeURL.MatchString(location) && !strings.HasPrefix(location, pipelinePrefix) && !isDevice(location)
}

func isDevice(location string) bool {
	return strings.HasPrefix(location, "/dev/") && !strings.HasPrefix(location, "/dev/shm/")
}

func newSource(options Options) (source, error) {
	location := options.URL
	switch {
	case strings.TrimSpace(location) == "":
		return nil, errors.New("it is empty")
	case strings.ContainsFunc(location, func(r rune) bool { return r < ' ' && r != '\n' && r != '\r' && r != '\t' }):
		return nil, errors.New("it holds a control character")
	case strings.HasPrefix(location, pipelinePrefix):
		return newPipelineSource(strings.TrimPrefix(location, pipelinePrefix))
	case isDevice(location):
		return newDeviceSource(location), nil
	case IsFile(location):
		return &playbackSource{location: location}, nil
	}

	address, err := secret.URL(location).Parse()
	if err != nil {
		return nil, err
	}
	if options.Username != "" || options.Password != "" {
		name := options.Username
		if name == "" {
			name = address.User.Username()
		}
		address.User = url.UserPassword(name, options.Password)
	}
	switch address.Scheme {
	case "rtsp", "rtsps":
		return &rtspSource{address: address}, nil
	case "http", "https":
		return &playbackSource{location: address.String()}, nil
	}
	return nil, fmt.Errorf("%s:// is not supported; use rtsp://, rtsps://, http://, https://, a file's path, /dev/videoN or gst:PIPELINE", address.Scheme)
}
