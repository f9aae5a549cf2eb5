//! What a Vulkan application enables for each SPIR-V capability and extension.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;

use anyhow::{Context, Result};
use roxmltree::{Document, Node};

/// One line for each alternative, as text: the table is seldom read, and text needs no relocation.
pub(super) fn write(registry: &str) -> Result<String> {
    let document = Document::parse(registry).context("parsing the Vulkan registry")?;
    let mut out = String::from("pub(crate) static ENABLERS: &str = \"\\\n");
    for entry in
        document.descendants().filter(|node| matches!(node.tag_name().name(), "spirvcapability" | "spirvextension"))
    {
        let name = entry.attribute("name").context("a SPIR-V entry without a name")?;
        for enable in entry.children().filter(|node| node.has_tag_name("enable")) {
            let get = |attribute| enable.attribute(attribute).with_context(|| format!("{name} lacks {attribute}"));
            let fields = if let Ok(version) = get("version") {
                vec!["version", version]
            } else if let Ok(extension) = get("extension") {
                vec!["extension", extension]
            } else if let Ok(structure) = get("struct") {
                vec!["feature", structure, get("feature")?, get("requires")?]
            } else {
                vec!["property", get("property")?, get("member")?, get("value")?, get("requires")?]
            };
            writeln!(out, "{name} {}", fields.join(" "))?;
        }
    }
    Ok(out + "\";\n" + &required_features(&document)? + &extensions(&document)?)
}

fn is_for_vulkan(node: Node, attribute: &str) -> bool {
    node.attribute(attribute).is_some_and(|apis| apis.split(',').any(|api| api == "vulkan"))
}

/// A line for each version, with the features that every device of it has.
fn required_features(document: &Document) -> Result<String> {
    let mut by_version = BTreeMap::<&str, BTreeSet<&str>>::new();
    let versions = document.root_element().children().filter(|node| node.has_tag_name("feature"));
    for version in versions.filter(|&version| is_for_vulkan(version, "api")) {
        let always = version.children().filter(|node| node.has_tag_name("require") && !node.has_attribute("depends"));
        let features = always.flat_map(|node| node.children()).filter(|node| node.has_tag_name("feature"));
        // A list leaves the choice to the device.
        let names = features.filter_map(|feature| feature.attribute("name")).filter(|name| !name.contains(','));
        by_version.entry(version.attribute("number").context("a version without a number")?).or_default().extend(names);
    }
    let mut out = String::from("\npub(crate) static REQUIRED_FEATURES: &str = \"\\\n");
    for (version, names) in by_version {
        writeln!(out, "{} {}", version.replace('.', ""), Vec::from_iter(names).join(" "))?;
    }
    Ok(out + "\";\n")
}

/// A line for each device extension that needs more than 1.0 or is promoted: the lowest version, and then the one that
/// has it in its core. A version is written as 12 for 1.2.
fn extensions(document: &Document) -> Result<String> {
    let nodes =
        document.descendants().filter(|&node| node.has_tag_name("extension") && is_for_vulkan(node, "supported"));
    let all: BTreeMap<&str, Node> = nodes.filter_map(|node| Some((node.attribute("name")?, node))).collect();
    let mut out = String::from("\npub(crate) static EXTENSIONS: &str = \"\\\n");
    for (name, node) in all.iter().filter(|(_, node)| node.attribute("type") == Some("device")) {
        match (lowest_version(name, &all), node.attribute("promotedto").and_then(version_number)) {
            (10, None) => {}
            (lowest, None) => writeln!(out, "{name} {lowest}")?,
            (lowest, Some(core)) => writeln!(out, "{name} {lowest} {core}")?,
        }
    }
    Ok(out + "\";\n")
}

fn version_number(name: &str) -> Option<u8> {
    name.strip_prefix("VK_VERSION_")?.replace('_', "").parse().ok()
}

/// The lowest version that can satisfy a `depends` expression, in which `,` is or and `+` is and.
fn lowest_version(expression: &str, extensions: &BTreeMap<&str, Node>) -> u8 {
    let mut depth = 0;
    // The operators have equal precedence and group to the left.
    for (at, letter) in expression.char_indices().rev() {
        let sides = || [&expression[..at], &expression[at + 1..]].map(|side| lowest_version(side, extensions));
        match letter {
            ')' => depth += 1,
            '(' => depth -= 1,
            ',' if depth == 0 => return sides().into_iter().fold(u8::MAX, u8::min),
            '+' if depth == 0 => return sides().into_iter().fold(0, u8::max),
            _ => {}
        }
    }
    let enclosed = expression.strip_prefix('(').and_then(|rest| rest.strip_suffix(')'));
    match enclosed.or_else(|| extensions.get(expression)?.attribute("depends")) {
        Some(inner) => lowest_version(inner, extensions),
        None => version_number(expression).unwrap_or(10),
    }
}
