//! The JSON grammars, read into one model.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use anyhow::{Context, Result, bail};
use serde::Deserialize;

/// An extended set: its variant of `ExtSet`, its file, and the type that names its instructions.
const SETS: [(&str, &str, Option<&str>); 17] = [
    ("Glsl", "glsl.std.450", Some("Glsl")),
    ("OpenCl", "opencl.std.100", Some("OpenCl")),
    ("DebugInfo", "debuginfo", None),
    ("OpenClDebugInfo", "opencl.debuginfo.100", None),
    ("ShaderDebugInfo", "nonsemantic.shader.debuginfo", Some("DebugOp")),
    ("DebugPrintf", "nonsemantic.debugprintf", None),
    ("DebugBreak", "nonsemantic.debugbreak", None),
    ("ClspvReflection", "nonsemantic.clspvreflection", Some("Clspv")),
    ("VkspReflection", "nonsemantic.vkspreflection", None),
    ("GraphDebugInfo", "nonsemantic.graph.debuginfo", None),
    ("AmdGcnShader", "spv-amd-gcn-shader", None),
    ("AmdShaderBallot", "spv-amd-shader-ballot", None),
    ("AmdExplicitVertexParameter", "spv-amd-shader-explicit-vertex-parameter", None),
    ("AmdTrinaryMinMax", "spv-amd-shader-trinary-minmax", None),
    ("Tosa", "tosa.001000.1", None),
    ("ArmMotionEngine", "arm.motion-engine.100", None),
    ("ArmMlOperations", "arm.experimental-ml-operations", None),
];

/// Extensions of the registry that add no token, so that no grammar names them.
const TOKENLESS_EXTENSIONS: [&str; 4] = [
    "SPV_AMD_gpu_shader_half_float",
    "SPV_AMD_gpu_shader_int16",
    "SPV_EXT_relaxed_printf_string_address_space",
    "SPV_KHR_non_semantic_info",
];

#[derive(Deserialize)]
struct File {
    instructions: Vec<Instruction>,
    #[serde(default)]
    operand_kinds: Vec<Kind>,
}

#[derive(Deserialize)]
pub(super) struct Instruction {
    pub opname: String,
    pub opcode: u32,
    pub class: Option<String>,
    #[serde(default)]
    pub aliases: Vec<String>,
    #[serde(default)]
    pub operands: Vec<Operand>,
    #[serde(flatten)]
    pub availability: Availability,
}

#[derive(Deserialize)]
pub(super) struct Operand {
    pub kind: String,
    pub quantifier: Option<String>,
    pub name: Option<String>,
}

#[derive(Deserialize)]
pub(super) struct Availability {
    #[serde(default)]
    pub capabilities: Vec<String>,
    #[serde(default)]
    pub extensions: Vec<String>,
    pub version: Option<String>,
    #[serde(rename = "lastVersion")]
    pub last_version: Option<String>,
}

#[derive(Deserialize)]
pub(super) struct Kind {
    pub kind: String,
    pub category: String,
    #[serde(default)]
    pub enumerants: Vec<Enumerant>,
    #[serde(skip)]
    pub from_extended_set: bool,
}

#[derive(Deserialize)]
pub(super) struct Enumerant {
    pub enumerant: String,
    #[serde(deserialize_with = "number_or_hex")]
    pub value: u32,
    #[serde(default)]
    pub aliases: Vec<String>,
    #[serde(default)]
    pub parameters: Vec<Operand>,
    #[serde(flatten)]
    pub availability: Availability,
}

fn number_or_hex<'de, D: serde::Deserializer<'de>>(input: D) -> Result<u32, D::Error> {
    let text = serde_json::Value::deserialize(input)?.to_string();
    let text = text.trim_matches('"');
    text.strip_prefix("0x").map_or(text.parse(), |hex| u32::from_str_radix(hex, 16)).map_err(serde::de::Error::custom)
}

pub(super) struct Set {
    pub variant: &'static str,
    pub newtype: Option<&'static str>,
    pub instructions: Vec<Instruction>,
}

