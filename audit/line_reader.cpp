#include "audit/line_reader.h"

#include <algorithm>
#include <utility>

#include "audit/disk.h"
#include "audit/format.h"

namespace egret::audit {
namespace {

// Reads start small, because many readers want only one line.
constexpr std::size_t first_block_size = 1024;
constexpr std::size_t largest_block_size = 65536;

}  // namespace

LineReader::LineReader(int fd, std::string name, std::uint64_t begin, std::uint64_t end)
    : LineReader(
          [fd, name = std::move(name)](std::uint64_t offset, std::size_t size) {
            return read_at(fd, offset, size, name);
          },
          begin, end) {}

LineReader::LineReader(Source source, std::uint64_t begin, std::uint64_t end)
    : source_(std::move(source)) {
  reset(begin, end);
}

void LineReader::reset(std::uint64_t begin, std::uint64_t end) {
  offset_ = read_to_ = begin;
  end_ = end;
  block_size_ = first_block_size;
  buffer_.clear();
  taken_ = 0;
}

Result<std::optional<Line>> LineReader::next() {
  std::size_t newline = buffer_.find('\n', taken_);
  while (newline == std::string::npos) {
    buffer_.erase(0, std::exchange(taken_, 0));
    if (buffer_.size() > max_line_size) buffer_.resize(max_line_size);
    const std::size_t searched = buffer_.size();
    EGRET_ASSIGN(const bool more, fill());
    if (!more) return std::nullopt;
    newline = buffer_.find('\n', searched);
  }
  const std::size_t size = std::min(newline - taken_, max_line_size);
  const Line line{std::string_view(buffer_).substr(taken_, size), offset_};
  taken_ = newline + 1;
  offset_ = read_to_ - (buffer_.size() - taken_);
  return line;
}

Result<bool> LineReader::fill() {
  if (read_to_ >= end_) return false;
  const std::size_t wanted = std::min<std::uint64_t>(block_size_, end_ - read_to_);
  EGRET_ASSIGN(const auto block, source_(read_to_, wanted));
  block_size_ = std::min(block_size_ * 4, largest_block_size);
  buffer_ += block;
  read_to_ += block.size();
  return !block.empty();
}

}  // namespace egret::audit
