// Package qemu runs the arm64 build under qemu-user, beside this box's own. Run it with make test-arm64.
package qemu
