package payload

import (
	"hivis/internal/health"
	"hivis/vision"
)

// Camera is an item of GET /api/v1/cameras.
type Camera struct {
	Name   string `json:"name"`
	Online bool   `json:"online"`
	Error  string `json:"error,omitempty"`
	vision.Counts
	Armed bool `json:"armed"`
	Video bool `json:"video"` // whether it gives out pictures

	Codec      string `json:"codec"`
	Width      int    `json:"width"`
	Height     int    `json:"height"`
	Unplayable string `json:"unplayable,omitempty"` // why the live view has to be encoded
	Decoder    string `json:"decoder,omitempty"`
	DecoderWhy string `json:"decoder_why,omitempty"`
	Picture    string `json:"picture,omitempty"` // frozen, covered or infrared
	Viewers    int    `json:"viewers"`
	Encodes    int    `json:"encodes"`

	FPS            float64 `json:"fps"` // as configured
	AnalysedFPS    float64 `json:"analysed_fps"`
	FramesAnalysed uint64  `json:"frames_analysed"`
	FramesDropped  uint64  `json:"frames_dropped"`
}

// Model says how a model runs.
type Model struct {
	Name         string   `json:"name"`
	Model        string   `json:"model"`
	Format       string   `json:"format"`
	Provider     string   `json:"provider"`
	Why          string   `json:"why,omitempty"`
	Width        int      `json:"width"`
	Height       int      `json:"height"`
	MaxBatchSize int      `json:"max_batch_size"`
	Instances    int      `json:"instances"`
	Batches      []uint64 `json:"batches"` // by size, from 0
	MeanBatch    float64  `json:"mean_batch_size"`
	MeanRunMS    float64  `json:"mean_run_ms"`
}

// System is GET /api/v1/system.
type System struct {
	Node            string        `json:"node"`
	Version         string        `json:"version"`
	Health          health.Report `json:"health"`
	BrokerConnected bool          `json:"broker_connected"`
	Models          []Model       `json:"models"`
}
