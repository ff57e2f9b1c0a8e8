package e2e

import (
	"net"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"hivis/internal/testkit"
	"hivis/internal/testkit/testbroker"
)

func TestUnderSystemdWithTheBrokerDown(t *testing.T) {
	folder := testkit.Must(os.MkdirTemp("", "notify")) // a socket's path must be short
	t.Cleanup(func() { _ = os.RemoveAll(folder) })
	socket := testkit.Must(net.ListenPacket("unixgram", filepath.Join(folder, "socket")))
	defer socket.Close()
	await := func(prefix string) {
		t.Helper()
		_ = socket.SetDeadline(time.Now().Add(testkit.Patience))
		for buffer := make([]byte, 4096); ; {
			size, _, err := socket.ReadFrom(buffer)
			if err != nil {
				t.Fatalf("no %s: %v", prefix, err)
			}
			if strings.HasPrefix(string(buffer[:size]), prefix) {
				return
			}
		}
	}

	broker := testkit.FreeAddress(t)
	daemon := startDaemon(t, []string{"NOTIFY_SOCKET=" + socket.LocalAddr().String()},
		"[mqtt]\nbroker = 'tcp://"+broker+"'\n"+cameraTable("yard", testkit.Footage(t)))
	await("EXTEND_TIMEOUT_USEC=")
	await("READY=1")
	testkit.Eventually(t, "people to be seen with no broker", func() bool { return daemon.cameras(t)["yard"].People > 0 })
	if _, report := daemon.request(t, "GET", "/healthz", nil); !strings.Contains(report, "broker_offline") {
		t.Errorf("health: %s", report)
	}

	testbroker.Mosquitto(t, broker, "")
	await("STATUS=ok")
	subscriber := testbroker.Subscribe(t, "tcp://"+broker)
	subscriber.Await(t, "hivis/edge/status", "online")
	daemon.Stop(t, syscall.SIGKILL)
	subscriber.Await(t, "hivis/edge/status", "offline") // the last will
}

func TestDemoPrintsWhereToWatchAndSubscribe(t *testing.T) {
	demo := testkit.Start(t, []string{"XDG_DATA_HOME=" + t.TempDir()}, testkit.Built(t, "bin/hivis"),
		"demo", "--model", testkit.Shared(t, "models/yolox_nano.onnx"))
	var printed []string
	testkit.Eventually(t, "the addresses", func() bool {
		printed = regexp.MustCompile(`Watch: +(http://127.0.0.1:\d+/)\s+Subscribe: +mosquitto_sub -h (\S+) -p (\d+)`).FindStringSubmatch(demo.Output())
		return printed != nil
	})
	node := (&hivis{Process: demo, url: strings.TrimSuffix(printed[1], "/")}).system(t).Node
	testbroker.Subscribe(t, "tcp://"+printed[2]+":"+printed[3]).Await(t, "hivis/"+node+"/vtest/detections", `"vest":"no_vest"`)
	page := openBrowser(t, printed[1])
	page.awaitTile(t, "vtest", playing)
	page.screenshot(t, "demo")

	t.Run("boxes are placed between and beyond analysed frames, across the timestamps' wrap", func(t *testing.T) {
		got := evaluate[string](t, page, `
			const history = new (await import("./page/overlay.js")).History();
			const result = (rtp, x) => ({rtp, people: [{track: 1, box: [x, 0, x + 10, 20], velocity: [50, 0]}]});
			history.add(result(2 ** 32 - 9000, 100));
			history.add(result(9000, 140));
			return [2 ** 32 - 18000, 2 ** 32 - 9000, 0, 9000, 27000, 189000, 900000].map((rtp) => history.at(rtp)?.people[0].box[0] ?? "none").join();`)
		if want := "none,100,120,140,150,190,none"; got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	})
	_ = syscall.Kill(demo.PID(), syscall.SIGTERM) // two at once, as timeout(1) sends, are one
	if status := demo.Stop(t, os.Interrupt); status != 0 {
		t.Errorf("exit status %d", status)
	}
}
