#pragma once

#include <memory>
#include <optional>

#include "http/head.h"
#include "proxy/pipeline/body_filter.h"

namespace egret::proxy {

// How a cleared request differs as it goes out. Real values stay beside the head, and never in it.
class Injection {
 public:
  explicit Injection(const http::RequestHead& head) : original_(head) {}

  const http::RequestHead& head() const { return edited_ ? *edited_ : original_; }
  const http::SecretFields& fields() const { return fields_; }
  const std::optional<Secret>& body() const { return body_; }

  // As they will be sent.
  std::string_view target() const;
  std::string_view value_at(std::size_t index) const;

  void set_at(std::size_t index, Secret value);
  void set_target(Secret target) { set_at(http::SecretField::target, std::move(target)); }
  void set_header(std::string_view name, Secret value);  // In place of any of that name.
  void remove_header(std::string_view name);
  void set_body(Secret body);

  std::vector<std::unique_ptr<BodyFilter>>
      upload_filters;  // In order. They keep the body's length.

 private:
  http::RequestHead& edit();

  const http::RequestHead& original_;
  std::optional<http::RequestHead> edited_;
  http::SecretFields fields_;
  std::optional<Secret> body_;
};

}  // namespace egret::proxy
