#include "sandbox-launcher/docker/init_program.h"

asm(".pushsection .rodata\n"
    ".globl egret_init_begin, egret_init_end\n"
    ".hidden egret_init_begin, egret_init_end\n"
    "egret_init_begin: .incbin \"" EGRET_INIT_FILE
    "\"\n"
    "egret_init_end:\n"
    ".popsection");

// NOLINTNEXTLINE(modernize-avoid-c-arrays): only the assembler knows the size.
extern "C" const char egret_init_begin[], egret_init_end[];

namespace egret::sandbox::docker {

std::string_view init_program() { return {egret_init_begin, egret_init_end}; }

}  // namespace egret::sandbox::docker
