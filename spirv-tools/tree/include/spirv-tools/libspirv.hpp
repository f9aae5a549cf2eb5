// The C++ interface of SPIRV-Tools 2026.4, as spv-opt implements it: a thin layer over libspirv.h, which describes the
// functions. An exception from a callback is held back while the library works, and thrown again by the method.

#ifndef INCLUDE_SPIRV_TOOLS_LIBSPIRV_HPP_
#define INCLUDE_SPIRV_TOOLS_LIBSPIRV_HPP_

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "libspirv.h"

namespace spvtools {

using MessageConsumer = std::function<void(spv_message_level_t level, const char *source,
                                           const spv_position_t &position, const char *message)>;
using HeaderParser = std::function<spv_result_t(spv_endianness_t endianness, const spv_parsed_header_t &header)>;
using InstructionParser = std::function<spv_result_t(const spv_parsed_instruction_t &instruction)>;

// Owns an spv_context.
class Context {
 public:
  explicit Context(spv_target_env env);
  Context(Context &&other);
  Context &operator=(Context &&other);
  ~Context();

  // It hears of the errors in calls that have no diagnostic. The C functions drop what it throws.
  void SetMessageConsumer(MessageConsumer consumer);

  spv_context &CContext();
  const spv_context &CContext() const;

 private:
  spv_context context_;
};

// The option classes each own the C object, and convert to it. They can be moved, but not copied.
class ValidatorOptions {
 public:
  ValidatorOptions() = default;
  ValidatorOptions(ValidatorOptions &&other) noexcept : options_(other.options_) { other.options_ = nullptr; }
  ~ValidatorOptions() { spvValidatorOptionsDestroy(options_); }
  operator spv_validator_options() const { return options_; }

  void SetUniversalLimit(spv_validator_limit limit, uint32_t value) {
    spvValidatorOptionsSetUniversalLimit(options_, limit, value);
  }
  void SetRelaxStructStore(bool is_on) { spvValidatorOptionsSetRelaxStoreStruct(options_, is_on); }
  void SetRelaxLogicalPointer(bool is_on) { spvValidatorOptionsSetRelaxLogicalPointer(options_, is_on); }
  void SetBeforeHlslLegalization(bool is_on) { spvValidatorOptionsSetBeforeHlslLegalization(options_, is_on); }
  void SetRelaxBlockLayout(bool is_on) { spvValidatorOptionsSetRelaxBlockLayout(options_, is_on); }
  void SetUniformBufferStandardLayout(bool is_on) {
    spvValidatorOptionsSetUniformBufferStandardLayout(options_, is_on);
  }
  void SetScalarBlockLayout(bool is_on) { spvValidatorOptionsSetScalarBlockLayout(options_, is_on); }
  void SetWorkgroupScalarBlockLayout(bool is_on) { spvValidatorOptionsSetWorkgroupScalarBlockLayout(options_, is_on); }
  void SetSkipBlockLayout(bool is_on) { spvValidatorOptionsSetSkipBlockLayout(options_, is_on); }
  void SetAllowLocalSizeId(bool is_on) { spvValidatorOptionsSetAllowLocalSizeId(options_, is_on); }
  void SetAllowOffsetTextureOperand(bool is_on) { spvValidatorOptionsSetAllowOffsetTextureOperand(options_, is_on); }
  void SetAllowVulkan32BitBitwise(bool is_on) { spvValidatorOptionsSetAllowVulkan32BitBitwise(options_, is_on); }
  void SetFriendlyNames(bool is_on) { spvValidatorOptionsSetFriendlyNames(options_, is_on); }
  void SetBufferDescriptorLayout(uint32_t size, uint32_t alignment) {
    spvValidatorOptionsSetBufferDescriptorLayout(options_, size, alignment);
  }
  void SetImageDescriptorLayout(uint32_t size, uint32_t alignment) {
    spvValidatorOptionsSetImageDescriptorLayout(options_, size, alignment);
  }
  void SetSamplerDescriptorLayout(uint32_t size, uint32_t alignment) {
    spvValidatorOptionsSetSamplerDescriptorLayout(options_, size, alignment);
  }
  void SetTensorDescriptorLayout(uint32_t size, uint32_t alignment) {
    spvValidatorOptionsSetTensorDescriptorLayout(options_, size, alignment);
  }

 private:
  spv_validator_options options_ = spvValidatorOptionsCreate();
};

class OptimizerOptions {
 public:
  OptimizerOptions() = default;
  OptimizerOptions(OptimizerOptions &&other) noexcept : options_(other.options_) { other.options_ = nullptr; }
  ~OptimizerOptions() { spvOptimizerOptionsDestroy(options_); }
  operator spv_optimizer_options() const { return options_; }

