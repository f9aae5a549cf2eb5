// What the C++ classes need to call the C functions. Each library has a copy of its own.

#ifndef SPV_OPT_BRIDGE_HPP
#define SPV_OPT_BRIDGE_HPP

#include <spv_opt.h>

#include <exception>
#include <spirv-tools/libspirv.hpp>
#include <utility>

#ifndef _WIN32
#pragma GCC visibility push(hidden)
#endif
namespace spvtools::bridge {

// Where the first exception of a callback is held back, so that it does not unwind through Rust. It is a pointer
// because MinGW cannot link an inline thread-local that has a destructor.
inline thread_local std::exception_ptr *held = nullptr;

// Runs a callback. If it throws, the result is `fallback`.
template <typename Result, typename Callback>
Result Shielded(Result fallback, Callback callback) noexcept {
  try {
    return callback();
  } catch (...) {
    if (held && !*held) *held = std::current_exception();
    return fallback;
  }
}

template <typename Callback>
void Shielded(Callback callback) noexcept {
  Shielded(false, [&] { return callback(), true; });
}

// Makes a call into C, and throws what its callbacks threw. A callback may make such calls itself.
template <typename Call>
auto Rethrowing(Call call) {
  struct Holder {
    std::exception_ptr thrown;
    std::exception_ptr *outer = std::exchange(held, &thrown);
    ~Holder() { held = outer; }
  } holder;
  auto result = call();
  if (holder.thrown) std::rethrow_exception(holder.thrown);
  return result;
}

// An spv_opt_consumer whose data is a MessageConsumer.
inline void Consume(void *data, spv_message_level_t level, const char *source, const spv_position_t *position,
                    const char *message) {
  const auto &consumer = *static_cast<const MessageConsumer *>(data);
  if (consumer) Shielded([&] { consumer(level, source, *position, message); });
}

// Destroys what a C function leaves in it.
template <typename Object, void (*destroy)(Object *)>
struct Received {
  Received() = default;
  Received(const Received &) = delete;
  Received &operator=(const Received &) = delete;
  ~Received() { destroy(object); }

  Object *object = nullptr;
};

// Calls a C function that makes a binary, and copies that to `output`.
template <typename Call>
bool ReceiveBinary(std::vector<uint32_t> *output, Call call) {
  Received<spv_binary_t, spvBinaryDestroy> binary;
  if (Rethrowing([&] { return call(output ? &binary.object : nullptr); }) != SPV_SUCCESS) return false;
  output->assign(binary.object->code, binary.object->code + binary.object->wordCount);
  return true;
}

}  // namespace spvtools::bridge
#ifndef _WIN32
#pragma GCC visibility pop
#endif

#endif
