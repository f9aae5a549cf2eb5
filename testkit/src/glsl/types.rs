//! Shaders of many types and operations. Nothing in them is undefined, and floats stay finite.

use super::{Production, Vocabulary};
use crate::random::Rng;

const DECLARATIONS: &str = "
layout(local_size_x = 1) in;
layout(constant_id = 0) const uint COUNT = 2u;
layout(constant_id = 1) const bool FLAG = true;
struct Pair { uint key; vec4 color; };
struct Nest { Pair pair; int number; uint[3] list; };
layout(binding = 0, std430) buffer Data {
    uint hash, scalar, trips; int number; uvec4 vector; ivec4 numbers; vec4 color; mat2 matrix; float real; uint array[4];
} data;
layout(binding = 1, std140) uniform Settings { uvec4 vector, table[3]; int number; } settings;
uint global = 1u;
Pair current = Pair(2u, vec4(0.5));
void split(Pair pair, out uint key, inout vec4 color) { key = pair.key + 1u; if (key > 4u) return; color = pair.color.wzyx; }
Pair first(Pair left, Pair right) { if (left.key < right.key) return left; global++; return right; }
uint[3] rotated(uint[3] list, uint by) { for (uint k = 0u; k < (by & 3u); k++) list = uint[](list[1], list[2], list[0]); return list; }
int search(ivec4 numbers, int wanted) { for (int k = 0; k < 4; k++) if (numbers[k] > wanted) return k; return -1; }
void record(uint word) { data.hash = data.hash * 31u + word; }
";

const LOCALS: &str = "uint b = data.scalar, i1 = 0u, i2 = 0u;
int m = data.number, n = -3;
float x = float(a & 7u), y = 1.5;
bool p = b > a, q = false;
uvec4 u = data.vector;
ivec4 s = ivec4(m, -1, 0, 1);
vec4 v = vec4(x, 1.0, 2.0, 0.0);
bvec4 mask = lessThan(u, uvec4(b));
mat2 matrix = mat2(x, 0.0, 1.0, 2.0);
uint[3] list = uint[](a, 1u, b);
Pair pair = Pair(a, v);
Nest nest = Nest(current, m, list);";

#[rustfmt::skip]
const GRAMMAR: &[Production] = &[
    ("variable", &["a", "b"]),
    ("lane", &["x", "y", "z", "w"]),
    ("swizzle", &["yzwx", "wzyx", "xxzz", "xyzw"]),
    ("index", &["#", "1", "`variable` & 3u"]),
    ("element", &["# % 3u", "0", "2", "`variable` % 3u"]),
    ("atom", &["`uint`"]),
    ("value", &["`uint`"]),
    ("result", &["`uint`"]),
    ("test", &["`bool`"]),
    ("read", &["`assignment`"]),
    ("simple", &["`assignment`;", "`assignment`;", "`output`;"]),
];

