egret_library(config USES egret_base PkgConfig::yaml)
egret_embed(egret_config)
target_link_libraries(egret_config PUBLIC Boost::headers)
set_source_files_properties(json.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
