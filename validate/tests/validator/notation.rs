//! Whole modules from one line each, so that a case shows only what it is about.
//!
//! ```text
//! [vulkan1.3 Fragment]
//! store-type | Store %Private_f32.var %u32.1
//! valid GLCompute 1.3 | %a = Load %f32 %Private_f32.var; Branch %next; %next: Return
//! ```
//!
//! A case is the code of its first finding or `valid`, settings, and instructions without their `Op`. A heading in
//! brackets gives settings to the cases below it, and an indented line continues the one above. Settings are a
//! target, a version, a stage, the name of a [`Relax`] flag, `limit=N`, `descriptors=N`, `modeless` to leave out the
//! stage's default modes, and `undeclared` to leave out the capabilities and extensions that are otherwise inferred.
//!
//! Each instruction goes to its section. The rest is the body of `%main`, up to the first function or graph. An id that
//! the case does not define comes from `library.txt`.

use std::collections::HashSet;
use std::fs;
use std::path::Path;

use spv_opt_ir::grammar::*;
use spv_opt_ir::{Module, Section};
use spv_opt_validate::requirements::{Declared, Requirement, Requirements, Strength, of_capability};
use spv_opt_validate::{DescriptorLayout, Options, Relax, Target};

pub(crate) struct Case {
    pub chapter: String,
    /// The file and line.
    pub place: String,
    pub expected: String,
    pub options: Options,
    pub text: String,
}

impl Case {
    pub(crate) fn new(place: &str, line: &str) -> Case {
        let (head, body) = line.split_once(" |").unwrap_or_else(|| panic!("{place}: no `|`"));
        let mut words = head.split_whitespace();
        let expected = words.next().unwrap().into();
        let settings = Settings::of(words);
        let mut case = Case {
            chapter: place.split('.').next().unwrap().into(),
            place: place.into(),
            expected,
            options: settings.options,
            text: settings.expand(body),
        };
        while settings.infers
            && let Some(declaration) = missing_declaration(&case.module(), &case.options)
        {
            case.text = case.text.replacen("OpCapability", &declaration, 1);
            // A cooperative type brings the Vulkan model with it.
            if declaration.contains("VulkanMemoryModel\n") && case.text.contains("Cooperative") {
                case.text = case.text.replace(" GLSL450", " Vulkan");
            }
        }
        case
    }

    pub(crate) fn module(&self) -> Module {
        let mut lines: Vec<&str> = self.text.lines().collect();
        lines[1..].sort_by_key(|line| !line.starts_with("OpCapability"));
        let module = Module::assemble(&lines.join("\n"), Version::V1_0);
        module.unwrap_or_else(|error| panic!("{}: {error}", self.place))
    }
}

/// Every case of every file.
pub(crate) fn all() -> &'static [Case] {
    static CASES: std::sync::OnceLock<Vec<Case>> = std::sync::OnceLock::new();
    CASES.get_or_init(|| {
        let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/validator/cases");
        let mut paths: Vec<_> = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()).collect();
        paths.sort();
        paths.iter().flat_map(|path| cases_in(path)).collect()
    })
}

fn cases_in(path: &Path) -> Vec<Case> {
    let text = fs::read_to_string(path).unwrap();
    let name = path.file_name().unwrap().display();
    let mut cases = Vec::new();
    let mut heading = String::new();
    for (number, line) in entries(&text) {
        match line.strip_prefix('[') {
            Some(settings) => heading = settings.replace(']', ""),
            None => cases.push(Case::new(&format!("{name}:{number}"), &line.replacen(' ', &format!(" {heading} "), 1))),
        }
    }
    cases
}

/// The lines with their numbers, without comments and with their continuations.
fn entries(text: &str) -> Vec<(usize, String)> {
    let mut entries: Vec<(usize, String)> = Vec::new();
    for (number, line) in (1..).zip(text.lines()).filter(|(_, line)| !line.is_empty() && !line.starts_with("//")) {
        match entries.last_mut().filter(|_| line.starts_with(' ')) {
            Some((_, entry)) => entry.push_str(line),
            None => entries.push((number, line.into())),
        }
    }
    entries
}

