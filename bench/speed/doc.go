// Package speed is make bench: hivis beside its peer and its floor, on the same RTSP streams. docs/performance.md has
// the figures.
//
// A run takes about half an hour, after it has encoded its streams once. ARGS="-run - -bench Speed/scenes" runs one
// part, and ARGS="-bench -" only the outcomes. -cameras fixes the number of cameras, -embedded takes the embedded
// detector, and -released PROGRAM adds an earlier release. It writes results.md and results.svg to share/bench, and
// prints the outcomes. On a GPU it also compares batches of 1, 8 and 32 on CUDA and TensorRT.
//
// # Method
//
// The streams are vtest.avi cut to 16:9, as 1080p25 H.264 at 4 Mbit/s with noise, no B-frames and a keyframe every
// 2 s, over RTSP on loopback. The empty scene is its median over time. Small streams are 320x180, analysed at a rate
// that lets the box carry 40 of them, which is 0.3 fps on two cores. Each side runs as many cameras as the peer
// carries.
//
// The peer, peer.py, is OpenCV and NumPy around a real Triton server, over gRPC with dynamic batching. It classifies
// every crop, and has the same weights and input size as hivis. That server lacks its ONNX Runtime backend, so
// ONNX Runtime runs in its Python backend, whose copies count against the peer.
//
// hivis has the CPU settings that docs/performance.md advises, and otherwise its defaults. It also tracks, raises
// incidents and saves their evidence, which the peer does not.
//
// In the scenes, hivis is adaptive. It runs at the same time as the side that it is compared with, each with half of
// those cameras. The sub-stream is 640x360 at 500 kbit/s, and in step. Nobody in the footage wears a vest, so the
// compliant scenes swap the classifier's labels, and the one who walks in is drawn, in a vest.
//
// The reference for each outcome is hivis with sleep = false. Two incidents are the same if they are raised within 4 s,
// at places that one person could walk between. Outcomes are compared in real time, and again on a fake clock, where
// the real decoder and models take no time. There, each scene is played once at each of five phases of the camera's
// turns, and the incidents are added up.
//
// The floor is ffmpeg decoding the same streams, and each model alone on one thread, for as many pictures as hivis
// gave it.
//
// CPU and memory are those of all a side's processes, from /proc, over 30 or 60 s after 12 s of warming up. The peer's
// shared memory is counted once. Delay runs from the camera sending a picture's last packet to a subscriber getting
// its message.
//
// The simulated GPU waits 2 ms, and 0.1 ms a frame, for each batch of 8. Meanwhile the host copies 1080p frames,
// prepares them, and reads five people from each result.
package speed
