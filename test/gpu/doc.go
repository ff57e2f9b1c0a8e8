// Package gpu tests TensorRT and CUDA on a real GPU. Run it with make test-gpu.
package gpu
