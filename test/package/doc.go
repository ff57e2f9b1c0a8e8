// Package packaging installs hivis, both ways, into a throwaway copy of this box. Run it with make test-peers.
package packaging
