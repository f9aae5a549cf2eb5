//! The tables. They refer to each other by index, never by pointer, so a program pays nothing to load them.

use std::collections::HashMap;
use std::fmt::Write;

use anyhow::{Context, Result};

use super::json::{Availability, Grammar, Instruction, Kind, Operand, class_variant};

/// A static array whose runs of rows are shared among those who ask for the same run.
#[derive(Default)]
struct Pool {
    rows: Vec<String>,
    starts: HashMap<Vec<String>, usize>,
}

impl Pool {
    fn start(&mut self, run: Vec<String>) -> usize {
        *self.starts.entry(run).or_insert_with_key(|run| {
            self.rows.extend_from_slice(run);
            self.rows.len() - run.len()
        })
    }

    fn span(&mut self, run: Vec<String>) -> String {
        let length = run.len();
        format!("Span({}, {length})", self.start(run))
    }
}

#[derive(Default)]
struct Tables {
    text: Vec<String>,
    text_length: usize,
    text_starts: HashMap<String, usize>,
    capabilities: Pool,
    extensions: Pool,
    availabilities: Pool,
    operands: Pool,
    instructions: Pool,
    enumerants: Pool,
    spellings: Pool,
    capability_names: HashMap<String, String>,
}

pub(super) fn write(grammar: &Grammar) -> Result<String> {
    let mut tables = Tables::default();
    let capabilities = &grammar.kind("Capability")?.enumerants;
    for capability in capabilities {
        for name in capability.aliases.iter().chain([&capability.enumerant]) {
            tables.capability_names.insert(name.clone(), capability.enumerant.clone());
        }
    }

    let core = tables.set(&grammar.instructions)?;
    let mut set_arms = String::new();
    for set in &grammar.sets {
        writeln!(set_arms, "        ExtSet::{} => {},", set.variant, tables.set(&set.instructions)?)?;
    }
    let kinds = grammar.kinds.iter().map(|kind| tables.kind(kind)).collect::<Result<Vec<_>>>()?;
    let extension_names: Vec<_> = grammar.extensions.iter().map(|name| tables.text(name)).collect();

    let mut out = String::from(
        "use crate::table::{KindRow, SetRow, Span, Spelling, Text};\n\
         use crate::{Availability, Capability, Category, Enumerant, ExtSet, Extension, InstInfo, OpClass};\n\
         use crate::{OperandKind, OperandSpec, Quantifier, Version};\n",
    );
    writeln!(out, "\npub(crate) const CORE: SetRow = {core};")?;
    writeln!(out, "pub(crate) const CAPABILITY_COUNT: usize = {};", capabilities.len())?;
    writeln!(
        out,
        "\npub(crate) fn set_row(set: ExtSet) -> Option<SetRow> {{\n    Some(match set {{\n{set_arms}        _ => return None,\n    }})\n}}"
    )?;
    row_index(&mut out, "OP_ROWS", grammar.instructions.iter().map(|each| each.opcode))?;
    row_index(&mut out, "CAPABILITY_ROWS", capabilities.iter().map(|each| each.value))?;
    for (name, row_type, rows) in [
        ("INSTRUCTIONS", "InstInfo", &tables.instructions.rows),
        ("KINDS", "KindRow", &kinds),
        ("ENUMERANTS", "Enumerant", &tables.enumerants.rows),
        ("OPERANDS", "OperandSpec", &tables.operands.rows),
        ("AVAILABILITIES", "Availability", &tables.availabilities.rows),
        ("CAPABILITY_LISTS", "Capability", &tables.capabilities.rows),
        ("EXTENSION_LISTS", "Extension", &tables.extensions.rows),
        ("EXTENSION_NAMES", "Text", &extension_names),
        ("SPELLINGS", "Spelling", &tables.spellings.rows),
    ] {
        writeln!(
            out,
            "\npub(crate) static {name}: [{row_type}; {}] = [\n    {},\n];",
            rows.len(),
            rows.join(",\n    ")
        )?;
    }
    let lines: Vec<_> = tables.text.chunks(4).map(|names| format!("{:?}", names.concat())).collect();
    writeln!(out, "\npub(crate) static TEXT: &str = concat!(\n    {},\n);", lines.join(",\n    "))?;
    Ok(out)
}

/// A table from a number straight to its row, which is the number's place in `numbers`.
fn row_index(out: &mut String, name: &str, numbers: impl Iterator<Item = u32>) -> Result<()> {
    let numbers: Vec<_> = numbers.collect();
    let size = numbers.last().context("an empty table")? + 1;
    let lines: Vec<_> = numbers.chunks(16).map(|line| format!("{line:?}").replace(['[', ']'], "")).collect();
    let numbers = lines.join(",\n    ");
    Ok(writeln!(
        out,
        "\npub(crate) static {name}: [u16; {size}] = crate::table::rows_by_number(&[\n    {numbers},\n]);"
    )?)
}

