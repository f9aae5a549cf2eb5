//! The passes between stages. They share two sets of numbers that the caller keeps, and reach them only in a run.

use spv_opt::Pass;
use spv_opt::ir::analysis::interface::{LiveInputs, Slot};

use crate::callbacks::UserData;
use crate::extensions::register;
use crate::handle::Handle;
use crate::optimizer::Session;

#[unsafe(no_mangle)]
unsafe extern "C" fn spv_opt_register_find_live_inputs(
    optimizer: Handle<Session>,
    insert: Option<unsafe extern "C" fn(UserData, u32)>,
    locations: UserData,
    built_ins: UserData,
) -> bool {
    hand_on!(spv_opt_register_find_live_inputs(optimizer, insert, locations, built_ins) on optimizer);
    let Some(insert) = insert else { return false };
    let pass = Pass::find_live_inputs(move |live| {
        live.locations.iter().for_each(|&location| unsafe { insert(locations, location) });
        live.built_ins.iter().for_each(|built_in| unsafe { insert(built_ins, built_in.0) });
    });
    register(optimizer, Some(pass))
}

#[unsafe(no_mangle)]
unsafe extern "C" fn spv_opt_register_dead_output_stores(
    optimizer: Handle<Session>,
    contains: Option<unsafe extern "C" fn(UserData, u32) -> bool>,
    locations: UserData,
    built_ins: UserData,
) -> bool {
    hand_on!(spv_opt_register_dead_output_stores(optimizer, contains, locations, built_ins) on optimizer);
    let Some(contains) = contains else { return false };
    let is_live = move |slot: &Slot| match slot {
        Slot::Locations(range) => unsafe { contains(locations, range.start) },
        Slot::BuiltIn(built_in) => unsafe { contains(built_ins, built_in.0) },
    };
    register(optimizer, Some(Pass::dead_output_stores_with(move || LiveInputs::from_fn(is_live))))
}
