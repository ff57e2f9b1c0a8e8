package config

import (
	"hivis/internal/secret"
	"hivis/publish/live"
)

// Live is the live view.
type Live struct {
	Port       int          `toml:"port" range:"0 65535"`
	Advertise  []string     `toml:"advertise,omitempty"`
	ICEServers []secret.URL `toml:"ice_servers,omitempty"`
	MaxViewers int          `toml:"max_viewers" range:"0 1024"`
	MaxEncodes int          `toml:"max_encodes" range:"0 64"`
	EncodeSize Size         `toml:"encode_size"`
}

func defaultLive() Live { return Live{MaxViewers: 64, MaxEncodes: 4, EncodeSize: Size{1280, 720}} }

func (l *loader) checkLive(at key, settings *Live) {
	for i, text := range settings.Advertise {
		if _, err := live.ParseAdvertised(text); err != nil {
			l.refuse(at.with("advertise", i), "%v", err)
		}
	}
	for i, url := range settings.ICEServers {
		if _, err := live.ParseICEServer(url); err != nil {
			l.refuse(at.with("ice_servers", i), "%v", err)
		}
	}
}

// Advertised is Advertise, parsed.
func (l Live) Advertised() []live.Advertised { return parseAll(l.Advertise, live.ParseAdvertised) }

// Servers is ICEServers, parsed.
func (l Live) Servers() []live.ICEServer { return parseAll(l.ICEServers, live.ParseICEServer) }

// parseAll leaves out what does not parse, which Load has refused.
func parseAll[Text, Value any](texts []Text, parse func(Text) (Value, error)) (values []Value) {
	for _, text := range texts {
		if value, err := parse(text); err == nil {
			values = append(values, value)
		}
	}
	return values
}
