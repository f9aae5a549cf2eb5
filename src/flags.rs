//! The flags that describe a job, shared by the command, `-Oconfig` files and the C API.

use std::num::NonZeroU32;

use spv_opt_validate::{DescriptorLayout, Descriptors};

use crate::optimizer::Step;
use crate::{Checking, Limits, Optimizer, Pass, Preserve, Relax};

/// A flag that adds passes or changes a setting.
#[derive(Debug)]
#[non_exhaustive]
pub struct Flag {
    /// With its dashes.
    pub name: &'static str,
    /// What its value is called, if it needs one. It follows an `=`, or is the next argument.
    pub value: Option<&'static str>,
    /// What it does, in a line.
    pub help: &'static str,
    action: Action,
}

type Apply = fn(Optimizer, &str) -> Result<Optimizer, String>;

#[derive(Debug)]
enum Action {
    /// Adds the passes with these names.
    Passes(&'static [&'static str]),
    Relax(Relax),
    Limit(fn(&mut Limits) -> &mut u32),
    Descriptor(fn(&mut Descriptors) -> &mut DescriptorLayout),
    Set(fn(Optimizer) -> Optimizer),
    Parse(Apply),
    /// Takes a value only after an `=`, and gets the empty one otherwise.
    ParseOptional(Apply),
}

/// A flag that cannot be applied.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{}: {}", spv_opt_ir::escape_controls(flag), spv_opt_ir::escape_controls(problem))]
#[non_exhaustive]
pub struct FlagError {
    /// The flag, as it was given.
    pub flag: String,
    /// What is wrong with it.
    pub problem: String,
}

