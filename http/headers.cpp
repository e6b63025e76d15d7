#include "http/headers.h"

#include <algorithm>
#include <stdexcept>

#include "base/byte_class.h"
#include "base/text.h"

namespace egret::http {

bool is_token(std::string_view text) {
  const auto fits = [](char c) { return is_alnum(c) || contains("!#$%&'*+-.^_`|~", {&c, 1}); };
  return !text.empty() && std::ranges::all_of(text, fits);
}

bool is_one_line(std::string_view text) {
  static constexpr ByteClass in_line([](char c) { return c != '\r' && c != '\n' && c != '\0'; });
  return in_line.end_of_run(text) == text.size();
}

bool list_has(std::string_view list, std::string_view token) {
  for (;;) {
    const auto comma = list.find(',');
    if (iequals(trim(list.substr(0, comma)), token)) return true;
    if (comma == std::string_view::npos) return false;
    list.remove_prefix(comma + 1);
  }
}

void Headers::reserve(std::size_t bytes) {
  constexpr std::size_t usual_count = 24;
  text_.reserve(bytes);
  places_.reserve(usual_count);
}

void Headers::add(std::string_view name, std::string_view value) {
  const std::size_t offset = text_.size();
  text_.append(name).append(value);
  if (!is_one_line(std::string_view(text_).substr(offset))) {
    throw std::invalid_argument("a header holds a line break");
  }
  places_.push_back({static_cast<std::uint32_t>(offset), static_cast<std::uint32_t>(name.size()),
                     static_cast<std::uint32_t>(value.size())});
}

void Headers::remove(std::string_view name) {
  remove_if([name](const Field& field) { return iequals(field.name, name); });
}

std::optional<std::string_view> Headers::find(std::string_view name) const {
  for (const Field field : *this) {
    if (iequals(field.name, name)) return field.value;
  }
  return std::nullopt;
}

std::size_t Headers::count(std::string_view name) const {
  std::size_t found = 0;
  for (const Field field : *this) found += iequals(field.name, name) ? 1U : 0U;
  return found;
}

bool Headers::lists(std::string_view name, std::string_view token) const {
  for (const Field field : *this) {
    if (iequals(field.name, name) && list_has(field.value, token)) return true;
  }
  return false;
}

}  // namespace egret::http
