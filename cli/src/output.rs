//! Writing an output so that no failure loses a file.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use crate::depfile;
use crate::files::PathOrStdio;

/// As many as Linux follows.
const MAX_LINKS: usize = 40;

/// What the name of an output leads to.
enum Destination {
    /// A file that the caller has opened for us, like `/dev/stdout` or `/dev/fd/3`.
    Descriptor(PathBuf),
    /// A path that is no link. Nothing need be there yet.
    Path(PathBuf),
}

pub(crate) fn write(place: &PathOrStdio, bytes: &[u8], makes_folders: bool) -> io::Result<()> {
    if place.is_standard() {
        return print(bytes);
    }
    match follow_links(&place.0)? {
        // Opening it again would lose its position, which the caller's later writes go by.
        Destination::Descriptor(path) if path.ends_with("1") => print(bytes),
        Destination::Descriptor(path) if path.ends_with("2") => io::stderr().write_all(bytes),
        Destination::Descriptor(path) => File::options().append(true).open(path)?.write_all(bytes),
        Destination::Path(path) => {
            if makes_folders {
                fs::create_dir_all(folder_of(&path))?;
            }
            depfile::note_written(&place.0);
            replace(&path, bytes)
        }
    }
}

fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

fn follow_links(name: &Path) -> io::Result<Destination> {
    let mut path = name.to_owned();
    for _ in 0..MAX_LINKS {
        let folder = folder_of(&path);
        if lists_descriptors(folder) {
            return Ok(Destination::Descriptor(path));
        }
        match fs::read_link(&path) {
            Ok(target) => path = folder.join(target),
            Err(_) => return Ok(Destination::Path(path)),
        }
    }
    Err(io::Error::other("too many levels of symbolic links"))
}

fn lists_descriptors(folder: &Path) -> bool {
    let real = |folder: &Path| folder.canonicalize().ok();
    folder.ends_with("fd") && real(folder).is_some_and(|folder| Some(folder) == real(Path::new("/dev/fd")))
}

/// Replaces a file in one step, so that a failure leaves what was there. A device or pipe is written directly.
fn replace(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let old = fs::metadata(path).ok();
    if old.as_ref().is_some_and(|old| !old.is_file()) {
        return fs::write(path, bytes);
    }
    // A build system then has no reason to run what depends on it.
    let has_same_size = old.as_ref().is_some_and(|old| old.len() == bytes.len() as u64);
    if has_same_size && fs::read(path).is_ok_and(|old| old == bytes) {
        return Ok(());
    }
    // Made like any new file, where `tempfile` would make it private.
    let mut temporary = tempfile::Builder::new().make_in(folder_of(path), |name| File::create_new(name))?;
    temporary.as_file_mut().write_all(bytes)?;
    if let Some(old) = old {
        temporary.as_file().set_permissions(old.permissions())?;
    }
    Ok(temporary.into_temp_path().persist(path)?)
}

/// Writes to standard output. A reader that has gone away, like `head`, is no failure.
pub(crate) fn print(bytes: &[u8]) -> io::Result<()> {
    let mut output = io::stdout().lock();
    match output.write_all(bytes).and_then(|()| output.flush()) {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        result => result,
    }
}
