//! Reads the Vulkan Profiles format.

use std::collections::BTreeMap;

use serde_json::{Map, Value};
use spv_opt_ir::{decode_text, escape_controls};

use super::guaranteed_limit;
use super::profile::{Facts, Profile, guaranteed};

/// What `VK_SHADER_STAGE_ALL_GRAPHICS` stands for.
const GRAPHICS_STAGES: [&str; 5] =
    ["VERTEX", "TESSELLATION_CONTROL", "TESSELLATION_EVALUATION", "GEOMETRY", "FRAGMENT"];

/// A profile that cannot be read.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{}: {}", escape_controls(place), escape_controls(problem))]
#[non_exhaustive]
pub struct ProfileError {
    /// A line and column, or the keys that lead to the value, like `/profiles/VP_X/api-version`.
    pub place: String,
    /// What is wrong there.
    pub problem: String,
    /// Whether the profile builds on one that another file may have.
    pub needs_other_files: bool,
}

type Result<T> = std::result::Result<T, ProfileError>;

impl Profile {
    /// Reads the profile of this name, or the only one.
    pub fn from_json(json: impl AsRef<[u8]>, name: Option<&str>) -> Result<Profile> {
        Profile::from_json_among(json, name, [""; 0])
    }

    /// The same for a profile that builds on those of other files. Any of these that is not JSON is passed over.
    pub fn from_json_among(
        json: impl AsRef<[u8]>,
        name: Option<&str>,
        others: impl IntoIterator<Item = impl AsRef<[u8]>>,
    ) -> Result<Profile> {
        let mut documents = vec![parse(json.as_ref())?];
        documents.extend(others.into_iter().filter_map(|other| parse(other.as_ref()).ok()));
        let root = Node { value: &documents[0], path: String::new() };
        let (name, profile) = choose(&root.field("profiles")?, name)?;
        let release = release_of(&profile.field("api-version")?)?;

        // A device of a later version has more than a profile for an earlier one asks for.
        let mut inherited = inherited_facts(&documents, name, &profile)?;
        inherited.0.iter_mut().for_each(|(name, value)| *value = guaranteed(name, release).max(*value));
        Ok(Profile { name: escape_controls(name).into(), release, facts: own_facts(&root, &profile)?.and(inherited) })
    }
}

fn parse(json: &[u8]) -> Result<Value> {
    let text = decode_text(json);
    serde_json::from_str(&String::from_utf8_lossy(&text)).map_err(|error| {
        let place = format!("line {}, column {}", error.line(), error.column());
        let problem = error.to_string().split(" at line ").take(1).collect();
        ProfileError { place, problem, needs_other_files: false }
    })
}

/// A value, and how to find it.
#[derive(Clone)]
struct Node<'j> {
    value: &'j Value,
    path: String,
}

impl<'j> Node<'j> {
    fn error(&self, problem: impl Into<String>) -> ProfileError {
        let place = if self.path.is_empty() { "/".into() } else { self.path.clone() };
        ProfileError { place, problem: problem.into(), needs_other_files: false }
    }

    fn child(&self, key: impl std::fmt::Display, value: &'j Value) -> Node<'j> {
        Node { value, path: format!("{}/{key}", self.path) }
    }

    fn object(&self) -> Result<&'j Map<String, Value>> {
        self.value.as_object().ok_or_else(|| self.error("expected an object"))
    }

    fn optional(&self, key: &str) -> Result<Option<Node<'j>>> {
        Ok(self.object()?.get(key).map(|value| self.child(key, value)))
    }

    fn field(&self, key: &str) -> Result<Node<'j>> {
        self.optional(key)?.ok_or_else(|| self.error(format!("{key:?} is missing")))
    }

    fn fields(&self) -> Result<Vec<(&'j str, Node<'j>)>> {
        Ok(self.object()?.iter().map(|(key, value)| (key.as_str(), self.child(key, value))).collect())
    }

    /// The fields of an object that may be left out.
    fn fields_of(&self, key: &str) -> Result<Vec<(&'j str, Node<'j>)>> {
        self.optional(key)?.map_or(Ok(Vec::new()), |node| node.fields())
    }

    fn elements(&self) -> Result<Vec<Node<'j>>> {
        let elements = self.value.as_array().ok_or_else(|| self.error("expected an array"))?;
        Ok(elements.iter().enumerate().map(|(index, value)| self.child(index, value)).collect())
    }

    fn text(&self) -> Result<&'j str> {
        self.value.as_str().ok_or_else(|| self.error("expected a string"))
    }

    /// Some tools write large numbers as strings, and some write `256.0`.
    fn number(&self) -> Result<u64> {
        let number = self.value.as_f64().or_else(|| self.value.as_str()?.parse().ok());
        let whole = number.filter(|number| *number >= 0.0 && number.fract() == 0.0);
        whole.map(|number| number as u64).ok_or_else(|| self.error("expected a whole number that is not negative"))
    }
}

fn choose<'j>(profiles: &Node<'j>, name: Option<&str>) -> Result<(&'j str, Node<'j>)> {
    let all = profiles.fields()?;
    let names = Vec::from_iter(all.iter().map(|&(name, _)| name)).join(", ");
    match (name, &all[..]) {
        (_, []) => Err(profiles.error("there is no profile")),
        (None, [only]) => Ok(only.clone()),
        (None, _) => Err(profiles.error(format!("name one of the profiles, as in FILE:NAME; there are {names}"))),
        (Some(name), _) => {
            let found = all.iter().find(|&&(each, _)| each == name).cloned();
            found.ok_or_else(|| profiles.error(format!("no profile is called {name:?}; there are {names}")))
        }
    }
}

