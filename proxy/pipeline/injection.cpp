#include "proxy/pipeline/injection.h"

#include "base/text.h"

namespace egret::proxy {

http::RequestHead& Injection::edit() { return edited_ ? *edited_ : edited_.emplace(original_); }

std::string_view Injection::target() const {
  const Secret* secret = http::secret_at(fields_, http::SecretField::target);
  return secret != nullptr ? secret->reveal() : head().target;
}

std::string_view Injection::value_at(std::size_t index) const {
  const Secret* secret = http::secret_at(fields_, index);
  return secret != nullptr ? secret->reveal() : head().headers[index].value;
}

void Injection::set_at(std::size_t index, Secret value) {
  std::erase_if(fields_, [index](const http::SecretField& field) { return field.index == index; });
  fields_.push_back({index, std::move(value)});
}

void Injection::set_header(std::string_view name, Secret value) {
  remove_header(name);
  edit().headers.add(name, "");
  set_at(head().headers.size() - 1, std::move(value));
}

void Injection::remove_header(std::string_view name) {
  for (std::size_t i = head().headers.size(); i-- > 0;) {
    if (!iequals(head().headers[i].name, name)) continue;
    std::erase_if(fields_, [i](const http::SecretField& field) { return field.index == i; });
    for (http::SecretField& field : fields_) {
      if (field.index > i && field.index != http::SecretField::target) --field.index;
    }
  }
  edit().headers.remove(name);
}

void Injection::set_body(Secret body) {
  if (head().body.kind == http::Extent::Kind::sized) {
    edit().body.size = body.size();
    set_header("Content-Length", Secret(std::to_string(body.size())));
  }
  body_ = std::move(body);
}

}  // namespace egret::proxy
