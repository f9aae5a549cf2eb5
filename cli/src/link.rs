//! `--link`: several modules in, one out.

use std::path::PathBuf;

use spv_opt::{Diagnostic, LinkOptions, Optimizer};

use crate::arguments::{Arguments, usage_error};
use crate::files::PathOrStdio;
use crate::messages::Messages;
use crate::{job, say, tasks};

/// The options that `--link` shares with `spirv-link`.
#[derive(clap::Args, Clone, Copy, Debug)]
#[command(next_help_heading = "Linking")]
pub(crate) struct LinkFlags {
    /// Keep the exports, so that the result can be linked again
    #[arg(long)]
    create_library: bool,

    /// Keep an import that has no export
    #[arg(long)]
    allow_partial_linkage: bool,

    /// Cast the arguments where an import and its export differ in what a parameter points to
    #[arg(long)]
    allow_pointer_mismatch: bool,

    /// Convert the modules to the highest of their versions, and not to that of the first
    #[arg(long)]
    use_highest_version: bool,
}

impl From<LinkFlags> for LinkOptions {
    fn from(flags: LinkFlags) -> LinkOptions {
        let mut options = LinkOptions::default();
        options.create_library = flags.create_library;
        options.allow_partial_linkage = flags.allow_partial_linkage;
        options.allow_pointer_mismatch = flags.allow_pointer_mismatch;
        options.use_highest_version = flags.use_highest_version;
        options
    }
}

pub(crate) fn run(arguments: &Arguments, optimizer: &Optimizer) -> bool {
    let destination = match &arguments.output {
        Some(output) => PathOrStdio(output.clone()),
        None if arguments.text || arguments.dot.is_some() => PathOrStdio(PathBuf::from("-")),
        None => usage_error("no output is named: use -o FILE, or -o - for standard output"),
    };
    let subject = PathOrStdio("<linked module>".into());
    let mut messages = Messages::new(arguments.message_format, &subject);
    let result = link(&destination, optimizer, arguments, &mut messages);
    result.as_ref().err().into_iter().flatten().for_each(|error| messages.finding(error));
    say(&messages.text);
    result.is_ok()
}

fn link(
    destination: &PathOrStdio,
    optimizer: &Optimizer,
    arguments: &Arguments,
    messages: &mut Messages,
) -> Result<usize, Vec<Diagnostic>> {
    let modules = job::read_all(&tasks::list(arguments, false).0, optimizer, arguments)?;
    let transform = |linked| job::transform(linked, destination, optimizer, arguments, messages);
    optimizer.link_and(modules, arguments.link_flags.into(), transform)
}
