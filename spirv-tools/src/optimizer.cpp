// Optimizer and PassToken.

#include "token.hpp"

namespace spvtools {

namespace {

// Tells the consumer of an error that the C interface knows nothing of.
bool Fail(const MessageConsumer &consumer, const std::string &message) {
  if (consumer) consumer(SPV_MSG_ERROR, "input", spv_position_t{}, message.c_str());
  return false;
}

void Write(void *out, const char *text, size_t length) {
  bridge::Shielded([&] { static_cast<std::ostream *>(out)->write(text, static_cast<std::streamsize>(length)); });
}

}  // namespace

Optimizer::PassToken::PassToken(std::unique_ptr<Impl> impl) : impl_(std::move(impl)) {}
Optimizer::PassToken::PassToken(PassToken &&) = default;
Optimizer::PassToken &Optimizer::PassToken::operator=(PassToken &&) = default;
Optimizer::PassToken::~PassToken() = default;

struct Optimizer::Impl {
  std::unique_ptr<spv_optimizer_t, void (*)(spv_optimizer_t *)> handle{spvOptimizerCreate(SPV_ENV_UNIVERSAL_1_0),
                                                                       spvOptimizerDestroy};
  MessageConsumer consumer;
  // RegisterPass and SetTargetEnv cannot fail, so the runs do.
  bool lacks_pass = false;
  bool knows_environment = false;
};

Optimizer::Optimizer(spv_target_env env) : impl_(std::make_unique<Impl>()) {
  spv_opt_set_consumer(COptimizer(), bridge::Consume, &impl_->consumer, nullptr);
  SetTargetEnv(env);
}

Optimizer::~Optimizer() = default;

spv_optimizer_t *Optimizer::COptimizer() const { return impl_->handle.get(); }

void Optimizer::SetTargetEnv(spv_target_env env) {
  impl_->knows_environment = spv_opt_set_environment(COptimizer(), env);
}

void Optimizer::SetMessageConsumer(MessageConsumer consumer) { impl_->consumer = std::move(consumer); }
const MessageConsumer &Optimizer::consumer() const { return impl_->consumer; }

Optimizer &Optimizer::RegisterPass(PassToken &&pass) {
  bridge::Rethrowing([&] { return impl_->lacks_pass |= !pass.impl_ || !pass.impl_->add_to(COptimizer()); });
  return *this;
}

Optimizer &Optimizer::RegisterPerformancePasses() { return RegisterPerformancePasses(false); }
Optimizer &Optimizer::RegisterSizePasses() { return RegisterSizePasses(false); }
Optimizer &Optimizer::RegisterLegalizationPasses() { return RegisterLegalizationPasses(false); }

Optimizer &Optimizer::RegisterPerformancePasses(bool preserve_interface) {
  RegisterPassFromFlag("-O", preserve_interface);
  return *this;
}

Optimizer &Optimizer::RegisterSizePasses(bool preserve_interface) {
  RegisterPassFromFlag("-Os", preserve_interface);
  return *this;
}

Optimizer &Optimizer::RegisterLegalizationPasses(bool preserve_interface) {
  RegisterPassFromFlag("--legalize-hlsl", preserve_interface);
  return *this;
}

bool Optimizer::RegisterPassFromFlag(const std::string &flag) { return RegisterPassFromFlag(flag, false); }

bool Optimizer::RegisterPassFromFlag(const std::string &flag, bool preserve_interface) {
  return RegisterPassesFromFlags({flag}, preserve_interface);
}

bool Optimizer::RegisterPassesFromFlags(const std::vector<std::string> &flags) {
  return RegisterPassesFromFlags(flags, false);
}

bool Optimizer::RegisterPassesFromFlags(const std::vector<std::string> &flags, bool preserve_interface) {
  return bridge::Rethrowing([&] { return bridge::RegisterFlags(COptimizer(), flags, preserve_interface); });
}

bool Optimizer::FlagHasValidForm(const std::string &flag) const {
  const bool is_long = flag.size() > 2 && flag.compare(0, 2, "--") == 0;
  return is_long || flag == "-O" || flag == "-Os" || Fail(consumer(), flag + ": expected -O, -Os or --name");
}

std::vector<const char *> Optimizer::GetPassNames() const {
  using Names = std::vector<const char *>;
  auto append = [](void *names, const char *name) {
    bridge::Shielded([&] { static_cast<Names *>(names)->push_back(name); });
  };
  return bridge::Rethrowing([&] {
    Names names;
    spv_opt_list_passes(COptimizer(), append, &names);
    return names;
  });
}

Optimizer &Optimizer::SetPrintAll(std::ostream *out) {
  spv_opt_set_print_all(COptimizer(), out ? Write : nullptr, out);
  return *this;
}

Optimizer &Optimizer::SetTimeReport(std::ostream *out) {
  spv_opt_set_time_report(COptimizer(), out ? Write : nullptr, out);
  return *this;
}

Optimizer &Optimizer::SetValidateAfterAll(bool is_on) {
  spv_opt_set_validate_after_all(COptimizer(), is_on);
  return *this;
}

bool Optimizer::Run(const uint32_t *words, size_t word_count, std::vector<uint32_t> *output) const {
  return Run(words, word_count, output, nullptr);
}

bool Optimizer::Run(const uint32_t *words, size_t word_count, std::vector<uint32_t> *output,
                    const ValidatorOptions &options, bool skip_validation) const {
  OptimizerOptions all;
  all.set_validator_options(options);
  all.set_run_validator(!skip_validation);
  return Run(words, word_count, output, all);
}

bool Optimizer::Run(const uint32_t *words, size_t word_count, std::vector<uint32_t> *output,
                    spv_optimizer_options options) const {
  if (!impl_->knows_environment) return Fail(consumer(), "the environment is unknown");
  if (impl_->lacks_pass) return Fail(consumer(), "a pass could not be registered");
  return bridge::ReceiveBinary(
      output, [&](spv_binary *binary) { return spvOptimizerRun(COptimizer(), words, word_count, binary, options); });
}

}  // namespace spvtools
