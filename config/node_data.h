// What a Node is made of. Only this folder uses it.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "config/node.h"

namespace egret::config {

struct Document {
  Path folder;
  std::string shown_as;
  std::string text;  // UTF-8, with every line ending made a line feed.
  std::vector<std::size_t> line_starts;
  // The characters before each block of the text. A whole JSON document may be on one line.
  std::vector<std::size_t> character_counts;

  Document(const Path& file, std::string_view name, std::string_view utf8);

  std::size_t line_of(std::size_t offset) const;   // From 0.
  std::string_view line(std::size_t index) const;  // Without its ending.
  std::size_t characters_before(std::size_t offset) const;
  std::string position(std::size_t offset) const;
  Error error_at(std::size_t offset, std::string_view message) const;
};

struct Node::Data {
  enum class Kind { nothing, scalar, list, map };

  Kind kind = Kind::nothing;
  std::shared_ptr<const Document> document;
  std::size_t offset = 0;  // Into the document's text.
  std::string key;         // The key that this is the value of, if any.
  bool absent = false;     // That key is not in the file.
  bool flow = false;       // Written in brackets or braces.
  bool anchored = false;   // Written after `&name`.
  bool quoted = false;     // A scalar in quotes or in a block, which is text whatever it holds.

  std::string text;
  std::vector<Node> items;
  std::vector<Entry> entries;
};

}  // namespace egret::config
