//! The file tests: modules in assembly that name their flags in a `; run:` line.

use std::fs;
use std::path::{Path, PathBuf};

/// Every `.spvasm` file in or below a folder, in order.
pub fn sources(folder: &Path) -> Vec<PathBuf> {
    let paths = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    let paths = paths.flat_map(|path| if path.is_dir() { sources(&path) } else { vec![path] });
    let mut paths: Vec<PathBuf> = paths.filter(|path| path.extension().is_some_and(|end| end == "spvasm")).collect();
    paths.sort();
    paths
}

/// The flags of a file. They stand apart by spaces, with quotes around a value that has some.
pub fn flags(source: &str) -> Vec<&str> {
    let line = source.lines().find_map(|line| line.strip_prefix("; run:")).expect("a `; run:` line");
    let parts = line.split('"').enumerate();
    parts
        .flat_map(|(index, part)| if index % 2 == 1 { vec![part] } else { part.split_whitespace().collect() })
        .collect()
}
