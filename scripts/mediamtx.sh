#!/usr/bin/env bash
# Installs conda-forge's build of MediaMTX in a folder, for the tests of cameras.
set -euo pipefail

folder=$(realpath -m "${1:?usage: mediamtx.sh FOLDER}")
[ ! -x "$folder/bin/mediamtx" ] || exit 0
if command -v mediamtx >/dev/null; then
	mkdir -p "$folder/bin"
	ln -sf "$(command -v mediamtx)" "$folder/bin/"
elif command -v micromamba >/dev/null; then
	echo "Installing MediaMTX in $folder"
	micromamba create --yes --quiet --prefix "$folder" --override-channels --channel conda-forge mediamtx=1.17.1
else
	echo "These tests need MediaMTX. Put mediamtx on the PATH, or micromamba to install it with." >&2
	exit 1
fi
