#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <string_view>

namespace egret {

// Bytes that must not leak: move-only, wiped when released, and with no way to print them.
// Every use of the contents goes through reveal(), so that a search finds them all.
class Secret {
 public:
  Secret() = default;
  explicit Secret(std::string_view bytes) { append(bytes); }
  Secret(Secret&& other) noexcept;
  Secret& operator=(Secret&& other) noexcept;
  ~Secret() {
    if (data_ != nullptr) release();
  }

  // For a key that is kept: it, and whatever is appended, is never swapped out.
  static Secret locked(std::string_view bytes);

  // `size` zero bytes, to be filled through writable().
  static Secret zeroed(std::size_t size);

  std::string_view reveal() const { return {data_, size_}; }
  std::span<char> writable() { return {data_, size_}; }
  std::size_t size() const { return size_; }
  bool empty() const { return size_ == 0; }

  // Growing wipes the storage that is left behind. `bytes` must not point into this secret.
  void append(std::string_view bytes);
  void truncate(std::size_t size);
  void reserve(std::size_t capacity);

 private:
  void release();

  char* data_ = nullptr;
  std::size_t size_ = 0;
  std::size_t capacity_ = 0;
  bool locked_ = false;
};

// Overwrites memory in a way that the compiler may not skip.
void wipe(std::span<char> bytes);

}  // namespace egret
