// Calls the C++ interface as compilers do. It builds with our headers, and with those of Khronos.

#include <spirv-tools/linker.hpp>
#include <spirv-tools/optimizer.hpp>

#include <spv_opt.hpp>

#include <cstdlib>
#include <iostream>
#include <sstream>
#include <stdexcept>
#include <thread>

namespace spvtools::opt {
struct DescriptorSetAndBinding {
  uint32_t descriptor_set;
  uint32_t binding;
};
}  // namespace spvtools::opt

namespace {

using namespace spvtools;
using Words = std::vector<uint32_t>;

constexpr spv_target_env kEnv = SPV_ENV_VULKAN_1_1;

std::string last;

#define CHECK(condition) \
  ((condition) ? (void)0 : (std::cerr << "line " << __LINE__ << ": " #condition "\n" << last << "\n", std::exit(1)))

void Remember(spv_message_level_t, const char *, const spv_position_t &, const char *message) { last = message; }

bool Has(const std::string &text, const char *part) { return text.find(part) != std::string::npos; }

// A shader with the variables %first and %second at locations 0 and 1, and the specialization constant %scale.
Words Shader(bool is_vertex, const std::string &body) {
  const std::string entry =
      is_vertex ? "OpEntryPoint Vertex %main \"main\" %first %second\n"
                : "OpEntryPoint Fragment %main \"main\" %first %second\nOpExecutionMode %main OriginUpperLeft\n";
  const std::string storage = is_vertex ? "Output\n" : "Input\n";
  const std::string text =
      "OpCapability Shader\nOpMemoryModel Logical GLSL450\n" + entry + R"(
      OpName %first "first"
      OpName %second "second"
      OpDecorate %first Location 0
      OpDecorate %second Location 1
      OpDecorate %scale SpecId 3
      %void = OpTypeVoid
      %signature = OpTypeFunction %void
      %float = OpTypeFloat 32
      %scale = OpSpecConstant %float 2
      %pointer = OpTypePointer )" +
      storage + "%float\n%first = OpVariable %pointer " + storage + "%second = OpVariable %pointer " + storage +
      "%main = OpFunction %void None %signature\n%entry = OpLabel\n" + body + "\nOpReturn\nOpFunctionEnd";
  SpirvTools tools(kEnv);
  tools.SetMessageConsumer(Remember);
  Words words;
  CHECK(tools.Assemble(text, &words));
  return words;
}

Words Vertex() {
  return Shader(true, "%sum = OpFAdd %float %scale %scale\nOpStore %first %sum\nOpStore %second %scale");
}

std::string Text(const Words &words) {
  std::string text;
  CHECK(SpirvTools(kEnv).Validate(words) && SpirvTools(kEnv).Disassemble(words, &text));
  return text;
}

template <typename... Tokens>
bool RunPasses(Words *words, Tokens... tokens) {
  Optimizer optimizer(kEnv);
  optimizer.SetMessageConsumer(Remember);
  (optimizer.RegisterPass(std::move(tokens)), ...);
  return optimizer.Run(words->data(), words->size(), words);
}

template <typename... Tokens>
std::string After(Words words, Tokens... tokens) {
  CHECK(RunPasses(&words, std::move(tokens)...));
  return Text(words);
}

template <typename Call>
bool Throws(Call call) {
  try {
    call();
  } catch (const std::runtime_error &) {
    return true;
  }
  return false;
}

void Tools() {
  SpirvTools tools(kEnv);
  tools.SetMessageConsumer(Remember);
  CHECK(tools.IsValid() && !SpirvTools(SPV_ENV_MAX).IsValid());
  Words words = Vertex();
  CHECK(!tools.Assemble("OpCapability Nope", &words) && Has(last, "Nope") && words == Vertex());
  CHECK(!tools.Validate(Shader(true, "OpStore %first %first")) && Has(last, "OpStore"));
  ValidatorOptions options;
  options.SetUniversalLimit(spv_validator_limit_max_global_variables, 1);
  CHECK(tools.Validate(words) && !tools.Validate(words.data(), words.size(), options));

  uint32_t bound = 0;
  size_t length = 5;
  auto header = [&](spv_endianness_t, const spv_parsed_header_t &fields) { return bound = fields.bound, SPV_SUCCESS; };
  auto count = [&](const spv_parsed_instruction_t &inst) { return length += inst.num_words, SPV_SUCCESS; };
  CHECK(tools.Parse(words, header, count) && bound == words[3] && length == words.size());

  Context context(kEnv);
  context.SetMessageConsumer(Remember);
  Context moved(SPV_ENV_UNIVERSAL_1_0);
  moved = std::move(context);
  CHECK(spvValidateBinary(moved.CContext(), words.data(), 2, nullptr) == SPV_ERROR_INVALID_BINARY &&
        Has(last, "header"));

  ReducerOptions().set_step_limit(1);
  FuzzerOptions().set_random_seed(1);
}

void Exceptions() {
  auto complain = [](auto &&...) -> spv_result_t { throw std::runtime_error("from a callback"); };
  Words words = Shader(true, "OpStore %first %first");
  SpirvTools tools(kEnv);
  tools.SetMessageConsumer(complain);
  CHECK(Throws([&] { tools.Validate(words); }) && tools.Validate(Vertex()));
  CHECK(Throws([&] { tools.Parse(words, complain, complain); }));
  Optimizer optimizer(kEnv);
  optimizer.SetMessageConsumer(complain);
  CHECK(Throws([&] { optimizer.Run(words.data(), words.size(), &words); }));
  CHECK(Throws([&] { optimizer.RegisterPassFromFlag("--no-such-flag"); }));
}

void Settings() {
  Optimizer optimizer(SPV_ENV_VULKAN_1_0);
  std::ostringstream modules;
  std::ostringstream times;
  optimizer.SetMessageConsumer(Remember);
  optimizer.RegisterPass(CreateStripDebugInfoPass())
      .SetPrintAll(&modules)
      .SetTimeReport(&times)
      .SetValidateAfterAll(true);
  CHECK(optimizer.GetPassNames().size() == 1 && std::string(optimizer.GetPassNames()[0]) == "strip-debug");
  CHECK(optimizer.FlagHasValidForm("-Os") && !optimizer.FlagHasValidForm("ccp"));

  Words words = Vertex();
  CHECK(!optimizer.Run(words.data(), words.size(), &words) && Has(last, "1.3") && words == Vertex());
  optimizer.SetTargetEnv(kEnv);
  CHECK(optimizer.Run(words.data(), words.size(), &words, ValidatorOptions(), false) && !Has(Text(words), "OpName"));
  CHECK(Has(modules.str(), "before pass strip-debug") && Has(modules.str(), "after last") &&
        Has(times.str(), "strip-debug"));

  for (const bool preserves : {false, true}) {
    Optimizer preset(kEnv);
    words = Shader(false, "");
    CHECK(preset.RegisterPerformancePasses(preserves).Run(words.data(), words.size(), &words));
    CHECK(Has(Text(words), "%first") == preserves);
  }
}

// Each one is known, and takes a plain shader.
void EveryPass() {
  using Make = Optimizer::PassToken (*)();
#define SPV_OPT_PASS(function, flag) function,
  const std::vector<Make> all = {
#include <spirv-tools/passes.inc>
      [] {
        return CreateConvertToSampledImagePass({{0, 1}, {2, 3}});
      },
      [] { return CreateLoopFissionPass(8); },
      [] { return CreateLoopFusionPass(8); },
      [] { return CreateLoopUnrollPass(true); },
      [] { return CreateLoopUnrollPass(false, 2); },
      [] { return CreateModifyMaximalReconvergencePass(false); },
      [] { return CreateReduceLoadSizePass(1.1); },
      [] { return CreateScalarReplacementPass(); },
      [] { return CreateSwitchDescriptorSetPass(0, 1); },
  };
  for (const Make make : all) After(Vertex(), make());

  Words words = Vertex();
  CHECK(!RunPasses(&words, CreateStructPackingPass("Block", "no-such-rule")) && words == Vertex());
}

void SpecConstants() {
  using Bits = std::unordered_map<uint32_t, Words>;
  using Texts = std::unordered_map<uint32_t, std::string>;
  CHECK(Has(After(Vertex(), CreateSetSpecConstantDefaultValuePass(Texts{{3, "0.5"}})), "OpSpecConstant %float 0.5"));
  CHECK(Has(After(Vertex(), CreateSetSpecConstantDefaultValuePass(Bits{{3, {0x3e800000}}})),
            "OpSpecConstant %float 0.25"));
  Words words = Vertex();
  CHECK(!RunPasses(&words, CreateSetSpecConstantDefaultValuePass(Bits{{3, {1, 2}}})) && Has(last, "2 words"));
}

// As glslang links two stages.
void BetweenStages() {
  std::unordered_set<uint32_t> locations;
  std::unordered_set<uint32_t> built_ins;
  auto dead_stores = CreateEliminateDeadOutputStoresPass(&locations, &built_ins);
  After(Shader(false, "%read = OpLoad %float %second"), CreateAnalyzeLiveInputPass(&locations, &built_ins));
  CHECK(locations == std::unordered_set<uint32_t>{1});
  const std::string text = After(Vertex(), std::move(dead_stores), CreateAggressiveDCEPass(false, true));
  CHECK(!Has(text, "%first") && !Has(text, "OpFAdd") && Has(text, "OpStore %second"));
  Words words = Vertex();
  CHECK(!RunPasses(&words, CreateAnalyzeLiveInputPass(&locations, &built_ins)));
}

void OnlyOurs() {
  const std::unique_ptr<spv_optimizer_t, void (*)(spv_optimizer_t *)> optimizer(spvOptimizerCreate(kEnv),
                                                                                spvOptimizerDestroy);
  const auto prepared = spv_opt::Prepared::Make(optimizer.get(), Vertex());
  CHECK(prepared);
  auto specialize = [&](float scale, const char *sum) {
    const spv_opt_specialization_entry_t entry{3, 0, sizeof scale};
    const auto words = prepared->Specialize(spv_opt_specialization_info_t{1, &entry, sizeof scale, &scale});
    CHECK(words && Has(Text(*words), sum));
  };
  std::thread other(specialize, 3.0F, "OpStore %first %float_6");
  specialize(4.0F, "OpStore %first %float_8");
  other.join();
  const spv_opt_specialization_entry_t narrow{3, 0, 2};
  CHECK(!prepared->Specialize(spv_opt_specialization_info_t{1, &narrow, 4, "abc"}, &last) && Has(last, "4 bytes"));

  CHECK(Has(spv_opt::Explain(optimizer.get(), Vertex()).value_or(""), "\"lowest_version\""));
  bool is_verified = false;
  spvOptimizerRegisterSizePasses(optimizer.get());
  CHECK(spv_opt::RunVerified(optimizer.get(), Vertex(), &is_verified) && is_verified);
}

void Linking() {
  Context context(kEnv);
  context.SetMessageConsumer(Remember);
  Words linked;
  CHECK(Link(context, {Vertex(), Shader(false, "")}, &linked) == SPV_SUCCESS && SpirvTools(kEnv).Validate(linked));
  LinkerOptions options;
  options.SetInFiles({"one.spv", "other.spv"});
  CHECK(Link(context, {Vertex(), Vertex()}, &linked, options) == SPV_ERROR_INVALID_BINARY && linked.empty());
  CHECK(Has(last, "one.spv and other.spv"));
  options.SetFnVarTargetsCsv("module,target,features");
  CHECK(Link(context, {Vertex()}, &linked, options) != SPV_SUCCESS && Has(last, "function variants"));
}

}  // namespace

int main() {
  Tools();
  Exceptions();
  Settings();
  SpecConstants();
  BetweenStages();
  Linking();
  OnlyOurs();
  EveryPass();
}