const fn passes(name: &'static str, passes: &'static [&'static str], help: &'static str) -> Flag {
    Flag { name, value: None, help, action: Action::Passes(passes) }
}

const fn set(name: &'static str, action: fn(Optimizer) -> Optimizer, help: &'static str) -> Flag {
    Flag { name, value: None, help, action: Action::Set(action) }
}

const fn parse(name: &'static str, value: &'static str, action: Apply, help: &'static str) -> Flag {
    Flag { name, value: Some(value), help, action: Action::Parse(action) }
}

const fn optional(name: &'static str, action: Apply, help: &'static str) -> Flag {
    Flag { name, value: None, help, action: Action::ParseOptional(action) }
}

const fn relax(name: &'static str, rules: Relax, help: &'static str) -> Flag {
    Flag { name, value: None, help, action: Action::Relax(rules) }
}

const fn limit(name: &'static str, field: fn(&mut Limits) -> &mut u32) -> Flag {
    Flag { name, value: Some("N"), help: "Sets this limit of the validator", action: Action::Limit(field) }
}

const fn descriptor(name: &'static str, field: fn(&mut Descriptors) -> &mut DescriptorLayout) -> Flag {
    let help = "The bytes that this kind of descriptor takes in a heap, for checking layouts";
    Flag { name, value: Some("SIZE:ALIGN"), help, action: Action::Descriptor(field) }
}

/// The flags of everyday use.
#[rustfmt::skip]
pub static MAIN: &[Flag] = &[
    parse("--target", "ENV", target, "spv1.0 to spv1.6, vulkan1.0 to vulkan1.4, vulkan1.1spv1.4, opencl1.2 to opencl2.2, opengl4.5"),
    set("--legalize", Optimizer::legalize, "Make the module right for the target: version, capabilities, extensions, decorations"),
    parse("--deny", "NAME", deny, "Fail rather than declare this capability or extension; --legalize looks for an alternative"),
    set("--deny-warnings", Optimizer::deny_warnings, "Fail on any warning, and write nothing"),
    parse("--allow", "CODE", |job, code| Ok(job.allow(code)), "Leave out the warnings with this code"),
    set("--verbose", Optimizer::verbose, "With --legalize, list each change and its reason"),
    set("--legalize-hlsl", Optimizer::legalize_hlsl, "Make the output of an HLSL front end valid; --legalize does so where needed"),
    set("-O", Optimizer::optimize, "Leave the least work for the driver"),
    set("-Os", Optimizer::optimize_for_size, "Leave the fewest bytes"),
    parse("--specialize", "ID=VALUE", specialize, "Freeze the specialization constant with this id or name, and leave the others open"),
    parse("--entry", "NAME", entry, "Keep only this entry point and what it needs; NAME:MODEL chooses among stages of one name"),
    passes("--strip-debug", &["strip-debug"], "Remove names, source text, lines and debug information"),
    passes("--strip-nonsemantic", &["strip-nonsemantic"], "Remove NonSemantic instructions and HLSL reflection"),
    passes("--compact-ids", &["compact-ids"], "Number the ids from 1, without gaps"),
    parse("--passes", "A,B,C", named_passes, "Run these passes; see --list-passes"),
    set("--preserve-bindings", |job| job.preserve(Preserve::BINDINGS), "Keep unused resources"),
    set("--preserve-interface", |job| job.preserve(Preserve::INTERFACE), "Keep unused interface variables"),
    set("--preserve-spec-constants", |job| job.preserve(Preserve::SPEC_CONSTANTS), "Keep unused specialization constants"),
    set("--skip-validation", |job| job.checking(Checking::Off), "Trust the input and the passes; --legalize still checks what it can"),
    set("--validate-after-all", |job| job.checking(Checking::Everything), "Validate in full after each pass, not only what changed"),
    set("--verify", |job| verify(job, |_| {}), "Run the input and the output in the interpreter, and fail if they differ"),
    parse("--verify-seed", "N", |job, seed| number(seed).map(|seed| verify(job, |options| options.seed = seed)), "Verify on other inputs"),
    parse("--verify-rounds", "N", |job, count| number(count).map(|count: NonZeroU32| verify(job, |options| options.rounds = count.get())), "Verify on N sets of inputs [default: 16]"),
    parse("--verify-steps", "N", |job, count| number(count).map(|count| verify(job, |options| options.max_steps = count)), "Verify with up to N instructions in a run [default: 1048576]"),
    parse("--opt-bisect-limit", "N", |job, count| Ok(job.pass_limit(number(count)?)), "Stop after N passes, and name the last one and the total"),
    parse("--skip-pass", "NAME", skip_passes, "Leave out the pass with this name; see --print-pipeline"),
];

/// The flags of `spirv-opt` and `spirv-val`.
#[rustfmt::skip]
pub static COMPATIBLE: &[Flag] = &[
    parse("--target-env", "ENV", target, "The same as --target"),
    passes("--strip-reflect", &["strip-nonsemantic"], "The same as --strip-nonsemantic"),
    passes("--inline-entry-points-exhaustive", &["inline"], "Inline every call, except those of DontInline functions"),
    passes("--inline-entry-points-opaque", &["inline-opaque"], "Inline the functions that take or return opaque types"),
    passes("--merge-return", &["merge-returns"], "Leave each function one return"),
    passes("--wrap-opkill", &["wrap-kills"], "Move OpKill into a function of its own where it would stop inlining"),
    passes("--eliminate-dead-functions", &["dead-functions"], "Remove functions that nothing calls"),
    passes("--eliminate-dead-code-aggressive", &["dead-code", "dead-globals"], "Remove code and globals that no output depends on"),
    passes("--eliminate-dead-variables", &["dead-variables"], "Remove global variables that nothing refers to"),
    passes("--eliminate-dead-const", &["dead-constants"], "Remove unused constants"),
    passes("--eliminate-dead-inserts", &["dead-code"], "Remove insertions that nothing reads"),
    passes("--vector-dce", &["dead-code"], "Remove work on vector lanes that nothing reads"),
    passes("--eliminate-dead-branches", &["simplify", "tidy-flow"], "Take the branches whose conditions are constant"),
    passes("--merge-blocks", &["tidy-flow"], "Join blocks that follow each other"),
    passes("--cfg-cleanup", &["tidy-flow"], "Remove unreachable blocks"),
    passes("--if-conversion", &["tidy-flow"], "Turn small branches into selects"),
    passes("--private-to-local", &["localize-privates"], "Make Private variables local"),
    passes("--ssa-rewrite", &["ssa"], "Turn local variables into values"),
    passes("--eliminate-local-single-block", &["ssa"], "The same"),
    passes("--eliminate-local-single-store", &["ssa"], "The same"),
    passes("--eliminate-local-multi-store", &["ssa"], "The same"),
    passes("--convert-local-access-chains", &["split-aggregates", "ssa"], "The same, also for their parts"),
    passes("--copy-propagate-arrays", &["propagate-copies"], "Read a copied array from its source"),
    passes("--ccp", &["simplify", "propagate-constants"], "Propagate constants, also around loops"),
    passes("--simplify-instructions", &["simplify"], "Fold and simplify instructions"),
    passes("--redundancy-elimination", &["simplify"], "Compute equal values once"),
    passes("--local-redundancy-elimination", &["simplify"], "The same"),
    passes("--eliminate-insert-extract", &["simplify"], "Forward what was inserted to its extraction"),
    passes("--combine-access-chains", &["join-access-chains"], "Join an access chain to the one that it starts from"),
    optional("--reduce-load-size", narrow_loads, "Load only the used parts of a composite; with =X, if they are less than X of it"),
    passes("--strength-reduction", &["multiply-by-shifting"], "Shift instead of multiplying by a power of two"),
    passes("--code-sink", &["sink-loads"], "Move loads and access chains into the branches that use them"),
    passes("--loop-unroll", &["unroll-hinted"], "Unroll the loops that ask for it"),
    parse("--loop-unroll-partial", "N", |job, factor| Ok(job.pass(Pass::unroll_by(positive(factor)?))), "Repeat the body of the loops that ask for it N times"),
    passes("--loop-unswitch", &["unswitch"], "Take a uniform branch before a loop, with a copy of the loop for each side"),
    passes("--loop-peeling", &["peel"], "Give the first or last trips a loop of their own, where that decides a branch"),
    parse("--loop-peeling-threshold", "N", peeling_threshold, "Peel only trips that come to at most N instructions [default: 1000]"),
    parse("--loop-fusion", "N", |job, most| Ok(job.pass(Pass::fuse_loops_up_to(positive(most)?))), "Fuse neighbouring loops that together need at most N registers"),
    parse("--loop-fission", "N", |job, most| Ok(job.pass(Pass::split_loops_above(positive(most)?))), "Split innermost loops that need more than N registers"),
    passes("--loop-invariant-code-motion", &["hoist-invariants"], "Move invariant code out of loops"),
    passes("--fold-spec-const-op-composite", &["fold-spec-constants"], "Fold OpSpecConstantOp and composites that need no specialization"),
    passes("--unify-const", &["merge-globals"], "Merge equal constants"),
    passes("--remove-duplicates", &["merge-globals"], "Merge equal types and decorations"),
    passes("--fix-storage-class", &["fix-storage-classes"], "Give each pointer the storage class of its variable"),
    optional("--scalar-replacement", split_aggregates, "Split local structs and arrays; with =N, those of up to N parts"),
    passes("--trim-capabilities", &["trim-requirements"], "Remove the capabilities and extensions that nothing needs"),
    parse("--set-spec-const-default-value", "\"ID:VALUE ...\"", spec_defaults, "Change the defaults of specialization constants"),
    passes("--freeze-spec-const", &["freeze-spec-constants"], "Make constants of all specialization constants"),
    passes("--descriptor-scalar-replacement", &["split-descriptors"], "Give each resource in an array or struct its own binding"),
    passes("--descriptor-array-scalar-replacement", &["split-descriptor-arrays"], "The same for arrays only"),
    passes("--descriptor-composite-scalar-replacement", &["split-descriptor-structs"], "The same for structs only"),
    passes("--legalize-multidim-array", &["flatten-descriptor-arrays"], "Make one array of each array of arrays of descriptors"),
    passes("--split-combined-image-sampler", &["split-samplers"], "Split each combined image sampler in two, at one binding"),
    passes("--resolve-binding-conflicts", &["resolve-binding-conflicts"], "Raise bindings until no two resources share one"),
    parse("--switch-descriptorset", "FROM:TO", switch_set, "Move the resources of one descriptor set to another"),
    passes("--upgrade-memory-model", &["upgrade-memory-model"], "Move to the Vulkan memory model"),
    passes("--spread-volatile-semantics", &["spread-volatile"], "Make reads of the built-ins that can change volatile"),
    passes("--eliminate-dead-members", &["dead-members"], "Remove struct members that nothing reads"),
    passes("--flatten-decorations", &["flatten-decorations"], "Replace decoration groups by a decoration on each target"),
    passes("--fix-func-call-param", &["copy-arguments"], "Pass a variable where a call passed an access chain"),
    passes("--interpolate-fixup", &["fix-interpolants"], "Give InterpolateAt* a pointer where it has a loaded value"),
    passes("--fix-opextinst-opcodes", &["mark-forward-references"], "Use OpExtInstWithForwardRefsKHR exactly where debug information refers forward"),
    passes("--eliminate-dead-input-components", &["dead-input-components-safe"], "Drop the unread end of each array or struct among a vertex shader's inputs"),
    passes("--relax-float-ops", &["relax-floats"], "Give RelaxedPrecision to each operation on 32-bit floats"),
    passes("--convert-relaxed-to-half", &["relaxed-to-half"], "Do RelaxedPrecision arithmetic in 16-bit floats"),
    passes("--graphics-robust-access", &["clamp-indices"], "Clamp every index, or refuse the module"),
    passes("--replace-invalid-opcode", &["replace-invalid-opcodes"], "Remove the derivatives and barriers of stages that have none"),
    passes("--amd-ext-to-khr", &["amd-to-khr"], "Replace AMD's ballot, GCN and trinary instructions by portable ones"),
    passes("--convert-to-untyped", &["untype-pointers"], "Make the pointers into buffers untyped"),
    passes("--workaround-1209", &["break-at-unreachable"], "Turn each OpUnreachable in a loop into a break"),
    parse("--convert-to-sampled-image", "\"SET:BINDING ...\"", combine_samplers, "Make a combined image sampler of the image and the sampler at each binding"),
    parse("--struct-packing", "NAME:RULE", pack_struct, "Pack the members of a struct by std140, std430, hlslCbuffer or scalar"),
    passes("--replace-desc-array-access-using-var-index", &["switch-on-descriptor-indices"], "Replace each run-time index into an array of descriptors by a switch"),
    passes("--canonicalize-ids", &["canonicalize-ids"], "Number results by content, so that related modules compress well"),
    passes("--remove-dont-inline", &["allow-inlining"], "Remove DontInline from functions"),
    passes("--remove-unused-interface-variables", &["trim-interfaces"], "Take from each entry point the variables that it does not use"),
    parse("--modify-maximal-reconvergence", "add|remove", reconvergence, "Add or remove MaximallyReconvergesKHR"),
    relax("--before-hlsl-legalization", Relax::BEFORE_HLSL_LEGALIZATION, "Accept what an HLSL front end emits"),
    relax("--relax-logical-pointer", Relax::LOGICAL_POINTER, "Allow variables that hold pointers, and functions that return them"),
    relax("--relax-struct-store", Relax::STRUCT_STORE, "Allow storing a struct to one of the same layout"),
    relax("--relax-block-layout", Relax::BLOCK_LAYOUT, "As VK_KHR_relaxed_block_layout"),
    relax("--uniform-buffer-standard-layout", Relax::UNIFORM_BUFFER_STANDARD_LAYOUT, "As VK_KHR_uniform_buffer_standard_layout"),
    relax("--scalar-block-layout", Relax::SCALAR_BLOCK_LAYOUT, "As VK_EXT_scalar_block_layout"),
    relax("--workgroup-scalar-block-layout", Relax::WORKGROUP_SCALAR_BLOCK_LAYOUT, "Scalar layout for Workgroup blocks"),
    relax("--skip-block-layout", Relax::SKIP_BLOCK_LAYOUT, "Do not check block layouts"),
    relax("--allow-localsizeid", Relax::LOCAL_SIZE_ID, "Allow LocalSizeId before Vulkan 1.3"),
    relax("--allow-offset-texture-operand", Relax::OFFSET_TEXTURE_OPERAND, "Allow the Offset image operand outside gathers"),
    relax("--allow-vulkan-32-bit-bitwise", Relax::VULKAN_32_BIT_BITWISE, "Allow bit field instructions at any width"),
    descriptor("--buffer-descriptor-layout", |layouts| &mut layouts.buffer),
    descriptor("--image-descriptor-layout", |layouts| &mut layouts.image),
    descriptor("--sampler-descriptor-layout", |layouts| &mut layouts.sampler),
    descriptor("--tensor-descriptor-layout", |layouts| &mut layouts.tensor),
    limit("--max-struct-members", |limits| &mut limits.struct_members),
    limit("--max-struct-depth", |limits| &mut limits.struct_depth),
    limit("--max-local-variables", |limits| &mut limits.local_variables),
    limit("--max-global-variables", |limits| &mut limits.global_variables),
    limit("--max-switch-branches", |limits| &mut limits.switch_branches),
    limit("--max-function-args", |limits| &mut limits.function_args),
    limit("--max-control-flow-nesting-depth", |limits| &mut limits.control_flow_nesting_depth),
    limit("--max-access-chain-indexes", |limits| &mut limits.access_chain_indexes),
    limit("--max-id-bound", |limits| &mut limits.id_bound),
];

fn target(job: Optimizer, name: &str) -> Result<Optimizer, String> {
    Ok(job.target(name.parse().map_err(|error: crate::UnknownTarget| error.to_string())?))
}

fn entry(job: Optimizer, name: &str) -> Result<Optimizer, String> {
    named_passes(job.pass(Pass::keep_entry_point(name)), "trim-requirements")
}

fn deny(job: Optimizer, name: &str) -> Result<Optimizer, String> {
    Ok(job.deny(name.parse().map_err(|error: crate::UnknownDeclaration| error.to_string())?))
}

fn pair(text: &str, separator: char) -> Result<(&str, &str), String> {
    let halves = text.split_once(separator).filter(|(left, right)| !left.is_empty() && !right.is_empty());
    halves.ok_or_else(|| format!("expected two values with `{separator}` between them, found `{text}`"))
}

fn specialize(job: Optimizer, assignment: &str) -> Result<Optimizer, String> {
    pair(assignment, '=').map(|(constant, value)| job.specialize(constant, value))
}

fn spec_defaults(job: Optimizer, pairs: &str) -> Result<Optimizer, String> {
    pairs.split_whitespace().try_fold(job, |job, text| {
        let (id, value) = pair(text, ':')?;
        Ok(job.pass(Pass::set_spec_default(word(id)?, value)))
    })
}

fn split_aggregates(job: Optimizer, limit: &str) -> Result<Optimizer, String> {
    match limit {
        "" | "0" => named_passes(job, "split-all-aggregates"),
        _ => Ok(job.pass(Pass::split_aggregates_up_to(number(limit)?))),
    }
}

fn narrow_loads(job: Optimizer, share: &str) -> Result<Optimizer, String> {
    match share {
        "" => named_passes(job, "narrow-loads"),
        _ => Ok(job.pass(Pass::narrow_loads_below(number(share)?))),
    }
}

fn peeling_threshold(mut job: Optimizer, threshold: &str) -> Result<Optimizer, String> {
    job.settings.peeling_threshold = Some(positive(threshold)?.get());
    Ok(job)
}

fn switch_set(job: Optimizer, sets: &str) -> Result<Optimizer, String> {
    let (from, to) = pair(sets, ':')?;
    Ok(job.pass(Pass::switch_descriptor_set(number(from)?, number(to)?)))
}

fn combine_samplers(job: Optimizer, pairs: &str) -> Result<Optimizer, String> {
    let parse_binding = |text| pair(text, ':').and_then(|(set, binding)| Ok((word(set)?, word(binding)?)));
    let bindings: Vec<(u32, u32)> = pairs.split_whitespace().map(parse_binding).collect::<Result<_, _>>()?;
    if bindings.is_empty() {
        return Err("needs a descriptor set and a binding, as in `0:1`".into());
    }
    Ok(job.pass(Pass::combine_samplers(bindings)))
}

/// The name may have colons of its own.
fn pack_struct(job: Optimizer, text: &str) -> Result<Optimizer, String> {
    let halves = text.rsplit_once(':').filter(|(name, _)| !name.is_empty());
    let (name, rule) =
        halves.ok_or_else(|| format!("expected a name and a rule with `:` between them, found `{text}`"))?;
    Ok(job.pass(Pass::pack_struct(name, rule.parse()?)))
}

fn reconvergence(job: Optimizer, change: &str) -> Result<Optimizer, String> {
    let pass = Pass::named(&format!("{change}-maximal-reconvergence"));
    Ok(job.pass(pass.ok_or_else(|| format!("expected `add` or `remove`, found `{change}`"))?))
}

fn verify(mut job: Optimizer, change: impl FnOnce(&mut crate::VerifyOptions)) -> Optimizer {
    change(job.verification.get_or_insert_with(crate::verify::default_options));
    job
}

fn number<T: std::str::FromStr>(text: &str) -> Result<T, String> {
    text.parse().map_err(|_| format!("expected a number, found `{text}`"))
}

/// A number as in assembly.
fn word(text: &str) -> Result<u32, String> {
    spv_opt_ir::parse_word(text).ok_or_else(|| format!("expected a number, found `{text}`"))
}

fn positive(text: &str) -> Result<NonZeroU32, String> {
    text.parse().map_err(|_| format!("expected a positive number, found `{text}`"))
}

fn named_passes(job: Optimizer, names: &str) -> Result<Optimizer, String> {
    add_passes(job, list_of(names)?)
}

fn skip_passes(job: Optimizer, names: &str) -> Result<Optimizer, String> {
    list_of(names)?.try_fold(job, |job, name| {
        let is_added = job.steps.iter().any(|step| matches!(step, Step::Pass(pass) if pass.name() == name));
        if is_added || Pass::is_built_in_name(name) { Ok(job.skip_pass(name)) } else { Err(no_such_pass(name)) }
    })
}

/// Names apart by commas, or by lines as `--print-pipeline` writes them.
fn list_of(names: &str) -> Result<impl Iterator<Item = &str>, String> {
    let mut names = names.split([',', '\n']).map(str::trim).filter(|name| !name.is_empty()).peekable();
    if names.peek().is_some() { Ok(names) } else { Err("needs the name of a pass".into()) }
}

fn no_such_pass(name: &str) -> String {
    format!("no pass is named `{name}`")
}

fn add_passes<'a>(job: Optimizer, mut names: impl Iterator<Item = &'a str>) -> Result<Optimizer, String> {
    names.try_fold(job, |job, name| Ok(job.pass(Pass::named(name).ok_or_else(|| no_such_pass(name))?)))
}

