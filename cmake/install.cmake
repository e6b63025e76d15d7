# What `cmake --install` puts in place. It writes nothing outside the prefix.

include(GNUInstallDirs)
set(data "${CMAKE_INSTALL_DATADIR}")

install(TARGETS egret)
install(DIRECTORY docs/ TYPE DOC)
install(FILES deploy/apparmor/egret DESTINATION "${data}/egret/apparmor")
install(FILES config/schema/policy.schema.json DESTINATION "${data}/egret")

foreach(name egret egret-service)
  install(FILES deploy/completions/egret.bash
          DESTINATION "${data}/bash-completion/completions" RENAME ${name})
endforeach()
install(FILES deploy/completions/egret.fish deploy/completions/egret-service.fish
        DESTINATION "${data}/fish/vendor_completions.d")
install(FILES deploy/completions/egret.zsh DESTINATION "${data}/zsh/site-functions" RENAME _egret)

# The rest name the prefix, which `cmake --install --prefix` may still change.
install(CODE "
  set(EGRET_SOURCE [[${PROJECT_SOURCE_DIR}]])
  set(EGRET_BUILT [[$<TARGET_FILE:egret>]])
  set(EGRET_VERSION [[${PROJECT_VERSION}]])
  set(EGRET_BINDIR [[${CMAKE_INSTALL_BINDIR}]])
  set(EGRET_SBINDIR [[${CMAKE_INSTALL_SBINDIR}]])
  set(EGRET_MANDIR [[${CMAKE_INSTALL_MANDIR}]])
  set(EGRET_DOCDIR [[${CMAKE_INSTALL_DOCDIR}]])")
install(SCRIPT cmake/install_templates.cmake)
