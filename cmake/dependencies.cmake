# Every library comes from the system; scripts/install-packages has Debian's names for them.

find_package(Threads REQUIRED)
find_package(Boost 1.81 REQUIRED CONFIG)
find_package(OpenSSL 3.0 REQUIRED)
find_package(SQLite3 REQUIRED)
find_package(fmt REQUIRED)
find_package(CLI11 REQUIRED)
# As headers alone, so that a start loads no further library.
find_path(TOMLPLUSPLUS_INCLUDE_DIR toml++/toml.h REQUIRED)
find_package(mimalloc REQUIRED)

find_package(PkgConfig REQUIRED)
pkg_check_modules(argon2 REQUIRED IMPORTED_TARGET libargon2)
pkg_check_modules(cares REQUIRED IMPORTED_TARGET libcares)
pkg_check_modules(codings REQUIRED IMPORTED_TARGET zlib libbrotlidec libzstd)
pkg_check_modules(hyperscan REQUIRED IMPORTED_TARGET libhs)  # Vectorscan has the same name.
pkg_check_modules(idn2 REQUIRED IMPORTED_TARGET libidn2)
pkg_check_modules(nghttp2 REQUIRED IMPORTED_TARGET libnghttp2>=1.50)
pkg_check_modules(pq REQUIRED libpq)  # Its headers alone: see fleet/libpq.h.
pkg_check_modules(psl REQUIRED IMPORTED_TARGET libpsl)
pkg_check_modules(seccomp REQUIRED IMPORTED_TARGET libseccomp)
pkg_check_modules(yaml REQUIRED IMPORTED_TARGET yaml-cpp)

add_compile_definitions(FMT_SHARED)

# Distributions backport these defences, so the version does not tell.
include(CheckCXXSymbolExists)
block()
  set(CMAKE_REQUIRED_LIBRARIES PkgConfig::nghttp2)
  foreach(limit stream_reset_rate_limit max_continuations)
    check_cxx_symbol_exists(nghttp2_option_set_${limit} nghttp2/nghttp2.h has_${limit})
    if(NOT has_${limit})
      message(FATAL_ERROR "This nghttp2 has no ${limit}. Install its security updates.")
    endif()
  endforeach()
endblock()
