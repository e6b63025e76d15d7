egret_library(http USES egret_base Boost::headers PkgConfig::codings)
