// What a PassToken holds.

#ifndef SPV_OPT_TOKEN_HPP
#define SPV_OPT_TOKEN_HPP

#include <spirv-tools/optimizer.hpp>

#include "bridge.hpp"

struct spvtools::Optimizer::PassToken::Impl {
  // Adds the pass, or tells the consumer why not.
  std::function<bool(spv_optimizer_t *)> add_to;
};

#ifndef _WIN32
#pragma GCC visibility push(hidden)
#endif
namespace spvtools::bridge {

inline bool RegisterFlags(spv_optimizer_t *optimizer, const std::vector<std::string> &flags, bool preserve_interface) {
  std::vector<const char *> texts;
  texts.reserve(flags.size());
  for (const std::string &flag : flags) texts.push_back(flag.c_str());
  auto add = preserve_interface ? spvOptimizerRegisterPassesFromFlagsWhilePreservingTheInterface
                                : spvOptimizerRegisterPassesFromFlags;
  return add(optimizer, texts.data(), texts.size());
}

}  // namespace spvtools::bridge
#ifndef _WIN32
#pragma GCC visibility pop
#endif

#endif
