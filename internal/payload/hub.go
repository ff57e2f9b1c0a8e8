package payload

import (
	"time"

	"hivis/internal/config"
	"hivis/internal/health"
	"hivis/internal/incident"
	"hivis/vision"
)

// The topics under hivis/<node>/ over which a hub follows a node. docs/hub.md describes the exchange.
const (
	PresenceTopic = "presence"
	RequestTopic  = "request"
	RecordsTopic  = "records"
)

// Schema is the version of the messages.
const Schema = schema

// Presence says that a daemon is running. It is retained, and sent again every few seconds.
type Presence struct {
	Schema int    `json:"schema"`
	Node   string `json:"node"`
	// Box is a random id that stays with data_dir, and Run one that is new at each start.
	Box      string    `json:"box"`
	Run      string    `json:"run"`
	IsHub    bool      `json:"is_hub,omitempty"`
	Version  string    `json:"version"`
	ClientID string    `json:"client_id"` // as it is configured
	Started  time.Time `json:"started"`
	Time     time.Time `json:"time"`
}

// DefaultClientID is a daemon's MQTT client id if none is configured. Its connection and its Presence must agree on
// the id, since two boxes of one name compare theirs to learn whether they throw each other off the broker.
func DefaultClientID(node string) string { return "hivis-" + node }

// Request asks one run of a node for its changes. It replaces the same hub's last request.
type Request struct {
	Schema int    `json:"schema"`
	Hub    string `json:"hub"` // the run that asks
	Run    string `json:"run"`
	// After is the Cursor of the last answer that the hub has stored, and Digest that of the last Description.
	After  string `json:"after"`
	Digest string `json:"digest"`
	// Wait puts the answer off until there is something new.
	Wait bool `json:"wait,omitempty"`
	// ReplaceBox is an id that another running box has too. The node is to take a new one, and not to answer.
	ReplaceBox string `json:"replace_box,omitempty"`
}

// Records answers a Request.
type Records struct {
	Schema int    `json:"schema"`
	Node   string `json:"node"`
	Box    string `json:"box"`
	Run    string `json:"run"`
	Hub    string `json:"hub"`
	After  string `json:"after"`
	// Description is left out if the request had its Digest.
	Description *Description `json:"description,omitempty"`
	Digest      string       `json:"digest"`
	Changes
}

// Description is what a hub shows of a node, and needs for its reports.
type Description struct {
	Site string `json:"site"`
	URL  string `json:"url"` // of its page
	// TimeZone is an IANA name. It is empty if the box does not know it, and then UTCOffset is all that there is.
	TimeZone  string        `json:"time_zone"`
	UTCOffset int           `json:"utc_offset"` // seconds
	Shifts    []Shift       `json:"shifts"`
	Items     []Item        `json:"ppe_items"`
	Health    health.Report `json:"health"`
	Cameras   []CameraBrief `json:"cameras"`
	Sharing
}

// Location returns the node's time zone.
func (d Description) Location() *time.Location {
	if location, err := time.LoadLocation(d.TimeZone); err == nil && d.TimeZone != "" && d.TimeZone != "Local" {
		return location
	}
	name := time.Unix(0, 0).In(time.FixedZone("", d.UTCOffset)).Format("UTC-07:00")
	return time.FixedZone(name, d.UTCOffset)
}

// Sharing says what a node gives a hub besides its incidents and figures.
type Sharing struct {
	Notes      bool `json:"notes"` // with the names of the reviewers
	Thumbnails bool `json:"thumbnails"`
}

// CameraBrief has only what changes seldom.
type CameraBrief struct {
	Name        string `json:"name"`
	DisplayName string `json:"display_name,omitempty"`
	Online      bool   `json:"online"`
	CanAlert    bool   `json:"can_alert"`
	// Zones has the name of each zone, with its display name if it has one.
	Zones map[string]string `json:"zones"`
}

// NewCameraBrief fills in the names.
func NewCameraBrief(camera config.Camera) CameraBrief {
	brief := CameraBrief{Name: camera.Name, DisplayName: string(camera.DisplayName), Zones: map[string]string{}}
	for _, zone := range camera.Zones {
		brief.Zones[zone.Name] = string(zone.DisplayName)
	}
	return brief
}

// CameraNames returns the cameras with only their names and zones set. Given a node, it names them as a hub does.
func (d Description) CameraNames(node string) (cameras []config.Camera) {
	for _, brief := range d.Cameras {
		camera := config.Camera{Name: incident.OnNode(node, brief.Name), DisplayName: config.DisplayName(brief.DisplayName)}
		for name, displayName := range brief.Zones {
			camera.Zones = append(camera.Zones, config.Zone{Name: name, DisplayName: config.DisplayName(displayName)})
		}
		cameras = append(cameras, camera)
	}
	return cameras
}

