#include "net/recycler.h"

#include <array>
#include <new>
#include <utility>

#include "net/read_buffer.h"

namespace egret::net {
namespace {

#ifdef __SANITIZE_ADDRESS__
constexpr std::size_t bytes_per_shelf = 0;
#else
constexpr std::size_t bytes_per_shelf = std::size_t{512} * 1024;
#endif
constexpr std::size_t size_step = 64;
constexpr std::size_t frame_shelves = 128;

struct Shelf {
  struct Block {
    Block* next;
  };

  ~Shelf() {
    while (top != nullptr) ::operator delete(std::exchange(top, top->next));
  }

  Block* top = nullptr;
  std::size_t bytes = 0;
};

thread_local std::array<Shelf, frame_shelves + 1> shelves;

// Rounds `size` up to that of the shelf's blocks. Null if blocks of that size are not kept.
Shelf* shelf_for(std::size_t& size) {
  if (size == ReadBuffer::block_size) return &shelves.back();
  const std::size_t index = size / size_step;
  if (index >= frame_shelves) return nullptr;
  size = (index + 1) * size_step;
  return &shelves[index];
}

}  // namespace

void* take_block(std::size_t size) {
  Shelf* shelf = shelf_for(size);
  if (shelf == nullptr || shelf->top == nullptr) return ::operator new(size);
  shelf->bytes -= size;
  return std::exchange(shelf->top, shelf->top->next);
}

void return_block(void* block, std::size_t size) noexcept {
  Shelf* shelf = shelf_for(size);
  if (shelf == nullptr || shelf->bytes + size > bytes_per_shelf) return ::operator delete(block);
  shelf->bytes += size;
  shelf->top = new (block) Shelf::Block{shelf->top};
}

}  // namespace egret::net
