// Runs one core's kernel on a stack of its own. A call switches back to Python, which resumes the kernel with
// the answer, or never does: so no exception crosses C++ frames, and a crash is one more message.
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <ucontext.h>

#include "runtime.h"

namespace npusim {
namespace {

constexpr size_t kStack = 1 << 20;
constexpr size_t kGuard = 1 << 16;
constexpr size_t kSignalStack = 1 << 17;
constexpr int kSignals[] = {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGTRAP, SIGABRT};

using Function = void (*)();
struct Fiber;

// A loaded kernel library. Each core has its own copy of the globals, which is swapped in when it runs.
struct Image {
  char* globals;
  size_t size;
  const char* initial;
  const Function* constructors;
  size_t constructor_count;
  Fiber* owner;
};

struct Fiber : Context {
  jmp_buf python;
  jmp_buf kernel;
  pthread_t thread;
  Image* image;
  Function entry;
  char* saved_globals;
  bool started;
};

struct sigaction previous[NSIG];

Fiber& Running() { return *static_cast<Fiber*>(current); }

void SwitchToPython(Context& /*context*/) {
  if (_setjmp(Running().kernel) == 0) {
    _longjmp(Running().python, 1);
  }
}

void Main() {
  const Image& image = *Running().image;
  for (size_t i = image.constructor_count; i > 0; --i) {
    image.constructors[i - 1]();
  }
  Running().entry();
  FlushStore();
  current->token_bytes = 0;
  _longjmp(Running().python, 1);
}

void OnSignal(int number, siginfo_t* info, void* state) {
  if (current == nullptr || pthread_equal(Running().thread, pthread_self()) == 0) {
    sigaction(number, &previous[number], nullptr);  // not a kernel's: pass it on, but only once
    previous[number] = {};
    raise(number);
    return;
  }
  const mcontext_t& machine = static_cast<ucontext_t*>(state)->uc_mcontext;
#ifdef __x86_64__
  const uint64_t instruction = machine.gregs[REG_RIP];
  const uint64_t frame = machine.gregs[REG_RBP];
#else
  const uint64_t instruction = machine.pc;
  const uint64_t frame = machine.regs[29];
#endif
  const auto address = reinterpret_cast<uint64_t>(info->si_addr);
  const bool overflow = Range{current->stack.start - kGuard, current->stack.start}.Holds(address, 1);
  DropStore();
  Compose("!signal", {number, address, overflow, current->block});
  WalkStack(instruction + 1, reinterpret_cast<void*>(frame));
  _longjmp(Running().python, 1);
}

void FreeSignalStack(void* memory) {
  stack_t off = {};
  off.ss_flags = SS_DISABLE;
  sigaltstack(&off, nullptr);
  free(memory);
}

// Others, such as Python's faulthandler, may have put their handlers over ours since the last kernel.
void CatchSignals() {
  static pthread_key_t key;
  static const bool kHasKey = pthread_key_create(&key, &FreeSignalStack) == 0;
  stack_t stack = {};
  if (kHasKey && sigaltstack(nullptr, &stack) == 0 && (stack.ss_flags & SS_DISABLE) != 0) {
    stack.ss_sp = malloc(kSignalStack);
    stack.ss_size = kSignalStack;
    stack.ss_flags = 0;
    pthread_setspecific(key, stack.ss_sp);
    sigaltstack(&stack, nullptr);
  }
  struct sigaction ours = {};
  ours.sa_sigaction = &OnSignal;
  ours.sa_flags = SA_SIGINFO | SA_ONSTACK | SA_NODEFER;
  for (const int number : kSignals) {
    struct sigaction old = {};
    if (sigaction(number, &ours, &old) == 0 && old.sa_sigaction != &OnSignal) {
      previous[number] = old;
    }
  }
}

void SwapInGlobals(Fiber& fiber) {
  Image& image = *fiber.image;
  if (image.owner != nullptr) {
    free(image.owner->saved_globals);
    image.owner->saved_globals = static_cast<char*>(malloc(image.size + 1));
    memcpy(image.owner->saved_globals, image.globals, image.size);
  }
  memcpy(image.globals, fiber.started ? fiber.saved_globals : image.initial, image.size);
  image.owner = &fiber;
}

void Start(Fiber& fiber) {
  ucontext_t start;
  getcontext(&start);
  start.uc_stack.ss_sp = reinterpret_cast<void*>(fiber.stack.start);
  start.uc_stack.ss_size = kStack;
  start.uc_link = nullptr;
  makecontext(&start, &Main, 0);
  fiber.started = true;
  setcontext(&start);
}

}  // namespace

extern "C" {

void* npusim_new_image(char* globals, size_t size, const Function* constructors, size_t constructor_count) {
  char* const initial = static_cast<char*>(malloc(size + 1));
  memcpy(initial, globals, size);
  return new Image{globals, size, initial, constructors, constructor_count, nullptr};
}

void* npusim_new_fiber(Channel* channel) {
  void* const memory = mmap(nullptr, kStack + (2 * kGuard), PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (memory == MAP_FAILED) {
    return nullptr;
  }
  char* const stack = static_cast<char*>(memory) + kGuard;
  mprotect(stack, kStack, PROT_READ | PROT_WRITE);
  auto* const fiber = new Fiber();
  fiber->channel = channel;
  fiber->is_kernel = true;
  fiber->stack = {reinterpret_cast<uint64_t>(stack), reinterpret_cast<uint64_t>(stack) + kStack};
  fiber->send = &SwitchToPython;
  return fiber;
}

void npusim_start(Fiber* fiber, Image* image, Function entry) {
  CatchSignals();
  const auto globals = reinterpret_cast<uint64_t>(image->globals);
  fiber->globals = {globals, globals + image->size};
  fiber->image = image;
  fiber->entry = entry;
  fiber->thread = pthread_self();
  fiber->started = false;
  fiber->block = 0;
  fiber->until_tick = kTick;
}

// Runs until the next call, and returns the length of its tokens: 0 at the kernel's end.
int npusim_resume(Fiber* fiber) {
  if (fiber->image->owner != fiber) {
    SwapInGlobals(*fiber);
  }
  current = fiber;
  if (_setjmp(fiber->python) == 0) {
    if (!fiber->started) {
      Start(*fiber);
    }
    _longjmp(fiber->kernel, 1);
  }
  const auto length = static_cast<int>(current->token_bytes);
  current = nullptr;
  return length;
}

void npusim_stop(Fiber* fiber) {
  if (fiber->image->owner == fiber) {
    fiber->image->owner = nullptr;
  }
}

}  // extern "C"
}  // namespace npusim
