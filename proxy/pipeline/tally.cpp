#include "proxy/pipeline/tally.h"

namespace egret::proxy {

void Tally::count(const audit::RequestRecord& request) {
  const bool tunnel = !request.protocol.empty();
  if (!tunnel) ++requests;
  if (request.observed) ++observed;
  if (tunnel && request.allowed) ++tunnels;
  if (!request.allowed) ++(tunnel ? denied_connections : denied_requests);
}

void Tally::add(Denied denied) {
  for (Denied& known : denials) {
    if (known.what == denied.what && known.reason == denied.reason) {
      ++known.count;
      return;
    }
  }
  if (denials.size() < max_kinds) {
    denials.push_back(std::move(denied));
  } else {
    ++other_denials;
  }
}

}  // namespace egret::proxy
