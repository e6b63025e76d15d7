// Memory that is never swapped out or dumped, for keys that live long.
#pragma once

#include <cstddef>

namespace egret {

// Safe to use from any thread. Past RLIMIT_MEMLOCK the memory is ordinary, but is still not dumped.
char* take_locked_memory(std::size_t size);
void return_locked_memory(char* block, std::size_t size);

// False once the kernel has refused to lock some.
bool is_all_memory_locked();

}  // namespace egret
