//! What `SetPrintAll` and `SetTimeReport` show of a run.

use std::time::Instant;

use spv_opt::{Error, Event, Input, Optimizer, Output};

use crate::callbacks::Writer;

/// Where each report goes, if it is wanted.
#[derive(Default)]
pub(crate) struct Reports {
    pub modules: Option<Writer>,
    pub times: Option<Writer>,
}

impl Reports {
    pub(crate) fn run(&self, job: &Optimizer, input: impl Input) -> Result<Output, Error> {
        if self.modules.is_none() && self.times.is_none() {
            return job.run(input);
        }
        let mut start = Instant::now();
        let output = job.run_observed(input, |event| match (event, self.modules, self.times) {
            (Event::Before(pass, module), modules, _) => {
                modules
                    .inspect(|out| out.write(&format!("; IR before pass {}\n{}\n", pass.name(), module.disassemble())));
                start = Instant::now();
            }
            (Event::After(pass, _), _, Some(out)) => {
                out.write(&format!("{:30}{:12.6} s\n", pass.name(), start.elapsed().as_secs_f64()));
            }
            _ => {}
        })?;
        self.modules.inspect(|out| out.write(&format!("; IR after last pass\n{}\n", output.module.disassemble())));
        Ok(output)
    }
}
