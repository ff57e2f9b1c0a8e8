package speed

import (
	"encoding/json"
	"fmt"
	"math"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/bluenviron/gortsplib/v5/pkg/base"
	paho "github.com/eclipse/paho.mqtt.golang"
	"github.com/pion/rtp"

	"hivis/internal/payload"
	"hivis/internal/testkit"
	"hivis/internal/testkit/testbroker"
	"hivis/internal/testkit/testcam"
	"hivis/vision"
)

const streamFPS, analysedFPS, picturesInGOP = 25, 5, 50

// site is the cameras and the broker that one side is measured on.
type site struct {
	broker  string
	cameras []*camera
}

// camera notes when it sent each picture, and the results for it.
type camera struct {
	name, url         string
	detailURL         string // empty if it has one stream
	first, clipLength int    // the clip's picture that it starts at, and how many the clip has

	mu      sync.Mutex
	sent    []time.Time
	results []result
	alerts  []alert
}

// streams names the clips that a site's cameras play.
type streams struct{ url, detail string }

// result is one detections message.
type result struct {
	picture int // of the clip
	sent    time.Time
	delay   time.Duration
	people  []vision.Box
}

// newSite spreads the cameras over the clip, and their keyframes over the GOP, as on a real site.
func newSite(b *testing.B, clips streams, count int) *site {
	s := &site{broker: testkit.FreeAddress(b)}
	testbroker.Mosquitto(b, s.broker, "")
	load := func(name string) *testcam.Clip { return testcam.Encode(b, "-i "+clipPath(name)+" -c copy") }
	clip := load(clips.url)
	var detail *testcam.Clip
	if clips.detail != "" {
		detail = load(clips.detail)
	}
	byName := map[string]*camera{}
	for i := range count {
		c := &camera{name: fmt.Sprint("camera", i), clipLength: len(clip.Packets)}
		c.first = i * c.clipLength / count / picturesInGOP * picturesInGOP
		delayPlay := func(request *base.Request) *base.Response {
			if request.Method == base.Play {
				time.Sleep(time.Duration(i) * 1970 * time.Millisecond / time.Duration(count))
			}
			return nil
		}
		script := testcam.Script{FirstPicture: c.first, Mangle: c.noteSent, Refuse: delayPlay}
		c.url = testcam.Start(b, clip, script).URL()
		if detail != nil {
			c.detailURL = testcam.Start(b, detail, testcam.Script{FirstPicture: c.first, Refuse: delayPlay}).URL()
		}
		s.cameras = append(s.cameras, c)
		byName[c.name] = c
	}
	subscriber := paho.NewClient(paho.NewClientOptions().AddBroker("tcp://" + s.broker))
	subscriber.Connect().Wait()
	b.Cleanup(func() { subscriber.Disconnect(0) })
	topics := map[string]byte{"hivis/+/+/detections": 0, "hivis/+/+/incident": 0}
	token := subscriber.SubscribeMultiple(topics, func(_ paho.Client, m paho.Message) {
		if levels := strings.Split(m.Topic(), "/"); levels[3] == "incident" {
			byName[levels[2]].noteIncident(b, m.Payload())
		} else {
			byName[levels[2]].noteResult(b, m.Payload())
		}
	})
	if token.Wait() && token.Error() != nil {
		b.Fatal(token.Error())
	}
	return s
}

func (c *camera) noteSent(_ int, packet *rtp.Packet) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	if packet.Marker {
		c.sent = append(c.sent, time.Now())
	}
	return true
}

func (c *camera) noteResult(b *testing.B, message []byte) {
	now := time.Now()
	var detections struct {
		PTS    float64
		People []struct{ Box [4]float32 }
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	err := json.Unmarshal(message, &detections)
	index := int(math.Round(detections.PTS * streamFPS))
	if err != nil || index >= len(c.sent) {
		b.Errorf("%s: a result for no picture that was sent: %s", c.name, message)
		return
	}
	r := result{picture: (c.first + index) % c.clipLength, sent: c.sent[index], delay: now.Sub(c.sent[index])}
	for _, p := range detections.People {
		r.people = append(r.people, vision.Box{X1: p.Box[0], Y1: p.Box[1], X2: p.Box[2], Y2: p.Box[3]})
	}
	c.results = append(c.results, r)
}

func (c *camera) noteIncident(b *testing.B, message []byte) {
	var i payload.Incident
	if err := json.Unmarshal(message, &i); err != nil {
		b.Errorf("%s: %v: %s", c.name, err, message)
	}
	if i.Event != payload.Started || i.Box == nil {
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.alerts = append(c.alerts, alertOf(time.Since(c.sent[0]), *i.Box, i.Height))
}

// alerts returns all so far, by camera.
func (s *site) alerts() (all [][]alert) {
	for _, c := range s.cameras {
		c.mu.Lock()
		all = append(all, slices.Clone(c.alerts))
		c.mu.Unlock()
	}
	return all
}

// take returns the results since the last call, by camera.
func (s *site) take() (all [][]result) {
	for _, c := range s.cameras {
		c.mu.Lock()
		all = append(all, c.results)
		c.results = nil
		c.mu.Unlock()
	}
	return all
}

func (s *site) awaitVideo(b *testing.B) {
	for _, c := range s.cameras {
		testkit.Eventually(b, c.name+" to be played", func() bool {
			c.mu.Lock()
			defer c.mu.Unlock()
			return len(c.sent) > 0
		})
	}
}
