// Package peers tests hivis against other people's real programs. Run it with make test-peers.
package peers
