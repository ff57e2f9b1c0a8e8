// The few calls that must answer for ONNX Runtime's GPU providers to load and read their options.
// The test adds every other call, as one that fails.

int cudaGetDeviceCount(int *count) { return *count = 1, 0; }
const char *cudaGetErrorString(int code) { return "the stand-in library was reached"; }
int getInferLibVersion(void) { return 100900; }

// A C++ object, each of whose methods returns nothing: a registry with no plugins.
static long nothing(void) { return 0; }
static long (*methods[64])(void) = {[0 ... 63] = nothing};
static void *registry = methods;
void *getPluginRegistry(void) { return &registry; }
