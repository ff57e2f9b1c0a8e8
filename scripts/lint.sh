#!/usr/bin/env bash
# Installs the linters and type checkers in .tools, and runs them all.
set -euo pipefail
cd "$(dirname "$0")/.."

scripts/packages.sh lint
golangci=2.15.0
.tools/bin/golangci-lint version 2>/dev/null | grep -qF "$golangci" ||
	GOBIN=$PWD/.tools/bin go install "github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v$golangci"
[ -x .tools/lint/bin/pip ] || python3 -m venv .tools/lint
.tools/lint/bin/pip install --quiet --disable-pip-version-check ruff==0.17.8 mypy==2.5.0 'numpy>=2.2,<2.5'
npm ci --silent --no-audit --no-fund

set -x
go mod tidy -diff
go vet -tags peers,gpu,soak,qemu,outcomes ./...
.tools/bin/golangci-lint run
.tools/lint/bin/ruff check
.tools/lint/bin/ruff format --check
for folder in training bench test/peers/python; do .tools/lint/bin/mypy "$folder"; done
node_modules/.bin/eslint .
node_modules/.bin/prettier --check --print-width 120 'publish/web/page/*.{js,css,html}'
node_modules/.bin/tsc
shellcheck .ci/run scripts/*.sh bench/speed/*.sh
shellcheck packaging/debian/{preinst,postinst,prerm,postrm} packaging/bundle/install-service

# systemd-analyze looks for the unit's program, so it gets a copy of the unit that names the one just built.
staged=$(mktemp -d)
trap 'rm -rf "$staged"' EXIT
sed "s|/usr/local/bin/hivis|$PWD/bin/hivis|" systemd/hivis.service >"$staged/hivis.service"
complaints=$(systemd-analyze verify --man=no "$staged/hivis.service" 2>&1 | grep -F hivis.service || true)
[ -z "$complaints" ]
systemd-analyze security --offline=true --threshold=30 "$staged/hivis.service" | tail -n 1 # 30 means 3.0

package=$(DPKG_DEB_COMPRESSOR_TYPE=gzip DPKG_DEB_COMPRESSOR_LEVEL=1 scripts/deb.sh "$staged")
lintian --allow-root --fail-on error,warning "$package"
