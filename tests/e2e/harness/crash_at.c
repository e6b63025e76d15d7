// Preloaded into egret, to kill it just before its $CRASH_AT'th change to a folder's entries.
#define _GNU_SOURCE
#include <signal.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

static void count(void) {
  static int changes;
  if (++changes == atoi(getenv("CRASH_AT"))) raise(SIGKILL);
}

int renameat(int from_folder, const char* from, int to_folder, const char* to) {
  count();
  return syscall(SYS_renameat2, from_folder, from, to_folder, to, 0);
}

int unlinkat(int folder, const char* name, int flags) {
  count();
  return syscall(SYS_unlinkat, folder, name, flags);
}

int fchmod(int file, mode_t mode) {
  count();
  return syscall(SYS_fchmod, file, mode);
}
