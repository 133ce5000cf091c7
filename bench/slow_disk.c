/* Preloaded into a service, it adds DELAY_MS to every fsync. */
#define _GNU_SOURCE
#include <sys/syscall.h>
#include <unistd.h>

int fsync(int file) {
  usleep(DELAY_MS * 1000);
  return syscall(SYS_fsync, file);
}

int fdatasync(int file) {
  usleep(DELAY_MS * 1000);
  return syscall(SYS_fdatasync, file);
}
