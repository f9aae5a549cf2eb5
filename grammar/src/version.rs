//! Versions of SPIR-V.

use std::fmt;

/// A version of SPIR-V, such as 1.5.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Version {
    minor: u8,
}

#[allow(missing_docs)]
impl Version {
    pub const V1_0: Version = Version { minor: 0 };
    pub const V1_1: Version = Version { minor: 1 };
    pub const V1_2: Version = Version { minor: 2 };
    pub const V1_3: Version = Version { minor: 3 };
    pub const V1_4: Version = Version { minor: 4 };
    pub const V1_5: Version = Version { minor: 5 };
    pub const V1_6: Version = Version { minor: 6 };
}

impl Version {
    /// The newest version that this release knows.
    pub const LATEST: Version = Version::V1_6;

    /// Every known version, oldest first.
    pub fn all() -> impl DoubleEndedIterator<Item = Version> + Clone {
        (0..=Version::LATEST.minor).map(|minor| Version { minor })
    }

    /// The known version that a module's header word stands for.
    pub fn from_word(word: u32) -> Option<Version> {
        Version::all().find(|version| version.to_word() == word)
    }

    /// The known version written like `1.5`.
    pub fn from_name(name: &str) -> Option<Version> {
        Version::all().find(|version| version.to_string() == name)
    }

    /// The word in a module's header.
    pub const fn to_word(self) -> u32 {
        1 << 16 | (self.minor as u32) << 8
    }
}

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "1.{}", self.minor)
    }
}

debug_as_display!(Version);
