#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <unordered_map>

namespace egret {

struct TextHash {
  using is_transparent = void;
  std::size_t operator()(std::string_view text) const {
    return std::hash<std::string_view>{}(text);
  }
};

// A hash table in which a view can be looked up, with no copy made of it.
template <typename Value>
using TextMap = std::unordered_map<std::string, Value, TextHash, std::equal_to<>>;

}  // namespace egret
