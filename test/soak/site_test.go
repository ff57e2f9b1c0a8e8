//go:build soak

package soak

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"hivis/internal/health"
	"hivis/internal/payload"
	"hivis/internal/testkit"
)

const cameraCount = 8

// site is the daemon and everything around it.
type site struct {
	t   *testing.T
	ctx context.Context // ends if the daemon does

	daemon     *testkit.Process
	page, file string
	model      string
	client     *http.Client
	cameras    []*lossyCamera
	broker     *broker
	subscriber *subscriber
	disk       *disk
	watchdog   *watchdog

	revision  int // of the configuration
	exercised counters
}

func cameraName(i int) string { return "cam" + strconv.Itoa(i) }

func newSite(t *testing.T) *site {
	s := &site{
		t: t, page: testkit.FreeAddress(t), file: filepath.Join(t.TempDir(), "hivis.toml"),
		model:     testkit.Shared(t, "models/yolox_nano.onnx"),
		client:    &http.Client{Timeout: testkit.Patience, Transport: &http.Transport{DisableKeepAlives: true}},
		exercised: counters{counts: map[string]int{}},
		broker:    newBroker(t), disk: newDisk(t), watchdog: newWatchdog(t),
	}
	s.subscriber = subscribe(t, s.broker.address)
	s.startCameras()
	if err := os.WriteFile(s.file, []byte(s.configuration(cameraCount)), 0o600); err != nil {
		t.Fatal(err)
	}
	command := s.disk.wrap(testkit.Built(t, "bin/hivis"), "run", "-c", s.file)
	s.daemon = testkit.Start(t, slices.Concat(unitEnvironment(), s.watchdog.environment), command[0], command[1:]...)
	ctx, cancel := context.WithCancelCause(t.Context())
	s.ctx = ctx
	go func() {
		<-s.daemon.Exited()
		cancel(errors.New("the daemon has crashed"))
	}()
	if _, err := s.measureAtRest(); err != nil {
		t.Fatal(err)
	}
	return s
}

// unitEnvironment returns the variables that the unit sets, except those that name folders.
func unitEnvironment() (variables []string) {
	for line := range strings.Lines(string(testkit.Must(os.ReadFile(testkit.Path("systemd/hivis.service"))))) {
		if set, found := strings.CutPrefix(line, "Environment="); found && !strings.Contains(set, "/") {
			variables = append(variables, strings.Fields(set)...)
		}
	}
	return variables
}

// configuration differs from one revision to the next in two cameras, a zone, and the broker's client id. It has
// evidence that is copied, masked and transcoded, in a store so small that retention is always at work.
func (s *site) configuration(cameras int) string {
	text := fmt.Sprintf(`node = 'soak'
data_dir = %q
http.listen = %q
store.max_mb = 24
evidence = {before = '1s', after = '1s', max_clip = '4s'}
mqtt = {broker = 'tcp://%s', client_id = 'soak-%d', home_assistant = true}
detector = {model = %q, provider = 'cpu', threads = 1, input_size = '256x192'}
classifier = {provider = 'cpu', threads = 1}
`, s.disk.folder, s.page, s.broker.address, s.revision/3, s.model)
	for i, camera := range s.cameras[:cameras] {
		url := camera.URL()
		if i == restarted {
			url += strconv.Itoa(s.revision)
		}
		text += fmt.Sprintf("[[camera]]\nname = %q\nurl = %q\n", s.nameOf(i), url)
		fps := 1
		if i == coasting {
			fps = 5
		}
		text += fmt.Sprintf("fps = %d\nadaptive = %t\n", fps, i%2 == 1)
		text += "dwell = '4s'\ncooldown = '5s'\noffline_after = '2s'\n"
		switch i {
		case 0:
			text += "masks = [[[0, 0.8], [0.3, 0.8], [0.3, 1], [0, 1]]]\n"
		case 1:
			text += "[[camera.zone]]\nname = 'road'\nrule = 'keep_out'\n"
			text += fmt.Sprintf("polygon = [[0.%d, 0], [1, 0], [1, 1], [0.5, 1]]\n", 3+s.revision%3)
		case 3:
			text += "transport = 'udp'\n"
		case coasting:
			text += fmt.Sprintf("detail_url = %q\nclip_url = %[1]q\n", url+"main")
		}
	}
	return text
}

