// The linker of SPIRV-Tools 2026.4, as spv-opt implements it. Modules of different versions are converted, and the
// result is checked by the rules of SPIR-V that no legalization could satisfy.

#ifndef INCLUDE_SPIRV_TOOLS_LINKER_HPP_
#define INCLUDE_SPIRV_TOOLS_LINKER_HPP_

#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "libspirv.hpp"

namespace spvtools {

// Programs that were compiled with the header of Khronos depend on the order of the fields.
class LinkerOptions {
 public:
  // Keeps the exports.
  bool GetCreateLibrary() const { return creates_library_; }
  void SetCreateLibrary(bool is_on) { creates_library_ = is_on; }

  // The ids are checked in any case.
  bool GetVerifyIds() const { return verifies_ids_; }
  void SetVerifyIds(bool is_on) { verifies_ids_ = is_on; }

  // Keeps an import that has no export.
  bool GetAllowPartialLinkage() const { return allows_partial_; }
  void SetAllowPartialLinkage(bool is_on) { allows_partial_ = is_on; }

  // Converts to the highest version among the modules, and not to that of the first.
  bool GetUseHighestVersion() const { return uses_highest_; }
  void SetUseHighestVersion(bool is_on) { uses_highest_ = is_on; }

  // Casts an argument where import and export differ in what a parameter points to.
  bool GetAllowPtrTypeMismatch() const { return allows_mismatch_; }
  void SetAllowPtrTypeMismatch(bool is_on) { allows_mismatch_ = is_on; }

  // Function variants are not supported: with either table, Link fails.
  std::string GetFnVarTargetsCsv() const { return targets_; }
  void SetFnVarTargetsCsv(std::string table) { targets_ = std::move(table); }
  std::string GetFnVarArchitecturesCsv() const { return architectures_; }
  void SetFnVarArchitecturesCsv(std::string table) { architectures_ = std::move(table); }
  bool GetHasFnVarCapabilities() const { return has_variant_capabilities_; }
  void SetHasFnVarCapabilities(bool is_on) { has_variant_capabilities_ = is_on; }

  // What messages call the modules.
  std::vector<std::string> GetInFiles() const { return names_; }
  void SetInFiles(std::vector<std::string> names) { names_ = std::move(names); }

 private:
  bool creates_library_ = false;
  bool verifies_ids_ = false;
  bool allows_partial_ = false;
  bool uses_highest_ = false;
  bool allows_mismatch_ = false;
  std::string targets_;
  std::string architectures_;
  bool has_variant_capabilities_ = false;
  std::vector<std::string> names_;
};

// On failure the context's consumer is told why, and `linked` is empty. Sizes are in words.
spv_result_t Link(const Context &context, const std::vector<std::vector<uint32_t>> &binaries,
                  std::vector<uint32_t> *linked, const LinkerOptions &options = LinkerOptions());
spv_result_t Link(const Context &context, const uint32_t *const *binaries, const size_t *sizes, size_t count,
                  std::vector<uint32_t> *linked, const LinkerOptions &options = LinkerOptions());

}  // namespace spvtools

#endif
