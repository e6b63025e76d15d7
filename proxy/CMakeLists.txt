egret_library(proxy USES egret_http egret_net egret_policy egret_vault egret_audit egret_tls-mitm
                         PkgConfig::nghttp2 PkgConfig::hyperscan)
