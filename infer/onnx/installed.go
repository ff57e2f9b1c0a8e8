package onnx

import "path/filepath"

// Installed returns the path of the ONNX Runtime that Start loaded. It first loads NVIDIA's libraries from beside it,
// as a GPU session does, so that they can then be found by name.
func Installed() string {
	process.Lock()
	defer process.Unlock()
	loadNVIDIALibraries(filepath.Dir(process.library))
	return process.library
}
