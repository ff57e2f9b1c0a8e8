package daemon

import (
	"context"
	"fmt"
	"os"
	"strings"
	"time"
	"unicode"

	systemd "github.com/coreos/go-systemd/v22/daemon"

	"hivis/internal/health"
)

const (
	stopping    = systemd.SdNotifyStopping
	extendEvery = 10 * time.Second
)

func underSystemd() bool { return os.Getenv("NOTIFY_SOCKET") != "" }

// notify does nothing outside systemd, and there is nothing to be done if it fails inside.
func notify(message string) { _, _ = systemd.SdNotify(false, message) }

func (d *daemon) announceReady() {
	if !d.ready.Swap(true) {
		notify(systemd.SdNotifyReady)
	}
}

// announceReloading leaves a start that is under way alone, since READY=1 would end it.
func (d *daemon) announceReloading() (done func()) {
	if !d.ready.Load() {
		return func() {}
	}
	notify(systemd.SdNotifyReloading + "\n" + systemd.SdNotifyMonotonicUsec())
	return func() {
		report, _ := d.health.Report()
		notify(systemd.SdNotifyReady + "\nSTATUS=" + statusLine(report, len(d.cameras())))
	}
}

// relayHealth passes each change of health to MQTT and systemd. Until the daemon is ready it also keeps systemd
// waiting, since a download or an engine build can outlast any fixed start limit.
func (d *daemon) relayHealth(ctx context.Context) error {
	for {
		report, changed := d.health.Report()
		d.publisher.Health(report)
		notify("STATUS=" + statusLine(report, len(d.cameras())))
		var extend <-chan time.Time
		if !d.ready.Load() {
			notify(fmt.Sprintf("EXTEND_TIMEOUT_USEC=%d", (6 * extendEvery).Microseconds()))
			extend = time.After(extendEvery)
		}
		select {
		case <-changed:
		case <-extend:
		case <-ctx.Done():
			return nil
		}
	}
}

func statusLine(report health.Report, cameras int) string {
	if len(report.Faults) == 0 {
		return fmt.Sprintf("ok; cameras: %d", cameras)
	}
	worst := report.Faults[0]
	line := report.Status + ": " + oneLine(strings.TrimPrefix(worst.Subject+": "+worst.Text, ": "))
	if more := len(report.Faults) - 1; more > 0 {
		line += fmt.Sprintf(" (and %d more)", more)
	}
	return line
}

// oneLine makes any text fit to send. To systemd a new line starts another assignment, and it drops a message that
// has a NUL or is over 4 KiB.
func oneLine(text string) string {
	const limit = 2000
	text = strings.Join(strings.FieldsFunc(text, func(r rune) bool { return unicode.IsSpace(r) || unicode.IsControl(r) }), " ")
	if len(text) > limit {
		text = text[:limit] + "..."
	}
	return strings.ToValidUTF8(text, "")
}
