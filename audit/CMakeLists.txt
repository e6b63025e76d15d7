egret_library(audit USES egret_config egret_policy Boost::headers SQLite::SQLite3 PkgConfig::codings)
target_link_libraries(egret_audit PRIVATE PkgConfig::psl)
