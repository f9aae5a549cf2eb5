//! The report of `--explain`, for one module or many.

use std::collections::BTreeMap;
use std::fmt::Write;

use serde_json::{Value, json};
use spv_opt_ir::grammar::VulkanEnabler;

use crate::device::is_decided_by;
use crate::{Client, Declaration, Explanation, FeatureNeed, LimitNeed, Target};

/// How many modules a line of text names. JSON names all.
const MAX_NAMED: usize = 3;

/// What some modules require together, as `--explain` prints it.
#[derive(Clone, Copy, Debug)]
pub struct Summary<'m> {
    modules: &'m [(String, Explanation)],
    /// Whether text names the files, and not the instructions, that need a thing.
    is_batch: bool,
}

/// A capability or extension, and the modules that need it.
#[derive(Default)]
struct Entry<'a> {
    files: Vec<&'a str>,
    missing_in: Vec<&'a str>,
    /// Of the first file.
    causes: &'a [String],
}

impl<'m> Summary<'m> {
    /// Takes each module's explanation with the name of its file.
    pub fn new(modules: &'m [(String, Explanation)]) -> Summary<'m> {
        Summary { modules, is_batch: false }
    }

    /// The files that have each key.
    fn files_by<K: Ord, I: IntoIterator<Item = K>>(&self, keys: impl Fn(&Explanation) -> I) -> BTreeMap<K, Vec<&str>> {
        let mut files = BTreeMap::<K, Vec<&str>>::new();
        for (file, explanation) in self.modules {
            for key in keys(explanation) {
                files.entry(key).or_default().push(file);
            }
        }
        files
    }

    /// The highest of the modules' lowest versions, and the modules that have it.
    fn version(&self) -> (Option<String>, Vec<&str>) {
        let highest = self.files_by(|each| [(each.lowest_version.is_none(), each.lowest_version)]).pop_last();
        highest.map_or_else(Default::default, |((_, version), files)| (version.map(|each| each.to_string()), files))
    }

    /// The same for each client's targets, and then the modules that fit none.
    fn targets(&self) -> Vec<(Option<Target>, Vec<&str>)> {
        let mut files =
            self.files_by(|each| [Target::ALL.iter().position(|&target| Some(target) == each.lowest_target)]);
        let mut highest = |client| {
            let of_client = |index: &usize| Target::ALL[*index].client() == client;
            let index = files.keys().flatten().copied().rfind(of_client)?;
            Some((Some(Target::ALL[index]), files.remove(&Some(index))?))
        };
        let targets = [highest(Client::Vulkan), highest(Client::OpenCl)];
        targets.into_iter().flatten().chain(files.remove(&None).map(|files| (None, files))).collect()
    }

    fn needs(&self) -> BTreeMap<Declaration, Entry<'_>> {
        let mut entries = BTreeMap::<Declaration, Entry>::new();
        for (file, explanation) in self.modules {
            for need in &explanation.needs {
                let entry = entries
                    .entry(need.declaration)
                    .or_insert_with(|| Entry { causes: &need.causes, ..Entry::default() });
                entry.files.push(file);
                entry.missing_in.extend(need.is_missing.then_some(&file[..]));
            }
        }
        entries
    }

    /// What the modules that can run on Vulkan need enabled there, beyond its first version.
    fn vulkan(&self) -> BTreeMap<Declaration, Vec<&str>> {
        let is_optional = |each: &Declaration| {
            let enablers = each.vulkan_enablers();
            !enablers.is_empty() && !enablers.contains(&VulkanEnabler::Version("VK_VERSION_1_0"))
        };
        let mut files = self.files_by(|each| {
            let exact: Vec<VulkanEnabler> = each.features.iter().map(|feature| feature.any_of[0].clone()).collect();
            let needs = each.needs.iter().filter(|_| each.lowest_target.is_some_and(Target::is_vulkan));
            let needs = needs.filter(|need| !is_decided_by(&need.declaration.vulkan_enablers(), &exact));
            needs.map(|need| need.declaration).collect::<Vec<_>>()
        });
        files.retain(|each, _| is_optional(each));
        files
    }

    /// Each feature as the first module needs it, and the modules that do.
    fn features(&self) -> BTreeMap<&str, (&FeatureNeed, Vec<&str>)> {
        let mut features = BTreeMap::<&str, (&FeatureNeed, Vec<&str>)>::new();
        for (file, explanation) in self.modules {
            for need in &explanation.features {
                features.entry(need.any_of[0].name()).or_insert((need, Vec::new())).1.push(file);
            }
        }
        features
    }

    /// The most that a module takes of each limit, and the modules that take so much.
    fn limits(&self) -> BTreeMap<&str, (&LimitNeed, Vec<&str>)> {
        let mut limits = BTreeMap::<&str, (&LimitNeed, Vec<&str>)>::new();
        for (file, explanation) in self.modules {
            for need in &explanation.limits {
                let (most, files) = limits.entry(need.name).or_insert((need, Vec::new()));
                if need.value > most.value {
                    *most = need;
                    files.clear();
                }
                files.extend((need.value == most.value).then_some(&file[..]));
            }
        }
        limits
    }

    fn named(&self, files: &[&str]) -> String {
        match files.split_at_checked(MAX_NAMED) {
            _ if !self.is_batch => String::new(),
            Some((first, rest @ [_, ..])) => format!(": {} and {} more", first.join(", "), rest.len()),
            _ => format!(": {}", files.join(", ")),
        }
    }

