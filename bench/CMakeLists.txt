add_executable(bench-events EXCLUDE_FROM_ALL events.cpp)
target_link_libraries(bench-events PRIVATE OpenSSL::SSL)
set_target_properties(bench-events PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}")
