#!/usr/bin/env bash
# Puts promtool in a folder, for the tests of the metrics and the alert rules. The distribution's package is only
# unpacked, since installing it would start a server.
set -euo pipefail

folder=$(realpath -m "${1:?usage: promtool.sh FOLDER}")
[ ! -x "$folder/promtool" ] || exit 0
mkdir -p "$folder"
if command -v promtool >/dev/null; then
	ln -sf "$(command -v promtool)" "$folder/"
	exit 0
fi
if ! command -v apt-get >/dev/null; then
	echo "These tests need promtool, from Prometheus. Put it on the PATH." >&2
	exit 1
fi

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"
# Since Debian 13, it has a package of its own.
package=prometheus
[ -z "$(apt-cache madison promtool 2>/dev/null)" ] || package=promtool
apt-get download -qq "$package" || { echo "$package could not be downloaded; run apt-get update." >&2; exit 1; }
dpkg-deb --extract ./*.deb .
install usr/bin/promtool "$folder/promtool.partial"
mv "$folder/promtool.partial" "$folder/promtool"
