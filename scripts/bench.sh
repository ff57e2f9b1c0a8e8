#!/usr/bin/env bash
# Installs the peer, makes the streams, and runs the benchmark. Arguments go to go test: -bench Speed/busy runs one part.
set -euo pipefail
cd "$(dirname "$0")/.."

scripts/peers.sh .tools
[ -d .tools/peer/cv2 ] || .tools/triton/bin/pip install --quiet --disable-pip-version-check --no-deps --only-binary=:all: \
	--target .tools/peer opencv-python-headless==4.11.0.86 paho-mqtt==2.1.0
bench/speed/clips.sh share/hivis/vtest.avi share/bench
go test ./bench/speed -run '^$' -bench Speed -benchtime 1x -timeout 2h "$@"
