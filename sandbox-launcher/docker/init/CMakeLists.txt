# A container's init. It is static, so that it runs in any image, and egret carries it within.

# A sanitizer needs its shared library.
foreach(property COMPILE_OPTIONS LINK_OPTIONS)
  get_directory_property(options ${property})
  list(FILTER options EXCLUDE REGEX "sanitize|^(-no)?-pie$")
  set_directory_properties(PROPERTIES ${property} "${options}")
endforeach()

file(GLOB own CONFIGURE_DEPENDS *.cpp)
set(borrowed
  base/result base/text sandbox-launcher/host_path sandbox-launcher/plan
  sandbox-launcher/netns/network sandbox-launcher/process/channel sandbox-launcher/process/command
  sandbox-launcher/process/census sandbox-launcher/process/gauges
  sandbox-launcher/commands/launch sandbox-launcher/process/caller
  sandbox-launcher/process/exec_gate sandbox-launcher/process/service_runner
  sandbox-launcher/process/init sandbox-launcher/process/landlock
  sandbox-launcher/process/plan_codec sandbox-launcher/process/seccomp_install)
list(TRANSFORM borrowed REPLACE ".+" "${PROJECT_SOURCE_DIR}/\\0.cpp")

add_executable(egret-init ${own} ${borrowed})
set_target_properties(egret-init PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
target_include_directories(egret-init PRIVATE "${PROJECT_SOURCE_DIR}")
target_compile_options(egret-init PRIVATE -ffunction-sections -fdata-sections)
target_link_options(egret-init PRIVATE -static-pie -s -Wl,--gc-sections)
target_link_libraries(egret-init PRIVATE fmt::fmt-header-only Threads::Threads)
