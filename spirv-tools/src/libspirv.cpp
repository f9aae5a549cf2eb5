// Context and SpirvTools.

#include "bridge.hpp"

namespace spvtools {

using bridge::Rethrowing;
using bridge::Shielded;

Context::Context(spv_target_env env) : context_(spvContextCreate(env)) {}
Context::Context(Context &&other) : context_(std::exchange(other.context_, nullptr)) {}
Context::~Context() { spvContextDestroy(context_); }

Context &Context::operator=(Context &&other) {
  spvContextDestroy(std::exchange(context_, std::exchange(other.context_, nullptr)));
  return *this;
}

spv_context &Context::CContext() { return context_; }
const spv_context &Context::CContext() const { return context_; }

// The class has room for nothing but the context, so that owns the consumer.
void Context::SetMessageConsumer(MessageConsumer consumer) {
  if (!context_) return;
  auto release = [](void *data) { delete static_cast<MessageConsumer *>(data); };
  spv_opt_set_context_consumer(context_, bridge::Consume, new MessageConsumer(std::move(consumer)), release);
}

struct SpirvTools::Impl : Context {
  using Context::Context;
};

SpirvTools::SpirvTools(spv_target_env env) : impl_(std::make_unique<Impl>(env)) {}
SpirvTools::~SpirvTools() = default;

bool SpirvTools::IsValid() const { return impl_->CContext() != nullptr; }

void SpirvTools::SetMessageConsumer(MessageConsumer consumer) { impl_->SetMessageConsumer(std::move(consumer)); }

bool SpirvTools::Assemble(const std::string &text, std::vector<uint32_t> *binary, uint32_t options) const {
  return Assemble(text.data(), text.size(), binary, options);
}

bool SpirvTools::Assemble(const char *text, size_t length, std::vector<uint32_t> *binary, uint32_t options) const {
  return bridge::ReceiveBinary(binary, [&](spv_binary *output) {
    return spvTextToBinaryWithOptions(impl_->CContext(), text, length, options, output, nullptr);
  });
}

bool SpirvTools::Disassemble(const std::vector<uint32_t> &binary, std::string *text, uint32_t options) const {
  return Disassemble(binary.data(), binary.size(), text, options);
}

bool SpirvTools::Disassemble(const uint32_t *words, size_t word_count, std::string *text, uint32_t options) const {
  bridge::Received<spv_text_t, spvTextDestroy> listing;
  spv_text *output = text ? &listing.object : nullptr;
  auto call = [&] { return spvBinaryToText(impl_->CContext(), words, word_count, options, output, nullptr); };
  const bool is_done = Rethrowing(call) == SPV_SUCCESS;
  if (text && listing.object) text->assign(listing.object->str, listing.object->length);
  return is_done;
}

bool SpirvTools::Parse(const std::vector<uint32_t> &binary, const HeaderParser &on_header,
                       const InstructionParser &on_instruction, spv_diagnostic *diagnostic) {
  struct Parsers {
    const HeaderParser &header;
    const InstructionParser &instruction;
  } parsers{on_header, on_instruction};

  spv_parsed_header_fn_t header = [](void *data, spv_endianness_t endianness, uint32_t magic, uint32_t version,
                                     uint32_t generator, uint32_t bound, uint32_t reserved) {
    const spv_parsed_header_t fields{magic, version, generator, bound, reserved};
    return Shielded(SPV_ERROR_INTERNAL, [&] { return static_cast<Parsers *>(data)->header(endianness, fields); });
  };
  spv_parsed_instruction_fn_t instruction = [](void *data, const spv_parsed_instruction_t *parsed) {
    return Shielded(SPV_ERROR_INTERNAL, [&] { return static_cast<Parsers *>(data)->instruction(*parsed); });
  };
  auto call = [&] {
    return spvBinaryParse(impl_->CContext(), &parsers, binary.data(), binary.size(), on_header ? header : nullptr,
                          on_instruction ? instruction : nullptr, diagnostic);
  };
  return Rethrowing(call) == SPV_SUCCESS;
}

bool SpirvTools::Validate(const std::vector<uint32_t> &binary) const { return Validate(binary.data(), binary.size()); }

bool SpirvTools::Validate(const uint32_t *words, size_t word_count) const {
  return Validate(words, word_count, nullptr);
}

bool SpirvTools::Validate(const uint32_t *words, size_t word_count, spv_validator_options options) const {
  const spv_const_binary_t binary{words, word_count};
  return Rethrowing([&] { return spvValidateWithOptions(impl_->CContext(), options, &binary, nullptr); }) ==
         SPV_SUCCESS;
}

}  // namespace spvtools
