// A strictly read YAML document, in which every value knows where it was written.
//
// Each module reads its own section through this class. Every error begins `FILE:LINE:COLUMN: `.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "base/file.h"
#include "base/result.h"

namespace egret::config {

// A document's limits. An alias counts as all that it stands for.
inline constexpr std::size_t max_document_bytes = std::size_t{4} * 1024 * 1024;
inline constexpr std::size_t max_document_values = 250'000;
inline constexpr std::size_t max_document_depth = 32;

struct Entry;

// A scalar, a list, a map, or nothing (a key that is absent or has no value). Immutable, and cheap
// to copy.
class Node {
 public:
  struct Data;

  Node() = default;  // Nothing.
  explicit Node(std::shared_ptr<const Data> data) : data_(std::move(data)) {}

  bool present() const;
  bool is_blank() const;  // Nothing, or `~`: for a key that never takes a path.
  bool is_scalar() const;
  bool is_list() const;
  bool is_map() const;

  // `message`, prefixed with this value's position, and less anything that looks like a secret.
  Error error(std::string_view message) const;
  std::string position() const;  // egret.yaml:7:5

  // Succeeds for nothing, and for a map whose keys are all `known`, in any letter case. Names the
  // nearest known key otherwise. Call this before reading a map's values with [].
  Status expect_keys(std::initializer_list<std::string_view> known) const;

  // The value of `key` in any letter case, or nothing, positioned at this map.
  Node operator[](std::string_view key) const;

  // A map whose keys the user chooses, in the file's order. Nothing is an empty map.
  Result<std::vector<Entry>> entries() const;

  // A list's items. Nothing is an empty list, and any other single value is a list of one.
  // An item that is a list with an anchor, as in `[*shared, extra]`, stands for its own items.
  Result<std::vector<Node>> items() const;

  // A scalar, exactly as written. `~` is a scalar; `null` is nothing.
  Result<std::string> text() const;
  Result<std::vector<std::string>> texts() const;
  Result<bool> boolean() const;
  Result<std::int64_t> integer() const;  // Decimal.

  // Which of `words` this is, in any letter case.
  Result<std::string_view> one_of(std::initializer_list<std::string_view> words) const;

  // An absolute, normalised path: `~` is the user's home, and a relative path starts at the
  // document's folder. It need not exist.
  Result<Path> path() const;

  // What path() would make of `written`, for a path inside a longer value such as `file:PATH`.
  Result<Path> resolve_path(std::string_view written) const;

  // A text that is the same for two values if they are, whatever their comments and layout.
  std::string outline() const;

  const Data& data() const;  // For this folder alone: see node_data.h.

 private:
  Error expected(std::string_view what) const;

  std::shared_ptr<const Data> data_;
};

struct Entry {
  std::string name;
  Node key;  // For errors about the name itself.
  Node value;
};

// Reads one document from `bytes`, the contents of `file`, which is an absolute path. Errors call
// the file `shown_as`.
Result<Node> parse_document(std::string_view bytes, const Path& file, std::string_view shown_as);

}  // namespace egret::config
