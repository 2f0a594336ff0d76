//! The fixed function that Vulkan lacks. Whether a feature is on is a fact, so that it costs nothing
//! while it is off. Its modes and values are rows of a uniform buffer, so that they make no variant.

use std::f32::consts::LOG2_E;

use shaderd_guest::{Comparison, Setting};
use shaderd_ir::arithmetic::{reciprocal, satisfies};
use shaderd_ir::{BuiltIn, Op, Port, Value};

use super::constants::Buffer;
use super::math::{dot, mix, with};
use super::{Lifter, Vector};
use crate::d3d9::decode::Usage;
use crate::d3d9::link::home;

/// A vertex stage's rows: the clip planes, then this one with the point size, its least and its most.
const POINT_ROW: u32 = CLIP_PLANES;
const CLIP_PLANES: u32 = 6;

/// A pixel stage's rows. The reference, and the highest step of the target's alpha.
const ALPHA_ROW: u32 = 0;
/// Red, green, blue and the `D3DFOGMODE`.
const FOG_COLOR_ROW: u32 = 1;
/// Start, end, density and whether the distance is w.
const FOG_RANGE_ROW: u32 = 2;
/// Two for each texture stage.
const FIRST_STAGE_ROW: u32 = 3;

const FOG_EXP: u32 = 1;
const FOG_EXP2: u32 = 2;
const FOG_LINEAR: u32 = 3;

pub(super) struct StageState {
    /// `D3DTSS_BUMPENVMAT00`, `01`, `10` and `11`.
    pub bump_matrix: Vector,
    /// The scale and the offset.
    pub luminance: [Value; 2],
    pub is_projected: Value,
}

impl Lifter<'_, '_> {
    pub fn is_set(&mut self, setting: Setting) -> bool {
        self.recorder.ask_word(setting) == Some(1)
    }

    fn state(&mut self, row: u32) -> Vector {
        self.row(Buffer::FixedFunction, row)
    }

    pub fn stage_state(&mut self, stage: u32) -> StageState {
        let [scale, offset, projected, _] = self.state(FIRST_STAGE_ROW + 2 * stage + 1);
        StageState {
            bump_matrix: self.state(FIRST_STAGE_ROW + 2 * stage),
            luminance: [scale, offset],
            is_projected: self.b.op_word(Op::INe, projected, 0),
        }
    }

    /// A plane of zeros clips nothing, so one variant serves every set of enabled planes.
    pub fn store_clip_distances(&mut self, position: Vector) {
        if !self.is_set(Setting::ClipPlanes) {
            return;
        }
        let port =
            Port { array_length: Some(CLIP_PLANES), ..Port::built_in(BuiltIn::ClipDistance, true) };
        for index in 0..CLIP_PLANES {
            let plane = self.state(index);
            let distance = dot(&mut self.b, &plane, &position);
            self.store(port.clone(), index, &[distance]);
        }
    }

    pub fn store_point_size(&mut self, written: Option<Value>) {
        if written.is_none() && !self.is_set(Setting::FixedPointSize) {
            return;
        }
        let [fixed, least, most, _] = self.state(POINT_ROW);
        let size = self.b.op(Op::FMax, &[written.unwrap_or(fixed), least]);
        let size = self.b.op(Op::FMin, &[size, most]);
        self.store(Port::built_in(BuiltIn::PointSize, true), 0, &[size]);
    }

    /// Both sides are rounded as the target would round them, or equality would hardly ever hold.
    pub fn test_alpha(&mut self, alpha: Value) {
        let comparison = self.recorder.ask_word(Setting::AlphaTest).and_then(Comparison::from_repr);
        let Some(comparison) = comparison.filter(|&it| it != Comparison::Always) else { return };
        let [reference, steps, ..] = self.state(ALPHA_ROW);
        let is_exact = with(&mut self.b, Op::FEq, steps, 0.0);
        let [alpha, reference] = [alpha, reference].map(|exact| {
            let clamped = self.b.op(Op::Saturate, &[exact]);
            let scaled = self.b.op(Op::FMul, &[clamped, steps]);
            let rounded = self.b.op(Op::RoundEven, &[scaled]);
            self.b.select(is_exact, exact, rounded)
        });
        let passes = satisfies(&mut self.b, comparison, [alpha, reference]);
        let fails = self.b.op(Op::BoolNot, &[passes]);
        self.b.discard_if(fails);
    }

    /// A ps_3_0 shader computes its own fog.
    pub fn apply_fog(&mut self, mut color: Vector) -> Vector {
        if self.version.major == 3 || !self.is_set(Setting::Fog) {
            return color;
        }
        let fog = self.state(FOG_COLOR_ROW);
        let visibility = self.visibility(fog[3]);
        for channel in 0..3 {
            color[channel] = mix(&mut self.b, visibility, color[channel], fog[channel]);
        }
        color
    }

    /// 1 where there is no fog. Without a table `mode`, it is what the vertex shader wrote.
    fn visibility(&mut self, mode: Value) -> Value {
        let semantic = Usage::Fog.at(0);
        let [from_vertex, ..] = self.varying(semantic, home(semantic), false);
        let [start, end, density, uses_w] = self.state(FOG_RANGE_ROW);
        let [_, _, z, inverse_w] = self.window_position();
        let b = &mut self.b;
        let (uses_w, w) = (b.op_word(Op::INe, uses_w, 0), reciprocal(b, inverse_w));
        let distance = b.select(uses_w, w, z);

        let spans = [distance, start].map(|from| b.op(Op::FSub, &[end, from]));
        let linear = b.op(Op::FDiv, &spans);
        let depth = b.op(Op::FMul, &[distance, density]);
        let square = b.op(Op::FMul, &[depth, depth]);
        let [exp, exp2] = [depth, square].map(|thickness| {
            let exponent = with(b, Op::FMul, thickness, -LOG2_E);
            b.op(Op::Exp2, &[exponent])
        });
        let tables = [(FOG_EXP, exp), (FOG_EXP2, exp2), (FOG_LINEAR, linear)];
        let chosen = tables.into_iter().fold(from_vertex, |others, (number, factor)| {
            let is_chosen = b.op_word(Op::IEq, mode, number);
            b.select(is_chosen, factor, others)
        });
        b.op(Op::Saturate, &[chosen])
    }
}
