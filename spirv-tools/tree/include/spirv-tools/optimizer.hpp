// The optimizer of SPIRV-Tools 2026.4, as spv-opt implements it. A pass does what the flag of the same name does.

#ifndef INCLUDE_SPIRV_TOOLS_OPTIMIZER_HPP_
#define INCLUDE_SPIRV_TOOLS_OPTIMIZER_HPP_

#include <memory>
#include <ostream>
#include <string>
#include <unordered_map>
#include <unordered_set>
#include <utility>
#include <vector>

#include "libspirv.hpp"

namespace spvtools {

namespace opt {
// The caller defines it, as DXC does: two uint32_t, `descriptor_set` and `binding`.
struct DescriptorSetAndBinding;
}  // namespace opt

// A sequence of passes. It may run any number of times, and on several threads at once.
class Optimizer {
 public:
  // A pass on its way from a Create function to RegisterPass.
  struct PassToken {
    struct Impl;

    PassToken(std::unique_ptr<Impl> impl);
    PassToken(PassToken &&other);
    PassToken &operator=(PassToken &&other);
    ~PassToken();

    std::unique_ptr<Impl> impl_;
  };

  explicit Optimizer(spv_target_env env);
  Optimizer(const Optimizer &) = delete;
  Optimizer &operator=(const Optimizer &) = delete;
  ~Optimizer();

  void SetTargetEnv(spv_target_env env);
  void SetMessageConsumer(MessageConsumer consumer);
  const MessageConsumer &consumer() const;

  // If the arguments of the pass are wrong, each run fails and says so.
  Optimizer &RegisterPass(PassToken &&pass);

  // -O, -Os and --legalize-hlsl. Here and below, `preserve_interface` binds every pass of the optimizer.
  Optimizer &RegisterPerformancePasses();
  Optimizer &RegisterPerformancePasses(bool preserve_interface);
  Optimizer &RegisterSizePasses();
  Optimizer &RegisterSizePasses(bool preserve_interface);
  Optimizer &RegisterLegalizationPasses();
  Optimizer &RegisterLegalizationPasses(bool preserve_interface);

  // Any flags of spv-opt that describe a job, like "--legalize" or "--verify": all of them, or none if one is wrong.
  bool RegisterPassFromFlag(const std::string &flag);
  bool RegisterPassFromFlag(const std::string &flag, bool preserve_interface);
  bool RegisterPassesFromFlags(const std::vector<std::string> &flags);
  bool RegisterPassesFromFlags(const std::vector<std::string> &flags, bool preserve_interface);

  // Whether it is -O, -Os, or a name after two dashes.
  bool FlagHasValidForm(const std::string &flag) const;

  // In the names of spv-opt, which live as long as the library.
  std::vector<const char *> GetPassNames() const;

  // Null turns a report off.
  Optimizer &SetPrintAll(std::ostream *out);
  Optimizer &SetTimeReport(std::ostream *out);
  Optimizer &SetValidateAfterAll(bool is_on);

  // `words` may point into `output`, which a failure leaves alone.
  bool Run(const uint32_t *words, size_t word_count, std::vector<uint32_t> *output) const;
  bool Run(const uint32_t *words, size_t word_count, std::vector<uint32_t> *output, const ValidatorOptions &options,
           bool skip_validation) const;
  bool Run(const uint32_t *words, size_t word_count, std::vector<uint32_t> *output,
           spv_optimizer_options options) const;

  // Only in spv-opt: the C object, for the functions of <spv_opt.h> and <spv_opt.hpp>. The optimizer still owns it.
  spv_optimizer_t *COptimizer() const;

 private:
  struct Impl;
  std::unique_ptr<Impl> impl_;
};

#define SPV_OPT_PASS(function, flag) Optimizer::PassToken function();
#include "passes.inc"
#undef SPV_OPT_PASS

// With `remove_outputs`, the outputs that nothing writes go too.
Optimizer::PassToken CreateAggressiveDCEPass(bool preserve_interface);
Optimizer::PassToken CreateAggressiveDCEPass(bool preserve_interface, bool remove_outputs);

Optimizer::PassToken CreateConvertToSampledImagePass(const std::vector<opt::DescriptorSetAndBinding> &bindings);
Optimizer::PassToken CreateLoopFissionPass(size_t threshold);
Optimizer::PassToken CreateLoopFusionPass(size_t max_registers);
Optimizer::PassToken CreateLoopUnrollPass(bool fully, int factor = 0);
Optimizer::PassToken CreateModifyMaximalReconvergencePass(bool add);
Optimizer::PassToken CreateReduceLoadSizePass(double threshold = 0.9);
Optimizer::PassToken CreateScalarReplacementPass(uint32_t size_limit = 0);
Optimizer::PassToken CreateStructPackingPass(const char *name, const char *rule);
Optimizer::PassToken CreateSwitchDescriptorSetPass(uint32_t from, uint32_t to);

// By SpecId, as text or as the words of the constant.
Optimizer::PassToken CreateSetSpecConstantDefaultValuePass(const std::unordered_map<uint32_t, std::string> &values);
Optimizer::PassToken CreateSetSpecConstantDefaultValuePass(
    const std::unordered_map<uint32_t, std::vector<uint32_t>> &values);

// The first adds to the sets what a stage reads. The second removes, from the stage before, the stores to all else.
// Both reach the sets only when they run.
Optimizer::PassToken CreateAnalyzeLiveInputPass(std::unordered_set<uint32_t> *locations,
                                                std::unordered_set<uint32_t> *built_ins);
Optimizer::PassToken CreateEliminateDeadOutputStoresPass(std::unordered_set<uint32_t> *locations,
                                                         std::unordered_set<uint32_t> *built_ins);

}  // namespace spvtools

#endif
