#!/usr/bin/env bash
# Puts the ONNX Runtime build that suits this box in a folder.
# ORT_LIBRARY=/path/to/libonnxruntime.so uses that build instead. ORT_BUILD=cpu|gpu overrides the detection.
set -euo pipefail

folder=${1:?usage: onnxruntime.sh FOLDER}
root=${SYSROOT:-} # tests describe other boxes with it
version=1.22.0
arch=${ORT_ARCH:-$(uname -m)} # another, for a cross-build

has_nvidia_gpu() {
	local device
	[ -e "$root/dev/nvidiactl" ] || [ -e "$root/usr/lib/wsl/lib/libcuda.so" ] && return
	for device in "$root"/sys/bus/pci/devices/*; do
		grep -qs 0x10de "$device/vendor" && grep -qs '^0x03' "$device/class" && return
	done
	return 1
}

installed() { [ -e "$folder/libonnxruntime.so" ] && [ "$(cat "$folder/origin" 2>/dev/null)" = "$1" ]; }

start_afresh() {
	mkdir -p "$folder"
	rm -f "$folder"/libonnxruntime*.so "$folder/origin"
}

# Links an existing build. ONNX Runtime looks for its provider libraries beside itself.
adopt() {
	local library provider
	[ -f "$1" ] || { echo "ORT_LIBRARY: no file $1" >&2; exit 1; }
	library=$(realpath "$1")
	installed "$library" && return
	if [ "$(dirname "$library")" -ef "$folder" ]; then # starting afresh would delete it
		[ "$library" -ef "$folder/libonnxruntime.so" ] || ln -sf "$(basename "$library")" "$folder/libonnxruntime.so"
		echo "$library" >"$folder/origin"
		return
	fi
	echo "Using the ONNX Runtime at $library"
	start_afresh
	ln -s "$library" "$folder/libonnxruntime.so"
	for provider in "$(dirname "$library")"/libonnxruntime_providers_*.so; do
		[ ! -e "$provider" ] || ln -s "$provider" "$folder/"
	done
	echo "$library" >"$folder/origin"
}

# Unpacks the libraries from one of Microsoft's own wheels. Nothing is installed into Python.
download() {
	local package=$1 sha256=$2
	installed "$package $version $arch" && return
	echo "Downloading $package $version"
	scratch=$(mktemp -d)
	trap 'rm -rf "$scratch"' EXIT
	echo "$package==$version --hash=sha256:$sha256" >"$scratch/pinned.txt"
	python3 -m pip download --disable-pip-version-check --no-deps --only-binary=:all: --require-hashes \
		--python-version 3.11 --platform "manylinux_2_28_$arch" --dest "$scratch" -r "$scratch/pinned.txt"
	start_afresh
	unzip -qjo "$scratch"/*.whl 'onnxruntime/capi/libonnxruntime*' onnxruntime/LICENSE onnxruntime/ThirdPartyNotices.txt -d "$folder"
	mv "$folder/libonnxruntime.so.$version" "$folder/libonnxruntime.so"
	echo "$package $version $arch" >"$folder/origin"
}

find_jetson_build() {
	local provider library
	for provider in "$root"/{usr/local,usr,opt/onnxruntime}/lib/{,aarch64-linux-gnu/}libonnxruntime_providers_cuda.so \
		{"$root"/usr/local,"$root"/usr,"$HOME"/.local}/lib/python3*/*-packages/onnxruntime/capi/libonnxruntime_providers_cuda.so; do
		for library in "$(dirname "$provider")"/libonnxruntime.so*; do
			[ -e "$provider" ] && [ -e "$library" ] && echo "$library" && return
		done
	done
	return 1
}

on_jetson() {
	local release library
	release=$(sed -nE '1s/^# R([0-9]+).*REVISION: ([0-9]+).*/\1.\2/p' "$root/etc/nv_tegra_release")
	if [ "$(printf '%s\n' 36.4 "$release" | sort -V | head -n 1)" != 36.4 ]; then
		echo "This Jetson runs L4T $release. hivis needs JetPack 6.1 (L4T 36.4) or later." >&2
		exit 1
	fi
	if library=$(find_jetson_build); then
		adopt "$library"
		return
	fi
	cat >&2 <<-STEPS
		This is a Jetson, and it has no GPU build of ONNX Runtime (1.22 or later). Microsoft publishes none for it.
		Either take the build for your JetPack from https://elinux.org/Jetson_Zoo or the jetson-containers project,
		or build one, which takes hours:
		  git clone --recursive --branch v$version https://github.com/microsoft/onnxruntime && cd onnxruntime
		  ./build.sh --config Release --build_shared_lib --parallel 2 --skip_tests --use_tensorrt \\
		    --cuda_home /usr/local/cuda --cudnn_home /usr/lib/aarch64-linux-gnu --tensorrt_home /usr/lib/aarch64-linux-gnu
		Then:              make run ORT_LIBRARY=/path/to/libonnxruntime.so
		Without the GPU:   make run ORT_BUILD=cpu
	STEPS
	exit 1
}

build=${ORT_BUILD:-}
if [ -n "${ORT_LIBRARY:-}" ]; then
	adopt "$ORT_LIBRARY"
	exit
elif [ -z "$build" ]; then
	grep -qs '^/' "$folder/origin" && [ -e "$folder/libonnxruntime.so" ] && exit # an adopted build stays
	[ -e "$root/etc/nv_tegra_release" ] && { on_jetson; exit; }
	build=cpu
	if has_nvidia_gpu; then
		if [ "$arch" = x86_64 ]; then
			build=gpu
		else
			echo "Microsoft has no GPU build of ONNX Runtime $version for $arch. Taking the CPU build; give your own with ORT_LIBRARY=." >&2
		fi
	fi
fi

case "$build $arch" in
"cpu x86_64") download onnxruntime b978aa63a9a22095479c38371a9b359d4c15173cbb164eaad5f2cd27d666aa65 ;;
"cpu aarch64") download onnxruntime fef17d665a917866d1f68f09edc98223b9a27e6cb167dec69da4c66484ad12fd ;;
"gpu x86_64") download onnxruntime-gpu d30c1512f22b1f01bacb4f177d49cbefd23e0f4bef56066f1282992d133e6ff8 ;;
*)
	echo "There is no $build build of ONNX Runtime for $arch. Give one with ORT_LIBRARY=/path/to/libonnxruntime.so." >&2
	exit 1
	;;
esac
