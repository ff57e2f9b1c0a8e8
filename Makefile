# make run and make test install what they need. See docs/install.md for the variables.

PREFIX ?= /usr/local
VERSION := $(shell git describe --tags --always --dirty 2>/dev/null || echo dev)
GO_TEST := go test -race -parallel 8 -timeout 30m $(TESTFLAGS)

export ORT_LIBRARY ORT_BUILD
export ORT_DISABLE_TELEMETRY := 1

.PHONY: run build setup gpu-libs test test-setup test-peers test-gpu bench lint install clean
.NOTPARALLEL:

run: build share/hivis/vtest.avi
	bin/hivis demo $(ARGS)

build: setup
	@[ -e bin/hivis ] || echo "Building. The first time takes a few minutes."
	go build -ldflags "-X main.version=$(VERSION)" -o bin/hivis ./cmd/hivis

setup:
	@go version | grep -qE 'go1\.(2[1-9]|[3-9][0-9])' || { echo "hivis needs Go 1.21 or later, which fetches the newer Go that it is written in: https://go.dev/doc/install"; exit 1; }
	@scripts/packages.sh build
	@scripts/onnxruntime.sh lib/hivis

share/hivis/vtest.avi:
	@scripts/footage.sh $@

# CUDA, cuDNN and TensorRT, for an x86-64 box that has only NVIDIA's driver.
gpu-libs: ORT_BUILD = gpu
gpu-libs: setup
	@scripts/gpu-libs.sh lib/hivis/nvidia

test-setup: build share/hivis/vtest.avi
	@scripts/packages.sh test

test: test-setup
	$(GO_TEST) -p 1 ./...

# Against MediaMTX, Triton, the makers' own Python packages, the real hub and the GPU build's option parser. It downloads gigabytes.
test-peers: test-setup
	@scripts/peers.sh .tools
	@scripts/mediamtx.sh .tools/mediamtx
	$(GO_TEST) -p 1 -tags peers ./test/peers ./test/cameras

test-gpu: test-setup
	$(GO_TEST) -tags gpu ./test/gpu

# hivis beside its peer and its floor: docs/performance.md
bench: test-setup
	@scripts/bench.sh $(ARGS)

lint: build
	@scripts/lint.sh

# Run make build first, as yourself.
install:
	install -D bin/hivis $(DESTDIR)$(PREFIX)/bin/hivis
	mkdir -p $(DESTDIR)$(PREFIX)/lib/hivis $(DESTDIR)$(PREFIX)/lib/systemd/system
	cp -RL --remove-destination lib/hivis/. $(DESTDIR)$(PREFIX)/lib/hivis
	sed 's|/usr/local/|$(PREFIX)/|' systemd/hivis.service >$(DESTDIR)$(PREFIX)/lib/systemd/system/hivis.service
	install -D -m 644 systemd/hivis.sysusers $(DESTDIR)$(PREFIX)/lib/sysusers.d/hivis.conf
	[ -e $(DESTDIR)/etc/hivis/hivis.toml ] || install -D -m 640 configs/hivis.toml $(DESTDIR)/etc/hivis/hivis.toml
ifeq ($(DESTDIR),)
	systemd-sysusers $(PREFIX)/lib/sysusers.d/hivis.conf
	chgrp hivis /etc/hivis/hivis.toml
	[ ! -d /run/systemd/system ] || systemctl daemon-reload
endif

clean:
	rm -rf bin lib share .tools
