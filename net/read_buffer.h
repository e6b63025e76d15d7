#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <string_view>

#include "net/recycler.h"
#include "net/stream.h"

namespace egret::net {

// Bytes that have been read and not yet used. It holds no memory while its stream is quiet.
class ReadBuffer {
 public:
  // With TLS around it, a block still fits one packet on loopback.
  static constexpr std::size_t block_size = std::size_t{63} * 1024;

  std::span<char> bytes() { return {storage_.get() + begin_, size()}; }
  std::string_view text() const { return {storage_.get() + begin_, size()}; }
  std::size_t size() const { return end_ - begin_; }
  bool empty() const { return begin_ == end_; }

  // The bytes stay where they are until the next fill() or release().
  void consume(std::size_t count) { begin_ += count; }

  // Reads once. It grows when it is full, so the caller bounds what it leaves unconsumed.
  Result<Received> fill(Stream& stream);

  // Frees the memory, if nothing is left in it.
  void release();

 private:
  void make_room();
  std::size_t capacity() const { return storage_ ? storage_.get_deleter().size : 0; }

  struct Returner {
    std::size_t size;
    void operator()(char* block) const { return_block(block, size); }
  };
  std::unique_ptr<char, Returner> storage_;
  std::size_t begin_ = 0;
  std::size_t end_ = 0;
};

}  // namespace egret::net
