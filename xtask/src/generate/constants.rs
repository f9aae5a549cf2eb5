//! The named constants: opcodes, enumerants, mask bits and extensions.

use std::collections::BTreeSet;
use std::fmt::Write;

use anyhow::Result;

use super::json::{Grammar, Instruction, capitalized, class_variant};

pub(super) fn write(grammar: &Grammar) -> Result<String> {
    let mut out = String::from("use crate::{Extension, Op};\n");

    let opcodes = grammar.instructions.iter().map(|each| (each.opname[2..].to_owned(), each.opcode));
    invocation(&mut out, "constants", "Op", opcodes)?;
    let extensions = grammar.extensions.iter().zip(0..).map(|(name, index)| (name[4..].to_owned(), index));
    invocation(&mut out, "constants", "Extension", extensions)?;

    for set in &grammar.sets {
        let Some(newtype) = set.newtype else { continue };
        let constant = |each: &Instruction| (camel_case(each.opname.trim_start_matches("Debug")), each.opcode);
        invocation(
            &mut out,
            "extended_set",
            &format!("{newtype} in {}", set.variant),
            set.instructions.iter().map(constant),
        )?;
    }

    for kind in grammar.kinds.iter().filter(|kind| !kind.from_extended_set && !kind.enumerants.is_empty()) {
        let constants = kind.enumerants.iter().map(|each| {
            let starts_with_digit = each.enumerant.starts_with(|first: char| first.is_ascii_digit());
            (format!("{}{}", if starts_with_digit { &kind.kind } else { "" }, each.enumerant), each.value)
        });
        let name = if kind.category == "BitEnum" { "mask" } else { "enumeration" };
        invocation(&mut out, name, &kind.kind, constants)?;
    }

    let classes: BTreeSet<_> = grammar.instructions.iter().map(class_variant).collect();
    variants(&mut out, "The chapter of the specification that defines an instruction.", "OpClass", classes)?;
    variants(&mut out, "What an operand holds.", "OperandKind", grammar.kinds.iter().map(|kind| kind.kind.clone()))?;
    Ok(out)
}

fn camel_case(name: &str) -> String {
    name.split('_').map(capitalized).collect()
}

fn invocation(out: &mut String, name: &str, head: &str, rows: impl Iterator<Item = (String, u32)>) -> Result<()> {
    writeln!(out, "\n{name}! {{ {head}:")?;
    for (constant, value) in rows {
        writeln!(out, "    {constant} = {value},")?;
    }
    Ok(writeln!(out, "}}")?)
}

fn variants(out: &mut String, doc: &str, name: &str, variants: impl IntoIterator<Item = String>) -> Result<()> {
    writeln!(out, "\nvariants! {{\n    /// {doc}\n    {name}:")?;
    for variant in variants {
        writeln!(out, "    {variant},")?;
    }
    Ok(writeln!(out, "}}")?)
}