// coasting is the position of an adaptive camera with two streams, and with a rate at which it can leave frames out.
const coasting = 5

// Each reload restarts the camera at one of these positions, and replaces the other. It leaves the rest alone.
const (
	restarted = cameraCount - 2
	replaced  = cameraCount - 1
)

func (s *site) nameOf(i int) string {
	if i == replaced {
		return "new" + strconv.Itoa(s.revision)
	}
	return cameraName(i)
}

func (s *site) reload(text string) error {
	return errors.Join(os.WriteFile(s.file, []byte(text), 0o600), syscall.Kill(s.daemon.PID(), syscall.SIGHUP))
}

func (s *site) request(method, path, contentType, body string) (status int, header http.Header, answer string) {
	request := testkit.Must(http.NewRequestWithContext(s.ctx, method, "http://"+s.page+path, strings.NewReader(body)))
	request.Header.Set("Content-Type", contentType)
	response, err := s.client.Do(request)
	if err != nil {
		return 0, nil, err.Error()
	}
	defer response.Body.Close()
	data, _ := io.ReadAll(response.Body)
	return response.StatusCode, response.Header, string(data)
}

func (s *site) get(path string, into any) bool {
	status, _, answer := s.request("GET", path, "", "")
	return status == http.StatusOK && json.Unmarshal([]byte(answer), into) == nil
}

// has reports whether health lists the fault. An empty subject stands for any.
func (s *site) has(code health.Code, subject string) bool {
	var report health.Report
	return s.get("/healthz", &report) && slices.ContainsFunc(report.Faults, func(f health.Fault) bool {
		return f.Code == code && (subject == "" || f.Subject == subject)
	})
}

func (s *site) cameraStates() map[string]payload.Camera {
	var list struct{ Items []payload.Camera }
	s.get("/api/v1/cameras", &list)
	byName := map[string]payload.Camera{}
	for _, camera := range list.Items {
		byName[camera.Name] = camera
	}
	return byName
}

// metrics sums each metric over its labels.
func (s *site) metrics() map[string]float64 {
	_, _, text := s.request("GET", "/metrics", "", "")
	sums := map[string]float64{}
	for line := range strings.Lines(text) {
		if fields := strings.Fields(line); len(fields) >= 2 && fields[0] != "#" {
			name, _, _ := strings.Cut(fields[0], "{")
			value, _ := strconv.ParseFloat(fields[len(fields)-1], 64)
			sums[name] += value
		}
	}
	return sums
}

// finish takes the cameras away, so that every incident ends, and returns the stored ones, oldest first.
func (s *site) finish() (stored []payload.Incident, err error) {
	if err := s.reload(s.configuration(0)); err != nil {
		return nil, err
	}
	if err := await(s.ctx, "the incidents to end, and the outbox to empty", func() bool {
		var cameras, open struct{ Items []any }
		return s.get("/api/v1/cameras", &cameras) && s.get("/api/v1/incidents?open=true", &open) &&
			len(cameras.Items)+len(open.Items) == 0 && s.metrics()["hivis_outbox_messages"] == 0
	}); err != nil {
		return nil, err
	}
	cursor := ""
	for {
		var page struct {
			Items []payload.Incident
			Next  string
		}
		if !s.get("/api/v1/incidents?limit=500"+cursor, &page) {
			return nil, errors.New("the incidents cannot be listed")
		}
		stored = append(stored, page.Items...)
		cursor = "&cursor=" + page.Next
		if page.Next == "" {
			slices.Reverse(stored)
			return stored, s.subscriber.catchUp(s.ctx)
		}
	}
}
