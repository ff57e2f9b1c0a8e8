package config

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"hivis/capture"
	"hivis/internal/files"
	"hivis/internal/secret"
	"hivis/internal/suggest"
	"hivis/publish/mqtt"
)

const maxCameras = 512

// check holds the keys to each other and to the disk. It makes paths absolute, and reads secrets from their files.
func (l *loader) check(c *Config) {
	l.checkName(key{"node"}, c.Node, nil)
	if c.DataDir == "" {
		l.refuse(key{"data_dir"}, "it is empty")
	}
	c.DataDir = l.absolute(c.DataDir)
	l.checkFile(key{"onnxruntime"}, &c.ONNXRuntime)
	if _, err := ListenAddress(c.HTTP.Listen); err != nil {
		l.refuse(key{"http", "listen"}, "%v", err)
	}
	l.checkMQTT(key{"mqtt"}, c)
	l.checkModels(c)

	if len(c.Cameras) > maxCameras {
		l.refuse(key{"camera", maxCameras}, "one node takes at most %d cameras", maxCameras)
	}
	names := map[string]bool{}
	for i := range c.Cameras {
		at, camera := key{"camera", i}, &c.Cameras[i]
		l.checkName(at.with("name"), camera.Name, names)
		l.checkLogin(at, &camera.Login)
		camera.URL = secret.URL(strings.TrimSpace(string(camera.URL)))
		if _, err := capture.New(camera.Capture()); camera.URL == "" {
			l.refuse(at.with("url"), "it is missing")
		} else if err != nil {
			l.refuse(at.with("url"), "%v", err)
		} else if capture.IsFile(string(camera.URL)) {
			camera.URL = secret.URL(l.absolute(string(camera.URL)))
			l.checkRecording(at.with("url"), string(camera.URL))
		}
	}
}

// checkRecording lets a missing file pass, as a camera that is down does, unless it looks like a mistyped address.
func (l *loader) checkRecording(at key, path string) {
	if _, err := os.Stat(path); err == nil {
		return
	}
	first, _, _ := strings.Cut(strings.TrimPrefix(path, l.folder+"/"), "/")
	host, _, hasPort := strings.Cut(first, ":")
	if _, err := netip.ParseAddr(host); err == nil || hasPort || strings.ContainsAny(first, "@!") {
		l.refuse(at, "there is no such file; an address starts with rtsp:// or http://, and a pipeline with gst:")
	}
}

// Capture returns the camera's options for package capture.
func (c Camera) Capture() capture.Options {
	return capture.Options{URL: string(c.URL), Username: c.Username, Password: string(c.Password)}
}

func (l *loader) checkMQTT(at key, c *Config) {
	m := &c.MQTT
	if address, err := ListenAddress(m.Listen); err != nil {
		l.refuse(at.with("listen"), "%v", err)
	} else if !address.Addr().IsLoopback() || address.Port() == 0 {
		l.refuse(at.with("listen"), "the embedded broker has no logins, so it needs a fixed port on loopback; for other machines, set broker")
	}
	before := len(l.problems)
	l.checkLogin(at, &m.Login)
	l.checkTLS(at, &m.TLS)
	if len(l.problems) > before {
		return
	}
	options, err := c.Publisher()
	if err == nil && m.Broker != "" {
		_, err = mqtt.New(options)
	} else if err == nil && (m.Login != Login{} || m.TLS != TLS{}) {
		err = errors.New("it is missing, and the embedded broker takes no login or certificates")
	}
	if err != nil {
		l.refuse(at.with("broker"), "%v", err)
	}
}

// Publisher returns the options for package mqtt.
func (c Config) Publisher() (mqtt.Options, error) {
	certificates, err := c.MQTT.Config()
	options := mqtt.Options{
		Broker: string(c.MQTT.Broker), Username: c.MQTT.Username, Password: string(c.MQTT.Password),
		ClientID: c.MQTT.ClientID, TLS: certificates, Node: c.Node,
	}
	if options.Broker == "" {
		address, _ := ListenAddress(c.MQTT.Listen)
		options.Broker = "tcp://" + address.String()
	}
	return options, err
}

