// Writes a call to the channel, and reads its results back.
#include <pthread.h>
#include <stdio.h>
#include <string.h>

#include "runtime.h"

namespace npusim {

Context* current = nullptr;

namespace {

constexpr int64_t kWorkOfACall = 512;  // in basic blocks
constexpr size_t kLongestText = 8192;
constexpr size_t kMostArguments = 64;
// An array that became a pointer has lost its length: send as much as a mask or a shape can have.
constexpr size_t kMaskWords = 2;
constexpr size_t kMostDimensions = 9;
constexpr uint64_t kFirstRealAddress = 1 << 20;

pthread_mutex_t host_calls = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;

void Append(const char* text) {
  Context& context = *current;
  char* next = context.channel->tokens + context.token_bytes;
  const char* const end = context.channel->tokens + Channel::kTokenBytes - 2;
  while (*text != '\0') {
    if (next >= end) {
      __builtin_trap();
    }
    *next++ = *text++;
  }
  *next++ = ' ';
  context.token_bytes = next - context.channel->tokens;
}

void PutName(const void* name) { Writer::Token('=', static_cast<const char*>(name)); }

void Put(const Arg& arg) {
  if (arg.transfer == &Arg::Braces) {
    Writer::Token('(');
    for (size_t i = 0; i < arg.bits; ++i) {
      Put(static_cast<const Arg*>(arg.object)[i]);
    }
    Writer::Token(')');
  } else if (arg.transfer != nullptr) {
    arg.transfer(arg.object == nullptr ? &arg.bits : arg.object);
  }
}

void Begin(const char* name, std::initializer_list<Arg> template_arguments) {
  current->token_bytes = current->slots = 0;
  current->reading = false;
  Append(name);
  for (const Arg& arg : template_arguments) {
    Put(arg);
  }
  Writer::Token(';');
}

}  // namespace

bool IsKernel() { return current != nullptr && current->is_kernel; }

Exclusive::Exclusive() : held_(!IsKernel()) {
  if (held_) {
    pthread_mutex_lock(&host_calls);
  }
}

Exclusive::~Exclusive() {
  if (held_) {
    pthread_mutex_unlock(&host_calls);
  }
}

void Arg::Braces(const void* /*unused*/) {}

Arg Named(const char* name) { return Arg::Custom(&PutName, name); }

void Writer::Token(char kind, const char* name) {
  if (!current->reading) {
    if (current->token_bytes >= Channel::kTokenBytes - 2) {
      __builtin_trap();
    }
    current->channel->tokens[current->token_bytes++] = kind;
    Append(name);
  }
}

void Writer::Slot(void* data, size_t size) {
  Context& context = *current;
  const size_t count = (size + 7) / 8;
  if (context.slots + count > Channel::kSlots) {
    __builtin_trap();
  }
  uint64_t* const slot = context.channel->slots + context.slots;
  context.slots += count;
  if (context.reading) {
    memcpy(data, slot, size);
  } else if (count > 0) {
    slot[count - 1] = 0;
    memcpy(slot, data, size);
  }
}

void Writer::Integer(void* value, size_t size, bool is_signed) {
  Slot(value, size);
  if (!current->reading) {
    uint64_t& slot = current->channel->slots[current->slots - 1];
    const size_t spare = 64 - (8 * size);
    if (is_signed) {
      slot = static_cast<int64_t>(slot << spare) >> spare;
    }
  }
}

void Writer::Pointer(void* pointer, const char* dtype, size_t integer_size) {
  const uint64_t address = *static_cast<uint64_t*>(pointer);
  const bool real = address >= kFirstRealAddress && (address < kGmStart || address >= kUbEnd);
  if (!real || integer_size < 2) {
    Token('p', dtype);
    Slot(pointer, sizeof(address));
  } else if (!current->reading) {
    Token('(', "*");
    for (size_t i = 0; i < (integer_size == 8 ? kMaskWords : kMostDimensions); ++i) {
      Token('u');
      Slot(*static_cast<char**>(pointer) + (i * integer_size), integer_size);
    }
    Token(')');
  }
}

void Writer::Bytes(char kind, void* data, size_t size) {
  char digits[24];
  snprintf(digits, sizeof(digits), "%zu", size);
  Token(kind, digits);
  Slot(data, size);
}

void Writer::Text(const char* text) {
  if (text == nullptr) {
    Token('n');
  } else if (!current->reading) {
    Bytes('s', const_cast<char*>(text), strnlen(text, kLongestText));
  }
}

void WalkStack(uint64_t first, const void* frame) {
  uint64_t* const frames = current->channel->frames;
  size_t count = 0;
  if (first != 0) {
    frames[count++] = first;
  }
  const auto* link = static_cast<const uint64_t*>(frame);
  while (count < Channel::kFrames - 1 && current->stack.Holds(reinterpret_cast<uint64_t>(link), 16)) {
    frames[count++] = link[1];
    const auto* const outer = reinterpret_cast<const uint64_t*>(link[0]);
    link = outer > link ? outer : nullptr;
  }
  frames[count] = 0;
}

void Compose(const char* name, std::initializer_list<Arg> arguments) {
  Begin(name, {});
  for (const Arg& arg : arguments) {
    Put(arg);
  }
}

void Call(const char* name, const void* caller, std::initializer_list<Arg> template_arguments,
          std::initializer_list<Arg> arguments, Arg::Transfer result_transfer, void* result) {
  const Exclusive exclusive;
  FlushStore();
  Context& context = *current;
  context.until_tick -= kWorkOfACall;
  Begin(name, template_arguments);
  size_t starts[kMostArguments];
  size_t count = 0;
  for (const Arg& arg : arguments) {
    if (arg.writable) {
      starts[count++ % kMostArguments] = context.slots;
    }
    Put(arg);
  }
  const size_t result_start = context.slots;
  if (result != nullptr) {
    Writer::Token('>');
    result_transfer(result);
  }
  WalkStack(reinterpret_cast<uint64_t>(caller), __builtin_frame_address(0));
  context.send(context);
  context.reading = true;
  count = 0;
  for (const Arg& arg : arguments) {
    if (arg.writable) {
      context.slots = starts[count++ % kMostArguments];
      Put(arg);
    }
  }
  if (result != nullptr) {
    context.slots = result_start;
    result_transfer(result);
  }
}

}  // namespace npusim
