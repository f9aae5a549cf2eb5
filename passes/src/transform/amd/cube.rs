//! The face of a cube map that a direction points to, and the place on it, by Vulkan's table of faces.

use spv_opt_ir::grammar::{Glsl, Op};
use spv_opt_ir::{Builder, Inst, Type};

/// A direction, with each array by axis.
struct Direction {
    scalar: Type,
    components: [Inst; 3],
    magnitudes: [Inst; 3],
    is_negative: [Inst; 3],
    /// Of equal magnitudes the later axis wins.
    z_is_major: Inst,
    y_beats_x: Inst,
}

impl Direction {
    fn new(builder: &mut Builder, vector: Inst) -> Option<Direction> {
        let scalar = builder.scalar_type(builder.type_of(vector)?);
        let zero = builder.editor().constant(scalar, 0);
        let components = [0, 1, 2].map(|axis| builder.extract(vector, &[axis]));
        let magnitudes @ [x, y, z] = components.map(|component| builder.glsl(Glsl::FAbs, &[component]));
        let is_negative = components.map(|component| builder.compare(Op::FOrdLessThan, component, zero));
        let larger = builder.glsl(Glsl::FMax, &[x, y]);
        let z_is_major = builder.compare(Op::FOrdGreaterThanEqual, z, larger);
        let y_beats_x = builder.compare(Op::FOrdGreaterThanEqual, y, x);
        Some(Direction { scalar, components, magnitudes, is_negative, z_is_major, y_beats_x })
    }

    fn by_axis(&self, builder: &mut Builder, [x, y, z]: [Inst; 3]) -> Inst {
        let of_x_or_y = builder.select(self.y_beats_x, y, x);
        builder.select(self.z_is_major, z, of_x_or_y)
    }

    /// Each axis has a value for its positive face, and one for its negative face.
    fn by_face(&self, builder: &mut Builder, values: [[Inst; 2]; 3]) -> Inst {
        let by_sign = [0, 1, 2].map(|axis| match values[axis] {
            [positive, negative] if positive == negative => positive,
            [positive, negative] => builder.select(self.is_negative[axis], negative, positive),
        });
        self.by_axis(builder, by_sign)
    }
}

pub(super) fn face_index(builder: &mut Builder, vector: Inst) -> Option<Inst> {
    let direction = Direction::new(builder, vector)?;
    let mut number = |face: f64| builder.editor().float_constant(direction.scalar, face);
    let faces = [[number(0.0)?, number(1.0)?], [number(2.0)?, number(3.0)?], [number(4.0)?, number(5.0)?]];
    Some(direction.by_face(builder, faces))
}

pub(super) fn face_coordinate(builder: &mut Builder, ty: Type, vector: Inst) -> Option<Inst> {
    let direction = Direction::new(builder, vector)?;
    let [x, _, z] = direction.components;
    let [minus_x, minus_y, minus_z] = direction.components.map(|component| builder.unary(Op::FNegate, component));
    let s = direction.by_face(builder, [[minus_z, z], [x, x], [x, minus_x]]);
    let t = direction.by_face(builder, [[minus_y, minus_y], [z, minus_z], [minus_y, minus_y]]);
    let major = direction.by_axis(builder, direction.magnitudes);
    let side = builder.binary(Op::FAdd, major, major);
    let place = builder.construct(ty, [s, t]);
    let sides = builder.construct(ty, [side, side]);
    let from_centre = builder.binary(Op::FDiv, place, sides);
    let centre = builder.editor().float_constant(ty, 0.5)?;
    Some(builder.binary(Op::FAdd, from_centre, centre))
}
