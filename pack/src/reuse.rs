//! Copies into memory that is already there. Fresh pages for a model take as long as decoding a module with it.

/// Implements `Clone` with a `clone_from` that goes field by field, which the derived one does not.
macro_rules! clone_by_field {
    ($type:ident { $($field:ident),+ }) => {
        impl Clone for $type {
            fn clone(&self) -> $type {
                $type { $($field: self.$field.clone()),+ }
            }

            fn clone_from(&mut self, source: &$type) {
                $(self.$field.clone_from(&source.$field);)+
            }
        }
    };
}
pub(crate) use clone_by_field;
