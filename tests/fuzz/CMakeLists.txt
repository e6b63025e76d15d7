# The ordinary builds replay the corpus. With EGRET_FUZZ, which needs clang, each target that has a
# corpus is a libFuzzer program instead.

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
list(FILTER sources EXCLUDE REGEX "/main\\.cpp$")
pkg_check_modules(brotlienc REQUIRED IMPORTED_TARGET libbrotlienc)

if(NOT EGRET_FUZZ)
  add_executable(fuzz-test ${sources})
  target_link_libraries(fuzz-test PRIVATE
    egret_proxy egret_sandbox-launcher test_support PkgConfig::brotlienc)
  target_precompile_headers(fuzz-test REUSE_FROM test_support)
  target_compile_definitions(fuzz-test PRIVATE "EGRET_CORPUS=\"${CMAKE_CURRENT_SOURCE_DIR}/corpus\"")
  gtest_discover_tests(fuzz-test TEST_PREFIX fuzz. DISCOVERY_MODE PRE_TEST)
  return()
endif()

list(FILTER sources EXCLUDE REGEX "_test\\.cpp$")
add_library(fuzzed STATIC ${sources})
set_target_properties(fuzzed PROPERTIES UNITY_BUILD_MODE GROUP)
target_link_libraries(fuzzed PUBLIC egret_http egret_net egret_policy OpenSSL::SSL
  PkgConfig::nghttp2 PkgConfig::hyperscan PkgConfig::brotlienc)

# fuzz_sources(GROUP PATTERN...): of the larger folders, only what the targets reach is compiled.
function(fuzz_sources group)
  list(TRANSFORM ARGN REPLACE ".+" "${PROJECT_SOURCE_DIR}/\\0.cpp")
  file(GLOB files CONFIGURE_DEPENDS ${ARGN})
  target_sources(fuzzed PRIVATE ${files})
  set_source_files_properties(${files} PROPERTIES UNITY_GROUP ${group})
endfunction()

fuzz_sources(codec proxy/codec/http* proxy/limits)
fuzz_sources(socks proxy/codec/socks5 proxy/codec/login)
fuzz_sources(usage proxy/usage/model_message)
fuzz_sources(mcp proxy/mcp/framings proxy/mcp/json_parts proxy/mcp/lists proxy/mcp/rpc)
fuzz_sources(dns proxy/server/dns_message)
fuzz_sources(tls tls-mitm/client_hello tls-mitm/tls_stream)
fuzz_sources(git sandbox-launcher/git/config sandbox-launcher/host_path)
fuzz_sources(audit audit/chain_walk audit/concealer audit/disk audit/event audit/format
  audit/line_reader audit/log_file audit/record_encoder audit/signing_key audit/time*)
fuzz_sources(vault vault/aws_keys vault/credential vault/env_import vault/errands vault/lease vault/mint/jwt
  vault/mint/token_message vault/name vault/phantom vault/secret_text vault/shape vault/token
  vault/token_book vault/web)
fuzz_sources(aws proxy/aws/c* proxy/aws/signature proxy/pipeline/injection)
fuzz_sources(scrub proxy/scrub/* proxy/dlp/* proxy/pipeline/findings proxy/stage/carrier
  proxy/stage/phantom_index)

file(GLOB corpora CONFIGURE_DEPENDS corpus/*.txt)
foreach(corpus IN LISTS corpora)
  cmake_path(GET corpus STEM target)
  add_executable(fuzz-${target} main.cpp)
  target_compile_definitions(fuzz-${target} PRIVATE EGRET_FUZZ_TARGET=${target})
  target_link_options(fuzz-${target} PRIVATE -fsanitize=fuzzer)
  target_link_libraries(fuzz-${target} PRIVATE fuzzed)
  set_target_properties(fuzz-${target} PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}")
endforeach()
