// The worker process: loads a library of host code, and runs its functions for worker.py over a socket.
#include <dlfcn.h>
#include <execinfo.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include <exception>

#include "runtime.h"

namespace npusim {
namespace {

constexpr size_t kHandlerStack = 1 << 18;
constexpr size_t kPageBytes = 4096;
constexpr uint64_t kAbandon = ~0ULL;

int peer = -1;
jmp_buf idle;
bool exits_freely = false;

// Bytes that follow the next message, and those that came with the last answer.
struct Payload {
  char* data = nullptr;
  size_t size = 0;

  char* Extend(size_t more) {
    data = static_cast<char*>(realloc(data, size + more + 1));
    size += more;
    data[size] = '\0';
    return data + size - more;
  }
};

Payload outgoing;

void Write(const void* data, size_t size) {
  for (const char* next = static_cast<const char*>(data); size > 0;) {
    const ssize_t done = write(peer, next, size);
    if (done <= 0) {
      _exit(1);
    }
    next += done;
    size -= done;
  }
}

void Read(void* data, size_t size) {
  for (char* next = static_cast<char*>(data); size > 0;) {
    const ssize_t done = read(peer, next, size);
    if (done <= 0) {
      _exit(1);
    }
    next += done;
    size -= done;
  }
}

void SendToPython(Context& context) {
  const uint64_t sizes[] = {context.token_bytes, context.slots * 8};
  fflush(stdout);
  Write(sizes, sizeof(sizes));
  Write(context.channel, offsetof(Channel, tokens) + sizes[0]);
  Write(context.channel->slots, sizes[1]);
  uint64_t size = 0;
  Read(&size, sizeof(size));
  if (size == kAbandon) {
    _longjmp(idle, 1);
  }
  Read(context.channel->slots, size);
}

// The C library keeps no frame pointers, so a fault inside it needs the unwinder.
[[noreturn]] void Die(const char* name, std::initializer_list<Arg> arguments) {
  Compose(name, arguments);
  void* frames[Channel::kFrames] = {};
  const int count = backtrace(frames, Channel::kFrames - 1);
  for (int i = 0; i <= count; ++i) {
    current->channel->frames[i] = reinterpret_cast<uint64_t>(frames[i]);
  }
  current->channel->frames[2] += strcmp(name, "!signal") == 0 ? 1 : 0;
  SendToPython(*current);
  _exit(1);
}

void OnFatalSignal(int number, siginfo_t* info, void* state) {
  const mcontext_t& machine = static_cast<ucontext_t*>(state)->uc_mcontext;
#ifdef __x86_64__
  const uint64_t top = machine.gregs[REG_RSP];
#else
  const uint64_t top = machine.sp;
#endif
  const auto address = reinterpret_cast<uint64_t>(info->si_addr);
  const bool overflow = number == SIGSEGV && Range{top - 4096, top + 4096}.Holds(address, 1);
  Die("!signal", {number, address, overflow, current->block});
}

void OnUncaught() {
  try {
    throw;
  } catch (const std::exception& error) {
    Die("!throw", {error.what()});
  } catch (...) {
    Die("!throw", {""});
  }
}

void OnExit(int /*status*/, void* /*unused*/) {
  if (!exits_freely) {
    Die("!exit", {"exit()"});
  }
}

void CatchFaults() {
  void* first = nullptr;
  backtrace(&first, 1);  // loads the unwinder while the heap is sound
  static char memory[kHandlerStack];
  stack_t stack = {};
  stack.ss_sp = memory;
  stack.ss_size = sizeof(memory);
  sigaltstack(&stack, nullptr);
  struct sigaction action = {};
  action.sa_sigaction = &OnFatalSignal;
  action.sa_flags = SA_SIGINFO | SA_ONSTACK;
  for (const int number : {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGTRAP, SIGABRT}) {
    sigaction(number, &action, nullptr);
  }
  std::set_terminate(&OnUncaught);
  on_exit(&OnExit, nullptr);
}

void ReadSized(Payload& payload) {
  uint64_t size = 0;
  Read(&size, sizeof(size));
  payload.size = 0;
  Read(payload.Extend(size), size);
}

}  // namespace

void Reply(const void* data, size_t size) { memcpy(outgoing.Extend(size), data, size); }

uint64_t Here() { return Ask<uint64_t>("!here", NPUSIM_CALLER, {}, {}); }

void SendBytes(const void* data, size_t size) {
  const Exclusive exclusive;
  for (size_t place = 0; place < size; place += kPageBytes) {  // a bad pointer crashes here, not in write()
    static_cast<void>(static_cast<const volatile char*>(data)[place]);
  }
  Call("!bytes", nullptr, {}, {size});
  Write(data, size);
}

void ReceiveBytes(void* data, size_t size) {
  const Exclusive exclusive;
  memset(data, 0, size);
  Call("!want", nullptr, {}, {size});
  Read(data, size);
}

void AllowExit() { exits_freely = true; }

extern "C" void npusim_serve(int socket, const char* path) {
  static Channel channel;
  static Context context;
  static Payload symbol;
  static Payload request;
  static void* library = nullptr;
  context.channel = &channel;
  context.stack = {0, reinterpret_cast<uint64_t>(__builtin_frame_address(0))};
  context.stack.start = context.stack.end - (8 << 20);
  context.send = &SendToPython;
  current = &context;
  peer = socket;
  CatchFaults();
  _setjmp(idle);
  while (true) {
    ReadSized(symbol);
    ReadSized(request);
    outgoing.size = 0;
    context.until_tick = kTick;
    if (library == nullptr) {
      library = dlopen(path, RTLD_NOW);
    }
    void* const function = library == nullptr ? nullptr : dlsym(library, symbol.data);
    if (function == nullptr) {
      Die("!unloadable", {static_cast<const char*>(dlerror())});
    }
    reinterpret_cast<void (*)(const char*, size_t)>(function)(request.data, request.size);
    SendBytes(outgoing.data, outgoing.size);
    Call("!done", nullptr, {}, {});
  }
}

}  // namespace npusim
