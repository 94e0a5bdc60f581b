// Preloaded, it stands for a library that holds a lock for a while inside libpq, as OpenSSL does.
// The file in LOCK_MARK exists for that time.
#include <dlfcn.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

int connect(int socket, const void* address, unsigned size) {
  static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
  pthread_mutex_lock(&lock);
  close(creat(getenv("LOCK_MARK"), 0644));
  usleep(200000);
  unlink(getenv("LOCK_MARK"));
  pthread_mutex_unlock(&lock);
  int (*real)(int, const void*, unsigned) = dlsym(RTLD_NEXT, "connect");
  return real(socket, address, size);
}
