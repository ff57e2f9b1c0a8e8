package incident

// The files that are kept beside a snapshot.
const (
	// Thumbnail is the part of the snapshot around the person, small enough for a list.
	Thumbnail Evidence = "thumbnail.jpg"
	// Crop is the person as a classifier sees them, with nothing drawn.
	Crop Evidence = "crop.jpg"
	// Correction holds the Label that a reviewer gave to a false alert.
	Correction Evidence = "label.txt"
)

// Label says what a crop shows. Its value is a class of the vest classifier.
type Label string

// The labels.
const (
	LabelNoVest     Label = "no_vest"
	LabelVest       Label = "vest"
	LabelBackground Label = "background" // not a person
)