impl Tables {
    fn text(&mut self, text: &str) -> String {
        let start = *self.text_starts.entry(text.to_owned()).or_insert_with(|| {
            self.text.push(text.to_owned());
            self.text_length += text.len();
            self.text_length - text.len()
        });
        format!("Text({start}, {})", text.len())
    }

    fn set(&mut self, instructions: &[Instruction]) -> Result<String> {
        let rows = instructions.iter().map(|each| self.instruction(each)).collect::<Result<_>>()?;
        let spellings = self.spellings(instructions.iter().map(|each| (&each.opname, &each.aliases, each.opcode)));
        Ok(format!("SetRow {{ instructions: {}, spellings: {spellings} }}", self.instructions.span(rows)))
    }

    fn instruction(&mut self, instruction: &Instruction) -> Result<String> {
        let has = |kind| instruction.operands.iter().any(|operand| operand.kind == kind);
        let has_type = has("IdResultType");
        let has_result = has("IdResult");
        let operands = &instruction.operands[usize::from(has_type) + usize::from(has_result)..];
        let leading_ids = operands.iter().take_while(|each| each.kind.starts_with("Id") && each.quantifier.is_none());
        Ok(format!(
            "/* {} */ InstInfo::new({}, {}, OpClass::{}, {has_type}, {has_result}, {}, {}, {})",
            instruction.opname,
            instruction.opcode,
            self.text(&instruction.opname),
            class_variant(instruction),
            leading_ids.count(),
            self.operands(operands),
            self.availability(&instruction.availability)?,
        ))
    }

    fn kind(&mut self, kind: &Kind) -> Result<String> {
        let mut rows = Vec::new();
        for each in &kind.enumerants {
            let name = self.text(&each.enumerant);
            let parameters = self.operands(&each.parameters);
            let availability = self.availability(&each.availability)?;
            rows.push(format!(
                "/* {} */ Enumerant::new({}, {name}, {parameters}, {availability})",
                each.enumerant, each.value
            ));
        }
        let category = match kind.category.as_str() {
            "BitEnum" => "Mask",
            "ValueEnum" => "Enumeration",
            "Composite" => "Pair",
            other => other,
        };
        Ok(format!(
            "/* {} */ KindRow {{ name: {}, category: Category::{category}, has_parameters: {}, enumerants: {}, spellings: {} }}",
            kind.kind,
            self.text(&kind.kind),
            kind.has_parameters(),
            self.enumerants.span(rows),
            self.spellings(kind.enumerants.iter().map(|each| (&each.enumerant, &each.aliases, each.value))),
        ))
    }

    fn operands(&mut self, operands: &[Operand]) -> String {
        let row = |operand: &Operand| {
            let quantifier = match operand.quantifier.as_deref() {
                None => "One",
                Some("?") => "Optional",
                Some(_) => "Any",
            };
            // A list is named like "Member 0 type, member 1 type, ...": its first item says enough.
            let name = operand.name.as_deref().unwrap_or(&operand.kind);
            let name = name.split([',', '\n']).next().unwrap_or(name).replace(['\'', '<', '>'], "");
            format!("OperandSpec::new(OperandKind::{}, Quantifier::{quantifier}, {})", operand.kind, self.text(&name))
        };
        let rows = operands.iter().map(row).collect();
        self.operands.span(rows)
    }

    fn availability(&mut self, availability: &Availability) -> Result<usize> {
        let version = |text: Option<&str>| match text {
            None | Some("None") => "None".to_owned(),
            Some(number) => format!("Some(Version::V{})", number.replace('.', "_")),
        };
        let capability = |name: &String| {
            let name = self.capability_names.get(name).with_context(|| format!("no capability {name}"))?;
            Ok(format!("Capability::{name}"))
        };
        let capabilities = availability.capabilities.iter().map(capability).collect::<Result<_>>()?;
        let extensions = availability.extensions.iter().map(|name| format!("Extension::{}", &name[4..])).collect();
        // Extended sets give no versions: there, an extension is the only way in.
        let implicit_version = availability.extensions.is_empty().then_some("1.0");
        let row = format!(
            "Availability::new({}, {}, {}, {})",
            version(availability.version.as_deref().or(implicit_version)),
            version(availability.last_version.as_deref()),
            self.capabilities.span(capabilities),
            self.extensions.span(extensions),
        );
        Ok(self.availabilities.start(vec![row]))
    }

    /// Names and their aliases, sorted for a binary search.
    fn spellings<'a>(&mut self, rows: impl Iterator<Item = (&'a String, &'a Vec<String>, u32)>) -> String {
        let mut spellings: Vec<_> = rows
            .flat_map(|(name, aliases, value)| aliases.iter().chain([name]).map(move |name| (name, value)))
            .collect();
        spellings.sort();
        let rows = spellings.iter().map(|(name, value)| format!("Spelling({}, {value})", self.text(name))).collect();
        self.spellings.span(rows)
    }
}