fn release_of(version: &Node) -> Result<u8> {
    let numbers: Option<Vec<u32>> = version.text()?.split('.').map(|part| part.parse().ok()).collect();
    match numbers.as_deref() {
        Some(&[1, minor @ 0..=9, ..]) => Ok(10 + minor as u8),
        _ => Err(version.error("expected a version of Vulkan, like \"1.3.0\"")),
    }
}

/// Those of the profiles that one requires, directly or not.
fn inherited_facts(documents: &[Value], name: &str, profile: &Node) -> Result<Facts> {
    let required = |profile: &Node| -> Result<Vec<(String, String)>> {
        let names = profile.optional("profiles")?.map_or(Ok(Vec::new()), |list| list.elements())?;
        names.into_iter().map(|name| Ok((name.text()?.into(), name.path))).collect()
    };
    let mut facts = Facts::default();
    let mut seen = vec![name.to_owned()];
    let mut pending = required(profile)?;
    while let Some((name, place)) = pending.pop() {
        if seen.contains(&name) {
            continue;
        }
        let Some(value) = documents.iter().find(|document| document["profiles"].get(&name).is_some()) else {
            let problem = format!("the profile builds on {name:?}, which is not in this file or one beside it");
            return Err(ProfileError { place, problem, needs_other_files: true });
        };
        let root = Node { value, path: format!("in the file of {name}, ") };
        let base = root.field("profiles")?.field(&name)?;
        facts = facts.and(own_facts(&root, &base)?);
        pending.extend(required(&base)?);
        seen.push(name);
    }
    Ok(facts)
}

/// A list within the list of capabilities is a choice that the device makes.
fn own_facts(root: &Node, profile: &Node) -> Result<Facts> {
    let blocks: BTreeMap<&str, Node> = root.fields_of("capabilities")?.into_iter().collect();
    let block = |name: &Node| match blocks.get(name.text()?) {
        Some(block) => block_facts(block),
        None => Err(name.error(format!("the file has no capabilities called {}", name.value))),
    };
    let mut facts = Facts::default();
    for entry in profile.field("capabilities")?.elements()? {
        let names = if entry.value.is_array() { entry.elements()? } else { vec![entry] };
        let choices: Vec<Facts> = names.iter().map(block).collect::<Result<_>>()?;
        facts = facts.and(choices.into_iter().reduce(Facts::or).unwrap_or_default());
    }
    Ok(facts)
}

fn block_facts(block: &Node) -> Result<Facts> {
    // The members of these have the names of those of `VK_EXT_mesh_shader`.
    let is_read = |(structure, _): &(&str, Node)| !(structure.contains("MeshShader") && structure.ends_with("NV"));
    let mut facts = Facts::default();
    for (extension, _) in block.fields_of("extensions")? {
        facts.state(extension.into(), 1);
    }
    for (_, structure) in block.fields_of("features")?.into_iter().filter(is_read) {
        let members = structure.optional("features")?.unwrap_or(structure);
        for (feature, node) in members.fields()? {
            let is_on = node.value.as_bool().map(u64::from).or(node.value.as_u64().filter(|&number| number <= 1));
            facts.state(feature.into(), is_on.ok_or_else(|| node.error("expected true or false"))?);
        }
    }
    for (name, structure) in block.fields_of("properties")?.into_iter().filter(is_read) {
        let members = structure.optional("properties")?.unwrap_or(structure);
        for (member, node) in members.fields()?.into_iter().chain(members.fields_of("limits")?) {
            let member = match (name, member) {
                ("VkPhysicalDeviceSubgroupProperties", "supportedOperations") => "subgroupSupportedOperations",
                ("VkPhysicalDeviceSubgroupProperties", "supportedStages") => "subgroupSupportedStages",
                (_, "quadOperationsInAllStages") => "subgroupQuadOperationsInAllStages",
                _ => member,
            };
            state_property(&mut facts, member, &node)?;
        }
    }
    Ok(facts)
}

/// What no module can need is passed over.
fn state_property(facts: &mut Facts, name: &str, node: &Node) -> Result<()> {
    let is_limit = |name: &str| guaranteed_limit(name, 0).is_some();
    if is_limit(name) {
        facts.state(name.into(), node.number()?);
    } else if is_limit(&format!("{name}[0]")) {
        for (axis, extent) in node.elements()?.iter().enumerate() {
            facts.state(format!("{name}[{axis}]"), extent.number()?);
        }
    } else if name.starts_with("subgroupSupported") {
        let flags: Vec<&str> = node.elements()?.iter().map(Node::text).collect::<Result<_>>()?;
        single_bits(&flags).into_iter().for_each(|flag| facts.state(format!("{name}/{flag}"), 1));
    } else if let Some(is_on) = node.value.as_bool() {
        facts.state(name.into(), is_on.into());
    }
    Ok(())
}

/// `vulkaninfo` lists a flag that stands for several as soon as one of them is set, so such a flag counts only where no
/// single one of the graphics stages is listed.
fn single_bits(flags: &[&str]) -> Vec<String> {
    let graphics = GRAPHICS_STAGES.map(|stage| format!("VK_SHADER_STAGE_{stage}_BIT"));
    let mut bits: Vec<String> =
        flags.iter().flat_map(|&flag| [flag.into(), flag.replace("_BIT_NV", "_BIT_EXT")]).collect();
    if flags.contains(&"VK_SHADER_STAGE_ALL_GRAPHICS") && !graphics.iter().any(|stage| bits.contains(stage)) {
        bits.extend(graphics);
    }
    bits
}
