#pragma once

#include <algorithm>
#include <string>
#include <vector>

namespace egret {

// `words` as execve(2) takes them. They must outlive the result.
inline std::vector<char*> as_c_list(std::vector<std::string>& words) {
  std::vector<char*> list(words.size() + 1);
  std::ranges::transform(words, list.begin(), [](std::string& word) { return word.data(); });
  return list;
}

}  // namespace egret