/// Every list is sorted by number, and the extensions by name.
pub(super) struct Grammar {
    pub instructions: Vec<Instruction>,
    pub sets: Vec<Set>,
    pub kinds: Vec<Kind>,
    pub extensions: Vec<String>,
}

fn read_file(path: &Path) -> Result<File> {
    let text = fs::read_to_string(path).with_context(|| format!("reading {}", path.display()))?;
    let mut file: File = serde_json::from_str(&text).with_context(|| format!("parsing {}", path.display()))?;
    file.instructions.sort_by_key(|each| each.opcode);
    for kind in &mut file.operand_kinds {
        kind.enumerants.sort_by_key(|each| each.value);
    }
    Ok(file)
}

impl Grammar {
    pub(super) fn read(folder: &Path) -> Result<Grammar> {
        let File { instructions, operand_kinds: mut kinds } = read_file(&folder.join("spirv.core.grammar.json"))?;
        let mut sets = Vec::new();
        for (variant, file, newtype) in SETS {
            let mut file = read_file(&folder.join(format!("extinst.{file}.grammar.json")))?;
            for kind in file.operand_kinds {
                kinds.extend(adopt_kind(kind, variant, &mut file.instructions));
            }
            sets.push(Set { variant, newtype, instructions: file.instructions });
        }

        let all_instructions = instructions.iter().chain(sets.iter().flat_map(|set| &set.instructions));
        let extensions: BTreeSet<String> = (all_instructions.map(|each| &each.availability))
            .chain(kinds.iter().flat_map(|kind| &kind.enumerants).map(|each| &each.availability))
            .flat_map(|availability| availability.extensions.iter().cloned())
            .chain(TOKENLESS_EXTENSIONS.map(String::from))
            .collect();
        let grammar = Grammar { instructions, sets, kinds, extensions: extensions.into_iter().collect() };
        grammar.check_parameters_are_flat()?;
        Ok(grammar)
    }

    pub(super) fn kind(&self, name: &str) -> Result<&Kind> {
        self.kinds.iter().find(|kind| kind.kind == name).with_context(|| format!("no operand kind {name}"))
    }

    /// The operand walker keeps no stack, so a parameter may not have parameters of its own.
    fn check_parameters_are_flat(&self) -> Result<()> {
        for parameter in self.kinds.iter().flat_map(|kind| &kind.enumerants).flat_map(|each| &each.parameters) {
            if self.kind(&parameter.kind)?.has_parameters() {
                bail!("the parameter kind {} has parameters", parameter.kind);
            }
        }
        Ok(())
    }
}

impl Kind {
    pub(super) fn has_parameters(&self) -> bool {
        self.enumerants.iter().any(|each| !each.parameters.is_empty())
    }
}

/// Sets reuse each other's kind names, so a kind gets its set's name in front. Unused kinds are dropped.
fn adopt_kind(mut kind: Kind, set: &str, instructions: &mut [Instruction]) -> Option<Kind> {
    let name = format!("{set}{}", kind.kind.trim_start_matches("DebugInfo").trim_start_matches("Debug"));
    let operands = instructions.iter_mut().flat_map(|each| &mut each.operands);
    let uses = operands.filter(|operand| operand.kind == kind.kind).map(|operand| operand.kind.clone_from(&name));
    if uses.count() == 0 {
        return None;
    }
    // The instructions end in a list of literals, which covers these parameters.
    kind.enumerants.iter_mut().for_each(|each| each.parameters.clear());
    Some(Kind { kind: name, from_extended_set: true, ..kind })
}

/// `Relational_and_Logical` as `RelationalAndLogical`.
pub(super) fn class_variant(instruction: &Instruction) -> String {
    match instruction.class.as_deref() {
        // The grammar files some vendor types under other chapters.
        _ if instruction.opname.starts_with("OpType") => "TypeDeclaration".into(),
        None | Some("@exclude") => "Reserved".into(),
        Some(class) => class.split(['-', '_']).map(capitalized).collect(),
    }
}

pub(super) fn capitalized(word: &str) -> String {
    word[..1].to_uppercase() + &word[1..]
}