/// What is to stand for the first `OpCapability` so that one more requirement is met.
fn missing_declaration(module: &Module, options: &Options) -> Option<String> {
    let table = Requirements::new(module, options);
    let declared = Declared::of(module);
    let mut found = None;
    let drawbacks = |&&capability: &&Capability| {
        let is_refused = of_capability(capability, options.target).any(|it| it.to_string() == "another environment");
        let mut implied = CapabilitySet::default();
        implied.declare(capability);
        (is_refused, implied.contains(Capability::Kernel))
    };
    let mut record = |needed: Requirement| {
        if found.is_none() && needed.strength > Strength::Possible && !needed.is_met(&declared) {
            let capability =
                needed.capabilities.iter().min_by_key(drawbacks).map(|it| format!("OpCapability {it}\nOpCapability"));
            found = capability.or(needed.extensions.first().map(|it| format!("OpExtension \"{it}\"\nOpCapability")));
        }
    };
    module.all_insts().for_each(|inst| table.of(module, inst, &mut record));
    found
}

struct Settings {
    options: Options,
    version: Option<Version>,
    stage: ExecutionModel,
    has_modes: bool,
    infers: bool,
}

impl Settings {
    fn of<'a>(words: impl Iterator<Item = &'a str>) -> Settings {
        let options = Options::default();
        let stage = ExecutionModel::GLCompute;
        let mut settings = Settings { options, version: None, stage, has_modes: true, infers: true };
        for word in words {
            let Options { target, relax, limits, descriptors, .. } = &mut settings.options;
            let (name, number) = word.split_once('=').map_or((word, 0), |(name, n)| (name, n.parse().unwrap()));
            match name {
                "modeless" => settings.has_modes = false,
                "undeclared" => settings.infers = false,
                "descriptors" => descriptors.sampler = DescriptorLayout { size: number, alignment: number },
                "ids" => limits.id_bound = number,
                "limit" => {
                    [limits.struct_members, limits.struct_depth, limits.local_variables] = [number; 3];
                    [limits.global_variables, limits.switch_branches, limits.function_args] = [number; 3];
                    [limits.control_flow_nesting_depth, limits.access_chain_indexes] = [number; 2];
                }
                _ if let Ok(named) = word.parse::<Target>() => *target = named,
                _ if let Some(flag) = Relax::from_name(word) => *relax |= flag,
                _ if let Some(stage) = ExecutionModel::from_name(word) => settings.stage = stage,
                _ => settings.version = Some(Version::from_name(word).unwrap_or_else(|| panic!("what is {word}?"))),
            }
        }
        settings
    }

    fn default_modes(&self) -> &'static [&'static str] {
        use ExecutionModel as Stage;
        match self.stage {
            _ if !self.has_modes => &[],
            Stage::Fragment => &["OriginUpperLeft"],
            Stage::Geometry => &["InputPoints", "OutputPoints"],
            Stage::GLCompute | Stage::TaskEXT => &["LocalSize 1 1 1"],
            Stage::MeshEXT => &["LocalSize 1 1 1", "OutputPoints", "OutputVertices 2", "OutputPrimitivesEXT 2"],
            _ => &[],
        }
    }

    fn expand(&self, body: &str) -> String {
        let version = self.version.unwrap_or(self.options.target.version());
        let (capability, models) = match self.stage {
            ExecutionModel::Kernel => ("Kernel", "Physical64 OpenCL"),
            _ if body.contains("PhysicalStorageBuffer") => ("Shader", "PhysicalStorageBuffer64 GLSL450"),
            _ => ("Shader", "Logical GLSL450"),
        };
        let mut head = format!("Capability {capability};");
        head.extend(self.default_modes().iter().map(|mode| format!("ExecutionMode %main {mode};")));
        head.extend((!body.contains("MemoryModel ")).then(|| format!("MemoryModel {models};")));

        let mut main = instructions(&format!("{head} %main = Function %void None %fn_void; %entry: {body}"));
        let is_other =
            |line: &Line| Section::of(line.op) == Some(Section::Functions) && line.result.as_deref() != Some("%main");
        let mut others = main.split_off(main.iter().position(is_other).unwrap_or(main.len()));
        let is_open = !main.iter().rfind(|line| line.section() == Section::Functions).unwrap().op.is_terminator();
        main.extend(instructions(if is_open { "Return; FunctionEnd" } else { "FunctionEnd" }));
        main.sort_by_key(|line| line.section() != Section::Globals);

        let mut lines = with_library(main.into_iter().chain(others.drain(..)).collect());
        if !lines.iter().any(|line| line.op == Op::EntryPoint && line.operands.contains("%main")) {
            let is_staged = |line: &Line| line.operands.contains(" Input") || line.operands.contains(" Output");
            let variables = lines.iter().filter(|line| line.op.is_variable() && line.section() == Section::Globals);
            let listed = variables.filter(|line| version >= Version::V1_4 || is_staged(line));
            let listed: Vec<&str> = listed.filter_map(|line| line.result.as_deref()).collect();
            lines.extend(instructions(&format!("EntryPoint {} %main \"main\" {}", self.stage, listed.join(" "))));
        }
        lines.sort_by_key(Line::section);
        let text = lines.iter().enumerate().map(|(index, line)| match &line.result {
            Some(result) => format!("{result} = {}{}\n", line.op, line.operands),
            None if line.op.info().unwrap().has_result() => format!("%it{index} = {}{}\n", line.op, line.operands),
            None => format!("{}{}\n", line.op, line.operands),
        });
        format!("; Version: {version}\n{}", text.collect::<String>())
    }
}

