#include "base/locked_memory.h"

#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <atomic>
#include <memory_resource>
#include <mutex>
#include <new>

namespace egret {
namespace {

class LockedPages final : public std::pmr::memory_resource {
 public:
  std::atomic<bool> all_locked = true;

 private:
  void* do_allocate(std::size_t size, std::size_t /*alignment*/) override {
    void* pages = ::mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (pages == MAP_FAILED) throw std::bad_alloc();
    ::madvise(pages, size, MADV_DONTDUMP);
    // Not mlock(), which the sanitizers turn into nothing.
    if (::syscall(SYS_mlock, pages, size) != 0) all_locked = false;
    return pages;
  }
  void do_deallocate(void* pages, std::size_t size, std::size_t /*alignment*/) override {
    ::munmap(pages, size);
  }
  bool do_is_equal(const memory_resource& other) const noexcept override { return this == &other; }
};

struct LockedPool {
  std::mutex mutex;
  LockedPages pages;
  std::pmr::unsynchronized_pool_resource blocks{&pages};
};

LockedPool& locked_pool() {
  static LockedPool pool;
  return pool;
}

}  // namespace

char* take_locked_memory(std::size_t size) {
  const std::scoped_lock lock(locked_pool().mutex);
  return static_cast<char*>(locked_pool().blocks.allocate(size, 1));
}

void return_locked_memory(char* block, std::size_t size) {
  const std::scoped_lock lock(locked_pool().mutex);
  locked_pool().blocks.deallocate(block, size, 1);
}

bool is_all_memory_locked() { return locked_pool().pages.all_locked; }

}  // namespace egret
