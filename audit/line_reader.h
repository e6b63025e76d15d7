#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "base/result.h"

namespace egret::audit {

struct Line {
  std::string_view text;  // Without its newline. Of one too long to be a record, only the start.
  std::uint64_t offset = 0;
};

// Reads the lines between two offsets of a file, in bounded memory. Several readers can share one
// descriptor, which must outlive them.
class LineReader {
 public:
  // `name` is for errors.
  LineReader(int fd, std::string name, std::uint64_t begin, std::uint64_t end);

  // Gives up to `size` bytes from `offset`, and none only at the end.
  using Source = std::function<Result<std::string>(std::uint64_t offset, std::size_t size)>;
  LineReader(Source source, std::uint64_t begin, std::uint64_t end);

  // The next line that has its newline, valid until the next call. Nothing at the end.
  Result<std::optional<Line>> next();

  // Once next() has given nothing: what follows the last newline.
  std::string_view unfinished() const { return std::string_view(buffer_).substr(taken_); }

  // Where the next line starts.
  std::uint64_t offset() const { return offset_; }

  // Starts again from `begin`. Keeps nothing that it read before.
  void reset(std::uint64_t begin, std::uint64_t end);

 private:
  Result<bool> fill();

  Source source_;
  std::uint64_t offset_ = 0;
  std::uint64_t read_to_ = 0;
  std::uint64_t end_ = 0;
  std::size_t block_size_ = 0;
  std::string buffer_;  // Ends with the bytes just before read_to_.
  std::size_t taken_ = 0;
};

}  // namespace egret::audit
