//! `--unpack` and `--list`.

use std::path::{Path, PathBuf};

use serde_json::json;
use spv_opt::Diagnostic;
use spv_opt::ir::MAX_INPUT_BYTES;
use spv_opt::pack::{Entry, Pack, ReadError};

use crate::arguments::{self, Arguments, Format, usage_error};
use crate::files::PathOrStdio;
use crate::job::error;
use crate::messages::report;
use crate::output;
use crate::pack::PackFlags;

type Outcome = Result<(), Vec<Diagnostic>>;

pub(crate) fn run(arguments: &Arguments) -> bool {
    check_usage(arguments);
    let input = PathOrStdio(arguments.inputs.first().cloned().unwrap_or_else(|| "-".into()));
    let outcome = try_run(&input, arguments);
    outcome.inspect_err(|errors| report(errors, &input, arguments.message_format)).is_ok()
}

fn check_usage(arguments: &Arguments) {
    let PackFlags { unpack, list, only, .. } = &arguments.pack_flags;
    let (job, _) = arguments::split(std::env::args_os().flat_map(arguments::expand_config));
    let has_destination = arguments.out_dir.is_some() || arguments.output.is_some() && only.len() == 1;
    if !unpack && !list {
        usage_error("--only needs --unpack or --list");
    }
    if let Some(flag) = job.first() {
        usage_error(format!("{flag} does nothing when a pack is read; give it to --pack"));
    }
    if arguments.inputs.len() > 1 || arguments.inputs.iter().any(|input| input.is_dir()) {
        usage_error("--unpack and --list take one file");
    }
    if !list && !has_destination {
        usage_error("--unpack needs --out-dir FOLDER, or -o FILE with one --only NAME");
    }
}

fn try_run(input: &PathOrStdio, arguments: &Arguments) -> Outcome {
    let bytes = input.read().map_err(|cause| error("io", format!("cannot read the input: {cause}")))?;
    if bytes.len() > MAX_INPUT_BYTES {
        return Err(error("pack", format!("the input has more than {} MiB", MAX_INPUT_BYTES >> 20)));
    }
    let pack = Pack::open(&bytes).map_err(unreadable)?;
    let PackFlags { list, only, .. } = &arguments.pack_flags;
    let chosen = only.iter().map(|name| pack.entry(name)).collect::<Result<Vec<Entry>, _>>().map_err(unreadable)?;
    let store = |read: Result<(&str, Vec<u32>), ReadError>| {
        let (name, words) = read.map_err(unreadable)?;
        write(name, &words, input, arguments)
    };
    match (list, only.is_empty()) {
        (true, true) => print(pack.entries(), arguments.message_format),
        (true, false) => print(chosen.into_iter(), arguments.message_format),
        (false, true) => pack.read_all().try_for_each(store),
        (false, false) => chosen.iter().map(|entry| Ok((entry.name, pack.read(entry.name)?))).try_for_each(store),
    }
}

fn unreadable(cause: ReadError) -> Vec<Diagnostic> {
    error("pack", cause)
}

fn print<'a>(entries: impl Iterator<Item = Entry<'a>>, format: Format) -> Outcome {
    let line = |Entry { name, bytes, packed_bytes, .. }: Entry| match format {
        Format::Json => format!("{}\n", json!({"name": name, "bytes": bytes, "packed_bytes": packed_bytes})),
        _ => format!("{bytes:9} {packed_bytes:9}  {name}\n"),
    };
    let lines: String = entries.map(line).collect();
    output::print(lines.as_bytes()).map_err(|cause| error("io", format!("cannot print the list: {cause}")))
}

fn write(name: &str, words: &[u32], input: &PathOrStdio, arguments: &Arguments) -> Outcome {
    let destination = PathOrStdio(match &arguments.out_dir {
        Some(folder) => inside(folder, name)?,
        None => arguments.output.clone().unwrap_or_default(),
    });
    if destination.is_same_file(input) {
        return Err(error("io", format!("the module {name:?} would replace the pack")));
    }
    let bytes: Vec<[u8; 4]> = words.iter().map(|word| word.to_le_bytes()).collect();
    let written = output::write(&destination, bytes.as_flattened(), arguments.out_dir.is_some());
    written.map_err(|cause| error("io", format!("cannot write {}: {cause}", destination.name())))
}

/// A name cannot lead out of the folder by itself, but a link that is already there could.
fn inside(folder: &Path, name: &str) -> Result<PathBuf, Vec<Diagnostic>> {
    let mut path = folder.to_owned();
    for part in name.split('/') {
        path.push(part);
        if path.is_symlink() {
            let link = PathOrStdio(path).name();
            return Err(error("io", format!("the module {name:?} is not written, since {link} is a link")));
        }
    }
    Ok(path)
}
