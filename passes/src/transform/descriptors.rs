//! Gives each element of an array or struct of resources a variable and a binding of its own.

use crate::Pass;
use crate::util::descriptors::{is_array, split_descriptors};
use crate::util::resources::leads_to_struct;

pub(super) const SPLIT_DESCRIPTORS: Pass =
    Pass::built_in("split-descriptors", "Gives each resource in an array or struct its own binding", |editor, cx| {
        split_descriptors(editor, cx, |module, ty| is_array(module, ty) || leads_to_struct(module, ty))
    });

pub(super) const SPLIT_DESCRIPTOR_ARRAYS: Pass =
    Pass::built_in("split-descriptor-arrays", "Gives each resource in an array its own binding", |editor, cx| {
        split_descriptors(editor, cx, is_array)
    });

pub(super) const SPLIT_DESCRIPTOR_STRUCTS: Pass =
    Pass::built_in("split-descriptor-structs", "Gives each resource in a struct its own binding", |editor, cx| {
        split_descriptors(editor, cx, leads_to_struct)
    });
