// Preloaded into a gateway, so that a test can fail its syncs and move or stop its clock.
// The file that $FAULTS names holds the settings, and may be changed at any time.
#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

struct Faults {
  int64_t skipped_seconds;
  int64_t syncs_fail;
  int64_t stopped_at;
};

static const struct Faults none;
static const volatile struct Faults* faults = &none;

__attribute__((constructor)) static void find_faults(void) {
  const int file = open(getenv("FAULTS"), O_RDONLY);
  faults = mmap(NULL, sizeof none, PROT_READ, MAP_SHARED, file, 0);
  close(file);
}

int clock_gettime(clockid_t clock, struct timespec* time) {
  const int status = syscall(SYS_clock_gettime, clock, time);
  if (clock == CLOCK_MONOTONIC || clock == CLOCK_MONOTONIC_COARSE) {
    if (faults->stopped_at) *time = (struct timespec){faults->stopped_at, 0};
    time->tv_sec += faults->skipped_seconds;
  }
  return status;
}

static int sync_by(long call, int file) {
  if (!faults->syncs_fail) return syscall(call, file);
  errno = EIO;
  return -1;
}

int fsync(int file) { return sync_by(SYS_fsync, file); }
int fdatasync(int file) { return sync_by(SYS_fdatasync, file); }
