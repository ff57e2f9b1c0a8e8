package doctor

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"hivis/capture"
	"hivis/internal/cli/finding"
	"hivis/internal/config"
	"hivis/internal/payload"
	"hivis/internal/pipeline"
	"hivis/internal/secret"
	"hivis/internal/site/probe"
	"hivis/vision"
)

const (
	camerasAtOnce = 8
	watchFor      = 5 * time.Second
	cameraLimit   = 75 * time.Second // some cameras send a keyframe only once a minute

	cameraFix = "check its power, cable, url and login; hivis probe tries an address, and hivis discover finds one"
)

// host is a camera, or a recorder with many. Its streams are tried in turn, and none with a login that it has just
// refused: a few of those lock the account.
type host struct {
	sync.Mutex
	refused map[string]bool // by login
}

// stream is a camera's url, clip_url or detail_url.
type stream struct {
	capture.Options
	host  *host
	login string
}

// hosts are the cameras' hosts, by name.
type hosts map[string]*host

func (h hosts) newStream(options capture.Options) stream {
	name, login := options.URL, ""
	if address, err := secret.URL(options.URL).Parse(); err == nil {
		password, _ := address.User.Password()
		name = address.Hostname()
		login = cmp.Or(options.Username, address.User.Username()) + ":" + cmp.Or(options.Password, password)
	}
	if h[name] == nil {
		h[name] = &host{refused: map[string]bool{}}
	}
	return stream{options, h[name], login}
}

func (d *doctor) cameraChecks() (checks []check) {
	if len(d.config.Cameras) == 0 {
		none := finding.Warn("there are none").
			WithFix("add them in the page's settings, or as [[camera]] tables, which hivis discover prints")
		return []check{quickCheck("cameras", func() finding.List { return finding.List{none} })}
	}
	known := hosts{}
	slots := make(chan struct{}, camerasAtOnce)
	for _, camera := range d.config.Cameras {
		main := known.newStream(pipeline.CaptureOptions(camera))
		others := map[string]stream{
			"clip_url":   known.newStream(pipeline.PacketOptions(camera, camera.ClipURL)),
			"detail_url": known.newStream(pipeline.PacketOptions(camera, camera.DetailURL)),
		}
		checks = append(checks, check{"camera " + camera.Name, func(ctx context.Context) finding.List {
			if f, inUse := d.cameraInDaemon(ctx, camera); inUse {
				return append(finding.List{f}, d.sizeFindings(camera.Name)...)
			}
			findings := main.try(ctx, slots)
			for _, key := range slices.Sorted(maps.Keys(others)) {
				if other := others[key]; other.URL != "" {
					other.PacketsOnly = false     // only a decoded picture shows that the stream works
					f := other.try(ctx, slots)[0] // any further finding is advice for a stream that is analysed
					f.Text = key + ": " + f.Text
					findings = append(findings, f)
				}
			}
			return findings
		}})
	}
	return checks
}

// cameraInDaemon reports on a camera that a running daemon uses, without opening it again. Cameras allow few sessions,
// and a USB camera only one.
func (d *doctor) cameraInDaemon(ctx context.Context, camera config.Camera) (_ finding.Finding, inUse bool) {
	if d.daemon.present && d.daemon.system == nil {
		return checkReachable(ctx, camera.URL, cameraFix), true
	}
	i := slices.IndexFunc(d.daemon.cameras, func(c payload.Camera) bool { return c.Name == camera.Name })
	if i < 0 {
		return finding.Finding{}, false
	}
	c := d.daemon.cameras[i]
	video := fmt.Sprintf("%dx%d %s", c.Width, c.Height, vision.CodecName(c.Codec))
	switch {
	case c.Error != "": // it is online all the same while its detail stream stands in
		return finding.Fail("the daemon says: %s", c.Error).WithFix("%s; reload hivis after a change", cameraFix), true
	case c.Online && c.Asleep:
		return finding.OK("the daemon gets %s, and sleeps while the view is empty and still", video), true
	case c.Online && c.Settled:
		return finding.OK("the daemon gets %s, and looks less often while everyone complies", video), true
	case c.Online:
		return finding.OK("the daemon gets %s, and analyses %v frames a second", video, c.AnalysedFPS), true
	default:
		return finding.Skip("the daemon has not connected to it yet").WithFix("run this again in a while"), true
	}
}

// sizeFindings passes on what a running daemon has learnt of the size of a camera's people.
func (d *doctor) sizeFindings(name string) finding.List {
	for _, c := range d.daemon.cameras {
		if c.Name == name && c.SizeAdvice != "" {
			return finding.List{finding.Warn("its people are too small").WithFix("%s", c.SizeAdvice)}
		}
	}
	return nil
}

// try watches the stream, once its host and one of the slots are free.
func (s stream) try(ctx context.Context, slots chan struct{}) finding.List {
	s.host.Lock()
	defer s.host.Unlock()
	if s.host.refused[s.login] {
		return finding.List{finding.Skip("its host has just refused this login, and more tries could lock the account")}
	}
	slots <- struct{}{}
	defer func() { <-slots }()
	var refused atomic.Bool
	defer func() { s.host.refused[s.login] = refused.Load() }()
	return finding.Within(ctx, cameraLimit, func(ctx context.Context) finding.List {
		video, advice, err := probe.Summary(ctx, s.Options, watchFor)
		switch {
		case capture.Status{Err: err}.LoginRefused():
			refused.Store(true)
			return finding.List{finding.Fail("%v", err).
				WithFix("correct its password or its rights before trying again; a few bad logins lock many cameras")}
		case err != nil:
			return finding.List{finding.Fail("%v", err).WithFix(cameraFix)}
		case len(advice) > 0 && !capture.IsFile(s.URL):
			warning := finding.Warn("its settings could be better").WithFix("%s", strings.Join(advice, "\n     "))
			return finding.List{finding.OK("%s", video), warning}
		}
		return finding.List{finding.OK("%s", video)}
	})
}
