add_subdirectory(docker/init)

egret_library(sandbox-launcher USES egret_config egret_policy egret_tls-mitm PkgConfig::seccomp)

set(init "${CMAKE_CURRENT_BINARY_DIR}/docker/init/egret-init")
add_dependencies(egret_sandbox-launcher egret-init)
set_source_files_properties(docker/init_program.cpp PROPERTIES
  COMPILE_DEFINITIONS "EGRET_INIT_FILE=\"${init}\""
  OBJECT_DEPENDS "${init}"
  SKIP_PRECOMPILE_HEADERS ON)
