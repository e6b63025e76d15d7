cmake_minimum_required(VERSION 3.25)
project(egret VERSION 0.1.0 DESCRIPTION "An egress gateway for AI agents" LANGUAGES CXX)

option(EGRET_TESTS "Build the unit tests" OFF)
option(EGRET_FUZZ "Build the libFuzzer targets, as scripts/fuzz does" OFF)
set(EGRET_SANITIZE OFF CACHE STRING "ON for AddressSanitizer and UndefinedBehaviorSanitizer, or thread")

include(cmake/toolchain.cmake)
include(cmake/dependencies.cmake)
include(cmake/library.cmake)
include(cmake/embed.cmake)

if(EGRET_FUZZ)
  # clang 14 lacks GCC's name for ASan, and cannot check calls through pointers in coroutines.
  add_compile_options(-O1 -fsanitize=fuzzer-no-link -fno-sanitize=function,vptr -Wno-error)
  add_compile_definitions(__SANITIZE_ADDRESS__)
endif()

# A folder may use only those before it. scripts/check-layers holds the include lines to this list.
set(EGRET_LAYERS base config http net policy vault audit tls-mitm sandbox-launcher mirrors proxy control fleet cli)
foreach(layer IN LISTS EGRET_LAYERS)
  add_subdirectory(${layer})
endforeach()

add_subdirectory(bench)
include(cmake/install.cmake)

if(EGRET_FUZZ)
  add_subdirectory(tests/fuzz)
elseif(EGRET_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
