// Telling encoded data from words. A *piece* is a run of letters and digits. It looks random if it
// has at least 12 of them, they vary (2.5 bits each, by Shannon's measure), and few of its
// neighbouring pairs are common in English. Entropy alone would take long words for data.
#pragma once

#include <cstddef>
#include <string_view>

namespace egret {

// How many bytes of `text` are in pieces that look random.
std::size_t random_length(std::string_view text);

// What follows the last label of `host` that looks random, or nothing if no label but the last
// does.
std::string_view parent_of_random_labels(std::string_view host);

}  // namespace egret
