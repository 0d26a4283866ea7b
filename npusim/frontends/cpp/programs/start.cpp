// Starts a whole program in the worker process. building.py writes the request.
#include <cstdlib>
#include <cstring>

#include "npusim/channel.h"

extern "C" {

extern char __ehdr_start[];  // where the library is loaded
int UsersMain(int count, char** arguments, char** environment) __asm__("main");
extern char** environ;

__attribute__((visibility("default"))) void npusim_main(const char* request, size_t /*size*/) {
  uint64_t words[3];  // the place and number of the static constructors, and the number of arguments
  memcpy(words, request, sizeof(words));
  auto** const arguments = new char*[words[2] + 1]();
  const char* next = request + sizeof(words);
  for (uint64_t i = 0; i < words[2]; ++i, next += strlen(next) + 1) {
    arguments[i] = strdup(next);
  }
  npusim::AllowExit();
  auto* const constructors = reinterpret_cast<void (**)()>(__ehdr_start + words[0]);
  for (uint64_t i = words[1]; i > 0; --i) {
    constructors[i - 1]();
  }
  exit(UsersMain(static_cast<int>(words[2]), arguments, environ));
}

}  // extern "C"