// Changes is a page of what has changed in a node's store. It has present values and no differences, so storing it
// twice does no harm.
type Changes struct {
	// Cursor is where the next page begins. Only the node can read it.
	Cursor string `json:"cursor"`
	More   bool   `json:"more,omitempty"`
	// FromStart says that the node began again with its oldest record, since it could not use the request's cursor.
	FromStart bool `json:"from_start,omitempty"`
	// MissedErasures says that the node no longer remembers all the erasures since the request's cursor.
	MissedErasures bool `json:"missed_erasures,omitempty"`

	Incidents []Record `json:"incidents,omitempty"`
	// Erased has the incidents that a person has erased, and Expired those that store.delete_after has.
	Erased  []string     `json:"erased,omitempty"`
	Expired []string     `json:"expired,omitempty"`
	Figures []Series     `json:"figures,omitempty"`
	Zones   *ZoneHistory `json:"zones,omitempty"`
	// Counted is only in a last page.
	Counted []Counted `json:"counted,omitempty"`
	// Epochs are in order, and are only sent when there is one that the request's cursor was not in.
	Epochs []Epoch `json:"epochs,omitempty"`
}

// Epoch is one opening of a node's database. Two boxes that have the same one have copies of one data_dir.
type Epoch struct {
	ID    string `json:"id"`
	After int64  `json:"after"` // the number of the last change before it
	Began int64  `json:"began"` // Unix milliseconds
}

// IsEmpty reports whether the page has no record.
func (c Changes) IsEmpty() bool {
	return len(c.Incidents)+len(c.Erased)+len(c.Expired)+len(c.Figures) == 0 && c.Zones == nil
}

// Record is a stored incident. Its times are in milliseconds, from 1970 if they are moments.
type Record struct {
	ID       string          `json:"id"`
	Kind     incident.Kind   `json:"kind"`
	Camera   string          `json:"camera"`
	Zone     string          `json:"zone"`
	Track    int             `json:"track,omitempty"`
	Detail   string          `json:"detail,omitempty"`
	Group    string          `json:"group,omitempty"`
	Trial    bool            `json:"trial,omitempty"`
	Started  int64           `json:"started"`
	Duration int64           `json:"duration"`
	Reason   incident.Reason `json:"reason,omitempty"`

	Box    vision.Box `json:"box"`
	Width  int        `json:"width"`
	Height int        `json:"height"`

	Evidence     bool `json:"evidence,omitempty"`
	SnapshotOnly bool `json:"snapshot_only,omitempty"`

	Review   string `json:"review"`
	Reviewed int64  `json:"reviewed,omitempty"`

	// These three are only there if the node shares them.
	Note      string `json:"note,omitempty"`
	Reviewer  string `json:"reviewer,omitempty"`
	Thumbnail []byte `json:"thumbnail,omitempty"`
}

// Series is some rows of one of the store's tables of figures, which differ only in their quarter of an hour.
type Series struct {
	Table  string `json:"table"`
	Camera string `json:"camera,omitempty"`
	Zone   string `json:"zone,omitempty"`
	Item   string `json:"item,omitempty"`
	Cause  string `json:"cause,omitempty"`
	Trial  bool   `json:"trial,omitempty"`
	// Rows each have the number of the quarter since 1970, and then the table's values.
	Rows [][]int64 `json:"rows"`
}

// ZoneHistory says when each of a node's zones existed. Its times are Unix milliseconds.
type ZoneHistory struct {
	Began     int64          `json:"began"` // of the node's records; zero if there are none
	Lifetimes []ZoneLifetime `json:"lifetimes"`
}

// ZoneLifetime is a stretch of time in which a zone kept its rule.
type ZoneLifetime struct {
	Camera  string `json:"camera"`
	Zone    string `json:"zone"`
	Rule    string `json:"rule"`
	Require string `json:"require,omitempty"` // items, with spaces between
	Trial   bool   `json:"trial,omitempty"`
	Old     bool   `json:"old,omitempty"` // it was counted in the database's format 1
	Since   int64  `json:"since"`
	Until   int64  `json:"until,omitempty"` // zero while it lasts
}

// Counted says up to which Unix millisecond the figures of a zone that is being counted have been sent.
type Counted struct {
	Camera string `json:"camera"`
	Zone   string `json:"zone"`
	Until  int64  `json:"until"`
}

// The states of a box on a hub.
const (
	NodeReporting    = "reporting"
	NodeCatchingUp   = "catching_up"
	NodeNotReporting = "not_reporting" // it is on the broker, and sends no records
	NodeSilent       = "silent"
	NodeRetired      = "retired"
)

// Node is an item of a hub's GET /api/v1/nodes.
type Node struct {
	ID        string `json:"id"`
	Node      string `json:"node"`
	Site      string `json:"site"`
	State     string `json:"state"`
	Problem   string `json:"problem,omitempty"`
	NameTwice bool   `json:"name_used_twice"`
	Version   string `json:"version,omitempty"`
	URL       string `json:"url,omitempty"`
	TimeZone  string `json:"time_zone,omitempty"`
	FirstSeen string `json:"first_seen"`
	LastHeard string `json:"last_heard,omitempty"`
	Retired   string `json:"retired,omitempty"`
	// Health and Cameras are the last that the box sent. Health is nil if it has sent none.
	Health  *health.Report `json:"health"`
	Cameras []CameraBrief  `json:"cameras"`
	Shifts  []Shift        `json:"shifts"`
	Shares  Sharing        `json:"shares"`
}
