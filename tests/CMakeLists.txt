# One test program for each source folder, from the folder of the same name here.

find_package(GTest REQUIRED)
include(GoogleTest)

# The test programs share the support library's precompiled header, which needs the same flags.
set(CMAKE_CXX_COMPILE_OPTIONS_PIE ${CMAKE_CXX_COMPILE_OPTIONS_PIC})

file(GLOB support CONFIGURE_DEPENDS support/*.cpp)
add_library(test_support STATIC ${support})
target_link_libraries(test_support PUBLIC egret_base GTest::gmock GTest::gtest_main)
target_precompile_headers(test_support PRIVATE
  "${PROJECT_SOURCE_DIR}/cmake/precompiled.h" <gmock/gmock.h> <gtest/gtest.h>)

foreach(layer IN LISTS EGRET_LAYERS)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${layer}/*.cpp)
  if(sources)
    add_executable(${layer}-test ${sources})
    target_link_libraries(${layer}-test PRIVATE egret_${layer} test_support)
    target_precompile_headers(${layer}-test REUSE_FROM test_support)
    gtest_discover_tests(${layer}-test TEST_PREFIX ${layer}. DISCOVERY_MODE PRE_TEST)
  endif()
endforeach()

pkg_check_modules(brotlienc REQUIRED IMPORTED_TARGET libbrotlienc)
target_link_libraries(proxy-test PRIVATE PkgConfig::brotlienc)
target_link_libraries(policy-test PRIVATE egret_policy_tools)

# Optimising test code costs compile time and finds nothing.
set(CMAKE_CXX_FLAGS_RELEASE "-O0")

add_subdirectory(fuzz)
