egret_library(cli USES egret_proxy egret_control egret_fleet egret_sandbox-launcher egret_mirrors
  egret_policy_tools CLI11::CLI11)
egret_favour_size(egret_cli)
set_source_files_properties(command_line.cpp PROPERTIES
  COMPILE_DEFINITIONS "EGRET_VERSION=\"${PROJECT_VERSION}\"")

add_executable(egret main.cpp)
target_link_libraries(egret PRIVATE egret_cli)
set_target_properties(egret PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}")

# Buffers and coroutine frames come and go with every request, and glibc's allocator would take a
# seventh of the gateway's time. The sanitizers bring their own.
if(NOT EGRET_SANITIZE)
  target_link_libraries(egret PRIVATE mimalloc)
endif()
