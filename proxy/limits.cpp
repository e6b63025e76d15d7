#include "proxy/limits.h"

#include <sys/resource.h>

#include <algorithm>

namespace egret::proxy::limits {

void raise_descriptor_limit() {
  rlimit descriptors{};
  if (::getrlimit(RLIMIT_NOFILE, &descriptors) == 0) {
    descriptors.rlim_cur = descriptors.rlim_max;
    ::setrlimit(RLIMIT_NOFILE, &descriptors);
  }
}

// Each client may need a second descriptor, for its origin. Some are kept for the log and the
// loops.
std::size_t connections_per_loop(std::size_t loops) {
  const rlim_t spare = 32 * loops;
  rlimit descriptors{};
  ::getrlimit(RLIMIT_NOFILE, &descriptors);
  return std::min<rlim_t>(connections,
                          (std::max(descriptors.rlim_cur, 2 * spare) - spare) / 2 / loops);
}

}  // namespace egret::proxy::limits
