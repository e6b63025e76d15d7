#include "sandbox-launcher/services.h"

namespace egret::sandbox {

Result<std::vector<Service>> read_services(const config::Node& node) {
  if (node.present()) return node.error("this version of egret does not support `services`");
  return std::vector<Service>{};
}

}  // namespace egret::sandbox
