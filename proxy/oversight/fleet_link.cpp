#include "proxy/oversight/fleet_link.h"

#include <sys/eventfd.h>

#include <cerrno>
#include <ctime>
#include <system_error>

namespace egret::proxy {

FleetLink::Time FleetLink::now() {
  timespec time{};
  ::clock_gettime(CLOCK_BOOTTIME, &time);
  return Time(time.tv_sec * 1000 + time.tv_nsec / 1'000'000);
}

FleetLink::FleetLink() : bell_(::eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)) {
  if (!bell_) throw std::system_error(errno, std::generic_category(), "eventfd");
}

void FleetLink::ring() const { ::eventfd_write(bell_.get(), 1); }

}  // namespace egret::proxy
