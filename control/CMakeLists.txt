egret_library(control USES egret_proxy)
egret_favour_size(egret_control)
