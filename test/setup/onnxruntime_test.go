// Package setup runs the set-up scripts on boxes that a folder describes. Nothing is downloaded.
package setup

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"hivis/internal/testkit"
)

const (
	release   = "etc/nv_tegra_release"
	jetPack60 = "# R36 (release), REVISION: 3.0, GCID: 1, BOARD: generic\n"
	jetPack61 = "# R36 (release), REVISION: 4.0, GCID: 1, BOARD: generic\n"
	jetPack7  = "# R38 (release), REVISION: 2.1, GCID: 1, BOARD: generic\n"
	library   = "libonnxruntime.so"
	cuda      = "libonnxruntime_providers_cuda.so"
)

// box is the root of a file system, in which the script fills lib.
type box string

func newBox(t *testing.T, files map[string]string) box {
	b := box(t.TempDir())
	files["bin/python3"] = "#!/bin/sh\necho tried to download\nexit 1\n"
	for name, content := range files {
		if err := os.MkdirAll(filepath.Dir(b.path(name)), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(b.path(name), []byte(content), 0o700); err != nil {
			t.Fatal(err)
		}
	}
	return b
}

func (b box) path(name string) string { return filepath.Join(string(b), name) }

// run checks whether the script succeeds, and what it says.
func (b box) run(t *testing.T, succeeds bool, says string, environment ...string) {
	t.Helper()
	command := exec.CommandContext(t.Context(), testkit.Path("scripts/onnxruntime.sh"), b.path("lib"))
	command.Env = append([]string{"SYSROOT=" + string(b), "HOME=" + b.path("home"), "PATH=" + b.path("bin") + ":" + os.Getenv("PATH")}, environment...)
	if output, err := command.CombinedOutput(); (err == nil) != succeeds || !strings.Contains(string(output), says) {
		t.Fatalf("got %v, and want success to be %t with %q in:\n%s", err, succeeds, says, output)
	}
}

func (b box) installed(t *testing.T, name, want string) {
	t.Helper()
	if got, err := os.ReadFile(b.path("lib/" + name)); string(got) != want {
		t.Errorf("%s holds %q, and not %q: %v", name, got, want, err)
	}
}

func TestAJetsonTakesTheGPUBuildThatItHas(t *testing.T) {
	for folder, version := range map[string]string{
		"usr/local/lib/":             jetPack61,
		"usr/lib/aarch64-linux-gnu/": jetPack7,
		"home/.local/lib/python3.10/site-packages/onnxruntime/capi/": jetPack61,
	} {
		b := newBox(t, map[string]string{release: version, folder + library + ".1.22.0": "jetson", folder + cuda: "cuda"})
		b.run(t, true, b.path(folder))
		b.installed(t, library, "jetson")
		b.installed(t, cuda, "cuda")
	}
}

func TestAJetsonWithOnlyACPUBuildGetsTheSteps(t *testing.T) {
	newBox(t, map[string]string{release: jetPack61, "usr/lib/" + library: "cpu"}).run(t, false, "make run ORT_LIBRARY=")
}

func TestTooOldAJetPackIsRefused(t *testing.T) {
	b := newBox(t, map[string]string{release: jetPack60, "usr/lib/" + library: "jetson", "usr/lib/" + cuda: "cuda"})
	b.run(t, false, "L4T 36.3. hivis needs JetPack 6.1")
}

func TestAGivenLibraryIsUsedFromThenOn(t *testing.T) {
	b := newBox(t, map[string]string{"my build/" + library: "mine", "my build/" + cuda: "cuda", "lib/" + library: "downloaded"})
	for _, bad := range []string{"missing.so", "my build"} {
		b.run(t, false, "no file", "ORT_LIBRARY="+b.path(bad))
		b.installed(t, library, "downloaded")
	}
	b.run(t, true, "Using", "ORT_LIBRARY="+b.path("my build/"+library))
	b.run(t, true, "")
	b.installed(t, library, "mine")
	b.installed(t, cuda, "cuda")
}

func TestALibraryThatWasCopiedIntoTheFolderIsKept(t *testing.T) {
	for _, name := range []string{library, library + ".1.22.0"} {
		b := newBox(t, map[string]string{"lib/" + name: "mine", "lib/" + cuda: "cuda"})
		b.run(t, true, "", "ORT_LIBRARY="+b.path("lib/"+name))
		b.run(t, true, "")
		b.installed(t, library, "mine")
		b.installed(t, cuda, "cuda")
	}
}
