// Package layout holds the packages to the direction in which they may import one another, and the manual to its links.
package layout

import (
	"errors"
	"go/build"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"hivis/internal/testkit"
)

// reach adds each package of ours that a folder imports, at any remove, with the folder that imports it. It reads the
// files itself, so that go test's cache sees a change to any of them.
func reach(t *testing.T, folder string, importers map[string]string) {
	found, err := build.ImportDir(testkit.Path(folder), 0)
	if _, noCode := errors.AsType[*build.NoGoError](err); err != nil && !noCode {
		t.Fatal(err)
	}
	for _, path := range found.Imports {
		if imported, ours := strings.CutPrefix(path, "hivis/"); ours && importers[imported] == "" {
			importers[imported] = folder
			reach(t, imported, importers)
		}
	}
}

func TestTheStagesNeverImportOneAnother(t *testing.T) {
	stages := []string{"capture", "infer", "tracker", "publish"}
	for _, stage := range stages {
		importers := map[string]string{}
		err := filepath.WalkDir(testkit.Path(stage), func(path string, entry fs.DirEntry, err error) error {
			if err == nil && entry.IsDir() {
				reach(t, testkit.Must(filepath.Rel(testkit.Path("."), path)), importers)
			}
			return err
		})
		if err != nil || importers["vision"] == "" {
			t.Fatalf("the imports of %s were not read: %v", stage, err)
		}
		for imported, importer := range importers {
			if top, _, _ := strings.Cut(imported, "/"); top != stage && slices.Contains(stages, top) {
				t.Errorf("%s depends on %s, through %s", stage, imported, importer)
			}
		}
	}
}

func TestVisionIsALeaf(t *testing.T) {
	importers := map[string]string{}
	if reach(t, "vision", importers); len(importers) > 0 {
		t.Errorf("vision imports %v", importers)
	}
}