fn name_in(argument: &str) -> &str {
    argument.split_once('=').map_or(argument, |(name, _)| name)
}

impl Flag {
    /// The flag that an argument like `--ccp` or `--target=spv1.5` names.
    pub fn find(argument: &str) -> Option<&'static Flag> {
        let name = name_in(argument);
        MAIN.iter().chain(COMPATIBLE).find(|flag| flag.name == name)
    }

    fn apply(&self, mut job: Optimizer, value: Option<&str>) -> Result<Optimizer, String> {
        let value = match (self.value, value) {
            (Some(name), None) => return Err(format!("needs a value, {name}")),
            (None, Some(_)) if !matches!(self.action, Action::ParseOptional(_)) => return Err("takes no value".into()),
            (_, value) => value.unwrap_or_default(),
        };
        match self.action {
            Action::Passes(names) => add_passes(job, names.iter().copied()),
            Action::Relax(rules) => Ok(job.relax(rules)),
            Action::Limit(field) => {
                *field(&mut job.settings.validation.limits) = number(value)?;
                Ok(job)
            }
            Action::Descriptor(field) => {
                let (size, alignment) = pair(value, ':')?;
                *field(&mut job.settings.validation.descriptors) =
                    DescriptorLayout { size: number(size)?, alignment: number(alignment)? };
                Ok(job)
            }
            Action::Set(action) => Ok(action(job)),
            Action::Parse(action) | Action::ParseOptional(action) => action(job, value),
        }
    }
}

impl Optimizer {
    /// Applies flags in order, as the command takes them: `["--target", "vulkan1.2", "-Os"]`.
    pub fn flags(mut self, arguments: impl IntoIterator<Item = impl AsRef<str>>) -> Result<Optimizer, FlagError> {
        let mut arguments = arguments.into_iter();
        while let Some(argument) = arguments.next() {
            let argument = argument.as_ref();
            let error = |problem| FlagError { flag: argument.into(), problem };
            let flag = Flag::find(argument).ok_or_else(|| error("unknown flag".into()))?;
            let attached = argument.split_once('=').map(|(_, value)| value);
            let separate = if flag.value.is_some() && attached.is_none() { arguments.next() } else { None };
            self = flag.apply(self, attached.or(separate.as_ref().map(AsRef::as_ref))).map_err(error)?;
        }
        Ok(self)
    }
}
