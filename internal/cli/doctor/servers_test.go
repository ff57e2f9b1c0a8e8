package doctor

import (
	"context"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"testing/fstest"
	"time"

	"github.com/bluenviron/gortsplib/v5/pkg/base"
	paho "github.com/eclipse/paho.mqtt.golang"

	"hivis/internal/auth"
	"hivis/internal/cli/finding"
	"hivis/internal/config"
	"hivis/internal/health"
	"hivis/internal/payload"
	"hivis/internal/secret"
	"hivis/internal/testkit"
	"hivis/internal/testkit/testbroker"
	"hivis/internal/testkit/testcam"
	"hivis/internal/testkit/testmodel"
	"hivis/publish/web"
)

// testSite is a configuration whose every address is the test's own.
type testSite struct {
	dataDir, page, broker, model string
	http, rest                   string // more of [http], and more tables
	token                        secret.Text
}

func newSite(t *testing.T) testSite {
	return testSite{
		dataDir: t.TempDir(), page: testkit.FreeAddress(t), broker: testkit.FreeAddress(t),
		model: testkit.File(t, "people.onnx", testmodel.People(-1, [5]float32{1, 1, 20, 60, 0.9}).Encode()),
	}
}

func camera(name, url string) string {
	withLogin := strings.Replace(url, "://", "://ann:hunter2@", 1)
	return fmt.Sprintf("[[camera]]\nname = %q\nurl = %q\ndecoder = 'software'\n", name, withLogin)
}

// startCamera returns the URL of a camera. Refuse may be nil.
func startCamera(t *testing.T, size string, refuse func(*base.Request) *base.Response) string {
	clip := testcam.Encode(t, testcam.Pattern(size)+testcam.H264)
	return testcam.Start(t, clip, testcam.Script{Refuse: refuse}).URL()
}

// examine runs the checks whose subjects match, and wants each pattern in what they print.
func (s testSite) examine(t *testing.T, subjects string, patterns ...string) {
	t.Helper()
	_, livePort, _ := net.SplitHostPort(testkit.FreeAddress(t))
	options := Options{Token: s.token, Path: testkit.File(t, "hivis.toml", fmt.Sprintf(
		"node = 'edge'\ndata_dir = %q\nonnxruntime = %q\n[http]\nlisten = %q\n%s\n"+
			"[live]\nport = %s\n[mqtt]\nbroker = 'tcp://ann:hunter2@%s'\n[detector]\nmodel = %q\n%s",
		s.dataDir, testkit.Library(t), s.page, s.http, livePort, s.broker, s.model, s.rest))}
	var chosen []check
	for _, c := range plan(t.Context(), testkit.Must(thisBox(options)), options) {
		if regexp.MustCompile("config|" + subjects).MatchString(c.subject) {
			chosen = append(chosen, c)
		}
	}
	var out strings.Builder
	err := report(t.Context(), &out, chosen)
	if text := out.String(); strings.Contains(text, "hunter2") || strings.Contains(text, "FAIL") != (err != nil) {
		t.Errorf("it returns %v, and prints:\n%s", err, text)
	}
	for _, pattern := range patterns {
		if !regexp.MustCompile(pattern).MatchString(out.String()) {
			t.Errorf("no %s in:\n%s", pattern, &out)
		}
	}
}

func TestASoundSiteIsLeftAsItWas(t *testing.T) {
	s := newSite(t)
	s.model = "workers"
	s.rest = camera("gate", startCamera(t, "320x180", nil))
	testbroker.Mosquitto(t, s.broker, "")
	var evicted atomic.Bool
	sameID := testbroker.Subscribe(t, "tcp://"+s.broker, func(o *paho.ClientOptions) {
		o.SetClientID("hivis-edge").SetConnectionLostHandler(func(paho.Client, error) { evicted.Store(true) })
	})
	s.examine(t, "daemon|ports|access|broker|detector|camera",
		`ok +daemon +it is not running`,
		`ok +ports .*http.listen\nok +ports .*live.port`,
		`ok +broker .*takes the login`,
		`ok +detector +workers .*\d+x\d+.* on cpu`,
		`ok +camera gate +320x180 H.264`,
		`fix: Use a larger stream`,
		`0 failed`)
	left := testkit.Must(os.ReadDir(s.dataDir))
	published := sameID.All("hivis/edge/status")
	if len(left) > 0 || evicted.Load() || len(published) > 0 {
		t.Errorf("it left %v, evicted the daemon's id: %v, and published %v", left, evicted.Load(), published)
	}
}

func TestABrokenSite(t *testing.T) {
	s := newSite(t)
	var logins atomic.Int64
	recorder := startCamera(t, "64x64", func(r *base.Request) *base.Response {
		if r.Header["Authorization"] != nil {
			logins.Add(1)
		}
		challenge := base.Header{"WWW-Authenticate": {`Basic realm="nvr"`}}
		return &base.Response{StatusCode: base.StatusUnauthorized, Header: challenge}
	})
	s.rest = camera("one", recorder)
	s.examine(t, "camera", `FAIL +camera one +wrong password`)
	forOne := logins.Swap(0)

	taken := httptest.NewServer(http.NotFoundHandler())
	defer taken.Close()
	testbroker.Mosquitto(t, s.broker, "allow_anonymous false")
	s.page = taken.Listener.Addr().String()
	s.http = "always_login = true"
	s.model = testkit.File(t, "people.onnx", "<html>")
	s.rest += camera("two", recorder) + camera("three", recorder) +
		strings.Replace(camera("down", "rtsp://"+testkit.FreeAddress(t)+"/"), "ann", "bob", 1)
	s.examine(t, "ports|access|broker|detector|camera",
		`FAIL +ports +tcp \S+ is taken`,
		`FAIL +access .*no user\n +fix: hivis user add`,
		`FAIL +broker .*refused the login`,
		`FAIL +detector .*web page`,
		`skip +camera .*could lock`,
		`FAIL +camera down .*refused the connection`)
	if forOne == 0 || logins.Load() != forOne {
		t.Errorf("three cameras cost %d bad logins, and one %d", logins.Load(), forOne)
	}
}

