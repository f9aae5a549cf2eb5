//! `--depfile`: a rule for Make or Ninja that lists what the command has written and read.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf, absolute};
use std::sync::{Mutex, MutexGuard, PoisonError};

use crate::files::PathOrStdio;
use crate::output;

/// Every access goes through here, since a flag that names a file is read before `--depfile` is known.
static ACCESSES: Mutex<Accesses> = Mutex::new(Accesses { read: BTreeSet::new(), written: BTreeSet::new() });

#[derive(Default)]
struct Accesses {
    read: BTreeSet<PathBuf>,
    written: BTreeSet<PathBuf>,
}

fn accesses() -> MutexGuard<'static, Accesses> {
    ACCESSES.lock().unwrap_or_else(PoisonError::into_inner)
}

/// A folder counts too, so that a new module in it is noticed.
pub(crate) fn note_read(path: &Path) {
    accesses().read.insert(path.into());
}

pub(crate) fn note_written(path: &Path) {
    accesses().written.insert(path.into());
}

pub(crate) fn write(depfile: &PathOrStdio) -> Result<(), String> {
    let Accesses { read, written } = std::mem::take(&mut *accesses());
    let outputs: BTreeSet<PathBuf> = written.iter().filter_map(|path| path.canonicalize().ok()).collect();
    let inputs: Vec<(&PathBuf, PathBuf)> = read.iter().filter_map(|it| Some((it, it.canonicalize().ok()?))).collect();
    let is_taken = |own: PathBuf| outputs.contains(&own) || inputs.iter().any(|(_, real)| *real == own);
    if depfile.real_path().is_some_and(is_taken) {
        return Err("the depfile would replace an input or an output".into());
    }
    // A file that is changed in place cannot depend on itself, and a pipe has no time.
    let is_source = |real: &PathBuf| !outputs.contains(real) && (real.is_file() || real.is_dir());
    let targets = escape_all(&written)?;
    // The build system may read the rule in another folder than the command has run in.
    let sources = inputs.iter().filter(|(_, real)| is_source(real)).filter_map(|(path, _)| absolute(path).ok());
    let sources = escape_all(&sources.collect())?;
    let rule =
        format!("{}:{}\n", targets.join(" "), String::from_iter(sources.iter().map(|it| format!(" \\\n  {it}"))));
    output::write(depfile, rule.as_bytes(), false).map_err(|cause| format!("cannot write the depfile: {cause}"))
}

fn escape_all(paths: &BTreeSet<PathBuf>) -> Result<Vec<String>, String> {
    paths.iter().map(|path| escape(path).ok_or_else(|| format!("a depfile cannot hold the name {path:?}"))).collect()
}

/// None for a name that Make and Ninja would not both read as one file.
fn escape(path: &Path) -> Option<String> {
    let mut escaped = String::new();
    for letter in path.to_str()?.chars() {
        match letter {
            _ if std::path::is_separator(letter) => escaped.push('/'),
            '$' => escaped.push_str("$$"),
            ' ' | '#' | ':' => escaped.extend(['\\', letter]),
            '\\' | ';' | '|' | '=' => return None,
            _ if letter.is_control() => return None,
            _ => escaped.push(letter),
        }
    }
    Some(escaped)
}
