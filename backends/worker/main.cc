#include "backends/worker/serve.h"
#include "backends/worker/session.h"

int main() { return opcert_worker_serve(opcert::worker::LoadSharedLibrary); }
