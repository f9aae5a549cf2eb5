//! What a Vulkan application enables for each SPIR-V capability and extension.

use std::fmt::Write;

use anyhow::{Context, Result};

/// One line for each alternative, as text: the table is seldom read, and text needs no relocation.
pub(super) fn write(registry: &str) -> Result<String> {
    let document = roxmltree::Document::parse(registry).context("parsing the Vulkan registry")?;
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
    Ok(out + "\";\n")
}
