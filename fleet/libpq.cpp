#include "fleet/libpq.h"

#include <dlfcn.h>

namespace egret::fleet {
namespace {

Result<Libpq> load_libpq() {
  void* library = ::dlopen("libpq.so.5", RTLD_NOW | RTLD_LOCAL);
  if (library == nullptr)
    return error("a fleet needs PostgreSQL's client library; install libpq5 ({})", ::dlerror());
  Libpq calls;
  bool is_whole = true;
  const auto find = [&]<typename Call>(Call& call, const char* name) {
    call = reinterpret_cast<Call>(::dlsym(library, name));
    is_whole = is_whole && call != nullptr;
  };
#define EGRET_LIBPQ_FIND(call) find(calls.call, #call);
  EGRET_LIBPQ_CALLS(EGRET_LIBPQ_FIND)
#undef EGRET_LIBPQ_FIND
  if (!is_whole) return error("this libpq.so.5 is not PostgreSQL's client library");
  return calls;
}

}  // namespace

const Result<Libpq>& libpq() {
  static const Result<Libpq> calls = load_libpq();
  return calls;
}

}  // namespace egret::fleet
