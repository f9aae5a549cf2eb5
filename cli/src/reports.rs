//! `--stats`, `--time-report` and `--print-all`: what an observer of the passes sees.

use std::time::{Duration, Instant};

use spv_opt::ir::{Epoch, Module, Section};

use spv_opt::{CodeSizes, Event};

use crate::arguments::Arguments;
use crate::messages::Messages;

#[derive(Clone, Copy, Default, PartialEq)]
struct Size {
    bytes: usize,
    instructions: usize,
}

const HEADER: Size = Size { bytes: 20, instructions: 0 };

impl Size {
    fn of_module(module: &Module) -> Size {
        let sections = Size::of(module, Section::ALL);
        Size { bytes: HEADER.bytes + sections.bytes, ..sections }
    }

    fn of(module: &Module, sections: &[Section]) -> Size {
        let top = sections.iter().flat_map(|&section| module.section(section));
        top.flat_map(|inst| module.descendants(inst).chain([inst])).fold(Size::default(), |size, inst| {
            let end = usize::from(module.as_function(inst).is_some());
            Size { bytes: size.bytes + 4 * (module.word_count(inst) + end), instructions: size.instructions + 1 + end }
        })
    }
}

fn row(name: &str, before: Size, after: Size) -> String {
    let bytes = (before.bytes, after.bytes);
    let instructions = (before.instructions, after.instructions);
    format!("\n  {name:28}{:>10}{:>10}{:>14}{:>10}", bytes.0, bytes.1, instructions.0, instructions.1)
}

fn heading(name: &str) -> String {
    format!("\n  {name:28}{:>10}{:>10}{:>14}{:>10}", "bytes", "after", "instructions", "after")
}

/// How many functions and lines are listed.
const MAX_LISTED: usize = 20;

fn largest(title: &str, sizes: &[(String, usize)]) -> String {
    let (listed, rest) = sizes.split_at(sizes.len().min(MAX_LISTED));
    let rest = (!rest.is_empty()).then(|| (format!("{} more", rest.len()), rest.iter().map(|(_, bytes)| bytes).sum()));
    let rows: String = listed.iter().chain(&rest).map(|(name, bytes)| format!("\n  {name:27} {bytes:>10}")).collect();
    if rows.is_empty() { rows } else { format!("\n  {title:28}{:>10}{rows}", "bytes") }
}

pub(crate) struct Reports<'a> {
    arguments: &'a Arguments,
    sections: Vec<Size>,
    input: Size,
    size: Size,
    sizes_by_pass: String,
    start: Instant,
    pass_start: Instant,
    times: Vec<(&'static str, Duration)>,
    /// The time that went into these reports.
    overhead: Duration,
    before_pass: Epoch,
}

impl<'a> Reports<'a> {
    /// None if no report is wanted.
    pub(crate) fn new(arguments: &'a Arguments, input: &Module, messages: &mut Messages) -> Option<Reports<'a>> {
        if !(arguments.stats || arguments.time_report || arguments.print_all) {
            return None;
        }
        if arguments.print_all {
            messages.note(&format!("the input\n{}", input.disassemble()));
        }
        Some(Reports {
            arguments,
            sections: Section::ALL.iter().map(|&section| Size::of(input, &[section])).collect(),
            input: Size::of_module(input),
            size: Size::of_module(input),
            sizes_by_pass: heading("pass"),
            start: Instant::now(),
            pass_start: Instant::now(),
            times: Vec::new(),
            overhead: Duration::ZERO,
            before_pass: input.now(),
        })
    }

    pub(crate) fn observe(&mut self, event: Event, messages: &mut Messages) {
        let now = Instant::now();
        match event {
            Event::Before(_, module) => {
                self.pass_start = now;
                self.before_pass = module.now();
            }
            Event::After(pass, module) => {
                match self.times.iter_mut().find(|(name, _)| *name == pass.name()) {
                    Some((_, time)) => *time += now - self.pass_start,
                    None => self.times.push((pass.name(), now - self.pass_start)),
                }
                if module.now() != self.before_pass && self.arguments.print_all {
                    messages.note(&format!("after {}\n{}", pass.name(), module.finished().disassemble()));
                }
                if module.now() != self.before_pass && self.arguments.stats {
                    let size = Size::of_module(&module.finished());
                    self.sizes_by_pass += &row(pass.name(), std::mem::replace(&mut self.size, size), size);
                }
                self.overhead += now.elapsed();
            }
            _ => {}
        }
    }

    pub(crate) fn finish(self, output: &Module, messages: &mut Messages) {
        if self.arguments.time_report {
            let total = self.start.elapsed().saturating_sub(self.overhead);
            let rest = total.saturating_sub(self.times.iter().map(|&(_, time)| time).sum());
            let rows = self.times.into_iter().chain([("validation and bookkeeping", rest), ("total", total)]);
            let line = |(name, time): (&str, Duration)| format!("\n  {name:28}{:10.3} ms", time.as_secs_f64() * 1e3);
            messages.note(&rows.map(line).collect::<String>());
        }
        if self.arguments.stats {
            let mut table = heading("section") + &row("Header", HEADER, HEADER);
            for (&section, before) in Section::ALL.iter().zip(self.sections) {
                let after = Size::of(output, &[section]);
                if (before, after) != Default::default() {
                    table += &row(&format!("{section:?}"), before, after);
                }
            }
            table += &row("total", self.input, Size::of_module(output));
            table += &self.sizes_by_pass;
            let code = CodeSizes::of(output);
            table += &largest("function of the output", &code.by_function);
            table += &largest("source line of the output", &code.by_line);
            messages.note(&table);
        }
    }
}
