//! The tests of the library as a whole, in one binary so that it is linked once.

mod compatible;
mod custom_passes;
mod declarations;
mod decoder;
mod device;
mod graphics_pipelines;
mod hlsl;
mod jobs;
mod khronos;
mod legalize;
mod limits;
mod link;
mod miscompilations;
mod optimize;
mod portable;
mod prepared;
mod random_programs;
#[cfg(feature = "rspirv")]
mod rspirv_modules;
mod shapes;
mod stages;
mod transforms;
mod traps;
mod unchecked;
