package e2e

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"

	"hivis/internal/testkit"
	"hivis/internal/testkit/testbroker"
)

// fakeSystemd is systemd's end of the notify socket.
type fakeSystemd struct {
	variable string

	mu       sync.Mutex
	messages []string
}

func newFakeSystemd(t *testing.T) *fakeSystemd {
	folder := testkit.Must(os.MkdirTemp("", "notify")) // a socket's path must be short
	t.Cleanup(func() { _ = os.RemoveAll(folder) })
	socket := testkit.Must(net.ListenPacket("unixgram", filepath.Join(folder, "socket")))
	m := &fakeSystemd{variable: "NOTIFY_SOCKET=" + socket.LocalAddr().String()}
	testkit.Go(t, func(ctx context.Context) error {
		context.AfterFunc(ctx, func() { socket.Close() })
		for buffer := make([]byte, 4096); ctx.Err() == nil; {
			size, _, _ := socket.ReadFrom(buffer)
			m.mu.Lock()
			m.messages = append(m.messages, string(buffer[:size]))
			m.mu.Unlock()
		}
		return nil
	})
	return m
}

// await waits for a message, and forgets it and those before it.
func (m *fakeSystemd) await(t *testing.T, pattern string) {
	t.Helper()
	wanted := regexp.MustCompile(pattern)
	testkit.Eventually(t, pattern, func() bool {
		m.mu.Lock()
		defer m.mu.Unlock()
		i := slices.IndexFunc(m.messages, wanted.MatchString)
		m.messages = m.messages[i+1:]
		return i >= 0
	})
}

// bareConfig has no detector and no camera. The tables given follow it.
func bareConfig(t *testing.T, address, tables string) string {
	text := fmt.Sprintf("data_dir = %q\n[http]\nlisten = %q\n", t.TempDir(), address)
	text += fmt.Sprintf("[mqtt]\nlisten = %q\n", testkit.FreeAddress(t))
	return testkit.File(t, "hivis.toml", text+tables)
}

func TestASignalWhileTheModelsLoadIsAReload(t *testing.T) {
	t.Parallel()
	systemd, address := newFakeSystemd(t), testkit.FreeAddress(t)
	file := bareConfig(t, address, "[detector]\nmodel = 'http://"+testkit.FreeAddress(t)+"/v2/models/people'\n#more")
	daemon := launch(t, []string{systemd.variable, "WATCHDOG_USEC=400000"}, file, address)
	systemd.await(t, "^READY=1")
	systemd.await(t, "^WATCHDOG=1$") // a Triton server that is down is no reason to restart
	daemon.reload(t, "#more", cameraTable("gate", "rtsp://"+testkit.FreeAddress(t)))
	if _, added := daemon.cameras(t)["gate"]; !added || daemon.Stop(t, syscall.SIGTERM) != 0 {
		t.Error("the camera is missing, or the stop failed")
	}
	systemd.await(t, "^STOPPING=1$")
}

func TestTheServiceWaitsForADownloadThatFailsAndATerminalIsToldAtOnce(t *testing.T) {
	t.Parallel()
	var tries atomic.Int64
	hub := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		tries.Add(1)
		w.WriteHeader(http.StatusBadGateway)
	}))
	t.Cleanup(hub.Close)
	address := testkit.FreeAddress(t)
	file := bareConfig(t, address, "[detector]\nmodel = 'yolox-s'\n")
	start := func(notify string) *hivis {
		return launch(t, []string{notify, "HF_ENDPOINT=" + hub.URL}, file, address)
	}
	if byHand := start("NOTIFY_SOCKET="); byHand.Wait(t) != 1 || !strings.Contains(byHand.Output(), "hivis models pull") {
		t.Error("in a terminal, it must exit and say what to do")
	}

	systemd := newFakeSystemd(t)
	service := start(systemd.variable)
	systemd.await(t, "^READY=1$")
	testkit.Eventually(t, "the service's second try", func() bool { return tries.Load() >= 3 })
	status, report := service.request(t, "GET", "/healthz", nil)
	if status != http.StatusServiceUnavailable || !strings.Contains(report, "hivis models pull") {
		t.Errorf("health: %d %s", status, report)
	}
	if status := service.Stop(t, syscall.SIGTERM); status != 0 {
		t.Errorf("it exits with %d", status)
	}
}