func TestADetectorThatFindsNobodyIsWarnedOf(t *testing.T) {
	newSite(t).examine(t, "detector", `warn +detector +people.onnx: it may be misread .* 0 of the 4 people`, `0 failed`)
}

func TestNothingIsDownloaded(t *testing.T) {
	hub := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {
		t.Error("the hub was asked")
	}))
	defer hub.Close()
	t.Setenv("HF_ENDPOINT", hub.URL)
	s := newSite(t)
	s.model = "yolox-s"
	_ = os.MkdirAll(filepath.Join(s.dataDir, "models/yolox-s"), 0o755)
	_ = os.WriteFile(filepath.Join(s.dataDir, "models/yolox-s/model.onnx"), []byte("cut short"), 0o644)
	s.examine(t, "detector|classifier", `warn +detector +yolox-s is not in`, `ok +classifier +vests`)
}

type backend struct {
	web.Backend
	broker string
}

func (backend) Cameras() []payload.Camera {
	return []payload.Camera{
		{Name: "gate", Online: true, Codec: "h264", Width: 640, Height: 360, SizeAdvice: "Zoom in."},
		{Name: "yard", Error: "it does not answer"},
		{Name: "dock", Online: true, Error: "the stream has ended"}, // its detail stream stands in
	}
}

func (d backend) System() payload.System {
	overloaded := health.Fault{Code: health.Overloaded, Subject: "gate", Text: "frames are dropped"}
	return payload.System{
		Broker:          d.broker,
		BrokerConnected: true,
		Models:          []payload.Model{{Name: "detector", Model: "people.onnx", Provider: "tensorrt"}},
		Health:          health.Report{Status: "degraded", Faults: []health.Fault{overloaded}},
	}
}

func TestARunningDaemonIsAskedAndNotDisturbed(t *testing.T) {
	s, pair := newSite(t), testkit.NewCertificate(t)
	gate := startCamera(t, "64x64", func(*base.Request) *base.Response {
		t.Error("the daemon's camera was sent a request")
		return nil
	})
	unplugged := "rtsp://" + testkit.FreeAddress(t) + "/"
	s.rest = camera("gate", gate) + camera("yard", unplugged) + camera("dock", unplugged+"dock")
	s.http = fmt.Sprintf("always_login = true\ncert_file = %q\nkey_file = %q", pair.CertFile, pair.KeyFile)
	listener := testkit.Must(net.Listen("tcp", s.page))
	testkit.Go(t, func(ctx context.Context) error {
		return web.NewServer(web.Options{
			Backend:     backend{broker: s.broker},
			WHEP:        http.NotFoundHandler(),
			Metrics:     http.NotFoundHandler(),
			Keeper:      auth.NewStore(s.dataDir),
			Login:       true,
			Certificate: testkit.Must(web.LoadCertificate(pair.CertFile, pair.KeyFile)),
			Report:      func(string, error) {},
			Log:         slog.New(slog.DiscardHandler),
		}).Serve(ctx, listener)
	})
	s.examine(t, "ports", `FAIL +ports +another hivis`)

	lock := testkit.Must(os.Open(s.dataDir))
	defer lock.Close()
	if err := syscall.Flock(int(lock.Fd()), syscall.LOCK_EX); err != nil {
		t.Fatal(err)
	}
	s.examine(t, "daemon|ports|camera",
		`warn +daemon .*after a login\n.*HIVIS_TOKEN`,
		`skip +ports`,
		`skip +camera gate .* answers`,
		`FAIL +camera yard .*refused`)

	_ = auth.Edit(s.dataDir, func(a *auth.Accounts) error {
		s.token = secret.Text(testkit.Must(a.AddToken("doctor", auth.Viewer)))
		return nil
	})
	s.examine(t, "daemon|access|broker|detector|camera",
		`warn +daemon +gate: frames are dropped`,
		`ok +access .*tokens: 1\nwarn +access .*certificate`,
		`ok +broker +the daemon is connected`,
		`ok +detector .*on tensorrt`,
		`ok +camera gate +the daemon gets 640x360`,
		`warn +camera gate +its people are too small\s+.*Zoom in`,
		`FAIL +camera yard .*it does not answer`,
		`FAIL +camera dock .*the stream has ended`)
}

func TestPortsAndCertificatesThatCannotWork(t *testing.T) {
	d := fakeDoctor(fstest.MapFS{"proc/sys/net/ipv4/ip_unprivileged_port_start": file("1024\n")})
	pair := testkit.NewCertificate(t)
	privileged := testkit.Must(config.ListenAddress("127.0.0.1:443"))
	expect(t, finding.List{d.checkPort("http.listen", privileged, "tcp")}, `^FAIL hivis may not listen on port 443`)
	d.config.HTTP.CertFile, d.config.HTTP.KeyFile = pair.CertFile, pair.KeyFile
	d.now = func() time.Time { return time.Now().Add(48 * time.Hour) }
	expect(t, d.checkAccess(), `\nFAIL the certificate's last day`)
}