// ListenAddress reads host:port, where the host is an IP address, localhost, or empty for every interface.
func ListenAddress(text string) (netip.AddrPort, error) {
	host, portText, err := net.SplitHostPort(text)
	if known, isKnown := map[string]string{"": "0.0.0.0", "localhost": "127.0.0.1"}[host]; isKnown {
		host = known
	}
	address, addressErr := netip.ParseAddr(host)
	port, portErr := strconv.ParseUint(portText, 10, 16)
	if err != nil || addressErr != nil || portErr != nil {
		return netip.AddrPort{}, errors.New(`must be an IP address and a port, such as "127.0.0.1:8080"`)
	}
	return netip.AddrPortFrom(address, uint16(port)), nil
}

// checkName also records the name as taken.
func (l *loader) checkName(at key, name string, taken map[string]bool) {
	switch safe := SafeName(name); {
	case name == "":
		l.refuse(at, "it is missing")
	case safe != name:
		l.refuse(at, "it goes into topics and URLs, so it may have only up to 64 of A-Z, a-z, 0-9, '_', '-' and '.'; try %q", cmp.Or(safe, "gate"))
	case taken[strings.ToLower(name)]:
		l.refuse(at, "%q is already taken", name)
	case taken != nil:
		taken[strings.ToLower(name)] = true
	}
}

func (l *loader) checkChoice(at key, value string, choices ...string) {
	if !slices.Contains(choices, value) {
		choices = slices.DeleteFunc(choices, func(choice string) bool { return choice == "" })
		nearest, _ := suggest.Nearest(value, choices)
		l.refuse(at, "%q is not one of %s; did you mean %q?", value, strings.Join(choices, ", "), nearest)
	}
}

func (l *loader) absolute(path string) string {
	if rest, atHome := strings.CutPrefix(path, "~/"); atHome {
		if home, err := os.UserHomeDir(); err == nil {
			return filepath.Join(home, rest)
		}
	}
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(l.folder, path)
}

// checkFile reports whether the key is set, to a file that exists.
func (l *loader) checkFile(at key, path *string) bool {
	if *path == "" {
		return false
	}
	*path = l.absolute(*path)
	_, err := os.Stat(*path)
	if err != nil {
		l.refuse(at, "%s: %v", secret.URL(*path), errors.Unwrap(err))
	}
	return err == nil
}

// readFile returns the text of the file that a key names, if it names one.
func (l *loader) readFile(at key, path *string, alsoInline bool) (text string, found bool) {
	if !l.checkFile(at, path) {
		return "", false
	}
	text, err := files.ReadText(*path, maxFileBytes)
	switch {
	case alsoInline:
		l.refuse(at, "%s is set too; keep one of them", strings.TrimSuffix(at.String(), "_file"))
	case err != nil:
		l.refuse(at, "%v", err)
	case strings.TrimSpace(text) == "":
		l.refuse(at, "%s is empty", *path)
	default:
		return strings.TrimRight(text, "\n"), true
	}
	return "", false
}

func (l *loader) checkLogin(at key, login *Login) {
	if text, found := l.readFile(at.with("password_file"), &login.PasswordFile, login.Password != ""); found {
		login.Password = secret.Text(text)
	}
}

func (l *loader) checkTLS(at key, t *TLS) {
	before := len(l.problems)
	l.checkFile(at.with("ca_file"), &t.CAFile)
	l.checkFile(at.with("cert_file"), &t.CertFile)
	l.checkFile(at.with("key_file"), &t.KeyFile)
	if len(l.problems) > before {
		return
	}
	if _, err := (TLS{CAFile: t.CAFile}).Config(); err != nil {
		l.refuse(at.with("ca_file"), "%v", err)
	} else if _, err := t.Config(); err != nil {
		l.refuse(at.with("cert_file"), "%v", err)
	}
}

// Config is nil if no file is set, which leaves the system's authorities in force.
func (t TLS) Config() (*tls.Config, error) {
	if t == (TLS{}) {
		return nil, nil
	}
	config := &tls.Config{MinVersion: tls.VersionTLS12}
	if t.CAFile != "" {
		authorities, err := files.Read(t.CAFile, maxFileBytes)
		if err != nil {
			return nil, err
		}
		if config.RootCAs = x509.NewCertPool(); !config.RootCAs.AppendCertsFromPEM(authorities) {
			return nil, fmt.Errorf("%s holds no PEM certificate", t.CAFile)
		}
	}
	if (t.CertFile == "") != (t.KeyFile == "") {
		return nil, errors.New("cert_file and key_file go together")
	}
	if t.CertFile != "" {
		certificate, err := tls.LoadX509KeyPair(t.CertFile, t.KeyFile)
		if err != nil {
			return nil, err
		}
		config.Certificates = []tls.Certificate{certificate}
	}
	return config, nil
}