/// Each shader has some of the alternatives of these.
#[rustfmt::skip]
const SAMPLED: &[Production] = &[
    ("assignment", &[
        "`uint place` = `uint`", "`uint place` += `uint`", "`int place` = `int`", "`int place`--",
        "`float place` = `float`", "`bool place` = `bool`", "`uvec4 place` = `uvec4`", "`uvec4 place`.zx ^= `uvec4`.yw",
        "`ivec4 place` = `ivec4`", "`vec4 place` = `vec4`", "`vec4 place`.yzw = `vec4`.xyz", "`bvec4 place` = `bvec4`",
        "`mat2 place` = `mat2`", "`List place` = `List`", "`Pair place` = `Pair`", "`Nest place` = `Nest`",
        "split(`Pair`, `uint place`, `vec4 place`)",
    ]),
    ("output", &[
        "record(`uint`)", "record(uint(`bool`))", "data.number += `int`", "data.real = `float`", "data.vector += `uvec4`",
        "data.numbers ^= `ivec4`", "data.color = `vec4`", "data.matrix = `mat2`", "data.vector += uvec4(`bvec4`)",
        "record(`List`[`element`])", "record(`Nest`.pair.key)", "data.color = `Pair`.color",
    ]),
    ("uint place", &[
        "a", "b", "global", "data.scalar", "data.array[`index`]", "u.`lane`", "u[`index`]", "list[`element`]", "pair.key",
        "nest.list[`element`]", "current.key",
    ]),
    ("uint leaf", &["0u", "1u", "8u", "0xffffffffu", "#", "COUNT", "settings.table[`element`].`lane`", "`call`"]),
    ("uint operation", &[
        "(`uint` + `uint`)", "(`uint` - `uint`)", "(`uint` * `uint`)", "(`uint` / (`uint` | 1u))", "(`uint` % 8u)",
        "(`uint` / 4u)", "(`uint` & `uint`)", "(`uint` | `uint`)", "(`uint` ^ `uint`)", "(~`uint`)", "(0u - `uint`)",
        "(`uint` << (`uint` & 31u))", "(`uint` >> 3)", "min(`uint`, `uint`)", "clamp(`uint`, 1u, 9u)", "uint(`int`)",
        "uint(`bool`)", "(`bool` ? `uint` : `uint`)", "`uvec4`.`lane`", "`uvec4`[`index`]", "`List`[`element`]",
        "`Pair`.key", "bitfieldExtract(`uint`, 2, 5)", "bitfieldInsert(`uint`, `uint`, 4, 8)", "bitfieldReverse(`uint`)",
    ]),
    ("int place", &["m", "n", "data.number", "s.`lane`", "s[`index`]", "nest.number", "data.numbers.`lane`"]),
    ("int leaf", &["0", "1", "(-1)", "5", "0x7fffffff", "int(#)", "settings.number"]),
    ("int operation", &[
        "(`int` + `int`)", "(`int` - `int`)", "(`int` * `int`)", "(`int` / 4)", "((`int` & 255) % 7)", "(-`int`)",
        "(`int` & `int`)", "(~`int`)", "(`int` >> (`uint` & 31u))", "(`int` << 2)", "abs(`int` >> 1)", "sign(`int`)",
        "max(`int`, `int`)", "clamp(`int`, -4, 4)", "int(`uint`)", "int(`bool`)", "(`bool` ? `int` : `int`)",
        "`ivec4`.`lane`", "`Nest`.number", "search(`ivec4`, `int`)", "bitfieldExtract(`int`, 1, 4)", "bitCount(`uint`)",
        "findMSB(`int`)",
    ]),
    ("float place", &["x", "y", "v.`lane`", "v[`index`]", "matrix[`variable` & 1u].y", "pair.color.`lane`"]),
    ("float leaf", &["0.0", "1.0", "(-1.0)", "2.0", "0.5", "float(#)"]),
    ("float operation", &[
        "(`float` + `float`)", "(`float` - `float`)", "(`float` * 0.5)", "(`float` / 2.0)", "(-`float`)", "abs(`float`)",
        "(`float` * float(`bool`))", "min(`float`, `float`)", "clamp(`float`, 0.0, 1.0)", "floor(`float`)",
        "mix(`float`, `float`, 0.5)", "step(`float`, `float`)", "float(`uint` & 7u)", "float(`int` >> 28)",
        "(`bool` ? `float` : `float`)", "`vec4`.`lane`", "dot(`vec4`, vec4(0.0, 1.0, 0.0, 0.5))", "`mat2`[1].x",
    ]),
    ("bool place", &["p", "q", "mask.`lane`"]),
    ("bool leaf", &["true", "false", "FLAG", "(# == 0u)", "(data.trips > 1u)"]),
    ("bool operation", &[
        "(`uint` < `uint`)", "(`uint` == `uint`)", "(`int` >= `int`)", "(`int` != `int`)", "(`float` < `float`)",
        "(`float` == `float`)", "(!`bool`)", "(`bool` && `bool`)", "(`bool` || `bool`)", "(`bool` ^^ `bool`)",
        "(`bool` == `bool`)", "(`bool` ? `bool` : `bool`)", "bool(`uint` & 1u)", "any(`bvec4`)", "all(`bvec4`)",
        "(`uvec4` == `uvec4`)", "`bvec4`.`lane`",
    ]),
    ("uvec4 place", &["u", "data.vector"]),
    ("uvec4 leaf", &["uvec4(0u)", "uvec4(1u, 2u, 4u, 8u)", "settings.vector", "settings.table[`element`]"]),
    ("uvec4 operation", &[
        "(`uvec4` + `uvec4`)", "(`uvec4` * `uint`)", "(`uvec4` & `uvec4`)", "(`uvec4` >> 2u)", "(`uvec4` / 2u)",
        "uvec4(`uint`)", "uvec4(`uint`, `uint`, `uvec4`.zw)", "uvec4(`ivec4`)", "uvec4(`bvec4`)", "`uvec4`.`swizzle`",
        "max(`uvec4`, `uvec4`)", "mix(`uvec4`, `uvec4`, `bvec4`)", "(`bool` ? `uvec4` : `uvec4`)",
    ]),
    ("ivec4 place", &["s", "data.numbers"]),
    ("ivec4 leaf", &["ivec4(0)", "ivec4(-1)", "ivec4(1, -2, 3, 0)"]),
    ("ivec4 operation", &[
        "(`ivec4` - `ivec4`)", "(`ivec4` * `ivec4`)", "(-`ivec4`)", "(`ivec4` >> 1)", "ivec4(`int`, `ivec4`.xyz)",
        "ivec4(`uvec4`)", "`ivec4`.`swizzle`", "clamp(`ivec4`, -8, 8)", "mix(`ivec4`, `ivec4`, `bvec4`)",
    ]),
    ("vec4 place", &["v", "pair.color", "current.color", "nest.pair.color"]),
    ("vec4 leaf", &["vec4(0.0)", "vec4(1.0)", "vec4(0.5, -1.0, 2.0, 0.0)"]),
    ("vec4 operation", &[
        "(`vec4` + `vec4`)", "(`vec4` * float(`bool`))", "(`vec4` * 0.5)", "(-`vec4`)", "vec4(`float`)", "vec4(`bvec4`)",
        "vec4(`float`, `float`, `float`, `float`)", "vec4(`uvec4` & 3u)", "vec4(`mat2` * vec2(1.0, 0.5), `vec4`.xy)",
        "`vec4`.`swizzle`", "max(`vec4`, `float`)", "mix(`vec4`, `vec4`, `bvec4`)", "(`bool` ? `vec4` : `vec4`)",
        "`Pair`.color",
    ]),
    ("bvec4 place", &["mask"]),
    ("bvec4 leaf", &["bvec4(true)", "bvec4(false)", "bvec4(true, false, false, true)"]),
    ("bvec4 operation", &[
        "lessThan(`uvec4`, `uvec4`)", "equal(`ivec4`, `ivec4`)", "greaterThan(`vec4`, `vec4`)", "not(`bvec4`)",
        "notEqual(`bvec4`, `bvec4`)", "bvec4(`bool`)", "bvec4(`bool`, `bvec4`.yzw)", "`bvec4`.`swizzle`",
        "mix(`bvec4`, `bvec4`, `bvec4`)", "(`bool` ? `bvec4` : `bvec4`)",
    ]),
    ("mat2 place", &["matrix"]),
    ("mat2 leaf", &["mat2(1.0)", "mat2(0.0, 1.0, 0.5, 0.0)"]),
    ("mat2 operation", &[
        "(`mat2` + `mat2`)", "(`mat2` * mat2(0.0, 1.0, 0.5, 0.0))", "(`mat2` * 0.5)", "transpose(`mat2`)", "mat2(`vec4`)",
        "mat2(`float`)", "(`bool` ? `mat2` : `mat2`)",
    ]),
    ("List place", &["list", "nest.list"]),
    ("List leaf", &["uint[](0u, 0u, 0u)", "uint[](3u, 1u, 2u)"]),
    ("List operation", &["uint[](`uint`, `uint`, `uint`)", "rotated(`List`, `uint`)", "`Nest`.list"]),
    ("Pair place", &["pair", "current", "nest.pair"]),
    ("Pair leaf", &["Pair(0u, vec4(0.0))", "Pair(7u, vec4(1.0))"]),
    ("Pair operation", &["Pair(`uint`, `vec4`)", "first(`Pair`, `Pair`)", "(`bool` ? `Pair` : `Pair`)", "`Nest`.pair"]),
    ("Nest place", &["nest"]),
    ("Nest leaf", &["Nest(Pair(1u, vec4(2.0)), -1, uint[](1u, 2u, 3u))"]),
    ("Nest operation", &["Nest(`Pair`, `int`, `List`)", "(`bool` ? `Nest` : `Nest`)"]),
];

pub(super) fn vocabulary(rng: &mut Rng) -> Vocabulary {
    let mut vocabulary = Vocabulary::new(DECLARATIONS.into(), LOCALS.into(), GRAMMAR);
    for &production in SAMPLED {
        vocabulary.sample(rng, production, 2..=6);
    }
    vocabulary
}