func TestUnderSystemdWithTheBrokerDown(t *testing.T) {
	t.Parallel()
	systemd := newFakeSystemd(t)
	credentials := filepath.Dir(testkit.File(t, "gate-password", "hunter2\n"))
	broker := testkit.FreeAddress(t)
	environment := []string{systemd.variable, "WATCHDOG_USEC=400000", "CREDENTIALS_DIRECTORY=" + credentials}
	gate := cameraTable("gate", "rtsp://"+testkit.FreeAddress(t)) + "username = 'admin'\npassword_file = 'gate-password'\n"
	tables := "[mqtt]\nbroker = 'tcp://" + broker + "'\n" + cameraTable("yard", testkit.Footage(t)) + gate
	daemon := startDaemon(t, environment, tables)
	systemd.await(t, "^EXTEND_TIMEOUT_USEC=")
	systemd.await(t, "^READY=1$")
	testkit.Eventually(t, "people to be seen with no broker", func() bool { return daemon.cameras(t)["yard"].People > 0 })
	if _, report := daemon.request(t, "GET", "/healthz", nil); !strings.Contains(report, "broker_offline") {
		t.Errorf("health: %s", report)
	}

	systemd.await(t, "^WATCHDOG=1$")

	for _, edit := range [][]string{{"name = \"gate\"", "nam = \"gate\""}, {"nam = ", "name = "}} {
		daemon.reload(t, edit...)
		systemd.await(t, `^RELOADING=1\nMONOTONIC_USEC=\d+\n$`)
		systemd.await(t, "^READY=1\nSTATUS=degraded")
	}
	testbroker.Mosquitto(t, broker, "")
	systemd.await(t, "^STATUS=degraded: gate: ") // the broker's fault would come first
	subscriber := testbroker.Subscribe(t, "tcp://"+broker)
	subscriber.Await(t, "hivis/edge/status", "online")
	daemon.Stop(t, syscall.SIGKILL)
	subscriber.Await(t, "hivis/edge/status", "offline") // the last will
}

func TestADemoWithASitesConfigurationSwitchesNoneOfItsOutputs(t *testing.T) {
	relay := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		t.Errorf("the demo has asked for %s", r.URL)
	}))
	defer relay.Close()
	site := testkit.File(t, "hivis.toml", fmt.Sprintf(`data_dir = %q
[[output]]
name = "horn"
follow = ["vtest"]
on_url = "%s/on"
off_url = "%[2]s/off"
`, t.TempDir(), relay.URL))
	demo := testkit.Start(t, nil, testkit.Built(t, "bin/hivis"), "demo", "-c", site, "--listen", testkit.FreeAddress(t))
	testkit.Eventually(t, "the first frame", func() bool { return strings.Contains(demo.Output(), "camera sends") })
	demo.Stop(t, os.Interrupt)
}

func TestDemoPrintsWhereToWatchAndSubscribe(t *testing.T) {
	demo := testkit.Start(t, []string{"XDG_DATA_HOME=" + t.TempDir()}, testkit.Built(t, "bin/hivis"), "demo")
	addresses := regexp.MustCompile(`Watch: +(http://127.0.0.1:\d+/)\s+Subscribe: +mosquitto_sub -h (\S+) -p (\d+)`)
	var printed []string
	testkit.Eventually(t, "the addresses", func() bool {
		printed = addresses.FindStringSubmatch(demo.Output())
		return printed != nil
	})
	node := (&hivis{Process: demo, url: strings.TrimSuffix(printed[1], "/")}).system(t).Node
	subscriber := testbroker.Subscribe(t, "tcp://"+printed[2]+":"+printed[3])
	subscriber.Await(t, "hivis/"+node+"/vtest/detections", `"vest":"no_vest"`)
	page := openBrowser(t, printed[1])
	page.awaitTile(t, "vtest", playing)
	page.screenshot(t, "demo")

	t.Run("boxes are placed between and beyond analysed frames, across the timestamps' wrap", func(t *testing.T) {
		got := evaluate[string](t, page, `
			const history = new (await import("./page/overlay.js")).History();
			const result = (rtp, x) => ({rtp, people: [{track: 1, box: [x, 0, x + 10, 20], velocity: [50, 0]}]});
			history.add(result(2 ** 32 - 9000, 100));
			history.add(result(9000, 140));
			const times = [2 ** 32 - 18000, 2 ** 32 - 9000, 0, 9000, 27000, 189000, 900000];
			return times.map((rtp) => history.at(rtp)?.people[0].box[0] ?? "none").join();`)
		if want := "none,100,120,140,150,190,none"; got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	})
	_ = syscall.Kill(demo.PID(), syscall.SIGTERM) // two signals at once, as timeout(1) sends, count as one
	if status := demo.Stop(t, os.Interrupt); status != 0 {
		t.Errorf("exit status %d", status)
	}
}

func TestTheManualsDropInRunsAHubAsTheService(t *testing.T) {
	t.Parallel()
	manual := string(testkit.Must(os.ReadFile(testkit.Path("docs/hub.md"))))
	command := regexp.MustCompile(`(?m)^ExecStart=\nExecStart=/bin/sh -c '(.*)'$`).FindStringSubmatch(manual)
	if command == nil {
		t.Fatal("docs/hub.md has no drop-in")
	}
	systemd, file := newFakeSystemd(t), bareConfig(t, testkit.FreeAddress(t), "")
	path := "PATH=" + filepath.Dir(testkit.Built(t, "bin/hivis"))
	hub := testkit.Start(t, []string{systemd.variable, "WATCHDOG_USEC=400000", path},
		"/bin/sh", "-c", strings.Replace(command[1], "/etc/hivis/hivis.toml", file, 1))
	systemd.await(t, "^READY=1")
	systemd.await(t, "^WATCHDOG=1$")
	if status := hub.Stop(t, syscall.SIGTERM); status != 0 { // the signal must reach hivis, and not a shell
		t.Errorf("it exits with %d", status)
	}
	systemd.await(t, "^STOPPING=1$")
}
