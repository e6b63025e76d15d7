egret_library(policy USES egret_config egret_http)
