// Package soak runs the built binary for a long time under viewers, reloads and faults. Run it with make soak.
package soak
