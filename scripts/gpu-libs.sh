#!/usr/bin/env bash
# Puts the CUDA, cuDNN and TensorRT libraries that ONNX Runtime 1.22 needs in one folder, from NVIDIA's own Python
# packages. Nothing is installed into Python. With "cuda", TensorRT is left out.
set -euo pipefail

usage="usage: gpu-libs.sh FOLDER [cuda]"
folder=${1:?$usage}

# Package, version, megabytes to download, SHA-256 of its wheel.
packages=(
	"nvidia-cuda-runtime-cu12 12.8.90 1 adade8dcbd0edf427b7204d480d6066d33902cab2a4707dcfc48a2d0fd44ab90"
	"nvidia-cuda-nvrtc-cu12 12.8.93 88 a7756528852ef889772a84c6cd89d41dfa74667e24cca16bb31f8f061e3e9994"
	"nvidia-nvjitlink-cu12 12.8.93 39 81ff63371a7ebd6e6451970684f916be2eab07321b73c9d244dc2b4da7f73b88"
	"nvidia-cublas-cu12 12.8.4.1 594 8ac4e771d5a348c551b2a426eda6193c19aa630236b418086020df5ba9667142"
	"nvidia-cufft-cu12 11.3.3.83 193 4d2dd21ec0b88cf61b62e6b43564355e5222e4a3fb394cac0db101f2dd0d4f74"
	"nvidia-curand-cu12 10.3.9.90 64 b32331d4f4df5d6eefa0554c565b626c7216f87a06a4f56fab27c3b68a830ec9"
	"nvidia-cudnn-cu12 9.8.0.87 698 d6b02cd0e3e24aa31d0193a8c39fec239354360d7d81055edddb69f35d53a4c8"
)
case "${2:-}" in
"") packages+=("tensorrt-cu12-libs 10.9.0.34 3103 4a82f0bda2874596f202f6edc8dae99b86a3c4ec2fa142a9c847c4d3a57864a0") ;;
cuda) ;;
*) echo "$usage" >&2 && exit 2 ;;
esac

fail() {
	echo "$*" >&2
	exit 1
}

# Unpacks one package. Its note in origin/ comes last, so an interrupted run goes on from there.
fetch() {
	local name=$1 version=$2 sha256=$3 source=(--only-binary=:all:)
	# TensorRT's package is a stub, whose build downloads the real wheel from NVIDIA.
	[ "$name" != tensorrt-cu12-libs ] || source=()
	rm -rf "$scratch"
	mkdir -p "$scratch/tmp" "$scratch/files" "$folder/origin"
	TMPDIR=$scratch/tmp python3 -m pip wheel --disable-pip-version-check --no-cache-dir --no-deps "${source[@]}" \
		--wheel-dir "$scratch" "$name==$version" ||
		fail "$name could not be downloaded. What came before it is in place; run this again to go on."
	[ "$(cat "$scratch"/*.whl | sha256sum)" = "$sha256  -" ] || fail "$name $version has the wrong checksum, and was not unpacked."
	unzip -qj "$scratch"/*.whl '*.so.*' -d "$scratch/files"
	unzip -pC "$scratch"/*.whl '*.dist-info/*license*' >"$folder/origin/$name.licence"
	mv -f "$scratch"/files/* "$folder"
	echo "$version" >"$folder/origin/$name"
}

[ ! -e /etc/nv_tegra_release ] || fail "On a Jetson these libraries come with JetPack: sudo apt install nvidia-jetpack"
[ "$(uname -m)" = x86_64 ] || fail "These libraries are for x86-64, and this is $(uname -m)."

missing=()
download=0
for package in "${packages[@]}"; do
	read -r name version megabytes sha256 <<<"$package"
	[ "$(cat "$folder/origin/$name" 2>/dev/null)" != "$version" ] || continue
	missing+=("$package")
	download=$((download + megabytes))
done
[ ${#missing[@]} -gt 0 ] || { echo "NVIDIA's libraries are in $folder already."; exit; }

mkdir -p "$folder"
needed=$((3 * download)) # the wheel, and about twice that unpacked
free=$(df --output=avail -B MB "$folder" | tr -dc 0-9)
echo "Downloading $download MB of NVIDIA's libraries into $folder, which needs up to $needed MB free."
echo "NVIDIA's licences apply to them, and are put in $folder/origin."
[ "$free" -ge "$needed" ] || fail "Only $free MB is free there."

scratch=$(realpath "$folder")/.download # /tmp is often too small
trap 'rm -rf "$scratch"' EXIT
for package in "${missing[@]}"; do
	read -r name version megabytes sha256 <<<"$package"
	fetch "$name" "$version" "$sha256"
done
