//! When a token may be used, and the extensions that provide tokens.

use std::fmt;

use crate::generated::tables::{AVAILABILITIES, CAPABILITY_LISTS, EXTENSION_LISTS, EXTENSION_NAMES};
use crate::table::Span;
use crate::{Capability, Version};

/// What the grammar asks of a module that uses an instruction or an enumerant.
#[derive(Debug)]
pub struct Availability {
    since: Option<Version>,
    until: Option<Version>,
    capabilities: Span,
    extensions: Span,
}

impl Availability {
    pub(crate) const fn new(
        since: Option<Version>,
        until: Option<Version>,
        capabilities: Span,
        extensions: Span,
    ) -> Self {
        Availability { since, until, capabilities, extensions }
    }

    #[inline]
    pub(crate) fn at(row: u16) -> &'static Availability {
        &AVAILABILITIES[usize::from(row)]
    }

    /// The first version that has it without an extension, if any does.
    #[inline]
    pub fn since(&self) -> Option<Version> {
        self.since
    }

    /// The last version that has it, if it was removed.
    #[inline]
    pub fn until(&self) -> Option<Version> {
        self.until
    }

    /// Any one of these enables it. For a capability, these are instead the ones that it implies.
    #[inline]
    pub fn capabilities(&self) -> &'static [Capability] {
        self.capabilities.of(&CAPABILITY_LISTS)
    }

    /// Any one of these provides it before [`since`](Self::since).
    #[inline]
    pub fn extensions(&self) -> &'static [Extension] {
        self.extensions.of(&EXTENSION_LISTS)
    }

    /// Whether every module may use it.
    #[inline]
    pub fn is_universal(&self) -> bool {
        self.since == Some(Version::V1_0) && self.until.is_none() && self.capabilities.1 == 0
    }
}

/// An extension that this release knows. The constants leave `SPV_` off its name.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Extension(pub(crate) u16);

impl Extension {
    /// Every known extension, by name.
    pub fn all() -> impl Iterator<Item = Extension> {
        (0..EXTENSION_NAMES.len() as u16).map(Extension)
    }

    /// The extension with a name like `SPV_KHR_8bit_storage`.
    pub fn from_name(name: &str) -> Option<Extension> {
        EXTENSION_NAMES.binary_search_by_key(&name, |each| each.get()).ok().map(|row| Extension(row as u16))
    }

    /// Its name in `OpExtension`.
    pub fn name(self) -> &'static str {
        EXTENSION_NAMES[usize::from(self.0)].get()
    }
}

impl fmt::Display for Extension {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

debug_as_display!(Extension);
