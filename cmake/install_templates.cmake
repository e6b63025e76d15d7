# Runs during `cmake --install`: fills in the man pages, the unit and egret-service. They go
# straight to their places, so that an install as root leaves none of them in the build folder.

cmake_policy(VERSION 3.25)
get_filename_component(prefix "${CMAKE_INSTALL_PREFIX}/" ABSOLUTE)

# egret_install_template(SOURCE FOLDER [configure_file option...])
function(egret_install_template source folder)
  cmake_path(GET source STEM LAST_ONLY name)
  cmake_path(APPEND prefix "${folder}" "${name}" OUTPUT_VARIABLE path)
  message(STATUS "Installing: $ENV{DESTDIR}${path}")
  configure_file("${EGRET_SOURCE}/${source}" "$ENV{DESTDIR}${path}" @ONLY ${ARGN})
  list(APPEND CMAKE_INSTALL_MANIFEST_FILES "${path}")
  return(PROPAGATE CMAKE_INSTALL_MANIFEST_FILES)
endfunction()

cmake_path(APPEND prefix "${EGRET_BINDIR}" egret OUTPUT_VARIABLE EGRET_PROGRAM)
cmake_path(APPEND prefix "${EGRET_DOCDIR}" OUTPUT_VARIABLE EGRET_DOCS)
string(TIMESTAMP EGRET_DATE "%Y-%m-%d" UTC)
execute_process(COMMAND "${EGRET_BUILT}" __manual OUTPUT_VARIABLE EGRET_COMMANDS
                OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)

egret_install_template(deploy/man/egret.1.in "${EGRET_MANDIR}/man1" NO_SOURCE_PERMISSIONS)
egret_install_template(deploy/man/egret-service.8.in "${EGRET_MANDIR}/man8" NO_SOURCE_PERMISSIONS)
egret_install_template(deploy/systemd/egret.service.in lib/systemd/system NO_SOURCE_PERMISSIONS)
egret_install_template(deploy/systemd/egret-service.in "${EGRET_SBINDIR}" FILE_PERMISSIONS
  OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ GROUP_EXECUTE WORLD_READ WORLD_EXECUTE)
