//! What the command prints about itself.

use spv_opt::{Pass, flags};

use crate::arguments::{Arguments, described};

/// The text that the arguments ask for in place of a job, if they do.
pub(crate) fn requested(arguments: &Arguments) -> Option<Vec<u8>> {
    let mut text = Vec::new();
    if arguments.list_passes {
        text = columns(Pass::all().map(|pass| (pass.name().into(), pass.summary())).collect());
    } else if arguments.help_compat {
        let usage = |flag: &flags::Flag| flag.value.map_or(flag.name.into(), |value| format!("{}={value}", flag.name));
        text = columns(flags::COMPATIBLE.iter().map(|flag| (usage(flag), flag.help)).collect());
    } else if let Some(shell) = arguments.completions {
        clap_complete::generate(shell, &mut described(), "spv-opt", &mut text);
    } else if arguments.man {
        clap_mangen::Man::new(described()).render(&mut text).ok()?;
    }
    Some(text).filter(|text| !text.is_empty())
}

fn columns(rows: Vec<(String, &str)>) -> Vec<u8> {
    let width = rows.iter().map(|(name, _)| name.len()).max().unwrap_or(0);
    rows.iter().flat_map(|(name, help)| format!("{name:width$}  {help}\n").into_bytes()).collect()
}
