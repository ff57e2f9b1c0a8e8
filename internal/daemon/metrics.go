package daemon

import (
	"net/http"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"
)

func (d *daemon) metrics() http.Handler {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}), collector{d})
	return promhttp.HandlerFor(registry, promhttp.HandlerOpts{MaxRequestsInFlight: 4})
}

// collector reads the parts' own counters at each scrape, so none of them knows about Prometheus.
type collector struct{ *daemon }

// Describe lists nothing, since the models are not known until they have loaded.
func (collector) Describe(chan<- *prometheus.Desc) {}

func (c collector) Collect(out chan<- prometheus.Metric) {
	for _, camera := range c.cameras {
		m := scrape{out, prometheus.Labels{"camera": camera.Config.Name}}
		status, stats := camera.Status(), camera.Stats()
		m.flag("camera_online", "Whether the camera is being analysed.", status.Online && camera.Watching())
		m.counter("camera_frames_decoded_total", "Frames decoded.", status.Frames)
		m.counter("camera_frames_analysed_total", "Frames analysed.", stats.Analysed)
		m.counter("camera_frames_dropped_total", "Turns missed because analysis was still busy.", stats.Dropped)
		m.counter("camera_frames_damaged_total", "Pictures that lost packets on the way.", status.Damaged)
		m.counter("camera_reconnects_total", "Attempts to connect after the first.", status.Reconnects)
		m.counter("camera_packet_overflows_total", "Times that the decoder or a viewer fell behind and skipped to a keyframe.", status.Overflows)
		m.summary("camera_delay_seconds", "Time from a frame's arrival to its result.", stats.Analysed, stats.Delay.Seconds())
		m.gauge("camera_viewers", "WebRTC sessions.", float64(c.live.Stats(camera.Config.Name).Viewers))
	}
	for _, stage := range c.stages() {
		m := scrape{out, prometheus.Labels{"model": stage.Name, "provider": stage.Info().Provider}}
		stats := stage.Stats()
		batches, items := totals(stats.Batches)
		buckets := map[float64]uint64{}
		for size := 1; size < 2*(len(stats.Batches)-1); size *= 2 {
			buckets[float64(size)], _ = totals(stats.Batches[:min(size+1, len(stats.Batches))])
		}
		out <- prometheus.MustNewConstHistogram(m.describe("model_batch_size", "Pictures in each batch."), batches, float64(items), buckets)
		m.summary("model_run_seconds", "Time to run a batch.", batches, stats.Busy.Seconds())
		m.counter("model_failures_total", "Calls that failed.", stats.Failed)
	}
	m, stats := scrape{out: out}, c.publisher.Stats()
	m.flag("mqtt_connected", "Whether the broker is connected.", stats.Connected)
	m.counter("mqtt_detections_published_total", "Detections messages sent.", stats.Published)
	m.counter("mqtt_detections_dropped_total", "Detections messages dropped because the broker was down or slow.", stats.Dropped)
	stored := c.store.Stats()
	m.gauge("store_bytes", "The size of the database and the evidence.", float64(stored.Bytes))
	for destination, depth := range stored.Outbox {
		scrape{out, prometheus.Labels{"destination": destination}}.gauge("outbox_messages", "Incident messages waiting.", float64(depth))
	}
	report, _ := c.health.Report()
	m.gauge("faults", "Entries in the health list.", float64(len(report.Faults)))
}

// scrape writes metrics that share their labels.
type scrape struct {
	out    chan<- prometheus.Metric
	labels prometheus.Labels
}

func (s scrape) describe(name, help string) *prometheus.Desc {
	return prometheus.NewDesc("hivis_"+name, help, nil, s.labels)
}

func (s scrape) gauge(name, help string, value float64) {
	s.out <- prometheus.MustNewConstMetric(s.describe(name, help), prometheus.GaugeValue, value)
}

func (s scrape) flag(name, help string, on bool) {
	s.gauge(name, help, map[bool]float64{true: 1}[on])
}

func (s scrape) counter(name, help string, value uint64) {
	s.out <- prometheus.MustNewConstMetric(s.describe(name, help), prometheus.CounterValue, float64(value))
}

func (s scrape) summary(name, help string, count uint64, sum float64) {
	s.out <- prometheus.MustNewConstSummary(s.describe(name, help), count, sum, nil)
}
