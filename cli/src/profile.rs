//! `--profile FILE[:NAME]`: finds the files of a profile.

use std::fs;
use std::path::{Path, PathBuf};

use spv_opt::{Diagnostic, Profile, Severity};

use crate::arguments::Format;
use crate::files::PathOrStdio;
use crate::messages::report;

/// A file that cannot be used is bad input, and ends the process.
pub(crate) fn load(argument: &Path, format: Format) -> Profile {
    let (file, name) = split(argument);
    let file = PathOrStdio(file);
    read(&file, name).unwrap_or_else(|problem| {
        report(&[Diagnostic::new(Severity::Error, "profile", problem)], &file, format);
        std::process::exit(1)
    })
}

/// A path may have colons of its own, and so may a name.
fn split(argument: &Path) -> (PathBuf, Option<&str>) {
    let text = argument.to_str().filter(|_| !argument.exists()).unwrap_or_default();
    let mut splits = text.match_indices(':').map(|(at, _)| (Path::new(&text[..at]), &text[at + 1..]));
    splits.find(|(file, _)| file.is_file()).map_or((argument.into(), None), |(file, name)| (file.into(), Some(name)))
}

fn read(file: &PathOrStdio, name: Option<&str>) -> Result<Profile, String> {
    if file.0.is_dir() {
        return Err("the profile is a folder; name a .json file".into());
    }
    let json = file.read().map_err(|cause| format!("cannot read the profile: {cause}"))?;
    let profile = match Profile::from_json(&json, name) {
        Err(error) if error.needs_other_files => Profile::from_json_among(&json, name, json_files_beside(file)),
        result => result,
    };
    profile.map_err(|error| error.to_string())
}

fn json_files_beside(file: &PathOrStdio) -> impl Iterator<Item = Vec<u8>> {
    let entries = file.real_path().and_then(|path| fs::read_dir(path.parent()?).ok());
    let mut paths: Vec<PathBuf> = entries.into_iter().flatten().flatten().map(|entry| entry.path()).collect();
    paths.retain(|path| path.is_file() && path.extension().is_some_and(|extension| extension == "json"));
    paths.sort();
    paths.into_iter().filter_map(|path| PathOrStdio(path).read().ok())
}
