//! Writes the headers of the C library from its sources.

use std::fs;
use std::path::Path;

use cbindgen::{Builder, Config, DocumentationStyle, Language, Style};

const NOTICE: &str = "/* Written by `cargo xtask header` from capi/src. */";
const COMPATIBLE: [&str; 5] = ["environment", "results", "options", "validator", "optimizer"];
/// The functions take references, so nothing but C code names these types.
const HANDLES: [&str; 6] = [
    "spv_context",
    "spv_const_context",
    "spv_validator_options",
    "spv_const_validator_options",
    "spv_optimizer_options",
    "spv_optimizer_t",
];

pub(crate) fn run(capi: &Path, only_checks: bool) -> anyhow::Result<()> {
    let mut compatible = config("SPV_OPT_COMPATIBLE_H");
    compatible.sys_includes = ["stdbool.h", "stddef.h", "stdint.h"].map(String::from).into();
    compatible.export.include = HANDLES.map(String::from).into();
    let mut own = config("SPV_OPT_H");
    own.after_includes = Some(
        "/* To use the declarations of Khronos instead of ours, include <spirv-tools/libspirv.h> first. */\n\
         #ifndef INCLUDE_SPIRV_TOOLS_LIBSPIRV_H_\n#include \"spv_opt_compatible.h\"\n#endif"
            .into(),
    );

    for (name, config, sources) in
        [("spv_opt_compatible.h", compatible, &COMPATIBLE[..]), ("spv_opt.h", own, &["extensions"])]
    {
        let add = |builder: Builder, source| builder.with_src(capi.join(format!("src/{source}.rs")));
        let path = capi.join("include").join(name);
        let mut text = Vec::new();
        sources.iter().fold(Builder::new().with_config(config), add).generate()?.write(&mut text);
        if only_checks {
            anyhow::ensure!(fs::read(&path)? == text, "{name} is out of date: run `cargo xtask header`");
        } else {
            fs::write(path, text)?;
        }
    }
    Ok(())
}

fn config(guard: &str) -> Config {
    Config {
        header: Some(NOTICE.into()),
        include_guard: Some(guard.into()),
        language: Language::C,
        style: Style::Both,
        documentation_style: DocumentationStyle::C99,
        cpp_compat: true,
        no_includes: true,
        usize_is_size_t: true,
        line_length: 120,
        ..Config::default()
    }
}
