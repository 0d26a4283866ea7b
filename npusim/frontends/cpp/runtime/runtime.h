// What the parts of the runtime share. Python holds its lock while a kernel runs, so one runs at a time.
#pragma once

#include <stdint.h>

#include "npusim/channel.h"

namespace npusim {

// The basic blocks between two "!tick" messages. A prime, so that ticks do not keep meeting the same block of
// a loop.
constexpr int64_t kTick = 1048573;

// The memory that Python reads a call from. wire.py has the same layout.
struct Channel {
  static constexpr size_t kFrames = 32;
  static constexpr size_t kTokenBytes = 7936;
  static constexpr size_t kSlots = 7168;

  uint64_t frames[kFrames];  // return addresses, innermost first, up to a zero
  char tokens[kTokenBytes];
  uint64_t slots[kSlots];
};

struct Range {
  uint64_t start = 0;
  uint64_t end = 0;

  bool Holds(uint64_t address, uint64_t size) const {
    return address >= start && address <= end && size <= end - address;
  }
};

// The native code that is running: one core's kernel, or the worker process.
struct Context {
  Channel* channel = nullptr;
  size_t token_bytes = 0;
  size_t slots = 0;
  bool reading = false;
  bool is_kernel = false;
  Range stack;
  Range globals;
  // The last basic block entered, and the work that is left until the next "!tick".
  uint64_t block = 0;
  int64_t until_tick = 0;
  // Hands the message to Python, and returns when Python has answered.
  void (*send)(Context&) = nullptr;
};

extern Context* current;

// Writes a message without sending it, for a signal handler.
void Compose(const char* name, std::initializer_list<Arg> arguments);
// Fills in the channel's frames, from a frame pointer outwards.
void WalkStack(uint64_t first, const void* frame);
// Carries out a store to GM or UB that the kernel has made through a raw pointer.
void FlushStore();
void DropStore();

}  // namespace npusim