struct Line {
    result: Option<String>,
    op: Op,
    /// Each after a space.
    operands: String,
    /// Set by `global` or `local` before the instruction.
    forced: Option<Section>,
}

impl Line {
    fn section(&self) -> Section {
        let is_global = self.op == Op::Undef || self.op.is_variable() && !self.operands.contains(" Function");
        let home = Section::of(self.op).unwrap_or(if is_global { Section::Globals } else { Section::Functions });
        self.forced.unwrap_or(home)
    }
}

fn instructions(text: &str) -> Vec<Line> {
    let text = text.replace(':', " = Label;");
    let parse = |text: &str| {
        let mut words = text.split_whitespace().peekable();
        let forced = words.next_if(|word| ["global", "local"].contains(word));
        let forced = forced.map(|word| if word == "global" { Section::Globals } else { Section::Functions });
        let result = words.next_if(|word| word.starts_with('%')).map(String::from);
        let name = words.find(|&word| word != "=")?;
        let op = Op::from_name(&format!("Op{name}")).unwrap_or_else(|| panic!("there is no Op{name}"));
        Some(Line { result, op, operands: words.map(|word| format!(" {word}")).collect(), forced })
    };
    text.split(';').filter_map(parse).collect()
}

/// Puts what the library defines before its first use.
fn with_library(lines: Vec<Line>) -> Vec<Line> {
    fn add(line: Line, defined: &mut HashSet<String>, all: &mut Vec<Line>) {
        for id in line.operands.split(' ').filter(|word| word.starts_with('%')) {
            if defined.insert(id.into()) {
                for each in instructions(&definition(id)) {
                    add(each, defined, all);
                }
            }
        }
        // A variable of the library goes to the start of `%main`.
        let is_local = line.operands.ends_with(" Function") && line.result.as_ref().is_some_and(|id| id.contains('.'));
        let entry = all.iter().take_while(|_| is_local).position(|line| line.op == Op::Label);
        all.insert(entry.map_or(all.len(), |entry| entry + 1), line);
    }
    let mut defined = lines.iter().filter_map(|line| line.result.clone()).collect();
    let mut all = Vec::new();
    for line in lines {
        add(line, &mut defined, &mut all);
    }
    all
}

fn definition(id: &str) -> String {
    static LIBRARY: std::sync::LazyLock<Vec<(usize, String)>> =
        std::sync::LazyLock::new(|| entries(include_str!("library.txt")));
    let found = LIBRARY.iter().find_map(|(_, entry)| {
        let (pattern, text) = entry.split_once(" = ")?;
        let fill = |text: String, (wildcard, value)| text.replace(wildcard, value);
        Some(captures(pattern, &id[1..])?.into_iter().fold(text.replace('@', id), fill))
    });
    let text = found.unwrap_or_else(|| panic!("nothing defines {id}"));
    text.strip_prefix("global ").map_or(format!("{id} = {text}"), |text| format!("global {id} = {text}"))
}

/// What each wildcard of a pattern stands for, if it matches the name.
fn captures<'a>(pattern: &str, name: &'a str) -> Option<Vec<(char, &'a str)>> {
    let Some(first) = pattern.chars().next() else { return name.is_empty().then(Vec::new) };
    let fits: fn(&str) -> bool = match first {
        '#' => |part| part.parse::<i64>().is_ok(),
        '$' | '&' => |part| part.chars().all(char::is_alphanumeric) && !part.starts_with(char::is_lowercase),
        '*' => |_| true,
        _ => return captures(&pattern[1..], name.strip_prefix(first)?),
    };
    (1..=name.len()).rev().filter(|&end| fits(&name[..end])).find_map(|end| {
        let mut found = captures(&pattern[1..], &name[end..])?;
        found.push((first, &name[..end]));
        Some(found)
    })
}
