# egret_library(NAME [USES target...]): a static library, egret_NAME, of the calling folder's
# .cpp files. A file named main.cpp is left for an executable.
function(egret_library name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" USES)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
  list(FILTER sources EXCLUDE REGEX "/main\\.cpp$")
  add_library(egret_${name} STATIC ${sources})
  target_include_directories(egret_${name} PUBLIC "${PROJECT_SOURCE_DIR}")
  target_link_libraries(egret_${name} PUBLIC ${arg_USES})
  if(name STREQUAL "base")
    target_precompile_headers(egret_base PRIVATE "${PROJECT_SOURCE_DIR}/cmake/precompiled.h")
  else()
    target_precompile_headers(egret_${name} REUSE_FROM egret_base)
  endif()
endfunction()

# egret_favour_size(TARGET): for code that no request passes through. It is resident all the same.
function(egret_favour_size target)
  target_compile_options(${target} PRIVATE $<$<CONFIG:Release>:-Os>)
endfunction()
