//! The macros that `generated/constants.rs` is written in.

macro_rules! constants {
    ($type:ident: $($name:ident = $value:literal,)*) => {
        #[allow(non_upper_case_globals)]
        impl $type {
            $(#[doc = concat!("`", stringify!($name), "`")] pub const $name: $type = $type($value);)*
        }
    };
}

macro_rules! variants {
    ($(#[$doc:meta])* $type:ident: $($name:ident,)*) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub enum $type {
            $(#[doc = concat!("`", stringify!($name), "`")] $name,)*
        }
    };
}

macro_rules! debug_as_display {
    ($type:ident) => {
        impl std::fmt::Debug for $type {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                std::fmt::Display::fmt(self, f)
            }
        }
    };
}

macro_rules! open_number {
    ($doc:expr, $type:ident: $($constants:tt)*) => {
        #[doc = $doc]
        #[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub struct $type(pub u32);

        constants!($type: $($constants)*);
        debug_as_display!($type);

        impl From<u32> for $type {
            #[inline]
            fn from(word: u32) -> $type {
                $type(word)
            }
        }
    };
}

macro_rules! operand_number {
    ($doc:expr, $type:ident: $($constants:tt)*) => {
        open_number!($doc, $type: $($constants)*);

        impl std::fmt::Display for $type {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                OperandKind::$type.format(self.0, f)
            }
        }
    };
}

macro_rules! enumeration {
    ($type:ident: $($constants:tt)*) => {
        operand_number!(concat!("A `", stringify!($type), "` operand."), $type: $($constants)*);

        impl $type {
            /// What the grammar says of this value, if it knows it.
            #[inline]
            pub fn info(self) -> Option<&'static crate::Enumerant> {
                OperandKind::$type.enumerant(self.0)
            }

            /// The value with this name or alias.
            pub fn from_name(name: &str) -> Option<$type> {
                OperandKind::$type.value_named(name).map($type)
            }
        }
    };
}

macro_rules! mask {
    ($type:ident: $($constants:tt)*) => {
        operand_number!(concat!("A `", stringify!($type), "` operand: a set of bits."), $type: $($constants)*);

        impl $type {
            /// Whether every bit of `other` is set.
            #[inline]
            pub const fn contains(self, other: $type) -> bool {
                self.0 & other.0 == other.0
            }

            /// Whether any bit of `other` is set.
            #[inline]
            pub const fn intersects(self, other: $type) -> bool {
                self.0 & other.0 != 0
            }

            /// These bits and those of `other`.
            #[inline]
            pub const fn with(self, other: $type) -> $type {
                $type(self.0 | other.0)
            }

            /// These bits less those of `other`.
            #[inline]
            pub const fn without(self, other: $type) -> $type {
                $type(self.0 & !other.0)
            }
        }

        impl std::ops::BitOr for $type {
            type Output = $type;

            #[inline]
            fn bitor(self, other: $type) -> $type {
                self.with(other)
            }
        }

        impl std::ops::BitAnd for $type {
            type Output = $type;

            #[inline]
            fn bitand(self, other: $type) -> $type {
                $type(self.0 & other.0)
            }
        }
    };
}

macro_rules! extended_set {
    ($type:ident in $set:ident: $($constants:tt)*) => {
        open_number!(
            concat!("An instruction of [`ExtSet::", stringify!($set), "`](crate::ExtSet::", stringify!($set), ")."),
            $type: $($constants)*
        );

        impl std::fmt::Display for $type {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                match crate::ExtSet::$set.instruction(self.0) {
                    Some(info) => f.write_str(info.name()),
                    None => write!(f, "{}", self.0),
                }
            }
        }
    };
}
