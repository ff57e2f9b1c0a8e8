package daemon

import (
	"context"
	"log/slog"
	"net"
	"os"
	"path/filepath"
	"testing"
	"testing/synctest"
	"time"

	"hivis/internal/health"
	"hivis/internal/testkit"
)

func TestTheWatchdogIsFedOnlyWhileThePipelineGetsOn(t *testing.T) {
	folder := testkit.Must(os.MkdirTemp("", "notify")) // a socket's path must be short
	t.Cleanup(func() { _ = os.RemoveAll(folder) })
	socket := testkit.Must(net.ListenPacket("unixgram", filepath.Join(folder, "socket")))
	defer socket.Close()
	t.Setenv("NOTIFY_SOCKET", socket.LocalAddr().String())
	t.Setenv("WATCHDOG_USEC", "60000000")
	t.Setenv("WATCHDOG_PID", "")
	// fed reads up to a message of its own, so that it need not wait to know that nothing came.
	fed := func() (pinged bool) {
		notify("END")
		for buffer := make([]byte, 64); ; {
			size, _, _ := socket.ReadFrom(buffer)
			if string(buffer[:size]) != "WATCHDOG=1" {
				return pinged
			}
			pinged = true
		}
	}

	const watched = 10 * time.Minute
	for name, c := range map[string]struct {
		after   func(time.Duration) pulse
		lastFed time.Duration
	}{
		"cameras that are offline, asleep or absent": {func(time.Duration) pulse { return pulse{} }, watched},
		"a slow model": {func(d time.Duration) pulse {
			return pulse{busyFor: d % (2 * time.Minute), batches: uint64(d / (20 * time.Second))}
		}, watched},
		"a Triton server that never answers": {func(d time.Duration) pulse {
			return pulse{busyFor: d, failures: uint64(d / (100 * time.Second)), timeout: 100 * time.Second}
		}, watched},
		"a hung model":                  {func(d time.Duration) pulse { return pulse{busyFor: d} }, 25 * time.Second},
		"one hung camera beside others": {func(d time.Duration) pulse { return pulse{busyFor: d, batches: uint64(d)} }, 325 * time.Second},
		"a stall that passes":           {func(d time.Duration) pulse { return pulse{busyFor: d % (45 * time.Second)} }, watched},
	} {
		synctest.Test(t, func(t *testing.T) {
			started, faults := time.Now(), health.NewList(slog.New(slog.DiscardHandler))
			testkit.Go(t, func(ctx context.Context) error {
				return feedWatchdog(ctx, func() pulse { return c.after(time.Since(started)) }, faults)
			})
			var lastFed time.Duration
			for time.Since(started) < watched {
				time.Sleep(5 * time.Second)
				if synctest.Wait(); fed() {
					if time.Since(started)-lastFed > time.Minute {
						t.Errorf("%s: it went hungry after %v", name, lastFed)
					}
					lastFed = time.Since(started)
				}
			}
			if report, _ := faults.Report(); lastFed != c.lastFed || (report.Status == "ok") != (lastFed == watched) {
				t.Errorf("%s: last fed after %v, with %+v", name, lastFed, report)
			}
		})
	}
}
