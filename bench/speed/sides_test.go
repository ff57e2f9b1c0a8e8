package speed

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	"hivis/internal/model/catalogue"
	"hivis/internal/payload"
	"hivis/internal/testkit"
	"hivis/internal/testkit/testtriton"
)

// side is a pipeline that is running on a site.
type side struct {
	processes []*testkit.Process
	address   string
	// batches returns a model's batches so far, by size. It is nil for a side without models.
	batches func(model string) map[int]int
	// compliance is the mean of the cameras' so far, in points. It is nil for a side without reports.
	compliance func() float64
}

// starter starts a side on a site.
type starter func(*testing.B, *site) side

// modelKeys are those that docs/performance.md advises for a CPU. The peer's server takes larger batches, as is usual.
func modelKeys(b testing.TB, batch, crops int) string {
	// The input lacks the rows that a 16:9 picture would leave as padding.
	detector := fmt.Sprintf("model = %q\ninput_size = \"416x256\"", detectorPath(b))
	if *embedded {
		detector = fmt.Sprintf("model = %q", catalogue.Workers)
	}
	return fmt.Sprintf(`data_dir = %q
[detector]
%s
provider = "cpu"
threads = 1
instances = %d
max_batch_size = %d
[classifier]
provider = "cpu"
threads = 1
max_batch_size = %d
`, b.TempDir(), detector, min(runtime.NumCPU(), 32), batch, crops)
}

// cameraTable takes an empty detailURL for a camera with one stream.
func cameraTable(name, url, detailURL, otherKeys string) string {
	table := fmt.Sprintf("[[camera]]\nname = %q\nurl = %q\ndecoder = \"software\"\n", name, url)
	if detailURL != "" {
		table += fmt.Sprintf("detail_url = %q\nclip_url = %[1]q\n", detailURL)
	}
	return table + otherKeys + "\n"
}

// hivisSetup is what a run of hivis adds to the defaults.
type hivisSetup struct {
	program                    string // if it is not this checkout's
	classifierKeys, cameraKeys string
}

func startHivis(cameraKeys string) starter { return hivisSetup{cameraKeys: cameraKeys}.start }

func (h hivisSetup) start(b *testing.B, s *site) side {
	address := testkit.FreeAddress(b)
	settings := modelKeys(b, 1, 8) + h.classifierKeys + "\n"
	settings += fmt.Sprintf("[http]\nlisten = %q\n[mqtt]\nbroker = \"tcp://%s\"\n", address, s.broker)
	for _, c := range s.cameras {
		settings += cameraTable(c.name, c.url, c.detailURL, h.cameraKeys)
	}
	program := cmp.Or(h.program, testkit.Built(b, "bin/hivis"))
	daemon := testkit.Start(b, nil, program, "run", "-c", testkit.File(b, "hivis.toml", settings))
	daemon.AwaitPort(b, address)
	api, yesterday := "http://"+address+"/api/v1/", time.Now().AddDate(0, 0, -1).Format(time.DateOnly)
	batches := func(name string) map[int]int {
		var system payload.System
		getJSON(b, api+"system", &system)
		counts := map[int]int{}
		for _, model := range system.Models {
			for size, count := range model.Batches {
				if model.Name == name {
					counts[size] = int(count)
				}
			}
		}
		return counts
	}
	compliance := func() (points float64) {
		var report struct {
			Items []struct{ Compliance float64 }
		}
		getJSON(b, api+"report?by=total&from="+yesterday, &report)
		for _, camera := range report.Items {
			points += 100 * camera.Compliance / float64(len(report.Items))
		}
		return points
	}
	return side{[]*testkit.Process{daemon}, address, batches, compliance}
}

// startPeer serves hivis's own models, at the same input size.
func startPeer(b *testing.B, s *site) side {
	repository := filepath.Join(b.TempDir(), "models")
	address, grpc := testkit.FreeAddress(b), testkit.FreeAddress(b)
	file := testkit.File(b, "hivis.toml", modelKeys(b, 8, 32))
	export := exec.Command(testkit.Built(b, "bin/hivis"), "models", "export-triton", repository, "-c", file)
	if output, err := export.CombinedOutput(); err != nil {
		b.Fatalf("%v: %s", err, output)
	}
	server := testtriton.Start(b, repository, address, grpc)
	arguments := []string{testkit.Path("bench/speed/peer.py"), grpc, s.broker}
	for _, c := range s.cameras {
		arguments = append(arguments, c.name+"="+c.url)
	}
	environment := []string{
		"PYTHONPATH=" + testkit.Path(".tools/peer"), "OPENCV_FFMPEG_CAPTURE_OPTIONS=rtsp_transport;tcp",
		"OPENBLAS_NUM_THREADS=1",
	}
	client := testkit.Start(b, environment, testtriton.Python(b), arguments...)
	b.Cleanup(func() {
		if strings.Contains(client.Output(), "Traceback") {
			b.Error("the peer failed")
		}
	})
	return side{[]*testkit.Process{server, client}, address, func(model string) map[int]int {
		var stats struct {
			Models []struct {
				Batches []struct {
					Size  int                 `json:"batch_size"`
					Infer struct{ Count int } `json:"compute_infer"`
				} `json:"batch_stats"`
			} `json:"model_stats"`
		}
		getJSON(b, "http://"+address+"/v2/models/"+model+"/stats", &stats)
		counts := map[int]int{}
		for _, batch := range stats.Models[0].Batches {
			counts[batch.Size] = batch.Infer.Count
		}
		return counts
	}, nil}
}

// startFFmpeg decodes the streams, and does nothing with the pictures.
func startFFmpeg(b *testing.B, s *site) (floor side) {
	for _, c := range s.cameras {
		process := testkit.Start(b, nil, "ffmpeg", "-v", "error", "-nostdin", "-threads", "1",
			"-rtsp_transport", "tcp", "-i", c.url, "-f", "null", "-")
		floor.processes = append(floor.processes, process)
	}
	return floor
}

func getJSON(b *testing.B, url string, into any) {
	response, err := http.Get(url)
	if err != nil {
		b.Fatal(err)
	}
	defer response.Body.Close()
	if err := json.NewDecoder(response.Body).Decode(into); err != nil {
		b.Fatalf("%s: %v", url, err)
	}
}
