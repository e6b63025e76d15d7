#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>

#include <cstring>
#include <vector>

#include "sandbox-launcher/process/seccomp.h"

namespace egret::sandbox {

Status install_seccomp_filter(std::string_view program) {
  std::vector<sock_filter> steps(program.size() / sizeof(sock_filter));
  if (steps.empty()) return error("the seccomp filter is empty");
  std::memcpy(steps.data(), program.data(), steps.size() * sizeof(sock_filter));
  const sock_fprog filter{static_cast<unsigned short>(steps.size()), steps.data()};
  if (::prctl(PR_SET_NO_NEW_PRIVS, 1UL, 0UL, 0UL, 0UL) != 0 ||
      ::prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter) != 0) {
    return system_error("cannot install the seccomp filter");
  }
  return {};
}

}  // namespace egret::sandbox
