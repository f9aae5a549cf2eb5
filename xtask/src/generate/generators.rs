//! The names of the tools that write modules.

use std::fmt::Write;

use anyhow::{Context, Result};

/// One line for each number, from 0.
pub(super) fn write(registry: &str) -> Result<String> {
    let document = roxmltree::Document::parse(registry).context("parsing the SPIR-V registry")?;
    let is_list = |node: &roxmltree::Node| node.has_tag_name("ids") && node.attribute("type") == Some("vendor");
    let list = document.descendants().find(is_list).context("the registry lists no generators")?;
    let mut out = String::from("pub(crate) static GENERATORS: &str = \"\\\n");
    for (number, entry) in list.children().filter(|node| node.has_tag_name("id")).enumerate() {
        anyhow::ensure!(entry.attribute("value") == Some(&number.to_string()), "generator {number} is missing");
        let name: Vec<&str> = ["vendor", "tool"].iter().filter_map(|&key| entry.attribute(key)).collect();
        writeln!(out, "{}", name.join(" ").escape_default())?;
    }
    Ok(out + "\";\n")
}
