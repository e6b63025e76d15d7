egret_library(fleet USES egret_control ${CMAKE_DL_LIBS})
target_include_directories(egret_fleet SYSTEM PRIVATE ${pq_INCLUDE_DIRS})
egret_favour_size(egret_fleet)
