#include "config/json.h"

// The one place where Boost.JSON is compiled.
#include <boost/json/src.hpp>

#include <array>
#include <cmath>

#include "base/text.h"

namespace egret::config {
namespace {

class WipedMemory final : public boost::json::memory_resource {
  void* do_allocate(std::size_t size, std::size_t /*alignment*/) override {
    return ::operator new(size);
  }
  void do_deallocate(void* block, std::size_t size, std::size_t /*alignment*/) override {
    wipe({static_cast<char*>(block), size});
    ::operator delete(block);
  }
  bool do_is_equal(const memory_resource& other) const noexcept override { return this == &other; }
};

boost::json::storage_ptr wiped_memory() {
  static WipedMemory memory;
  return &memory;
}

}  // namespace

JsonObject empty_secret_object() { return JsonObject(wiped_memory()); }

std::optional<JsonObject> parse_secret_object(std::string_view text) {
  boost::json::parser parser(wiped_memory());
  parser.reset(wiped_memory());
  boost::json::error_code failure;
  parser.write(text, failure);
  if (failure) return std::nullopt;
  boost::json::value parsed = parser.release();
  if (!parsed.is_object()) return std::nullopt;
  return std::move(parsed.get_object());
}

Secret serialise_secret(const JsonObject& object) {
  boost::json::serializer serialiser;
  serialiser.reset(&object);
  std::array<char, 512> piece{};
  Secret text;
  while (!serialiser.done()) text.append(serialiser.read(piece.data(), piece.size()));
  wipe(piece);
  return text;
}

std::string_view text_in(const JsonObject& object, std::string_view name) {
  const auto* member = object.if_contains(name);
  if (member == nullptr || !member->is_string()) return {};
  return {member->get_string().data(), member->get_string().size()};
}

const JsonObject& object_in(const JsonObject& object, std::string_view name) {
  static const JsonObject none;
  const auto* member = object.if_contains(name);
  return member != nullptr && member->is_object() ? member->get_object() : none;
}

std::optional<std::int64_t> number_in(const JsonObject& object, std::string_view name) {
  constexpr double largest_exact = 0x1p53;
  const auto* member = object.if_contains(name);
  if (member != nullptr && member->is_int64()) return member->get_int64();
  if (member != nullptr && member->is_double() && std::abs(member->get_double()) < largest_exact) {
    return static_cast<std::int64_t>(member->get_double());
  }
  return parse_number<std::int64_t>(text_in(object, name));
}

}  // namespace egret::config
