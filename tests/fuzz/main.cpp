// libFuzzer's way into the one target that EGRET_FUZZ_TARGET names.
#include <cstddef>
#include <cstdint>

#include "tests/fuzz/targets.h"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* bytes, std::size_t size) {
  egret::fuzz::EGRET_FUZZ_TARGET({reinterpret_cast<const char*>(bytes), size});
  return 0;
}
