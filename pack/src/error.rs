//! Why a pack cannot be read.

/// Why a pack, or a module in it, cannot be read.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum ReadError {
    /// The bytes do not start as a pack does.
    #[error("this is not a shader pack")]
    NotAPack,
    /// A later release has made the pack.
    #[error("the pack has format version {0}, but this reader knows only version 1")]
    Version(u8),
    /// The end of the pack is missing.
    #[error("the pack is cut short")]
    CutShort,
    /// Other bytes follow the pack.
    #[error("other data follows the end of the pack")]
    TrailingData,
    /// The list of the modules fails its checksum, or breaks a rule of the format.
    #[error("the directory of the pack is damaged")]
    DamagedDirectory,
    /// The module with this name is damaged. It is the one that was asked for, or one that it builds on.
    #[error("the module {0:?} in the pack is damaged")]
    DamagedModule(String),
    /// No module has this name.
    #[error("the pack has no module {0:?}")]
    NotFound(String),
}