    /// As [`to_text`](Self::to_text), with the files that need each thing in place of the instructions.
    pub fn to_text_by_file(&self) -> String {
        Summary { is_batch: true, ..*self }.to_text()
    }

    /// The report for a terminal, with the instructions that need each thing.
    pub fn to_text(&self) -> String {
        let (version, files) = self.version();
        let mut text =
            format!("lowest SPIR-V version: {}{}\n", version.as_deref().unwrap_or("none"), self.named(&files));
        for (target, files) in self.targets() {
            _ = writeln!(text, "lowest environment: {}{}", target.map_or("none", Target::name), self.named(&files));
        }
        let mut section = |title: &str, lines: Vec<String>| {
            if !lines.is_empty() {
                _ = writeln!(text, "\n{title}:\n  {}", lines.join("\n  "));
            }
        };
        let need = |(declaration, entry): (Declaration, Entry)| {
            let missing = if self.is_batch || entry.missing_in.is_empty() { "" } else { " (not declared)" };
            let causes = entry.causes.iter().filter(|_| !self.is_batch).map(|cause| format!("\n    {cause}"));
            format!("{declaration}{missing}{}{}", self.named(&entry.files), causes.collect::<String>())
        };
        section("needs", self.needs().into_iter().map(need).collect());
        let unneeded = self.files_by(|each| each.unneeded.clone());
        section(
            "declared in vain",
            unneeded.iter().map(|(each, files)| format!("{each}{}", self.named(files))).collect(),
        );
        let enable = |(declaration, files): (&Declaration, &Vec<&str>)| {
            let mut ways: Vec<String> = declaration.vulkan_enablers().iter().map(ToString::to_string).collect();
            ways.dedup();
            format!("for {declaration}{}\n    {}", self.named(files), ways.join("\n    or "))
        };
        let feature = |(name, (need, files)): (&str, (&FeatureNeed, Vec<&str>))| {
            let ways: Vec<String> = need.any_of.iter().map(ToString::to_string).collect();
            let reason = if self.is_batch { name } else { &need.cause };
            format!("for {reason}{}\n    {}", self.named(&files), ways.join("\n    or "))
        };
        let features = self.features().into_iter().map(feature);
        section("to enable in Vulkan", self.vulkan().iter().map(enable).chain(features).collect());
        let limit = |(LimitNeed { name, value, guaranteed, cause }, files): (&LimitNeed, Vec<&str>)| {
            let line = format!("{name} {value}");
            match value > guaranteed {
                true if self.is_batch => format!("{line} (Vulkan guarantees {guaranteed}){}", self.named(&files)),
                true => format!("{line} (Vulkan guarantees {guaranteed})\n    {cause}"),
                false => line,
            }
        };
        section("limits", self.limits().into_values().map(limit).collect());
        text
    }

    /// The report as a JSON object on one line.
    pub fn to_json(&self) -> String {
        let (version, version_files) = self.version();
        let target = |(target, files): (Option<Target>, _)| json!({"name": target.map(Target::name), "files": files});
        let need = |(declaration, entry): (Declaration, Entry)| {
            json!({
                "name": declaration.to_string(),
                "kind": if matches!(declaration, Declaration::Capability(_)) { "capability" } else { "extension" },
                "files": entry.files,
                "missing_in": entry.missing_in,
                "causes": entry.causes,
            })
        };
        let unneeded =
            |(declaration, files): (Declaration, _)| json!({"name": declaration.to_string(), "files": files});
        let enable = |(declaration, files): (Declaration, _)| {
            let ways: Vec<Value> = declaration.vulkan_enablers().iter().map(enabler_json).collect();
            json!({"for": declaration.to_string(), "any_of": ways, "files": files})
        };
        let feature = |(name, (need, files)): (&str, (&FeatureNeed, _))| {
            let ways: Vec<Value> = need.any_of.iter().map(enabler_json).collect();
            json!({"for": name, "any_of": ways, "files": files, "cause": need.cause})
        };
        let limit = |(LimitNeed { name, value, guaranteed, cause }, files): (&LimitNeed, _)| json!({"name": name, "value": value, "guaranteed": guaranteed, "files": files, "cause": cause});
        let features = self.features().into_iter().map(feature);
        json!({
            "limits": Vec::from_iter(self.limits().into_values().map(limit)),
            "lowest_version": {"name": version, "files": version_files},
            "lowest_targets": Vec::from_iter(self.targets().into_iter().map(target)),
            "needs": Vec::from_iter(self.needs().into_iter().map(need)),
            "unneeded": Vec::from_iter(self.files_by(|each| each.unneeded.clone()).into_iter().map(unneeded)),
            "vulkan": Vec::from_iter(self.vulkan().into_iter().map(enable).chain(features)),
        })
        .to_string()
    }
}

fn enabler_json(enabler: &VulkanEnabler) -> Value {
    match enabler {
        VulkanEnabler::Version(name) => json!({"version": name}),
        VulkanEnabler::Extension(name) => json!({"extension": name}),
        VulkanEnabler::Feature { structure, member, provided_by } => {
            json!({"feature": member, "structure": structure, "provided_by": provided_by})
        }
        VulkanEnabler::Property { structure, member, value, provided_by } => {
            json!({"property": member, "structure": structure, "value": value, "provided_by": provided_by})
        }
        other => json!({"other": other.to_string()}),
    }
}
