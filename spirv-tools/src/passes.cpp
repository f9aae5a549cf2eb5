// The functions that make passes. Nearly each one stands for a flag.

#include <locale>
#include <map>
#include <sstream>

#include "token.hpp"

namespace spvtools {

struct opt::DescriptorSetAndBinding {
  uint32_t descriptor_set;
  uint32_t binding;
};

namespace {

using PassToken = Optimizer::PassToken;
using Set = std::unordered_set<uint32_t>;

PassToken Token(std::function<bool(spv_optimizer_t *)> add_to) {
  return {std::make_unique<PassToken::Impl>(PassToken::Impl{std::move(add_to)})};
}

PassToken Flags(std::vector<std::string> flags, bool preserve_interface = false) {
  return Token([flags = std::move(flags), preserve_interface](spv_optimizer_t *optimizer) {
    return bridge::RegisterFlags(optimizer, flags, preserve_interface);
  });
}

// Numbers are written the same way in every locale.
template <typename... Parts>
std::string Joined(const Parts &...parts) {
  std::ostringstream text;
  text.imbue(std::locale::classic());
  (text << ... << parts);
  return text.str();
}

template <typename... Parts>
PassToken Flag(const Parts &...parts) {
  return Flags({Joined(parts...)});
}

}  // namespace

#define SPV_OPT_PASS(function, flag) \
  PassToken function() { return Flags({flag}); }
#include <spirv-tools/passes.inc>
#undef SPV_OPT_PASS

PassToken CreateAggressiveDCEPass(bool preserve_interface) {
  return CreateAggressiveDCEPass(preserve_interface, false);
}

PassToken CreateAggressiveDCEPass(bool preserve_interface, bool remove_outputs) {
  return Flags({remove_outputs ? "--passes=dead-code,dead-functions,dead-outputs,dead-globals"
                               : "--eliminate-dead-code-aggressive"},
               preserve_interface);
}

PassToken CreateConvertToSampledImagePass(const std::vector<opt::DescriptorSetAndBinding> &bindings) {
  std::string list;
  for (const auto &[set, binding] : bindings) list += Joined(set, ':', binding, ' ');
  return list.empty() ? CreateNullPass() : Flag("--convert-to-sampled-image=", list);
}

// The flags refuse the zero that these three functions take.
PassToken CreateLoopFissionPass(size_t threshold) { return Flag("--loop-fission=", threshold ? threshold : 1); }
PassToken CreateLoopFusionPass(size_t max_registers) {
  return max_registers ? Flag("--loop-fusion=", max_registers) : CreateNullPass();
}

PassToken CreateLoopUnrollPass(bool fully, int factor) {
  if (fully) return Flag("--loop-unroll");
  return factor > 1 ? Flag("--loop-unroll-partial=", factor) : CreateNullPass();
}

PassToken CreateReduceLoadSizePass(double threshold) { return Flag("--reduce-load-size=", threshold); }
PassToken CreateScalarReplacementPass(uint32_t size_limit) { return Flag("--scalar-replacement=", size_limit); }

PassToken CreateModifyMaximalReconvergencePass(bool add) {
  return Flag("--modify-maximal-reconvergence=", add ? "add" : "remove");
}

PassToken CreateStructPackingPass(const char *name, const char *rule) {
  return Flag("--struct-packing=", name ? name : "", ':', rule ? rule : "");
}

PassToken CreateSwitchDescriptorSetPass(uint32_t from, uint32_t to) {
  return Flag("--switch-descriptorset=", from, ':', to);
}

// Both go by id, so that the first error does not depend on a hash.
PassToken CreateSetSpecConstantDefaultValuePass(const std::unordered_map<uint32_t, std::string> &values) {
  std::vector<std::string> flags;
  for (const auto &[id, text] : std::map(values.begin(), values.end())) {
    flags.push_back(Joined("--set-spec-const-default-value=", id, ':', text));
  }
  return Flags(std::move(flags));
}

PassToken CreateSetSpecConstantDefaultValuePass(const std::unordered_map<uint32_t, std::vector<uint32_t>> &values) {
  return Token([sorted = std::map(values.begin(), values.end())](spv_optimizer_t *optimizer) {
    bool is_added = true;
    for (const auto &[id, words] : sorted)
      is_added &= spv_opt_register_spec_default(optimizer, id, words.data(), words.size());
    return is_added;
  });
}

PassToken CreateAnalyzeLiveInputPass(Set *locations, Set *built_ins) {
  auto insert = [](void *set, uint32_t value) { bridge::Shielded([&] { static_cast<Set *>(set)->insert(value); }); };
  return Token([=](spv_optimizer_t *optimizer) {
    return locations && built_ins && spv_opt_register_find_live_inputs(optimizer, insert, locations, built_ins);
  });
}

PassToken CreateEliminateDeadOutputStoresPass(Set *locations, Set *built_ins) {
  auto contains = [](void *set, uint32_t value) { return static_cast<Set *>(set)->count(value) != 0; };
  return Token([=](spv_optimizer_t *optimizer) {
    return locations && built_ins && spv_opt_register_dead_output_stores(optimizer, contains, locations, built_ins);
  });
}

}  // namespace spvtools
