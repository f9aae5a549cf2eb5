// Link.

#include <spirv-tools/linker.hpp>

#include "bridge.hpp"

namespace spvtools {
namespace {

// The C function refuses a flag that it does not know.
constexpr uint32_t kFunctionVariants = 1U << 31;

uint32_t FlagsOf(const LinkerOptions &options) {
  uint32_t flags = 0;
  if (options.GetCreateLibrary()) flags |= SPV_OPT_LINK_CREATE_LIBRARY;
  if (options.GetAllowPartialLinkage()) flags |= SPV_OPT_LINK_ALLOW_PARTIAL_LINKAGE;
  if (options.GetAllowPtrTypeMismatch()) flags |= SPV_OPT_LINK_ALLOW_POINTER_MISMATCH;
  if (options.GetUseHighestVersion()) flags |= SPV_OPT_LINK_USE_HIGHEST_VERSION;
  if (!options.GetFnVarTargetsCsv().empty() || !options.GetFnVarArchitecturesCsv().empty()) flags |= kFunctionVariants;
  return flags;
}

}  // namespace

spv_result_t Link(const Context &context, const uint32_t *const *binaries, const size_t *sizes, size_t count,
                  std::vector<uint32_t> *linked, const LinkerOptions &options) {
  if (!linked || (count != 0 && (!binaries || !sizes))) return SPV_ERROR_INVALID_POINTER;
  const std::vector<std::string> names = options.GetInFiles();
  std::vector<spv_opt_module_t> modules;
  modules.reserve(count);
  for (size_t index = 0; index < count; ++index) {
    const bool has_name = index < names.size() && !names[index].empty();
    modules.push_back({has_name ? names[index].c_str() : nullptr, binaries[index], sizes[index]});
  }
  spv_result_t result = SPV_SUCCESS;
  const auto link = [&](spv_binary *output) {
    return result =
               spv_opt_link_in_context(context.CContext(), modules.data(), count, FlagsOf(options), output, nullptr);
  };
  if (!bridge::ReceiveBinary(linked, link)) linked->clear();
  return result;
}

spv_result_t Link(const Context &context, const std::vector<std::vector<uint32_t>> &binaries,
                  std::vector<uint32_t> *linked, const LinkerOptions &options) {
  std::vector<const uint32_t *> starts;
  std::vector<size_t> sizes;
  for (const std::vector<uint32_t> &binary : binaries) {
    starts.push_back(binary.data());
    sizes.push_back(binary.size());
  }
  return Link(context, starts.data(), sizes.data(), binaries.size(), linked, options);
}

}  // namespace spvtools
