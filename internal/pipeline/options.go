package pipeline

import (
	"hivis/capture"
	"hivis/internal/config"
	"hivis/internal/secret"
)

// CaptureOptions returns the options for a camera's analysed stream.
func CaptureOptions(c config.Camera) capture.Options {
	return capture.Options{
		URL: string(c.URL), Username: c.Username, Password: string(c.Password),
		UDP: c.Transport == "udp", CAFile: c.CAFile, Fingerprint: c.Fingerprint,
		Width: c.Size.Width, Height: c.Size.Height, Rotate: c.Rotate, Decoder: c.Decoder,
	}
}

// PacketOptions returns the options for a camera's clip_url or detail_url, whose packets are not all decoded.
func PacketOptions(c config.Camera, url secret.URL) capture.Options {
	options := CaptureOptions(c)
	options.URL, options.PacketsOnly = string(url), true
	return options
}
