egret_library(control USES egret_proxy)
