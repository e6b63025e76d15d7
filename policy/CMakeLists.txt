# What only `validate` and `egret policy` run is kept small, and apart from the gateway's code.
set(tools "^(draft/|lint/|trial/|shared_hosts)")
egret_library(policy EXCEPT "${tools}" USES egret_config egret_http)
egret_library(policy_tools MATCHING "${tools}" USES egret_policy PkgConfig::psl)
egret_favour_size(egret_policy_tools)
