#!/usr/bin/env bash
# Makes the benchmark's streams from vtest.avi, in a folder, unless they are there.
set -euo pipefail

footage=${1:?usage: clips.sh VTEST FOLDER}
folder=${2:?usage: clips.sh VTEST FOLDER}
mkdir -p "$folder"

# The median over time is the scene with nobody in it.
[ -e "$folder/empty.png" ] ||
	ffmpeg -v error -nostdin -i "$footage" -vf "select='not(mod(n,25))',tmedian=radius=15" -frames:v 1 "$folder/empty.png"

[ -e "$folder/visitor" ] || go run "$(dirname "$(realpath "$0")")/visitor" "$folder/visitor"

# Usage: clip NAME SECONDS SIZE KBITS WINDOW WHEN [LEFT]
# Shows a window (w:h:x:y) of the footage over the empty scene whenever the expression WHEN is true. The expression LEFT
# says where in the picture a drawn visitor in a vest is.
clip() {
	[ ! -e "$folder/$1.mov" ] || return 0
	echo "Encoding $folder/$1.mov"
	local overlay="[1]crop=$5[window];[0][window]overlay=${5#*:*:}:enable='$6'"
	local camera="crop=768:432:0:48,scale=$3,setsar=1,fps=25" visitor=
	[ -z "${7:-}" ] || visitor="[scene];[scene][2]overlay=x='$7':y=480"
	ffmpeg -v error -nostdin -y -framerate 10 -loop 1 -i "$folder/empty.png" -stream_loop -1 -i "$footage" \
		-loop 1 -i "$folder/visitor/%02d.png" -t "$2" \
		-filter_complex "$overlay,$camera$visitor,noise=c0s=5:allf=t" \
		-c:v libx264 -preset veryfast -pix_fmt yuv420p -bf 0 -g 50 -sc_threshold 0 -x264-params mbtree=0:rc-lookahead=0 \
		-b:v "$4k" -maxrate "$(($4 * 5 / 4))k" -bufsize "$(($4 * 2))k" -f mov "$folder/$1.part"
	mv "$folder/$1.part" "$folder/$1.mov"
}

clip busy 30 1920:1080 4000 768:576:0:0 1
clip sub 30 640:360 500 768:576:0:0 1
clip visited 30 1920:1080 4000 768:576:0:0 1 '(t-10.7)*160-144'
clip small 30 320:180 150 768:576:0:0 1
clip empty 90 1920:1080 4000 768:576:0:0 0
clip quiet 60 1920:1080 4000 768:576:0:0 'between(t,20.7,26.65)'
# Visits to a ninth of the view, every 6.3 s, which last 2 s, 1 s and 0.5 s in turn.
# visits_test.go relies on these times.
clip visits 114 1920:1080 4000 240:160:300:140 'gte(mod(t,6.3),3.95)*lt(mod(t,6.3)-3.95,2/pow(2,mod(floor(t/6.3),3)))'
