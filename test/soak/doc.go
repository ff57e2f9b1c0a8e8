// Package soak runs the built binary for a long time under viewers, reloads and faults. Run it with make soak.
//
// The daemon has the unit's environment and eight small RTSP streams. Half of the cameras are adaptive, and one of
// those has two streams. In each round, these overlap at random:
//
//   - A camera is switched off, stalls or loses packets.
//   - Mosquitto restarts or freezes.
//   - The disk refuses every write, or fills up if the user may mount a file system in a namespace.
//   - A bad file is reloaded. Then a good one restarts a camera, replaces another, moves a zone, and at times
//     reconnects to the broker.
//   - WHEP viewers watch and leave, vanish, or abandon their offer.
//
// A fault lasts until the daemon has reported it. After each round the daemon must recover unaided, and is measured at
// rest. The soak fails if:
//
//   - the daemon ends, or leaves systemd's watchdog unfed for 60 s;
//   - a subscriber misses the start or the end of a stored incident, gets them out of order, or gets one that is not
//     stored;
//   - from the second quarter of the rounds to the last, resident memory grows by over 10%, the Go heap by over 10%
//     and 4 MiB, goroutines by over 4, or descriptors by over 2.
package soak