  void set_run_validator(bool is_on) { spvOptimizerOptionsSetRunValidator(options_, is_on); }
  void set_validator_options(const ValidatorOptions &other) { spvOptimizerOptionsSetValidatorOptions(options_, other); }
  void set_max_id_bound(uint32_t bound) { spvOptimizerOptionsSetMaxIdBound(options_, bound); }
  void set_preserve_bindings(bool is_on) { spvOptimizerOptionsSetPreserveBindings(options_, is_on); }
  void set_preserve_spec_constants(bool is_on) { spvOptimizerOptionsSetPreserveSpecConstants(options_, is_on); }

 private:
  spv_optimizer_options options_ = spvOptimizerOptionsCreate();
};

class ReducerOptions {
 public:
  ReducerOptions() = default;
  ReducerOptions(ReducerOptions &&other) noexcept : options_(other.options_) { other.options_ = nullptr; }
  ~ReducerOptions() { spvReducerOptionsDestroy(options_); }
  operator spv_reducer_options() const { return options_; }

  void set_step_limit(uint32_t limit) { spvReducerOptionsSetStepLimit(options_, limit); }
  void set_fail_on_validation_error(bool is_on) { spvReducerOptionsSetFailOnValidationError(options_, is_on); }
  void set_target_function(uint32_t id) { spvReducerOptionsSetTargetFunction(options_, id); }

 private:
  spv_reducer_options options_ = spvReducerOptionsCreate();
};

class FuzzerOptions {
 public:
  FuzzerOptions() = default;
  FuzzerOptions(FuzzerOptions &&other) noexcept : options_(other.options_) { other.options_ = nullptr; }
  ~FuzzerOptions() { spvFuzzerOptionsDestroy(options_); }
  operator spv_fuzzer_options() const { return options_; }

  void enable_replay_validation() { spvFuzzerOptionsEnableReplayValidation(options_); }
  void set_random_seed(uint32_t seed) { spvFuzzerOptionsSetRandomSeed(options_, seed); }
  void set_replay_range(int32_t range) { spvFuzzerOptionsSetReplayRange(options_, range); }
  void set_shrinker_step_limit(uint32_t limit) { spvFuzzerOptionsSetShrinkerStepLimit(options_, limit); }
  void enable_fuzzer_pass_validation() { spvFuzzerOptionsEnableFuzzerPassValidation(options_); }
  void enable_all_passes() { spvFuzzerOptionsEnableAllPasses(options_); }

 private:
  spv_fuzzer_options options_ = spvFuzzerOptionsCreate();
};

// The assembler, the disassembler, the parser and the validator. A method that returns false has left its output alone,
// and has told the consumer why.
class SpirvTools {
 public:
  enum {
    kDefaultAssembleOption = SPV_TEXT_TO_BINARY_OPTION_NONE,
    kDefaultDisassembleOption = SPV_BINARY_TO_TEXT_OPTION_NO_HEADER | SPV_BINARY_TO_TEXT_OPTION_FRIENDLY_NAMES,
  };

  explicit SpirvTools(spv_target_env env);
  SpirvTools(const SpirvTools &) = delete;
  SpirvTools &operator=(const SpirvTools &) = delete;
  ~SpirvTools();

  // Whether the environment is known.
  bool IsValid() const;

  void SetMessageConsumer(MessageConsumer consumer);

  bool Assemble(const std::string &text, std::vector<uint32_t> *binary,
                uint32_t options = kDefaultAssembleOption) const;
  bool Assemble(const char *text, size_t length, std::vector<uint32_t> *binary,
                uint32_t options = kDefaultAssembleOption) const;

  bool Disassemble(const std::vector<uint32_t> &binary, std::string *text,
                   uint32_t options = kDefaultDisassembleOption) const;
  bool Disassemble(const uint32_t *words, size_t word_count, std::string *text,
                   uint32_t options = kDefaultDisassembleOption) const;

  bool Parse(const std::vector<uint32_t> &binary, const HeaderParser &on_header,
             const InstructionParser &on_instruction, spv_diagnostic *diagnostic = nullptr);

  bool Validate(const std::vector<uint32_t> &binary) const;
  bool Validate(const uint32_t *words, size_t word_count) const;
  bool Validate(const uint32_t *words, size_t word_count, spv_validator_options options) const;

 private:
  struct Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace spvtools

#endif
