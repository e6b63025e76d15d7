egret_library(policy USES egret_config egret_http)
target_link_libraries(egret_policy PRIVATE PkgConfig::psl)
