package dynlib

// #include <malloc.h>
// static void hv_tune_malloc(void) {
// #ifdef __GLIBC__
// 	mallopt(M_ARENA_MAX, 2);
// 	mallopt(M_MMAP_THRESHOLD, 1 << 20);
// #endif
// }
import "C"

// TuneMalloc has the C libraries give freed memory back. Go calls them from many threads, and by default glibc keeps
// a heap for each, with every picture and tensor that was ever freed in it.
func TuneMalloc() { C.hv_tune_malloc() }
