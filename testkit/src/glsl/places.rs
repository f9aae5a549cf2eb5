//! Shaders of integers with few places in memory, so that a value which is read is soon overwritten there.

use super::{Production, Vocabulary};
use crate::random::Rng;

const DECLARATIONS: &str = "
layout(local_size_x = 1) in;
struct Parts { uint scalar; uvec2 vector; uint array[4]; };
layout(binding = 0, std430) buffer Data { uint hash, scalar, trips; uvec4 vector; uint array[4], grid[4][4]; uvec2 address; } data;
layout(binding = 1, r32ui) uniform uimage2D image;
uint global = 1u, globals[4] = uint[](1u, 2u, 3u, 4u);
Parts parts = Parts(1u, uvec2(2u), uint[](3u, 4u, 5u, 6u));
uint mixed(uint x, uint y) { for (uint k = 0u; k < (y & 3u); k++) x = x * 3u + (x >> 2u) + y * (x ^ 5u); return x * x + y; }
uint peek(uint x) { for (uint k = 0u; k < (x & 1u); k++) x = x * 7u + (x >> 1u); return x * data.scalar + globals[x & 3u]; }
void update(inout uint x, uint y) { x = x * 5u + y; if (y > 2u) global ^= x; x += data.array[y & 3u] * data.array[x & 3u]; }
";

const ADDRESSES: &str = "
#extension GL_EXT_buffer_reference : require
#extension GL_EXT_buffer_reference_uvec2 : require
layout(buffer_reference) buffer Node;
layout(buffer_reference, std430) buffer Node { uint scalar; uvec4 vector; uint array[4]; Node next; };
layout(binding = 2) uniform usampler2D layers[4];
";

/// The order of the declarations decides that of the phis.
const LOCALS: [&str; 3] = [
    "uint b = data.scalar, c = 2u;",
    "uint i1 = 0u, i2 = 0u, j = a & 3u;",
    "uint locals[4] = uint[](4u, 3u, 2u, 1u); uvec4 lanes = uvec4(a, 1u, 2u, 3u), start = data.vector * 3u; Parts copy = parts;",
];

#[rustfmt::skip]
const GRAMMAR: &[Production] = &[
    ("variable", &["a", "b", "c"]),
    ("lane", &["x", "y", "z", "w"]),
    ("item", &["`memory`", "data.array[`index`]", "`texel`"]),
    ("cursor", &["global", "data.scalar", "parts.scalar", "locals[j]"]),
    ("atom", &["`memory`", "`memory`", "`memory`", "`variable`", "`variable`", "`variable`", "#", "3u", "`computed`"]),
    ("computed", &["mixed(`variable` + `memory`, 2u)", "mixed(# ^ 1u, 3u)", "peek(`variable`)", "`texel`", "`call`", "`atomic`"]),
    ("result", &["`value`", "a * 3u + b * 5u + c"]),
    ("value", &["`atom`", "`atom`", "`atom` + `atom`", "`atom` * 3u ^ `atom`", "(`test` ? `atom` : `atom`)"]),
    ("test", &["`atom` < `atom`", "(`atom` & 1u) == 0u"]),
    ("read", &["`variable` = `memory`", "`variable` = `value`", "`variable` += `value`", "`variable` += `item`", "j = `atom` & 3u"]),
    ("write", &["`memory` = `value`", "`memory` += `value`", "`whole`", "`cursor`++", "data.hash = data.hash * 31u + `atom`"]),
    ("rare", &["update(`memory`, `atom`)", "imageStore(image, ivec2(0), uvec4(`atom`))", "`atomic`"]),
    ("atomic", &["atomicAdd(data.scalar, 3u)", "imageAtomicAdd(image, ivec2(`variable` & 1u, 0), 1u)"]),
    ("simple", &["`read`;", "`read`;", "`read`;", "`write`;", "`write`;", "`write`;", "`rare`;"]),
];

const INDICES: &[&str] =
    &["#", "#", "j", "1", "`variable` & 3u", "(# + `variable`) & 3u", "3u - #", "`cursor` & 3u", "lanes.`lane` & 3u"];
const TEXEL: &str = "imageLoad(image, ivec2(`variable` & 1u, 0)).x";
const CHOSEN_TEXEL: &str = "texelFetch(layers[`index`], ivec2(0), 0).x";

const MEMORY: &str = "data.scalar data.vector.`lane` data.array[`index`] data.array[`index`] data.grid[`index`][`index`] global \
    globals[`index`] locals[`index`] lanes[`index`] parts.scalar parts.array[`index`] copy.array[`index`] copy.vector.x";
const ADDRESSED_MEMORY: &str =
    "Node(data.address).scalar node.scalar node.array[`index`] node.vector.`lane` node.next.scalar";

const WHOLE: &[&str] = &[
    "data.vector = data.vector.yzwx",
    "lanes = data.vector",
    "lanes.`lane` = `variable`, data.vector += lanes",
    "data.vector += start",
    "lanes = start, lanes.`lane` = `variable`, data.vector ^= lanes",
    "locals = globals",
    "globals = locals",
    "locals = data.array",
    "locals = uint[](5u, 6u, 7u, 8u)",
    "locals = uint[](a, b, locals[0], locals[1])",
    "copy = parts",
    "parts = Parts(a, copy.vector.yx, locals)",
];
const ADDRESSED_WHOLE: &[&str] = &["node = node.next", "node.next = Node(data.address)", "atomicAdd(node.scalar, 1u)"];

/// One in three has buffer references and an array of textures, which fewer translators take. Of the others, some have a
/// `restrict` buffer.
pub(super) fn vocabulary(rng: &mut Rng) -> Vocabulary {
    let has_addresses = rng.one_in(3);
    let if_addressed = |text| if has_addresses { text } else { "" };
    let places: Vec<&str> = [MEMORY, if_addressed(ADDRESSED_MEMORY), if_addressed(ADDRESSED_MEMORY)]
        .iter()
        .flat_map(|places| places.split_whitespace())
        .collect();
    let copies = [WHOLE, if has_addresses { ADDRESSED_WHOLE } else { &[] }].concat();
    let mut locals = LOCALS;
    locals.rotate_left(rng.below(LOCALS.len()));

    let mut declarations = format!("{}{DECLARATIONS}", if_addressed(ADDRESSES));
    if !has_addresses && rng.one_in(3) {
        declarations = declarations.replace("buffer Data", "restrict buffer Data");
    }
    let locals = locals.join("\n") + if_addressed("\nNode node = Node(data.address);");
    let mut vocabulary = Vocabulary::new(declarations, locals, GRAMMAR);
    vocabulary.sample(rng, ("memory", &places), 1..=3);
    vocabulary.sample(rng, ("index", INDICES), 2..=4);
    vocabulary.sample(rng, ("texel", &[TEXEL, if has_addresses { CHOSEN_TEXEL } else { TEXEL }]), 2..=2);
    vocabulary.sample(rng, ("whole", &copies), 3..=3);
    vocabulary
}
