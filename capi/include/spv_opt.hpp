// What only spv-opt has, for C++17. It is all in this header, so it works with libspv_opt_c and with the stand-in for
// SPIRV-Tools. Nothing here throws but the standard containers.

#ifndef SPV_OPT_HPP
#define SPV_OPT_HPP

#include <cstddef>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "spv_opt.h"

namespace spv_opt {

using Words = std::vector<uint32_t>;

namespace detail {

template <typename Object>
using Owned = std::unique_ptr<Object, void (*)(Object *)>;

inline std::optional<Words> Take(spv_binary binary) {
  const Owned<spv_binary_t> owned(binary, spvBinaryDestroy);
  if (!binary) return std::nullopt;
  return Words(binary->code, binary->code + binary->wordCount);
}

}  // namespace detail

// A module that is prepared once, and then specialized on any number of threads. Copies share it.
class Prepared {
 public:
  // Runs the optimizer's passes and then -O. On failure its consumer is told why.
  static std::optional<Prepared> Make(const spv_optimizer_t *optimizer, const Words &module,
                                      spv_const_optimizer_options options = nullptr) {
    spv_opt_prepared_t *prepared = nullptr;
    if (spv_opt_prepare(optimizer, module.data(), module.size(), &prepared, options) != SPV_SUCCESS)
      return std::nullopt;
    return Prepared(prepared);
  }

  // `Info` is VkSpecializationInfo or spv_opt_specialization_info_t. On failure `error` receives the reason.
  template <typename Info>
  std::optional<Words> Specialize(const Info &info, std::string *error = nullptr) const {
    static_assert(sizeof(*info.pMapEntries) == sizeof(spv_opt_specialization_entry_t));
    const auto *entries = reinterpret_cast<const spv_opt_specialization_entry_t *>(info.pMapEntries);
    const spv_opt_specialization_info_t values{info.mapEntryCount, entries, info.dataSize, info.pData};
    spv_binary binary = nullptr;
    spv_diagnostic diagnostic = nullptr;
    spv_opt_specialize(prepared_.get(), &values, &binary, &diagnostic);
    const detail::Owned<spv_diagnostic_t> owned(diagnostic, spvDiagnosticDestroy);
    if (diagnostic && error) *error = diagnostic->error;
    return detail::Take(binary);
  }

 private:
  explicit Prepared(spv_opt_prepared_t *prepared) : prepared_(prepared, spv_opt_prepared_destroy) {}

  std::shared_ptr<const spv_opt_prepared_t> prepared_;
};

// What the module requires, as the JSON of --explain. On failure the optimizer's consumer is told why.
inline std::optional<std::string> Explain(const spv_optimizer_t *optimizer, const Words &module, const char *name = "",
                                          spv_const_optimizer_options options = nullptr) {
  spv_text json = nullptr;
  if (spv_opt_explain(optimizer, module.data(), module.size(), name, &json, options) != SPV_SUCCESS)
    return std::nullopt;
  const detail::Owned<spv_text_t> owned(json, spvTextDestroy);
  return std::string(json->str, json->length);
}

// Runs the optimizer, and fails if the interpreter finds a difference. `is_verified` tells whether it could compare.
inline std::optional<Words> RunVerified(const spv_optimizer_t *optimizer, const Words &module, bool *is_verified,
                                        spv_const_optimizer_options options = nullptr) {
  spv_binary binary = nullptr;
  spv_opt_run_verified(optimizer, module.data(), module.size(), &binary, options, is_verified);
  return detail::Take(binary);
}

}  // namespace spv_opt

#endif
