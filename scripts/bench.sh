#!/usr/bin/env bash
# Installs the Python pipeline that hivis is compared with, makes the streams, and runs the benchmark.
# Arguments go to go test: "-run - -bench Speed/busy" runs one part, and "-bench -" only the outcomes.
set -euo pipefail
cd "$(dirname "$0")/.."

scripts/peers.sh .tools
if [ ! -d .tools/peer/cv2 ]; then
	.tools/triton/bin/pip install --quiet --disable-pip-version-check --no-deps --only-binary=:all: \
		--target .tools/peer opencv-python-headless==4.11.0.86 paho-mqtt==2.1.0
fi
bench/speed/clips.sh share/hivis/vtest.avi share/bench
go test -tags outcomes ./bench/speed -run Outcomes -bench Speed -benchtime 1x -timeout 2h "$@"
