//! Which files are read, and where each one's output goes.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use walkdir::{DirEntry, WalkDir};

use crate::arguments::{Arguments, usage_error};
use crate::depfile;
use crate::files::PathOrStdio;

/// One module to work on.
pub(crate) struct Task {
    pub input: PathOrStdio,
    /// None if it is only looked at.
    pub output: Option<PathOrStdio>,
}

/// The tasks in a fixed order, and whether they make a batch. A folder that is unreadable or holds no module is a task
/// that fails.
pub(crate) fn list(arguments: &Arguments, writes: bool) -> (Vec<Task>, bool) {
    let standard = [PathBuf::from("-")];
    let inputs = if arguments.inputs.is_empty() { &standard[..] } else { &arguments.inputs };
    let is_batch = inputs.len() > 1 || inputs[0].is_dir();
    if writes && arguments.out_dir.is_none() {
        let prints = arguments.text || arguments.dot.is_some();
        let output = match &arguments.output {
            _ if is_batch => usage_error("a folder or several inputs need --out-dir FOLDER"),
            Some(output) => output,
            None if prints => &standard[0],
            None => usage_error("no output is named: use -o FILE, or -o - for standard output"),
        };
        return (
            vec![Task { input: PathOrStdio(inputs[0].clone()), output: Some(PathOrStdio(output.clone())) }],
            false,
        );
    }

    let mut tasks = Vec::new();
    for input in inputs {
        let modules = modules_under(input, arguments.out_dir.as_deref());
        if modules.is_empty() {
            tasks.push(Task { input: PathOrStdio(input.clone()), output: None });
        }
        for module in modules {
            let output = arguments.out_dir.as_ref().map(|folder| folder.join(output_name(input, &module, arguments)));
            tasks.push(Task { input: PathOrStdio(module), output: output.map(PathOrStdio) });
        }
    }
    (if writes { without_clashes(tasks) } else { tasks }, is_batch)
}

/// What a module that was found under `input` is called in the output folder.
pub(crate) fn output_name(input: &Path, module: &Path, arguments: &Arguments) -> PathBuf {
    let inside = module.strip_prefix(input).ok().filter(|inside| !inside.as_os_str().is_empty());
    let name = inside.unwrap_or_else(|| module.file_name().unwrap_or_default().as_ref());
    if name.as_os_str() == "-" {
        usage_error("standard input has no name to give it in --out-dir");
    }
    match arguments {
        Arguments { dot: Some(_), .. } => name.with_extension("dot"),
        Arguments { text: true, .. } => name.with_extension("spvasm"),
        _ if has_extension(name, "spvasm") => name.with_extension("spv"),
        _ => name.to_owned(),
    }
}

fn has_extension(path: &Path, extension: &str) -> bool {
    path.extension().is_some_and(|own| own == extension)
}

/// Ends the command if an output would replace that of another module, or another module itself. A module that links
/// lead to by several ways is written once.
fn without_clashes(mut tasks: Vec<Task>) -> Vec<Task> {
    let identity = |place: &PathOrStdio| place.real_path().unwrap_or_else(|| place.0.clone());
    let inputs: Vec<PathBuf> = tasks.iter().map(|task| identity(&task.input)).collect();
    let all_inputs: BTreeSet<&PathBuf> = inputs.iter().collect();
    let mut sources = BTreeMap::new();
    let mut inputs_in_order = inputs.iter();
    tasks.retain(|task| {
        let (Some(input), Some(output)) = (inputs_in_order.next(), &task.output) else { return true };
        let destination = identity(output);
        let replaces_other = destination != *input && all_inputs.contains(&destination);
        match sources.insert(destination, input) {
            Some(earlier) if earlier == input => false,
            Some(_) => usage_error(format!("two inputs would both be written to {}", output.name())),
            None if replaces_other => {
                usage_error(format!("the output of {} would replace the input {}", task.input.name(), output.name()))
            }
            None => true,
        }
    });
    tasks
}

/// Links are followed. The output folder is not searched, unless it is the input itself.
pub(crate) fn modules_under(input: &Path, out_dir: Option<&Path>) -> Vec<PathBuf> {
    if !input.is_dir() {
        return vec![input.into()];
    }
    let out_dir = out_dir.and_then(|folder| folder.canonicalize().ok());
    let is_output = |entry: &DirEntry| {
        entry.depth() > 0
            && entry.file_type().is_dir()
            && out_dir.is_some()
            && entry.path().canonicalize().ok() == out_dir
    };
    let walk = WalkDir::new(input).follow_links(true).sort_by_file_name();
    let paths = walk.into_iter().filter_entry(|entry| !is_output(entry)).filter_map(|entry| match entry {
        Ok(entry) if entry.file_type().is_dir() => {
            depfile::note_read(entry.path());
            None
        }
        Ok(entry) => has_extension(entry.path(), "spv").then(|| entry.into_path()),
        // A link back to a folder that is being searched leads to nothing new.
        Err(error) if error.loop_ancestor().is_some() => None,
        Err(error) => {
            let path = error.path().unwrap_or(input);
            (path.is_dir() || has_extension(path, "spv")).then(|| path.to_owned())
        }
    });
    paths.collect()
}
