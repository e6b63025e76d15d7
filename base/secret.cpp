#include "base/secret.h"

#include <openssl/crypto.h>

#include <algorithm>
#include <cstring>
#include <new>
#include <utility>

#include "base/locked_memory.h"

namespace egret {

Secret::Secret(Secret&& other) noexcept { *this = std::move(other); }

Secret& Secret::operator=(Secret&& other) noexcept {
  if (this == &other) return *this;
  release();
  locked_ = other.locked_;
  data_ = std::exchange(other.data_, nullptr);
  size_ = std::exchange(other.size_, 0);
  capacity_ = std::exchange(other.capacity_, 0);
  return *this;
}

void Secret::release() {
  if (data_ == nullptr) return;
  wipe(writable());  // What lay beyond was wiped by truncate().
  locked_ ? return_locked_memory(data_, capacity_) : OPENSSL_free(data_);
}

Secret Secret::locked(std::string_view bytes) {
  Secret secret;
  secret.locked_ = true;
  secret.append(bytes);
  return secret;
}

Secret Secret::zeroed(std::size_t size) {
  Secret secret;
  secret.reserve(size);
  secret.size_ = size;
  std::ranges::fill(secret.writable(), '\0');
  return secret;
}

void Secret::append(std::string_view bytes) {
  if (size_ + bytes.size() > capacity_) reserve(std::max(size_ + bytes.size(), 2 * capacity_));
  std::copy(bytes.begin(), bytes.end(), data_ + size_);
  size_ += bytes.size();
}

void Secret::truncate(std::size_t size) {
  if (size >= size_) return;
  wipe(writable().subspan(size));
  size_ = size;
}

void Secret::reserve(std::size_t capacity) {
  if (capacity <= capacity_) return;
  auto* larger =
      locked_ ? take_locked_memory(capacity) : static_cast<char*>(OPENSSL_malloc(capacity));
  if (larger == nullptr) throw std::bad_alloc();
  std::copy_n(data_, size_, larger);
  release();
  data_ = larger;
  capacity_ = capacity;
}

void wipe(std::span<char> bytes) {
  if (!bytes.empty()) ::explicit_bzero(bytes.data(), bytes.size());
}

}  // namespace egret
