// Package backend answers the routes about a running daemon: its cameras, its system, its metrics, and the analysis of
// an uploaded image. It reads the parts' own counters when it is asked, so no part knows about HTTP or Prometheus.
package backend

import (
	"math"
	"time"

	"hivis/internal/alert"
	"hivis/internal/alert/outbox"
	"hivis/internal/health"
	"hivis/internal/health/readiness"
	"hivis/internal/incident/store"
	"hivis/internal/model/engine"
	"hivis/internal/payload"
	"hivis/internal/pipeline"
	"hivis/internal/pipeline/cameras"
	"hivis/internal/site"
	"hivis/publish/live"
)

// Backend is the web.Backend of a daemon.
type Backend struct {
	Node, Version, TimeZone string
	Started                 time.Time
	StoreLimit              int64 // bytes

	CameraSet *cameras.Set
	Engine    func() *engine.Engine // it returns nil until the models have loaded
	Readiness func(*cameras.Camera) readiness.Answer
	Live      *live.Server
	Broker    *alert.Broker
	Store     *store.Store
	Zones     *site.Zones
	Outbox    *outbox.Outbox
	Health    *health.List
	Reloads   *ReloadCounts
	Hub       Hub // nil on a node
}

// Cameras lists the cameras in the order of the configuration. It leaves out their URLs, which may hold passwords.
func (b *Backend) Cameras() []payload.Camera {
	list := []payload.Camera{}
	for _, camera := range b.CameraSet.All() {
		list = append(list, b.describeCamera(camera))
	}
	return list
}

func (b *Backend) describeCamera(camera *cameras.Camera) payload.Camera {
	settings, status, stats := camera.Settings(), camera.Status(), camera.Stats()
	viewers := b.Live.Stats(settings.Name)
	sizes, answer := camera.Sizes(), b.Readiness(camera)
	received, decoded, analysed := camera.Rates.FPS()
	item := payload.Camera{
		Name: settings.Name, Online: camera.Analysing(), Armed: camera.Armed(), Video: settings.Video,
		Readiness: payload.NewReadiness(answer), Streaming: status.Online, DisplayName: string(settings.DisplayName),
		Codec: status.Codec, Width: status.Width, Height: status.Height, Unplayable: status.Unplayable,
		Decoder: status.Decoder, DecoderWhy: status.DecoderWhy, Picture: string(camera.Latest().Picture),
		Viewers: viewers.Viewers, Encodes: viewers.Encodes,
		PersonHeight: sizes.MedianHeight, SizeAdvice: sizes.Advice,
		FPS: settings.FPS, SourceFPS: tenths(received), DecodedFPS: tenths(decoded), AnalysedFPS: tenths(analysed),
		FramesAnalysed: stats.Analysed, FramesDropped: stats.Dropped, FramesDamaged: status.Damaged,
		Asleep: status.Asleep, Settled: camera.Settled(), Shedding: camera.Shedding(), Reconnects: status.Reconnects,
	}
	if text, raised := b.Health.Last(health.CameraOffline, item.Name); text != "" {
		item.LastError, item.LastErrorTime = text, payload.Time(raised)
	}
	item.CountsKnown = item.CountsKnown && item.Online // the source knows of an outage a turn before the rules do
	if item.CountsKnown {
		latest := camera.Latest()
		item.Counts, item.PPE = latest.Counts(), latest.OtherCounts()
	}
	switch {
	case status.Err != nil:
		item.Error = status.Err.Error()
	case status.Online && !item.Online && answer.Camera.Models.DetectorFailed:
		item.Error = pipeline.ErrNotAnalysed.Error()
	}
	return item
}

// System describes the daemon and its models.
func (b *Backend) System() payload.System {
	stored := b.Store.Stats()
	report, _ := b.Health.Report()
	system := payload.System{
		Node: b.Node, Version: b.Version, TimeZone: b.TimeZone, Started: payload.Time(b.Started), Health: report,
		Broker: b.Broker.Name(), BrokerConnected: b.Broker.Stats().Connected, Outbox: b.Outbox.Stats().Waiting,
		Store: payload.Store{
			Bytes: stored.Bytes, MaxBytes: b.StoreLimit, FreeBytes: stored.FreeBytes, Revision: stored.Revision,
		},
		Models: []payload.Model{}, ZonesRevision: b.Zones.Revision(), Reloads: b.Reloads.applied.Load(),
		Items: payload.NewItems(b.Zones.PPE()), Shifts: payload.NewShifts(b.Zones.Shifts()),
	}
	if b.Hub != nil {
		system.IsHub, system.Items = true, withItemsOfNodes(system.Items, b.Hub)
	}
	for _, stage := range b.stages() {
		system.Models = append(system.Models, describeModel(stage))
	}
	return system
}

func describeModel(stage engine.Stage) payload.Model {
	info, stats := stage.Info(), stage.Stats()
	batches, items := totals(stats.Batches)
	return payload.Model{
		Name: stage.Name, Model: engine.ShortName(stage.Config.Model), Format: info.Format,
		Provider: info.Provider, Why: info.Why, Width: info.Width, Height: info.Height,
		MaxBatchSize: info.Batching.MaxBatchSize, Instances: info.Batching.Instances, Batches: stats.Batches,
		MeanBatch: tenths(float64(items) / float64(max(batches, 1))),
		MeanRunMS: tenths(1000 * stats.Busy.Seconds() / float64(max(batches, 1))),
	}
}

func (b *Backend) stages() []engine.Stage {
	if models := b.Engine(); models != nil {
		return models.Stages()
	}
	return nil
}

// totals adds up a list in which each index is a batch size, and each value the number of batches of that size.
func totals(bySize []uint64) (batches, items uint64) {
	for size, count := range bySize {
		batches += count
		items += count * uint64(size)
	}
	return batches, items
}

// tenths rounds to one decimal.
func tenths(v float64) float64 { return math.Round(v*10) / 10 }
