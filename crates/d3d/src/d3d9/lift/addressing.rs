//! The texture addressing instructions of ps_1_x. The destination's number names the stage, and
//! with it the sampler, the bump matrix and, before ps_1_4, the coordinates.

use shaderd_guest::{Dimension, Failure};
use shaderd_ir::{Builder, Op, Value};

use super::math::{divide_or_one, dot, multiply, multiply_add, with};
use super::texture::Level;
use super::{Lifted, Lifter, Vector, XY, XYZ, XYZW};
use crate::d3d9::decode::{Name, Opcode, Operands, Source};

/// One row of a matrix product, which a `texm` instruction computes.
#[derive(Clone, Copy)]
pub(super) struct Row {
    product: Value,
    /// The w of the stage's coordinates, in which `texm3x3vspec` finds the eye.
    eye: Value,
}

/// The eye's direction, mirrored about a normal of any length.
fn reflect(b: &mut Builder, normal: &[Value], eye: &[Value]) -> Vector {
    let along = [dot(b, normal, eye), dot(b, normal, normal)];
    let ratio = b.op(Op::FDiv, &along);
    let scale = with(b, Op::FMul, ratio, 2.0);
    [0, 1, 2, 2].map(|axis| {
        let away = b.op(Op::FNeg, &[eye[axis]]);
        multiply_add(b, normal[axis], scale, away)
    })
}

impl Lifter<'_, '_> {
    pub fn address_texture(&mut self, opcode: Opcode, o: &Operands) -> Lifted<Vector> {
        let (stage, [source, second, ..]) = (o.destination.name.number, &o.sources);
        let (has_stages, zero) = (self.version.has_texture_stages(), self.b.float(0.0));
        let position = match opcode {
            Opcode::Texcrd if has_stages => {
                let [u, v, w, _] = self.coordinates(stage)?.map(|x| self.b.op(Op::Saturate, &[x]));
                return Ok([u, v, w, self.b.float(1.0)]);
            }
            Opcode::Texcrd => return self.read(source, o.destination.mask),
            Opcode::Texdp3 => return Ok([self.matrix_row(stage, source)?.product; 4]),
            Opcode::Bem => {
                let ([u, v, ..], offset) = (self.read(source, XY)?, self.read(second, XY)?);
                return Ok(self.perturb(stage, [u, v, Value::ABSENT, Value::ABSENT], offset));
            }
            Opcode::Texbem | Opcode::Texbeml => return self.bump_map(opcode, stage, source),
            Opcode::Texld if has_stages => self.projected_coordinates(stage)?,
            Opcode::Texreg2ar => {
                let [red, _, _, alpha] = self.read(source, XYZW)?;
                [alpha, red, zero, zero]
            }
            Opcode::Texreg2gb => {
                let [_, green, blue, _] = self.read(source, XYZW)?;
                [green, blue, zero, zero]
            }
            Opcode::Texdp3tex => [self.matrix_row(stage, source)?.product, zero, zero, zero],
            _ => self.read(source, XYZ)?,
        };
        self.sample_stage(stage, position)
    }

    fn sample_stage(&mut self, stage: u32, position: Vector) -> Lifted<Vector> {
        let texture = self.texture(stage)?;
        Ok(self.sample(texture, position, Level::Implicit))
    }

    /// A stage's coordinates, divided by w if its `D3DTTFF_PROJECTED` is set.
    fn projected_coordinates(&mut self, stage: u32) -> Lifted<Vector> {
        let position = self.coordinates(stage)?;
        if self.texture(stage)?.dimension == Dimension::Cube {
            return Ok(position);
        }
        let (is_projected, one) = (self.stage_state(stage).is_projected, self.b.float(1.0));
        let divisor = self.b.select(is_projected, position[3], one);
        Ok(self.project(position, divisor))
    }

    fn bump_map(&mut self, opcode: Opcode, stage: u32, source: &Source) -> Lifted<Vector> {
        let (position, bump) = (self.projected_coordinates(stage)?, self.read(source, XYZ)?);
        let position = self.perturb(stage, position, bump);
        let texel = self.sample_stage(stage, position)?;
        if opcode == Opcode::Texbem {
            return Ok(texel);
        }
        let [scale, offset] = self.stage_state(stage).luminance;
        let luminance = multiply_add(&mut self.b, bump[2], scale, offset);
        Ok(texel.map(|channel| multiply(&mut self.b, channel, luminance)))
    }

    fn perturb(&mut self, stage: u32, mut position: Vector, [du, dv, ..]: Vector) -> Vector {
        let matrix = self.stage_state(stage).bump_matrix;
        for axis in 0..2 {
            let moved = multiply_add(&mut self.b, matrix[axis], du, position[axis]);
            position[axis] = multiply_add(&mut self.b, matrix[2 + axis], dv, moved);
        }
        position
    }

    fn matrix_row(&mut self, stage: u32, source: &Source) -> Lifted<Row> {
        let (row, vector) = (self.coordinates(stage)?, self.read(source, XYZ)?);
        Ok(Row { product: dot(&mut self.b, &row[..3], &vector), eye: row[3] })
    }

    /// Each `texm` instruction adds a row, and the last of a group uses them all.
    pub fn texture_matrix(&mut self, opcode: Opcode, o: &Operands) -> Lifted<Option<Vector>> {
        use Opcode::*;
        let stage = o.destination.name.number;
        let row = self.matrix_row(stage, &o.sources[0])?;
        self.rows.push(row);
        if matches!(opcode, Texm3x2pad | Texm3x3pad) {
            return Ok(None);
        }
        let [zero, one] = [0.0, 1.0].map(|constant| self.b.float(constant));
        let position = match (opcode, &std::mem::take(&mut self.rows)[..]) {
            (Texm3x2tex, [u, v]) => [u.product, v.product, zero, zero],
            (Texm3x2depth, [z, w]) => return self.set_depth(z.product, w.product).map(|()| None),
            (Texm3x3, [u, v, w]) => return Ok(Some([u.product, v.product, w.product, one])),
            (Texm3x3tex, [u, v, w]) => [u.product, v.product, w.product, zero],
            (Texm3x3spec | Texm3x3vspec, [u, v, w]) => {
                let eye = match opcode {
                    Texm3x3spec => self.read(&o.sources[1], XYZ)?,
                    _ => [u.eye, v.eye, w.eye, zero],
                };
                reflect(&mut self.b, &[u.product, v.product, w.product], &eye)
            }
            _ => return Err(Failure::malformed("the wrong number of pad instructions precede it")),
        };
        self.sample_stage(stage, position).map(Some)
    }

    /// `texdepth`, whose operand is encoded as a destination.
    pub fn depth_from_register(&mut self, o: &Operands) -> Lifted {
        let [z, w, ..] = self.read(&Source::plain(o.destination.name), XY)?;
        self.set_depth(z, w)
    }

    fn set_depth(&mut self, z: Value, w: Value) -> Lifted {
        let depth = divide_or_one(&mut self.b, z, w);
        self.set(Name::DEPTH, 1, [depth; 4])
    }
}
