#pragma once

#include "http/headers.h"

namespace egret::http {

// gRPC itself, and not gRPC-Web.
inline bool is_grpc(const Headers& headers) {
  const std::string_view type = headers.find("content-type").value_or("");
  return type == "application/grpc" || type.starts_with("application/grpc+");
}

}  // namespace egret::http
