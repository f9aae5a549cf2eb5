//! Which files are read and written, and how.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};

use spv_opt::ir::{MAX_INPUT_BYTES, escape_controls};
use walkdir::WalkDir;

use crate::arguments::{Arguments, usage_error};

/// A file, or for `-` a standard stream.
pub(crate) struct Place(PathBuf);

/// One module to work on.
pub(crate) struct Task {
    pub input: Place,
    /// None if it is only looked at.
    pub output: Option<Place>,
}

/// The tasks in a fixed order, and whether they make a batch. An unreadable folder is a task that fails.
pub(crate) fn tasks(arguments: &Arguments, writes: bool) -> (Vec<Task>, bool) {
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
        return (vec![Task { input: Place(inputs[0].clone()), output: Some(Place(output.clone())) }], false);
    }

    let extension = arguments.dot.as_ref().map(|_| "dot").or(arguments.text.then_some("spvasm"));
    let (mut tasks, mut taken) = (Vec::new(), BTreeSet::new());
    for input in inputs {
        for module in modules_under(input, arguments.out_dir.as_deref()) {
            let output = arguments.out_dir.as_ref().map(|folder| {
                let name = name_under(input, &module);
                let output = folder.join(name);
                let output = Place(extension.map(|extension| output.with_extension(extension)).unwrap_or(output));
                if name.as_os_str() == "-" {
                    usage_error("standard input has no name to give it in --out-dir");
                } else if !taken.insert(output.0.as_os_str().to_owned()) {
                    usage_error(format!("two inputs would both be written to {}", output.name()));
                }
                output
            });
            tasks.push(Task { input: Place(module), output });
        }
    }
    (tasks, is_batch)
}

/// What a module that was found under `input` is called in the output folder.
fn name_under<'a>(input: &Path, module: &'a Path) -> &'a Path {
    let inside = module.strip_prefix(input).ok().filter(|inside| !inside.as_os_str().is_empty());
    inside.unwrap_or_else(|| module.file_name().unwrap_or_default().as_ref())
}

/// The output folder is not searched, unless it is the input itself.
fn modules_under(input: &Path, out_dir: Option<&Path>) -> Vec<PathBuf> {
    if !input.is_dir() {
        return vec![input.into()];
    }
    let out_dir = out_dir.and_then(|folder| folder.canonicalize().ok());
    let is_output = |entry: &walkdir::DirEntry| {
        entry.depth() > 0
            && entry.file_type().is_dir()
            && out_dir.is_some()
            && entry.path().canonicalize().ok() == out_dir
    };
    let entries = WalkDir::new(input)
        .sort_by(|a, b| a.path().as_os_str().cmp(b.path().as_os_str()))
        .into_iter()
        .filter_entry(|entry| !is_output(entry));
    let paths = entries.filter_map(|entry| match entry {
        Ok(entry) => {
            let is_module = !entry.file_type().is_dir() && entry.path().extension().is_some_and(|end| end == "spv");
            is_module.then(|| entry.into_path())
        }
        Err(error) => error.path().map(PathBuf::from),
    });
    paths.collect()
}

impl Place {
    fn is_standard(&self) -> bool {
        self.0.as_os_str() == "-"
    }

    /// The name for messages.
    pub(crate) fn name(&self) -> String {
        if self.is_standard() { "<standard input>".into() } else { escape_controls(&self.0.to_string_lossy()).into() }
    }

    /// Reads one byte more than a module may have at most, so that an endless stream is refused.
    pub(crate) fn read(&self) -> io::Result<Vec<u8>> {
        let read_on = |source: &mut dyn Read, mut bytes: Vec<u8>| {
            source.take((MAX_INPUT_BYTES + 1 - bytes.len()) as u64).read_to_end(&mut bytes).map(|_| bytes)
        };
        if self.is_standard() {
            return read_on(&mut io::stdin(), Vec::new());
        }
        let mut file = File::open(&self.0)?;
        let metadata = file.metadata()?;
        let length = metadata.len().min(MAX_INPUT_BYTES as u64) as usize;
        let mut bytes = vec![0; length + 1];
        let count = file.read(&mut bytes)?;
        bytes.truncate(count);
        // A file that gives its stated length when asked for more has ended.
        if count == length && metadata.is_file() { Ok(bytes) } else { read_on(&mut file, bytes) }
    }

    /// Replaces the file in one step, so that a failure leaves what was there. A device or pipe is written directly.
    pub(crate) fn write(&self, bytes: &[u8], makes_folders: bool) -> io::Result<()> {
        if self.is_standard() {
            return print(bytes);
        }
        let own = fs::symlink_metadata(&self.0).ok();
        let is_link = own.as_ref().is_some_and(|own| own.is_symlink());
        let old = if is_link { fs::metadata(&self.0).ok() } else { own };
        if old.as_ref().is_some_and(|old| !old.is_file()) {
            return fs::write(&self.0, bytes);
        }
        let path = if is_link { self.0.canonicalize()? } else { self.0.clone() };
        let mut temporary = path.clone().into_os_string();
        temporary.push(format!(".{}.tmp", std::process::id()));
        let mut file = File::create(&temporary).or_else(|error| match path.parent() {
            Some(folder) if makes_folders => fs::create_dir_all(folder).and_then(|()| File::create(&temporary)),
            _ => Err(error),
        })?;
        let written =
            file.write_all(bytes).and_then(|()| old.map_or(Ok(()), |old| file.set_permissions(old.permissions())));
        drop(file);
        written.and_then(|()| fs::rename(&temporary, &path)).inspect_err(|_| _ = fs::remove_file(&temporary))
    }
}

/// Writes to standard output. A reader that has gone away, like `head`, is no failure.
pub(crate) fn print(bytes: &[u8]) -> io::Result<()> {
    let mut output = io::stdout().lock();
    match output.write_all(bytes).and_then(|()| output.flush()) {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        result => result,
    }
}
