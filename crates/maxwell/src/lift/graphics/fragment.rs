//! A fragment stage's outputs, and the fixed function around it.

use shaderd_guest::{Comparison, Failure, Question, RuntimeValue, Scalar, Setting, Stage};
use shaderd_ir::arithmetic::satisfies;
use shaderd_ir::{BuiltIn, Interpolation, Op, Port, PortKind, Sampling, Type, Value, Variable};

use crate::decode::{Instruction, Predicate, Register};
use crate::lift::{Lifted, Lifter};

const TARGETS: u32 = 8;

pub(super) fn kill(l: &mut Lifter, i: Instruction) -> Lifted {
    l.only_in_stages(&[Stage::Fragment])?;
    let condition = l.test_flags(i.bits(0, 5));
    l.when(condition, |l| {
        let (killed, yes) = (l.killed(), l.b.bool(true));
        l.b.write(killed, yes);
        l.b.op(Op::Discard, &[]);
        Ok(())
    })
}

/// `PIXLD`.
pub(super) fn load_pixel_state(l: &mut Lifter, i: Instruction) -> Lifted {
    const MODES: [&str; 6] =
        ["COUNT", "COVMASK", "COVERED", "OFFSET", "CENTROID_OFFSET", "MY_INDEX"];
    l.only_in_stages(&[Stage::Fragment])?;
    if i.bits(45, 3) != Predicate::TRUE.index.into() {
        return Err(Failure::unsupported("a predicate result"));
    }
    let value = match MODES.get(i.bits(31, 3) as usize).copied() {
        Some("COUNT") => l.private_word(RuntimeValue::SampleCount),
        Some("COVMASK") => l.built_in_part(BuiltIn::SampleMask, 0),
        Some("MY_INDEX") => l.built_in(BuiltIn::SampleId),
        Some(mode) => return Err(Failure::unsupported(format!("the mode .{mode}"))),
        None => return Err(Failure::malformed("an unknown mode")),
    };
    l.write(i.destination(), value);
    Ok(())
}

impl Lifter<'_, '_> {
    fn killed(&mut self) -> Variable {
        *self.graphics.killed.get_or_insert_with(|| self.b.variable(Type::Bool))
    }

    /// All ones if the invocation runs only for its neighbours' derivatives.
    pub(super) fn is_helper(&mut self) -> Value {
        let killed = self.killed();
        let causes = [self.built_in(BuiltIn::HelperInvocation), self.b.read(killed)];
        let is_helper = self.b.op(Op::BoolOr, &causes);
        self.b.mask(is_helper)
    }

    /// Each target that is written takes four registers. The sample mask and the depth follow.
    pub(super) fn export_fragment(&mut self) {
        let header = self.graphics.header;
        let mut next = Register(0);
        for target in (0..TARGETS).filter(|&target| header.target_mask(target) != 0) {
            let color =
                [0, 1, 2, 3].map(|component| match header.target_mask(target) >> component & 1 {
                    0 => self.b.word(0),
                    _ => self.read(next.plus(component)),
                });
            self.export_color(target, color);
            next = next.plus(4);
        }
        let others = [
            (header.writes_sample_mask(), BuiltIn::SampleMask, next),
            (header.writes_depth(), BuiltIn::FragDepth, next.plus(1)),
        ];
        for (_, built_in, register) in others.into_iter().filter(|&(is_written, ..)| is_written) {
            let (port, value) = (self.port(Port::built_in(built_in, true)), self.read(register));
            self.write_port(port, 0, &[value]);
        }
    }

    fn export_color(&mut self, target: u32, color: [Value; 4]) {
        let header = self.graphics.header;
        let is_dual = target > 0
            && header.target_mask(0) != 0
            && header.target_mask(1) != 0
            && self.is_set(Setting::DualSourceBlend);
        let (kind, scalar) = match (is_dual, target) {
            (true, 1) => (PortKind::SecondColor, Scalar::Float),
            // Blending from two sources leaves room for one target.
            (true, _) => return,
            _ => (
                PortKind::Color { location: target },
                self.ask_scalar(Question::TargetType(target)),
            ),
        };
        if target == 0 && scalar == Scalar::Float && header.target_mask(0) >> 3 != 0 {
            self.test_alpha(color[3]);
        }
        let port =
            self.port(Port { kind, is_output: true, ty: Type::Vec4, scalar, array_length: None });
        self.write_port(port, 0, &color);
    }

    fn test_alpha(&mut self, alpha: Value) {
        let comparison = self.recorder.ask_word(Setting::AlphaTest).and_then(Comparison::from_repr);
        let Some(comparison) = comparison.filter(|&it| it != Comparison::Always) else { return };
        let reference = self.private_word(RuntimeValue::AlphaReference);
        let passes = satisfies(&mut self.b, comparison, [alpha, reference]);
        let fails = self.b.op(Op::BoolNot, &[passes]);
        self.b.discard_if(fails);
    }

    pub(super) fn choose_fragment_modes(&mut self) {
        self.module.modes.early_fragment_tests =
            self.order_of_tests_matters() && self.is_set(Setting::EarlyFragmentTests);

        let differs_by_sample = |port: &Port| match port.kind {
            PortKind::Varying { interpolation, .. } => interpolation != Interpolation::Flat,
            PortKind::BuiltIn(BuiltIn::FragCoord | BuiltIn::SampleMask) => !port.is_output,
            _ => false,
        };
        if self.module.ports.iter().any(differs_by_sample) && self.is_set(Setting::PerSampleShading)
        {
            for port in self.module.ports.iter_mut().filter(|port| differs_by_sample(port)) {
                if let PortKind::Varying { sampling, .. } = &mut port.kind {
                    *sampling = Sampling::Sample;
                }
            }
            self.module.modes.per_sample = true;
            self.port(Port::built_in(BuiltIn::SampleId, false));
        }
    }

    fn order_of_tests_matters(&self) -> bool {
        let (function, header) = (&*self.b.function, &self.graphics.header);
        let matters = |value: Value| match function[value].op {
            Op::Discard => true,
            Op::Store | Op::Atomic => {
                let resource = function.accessed(value);
                self.module.resources[resource].descriptor().is_some()
            }
            _ => false,
        };
        header.writes_depth() || header.writes_sample_mask() || function.placed().any(matters)
    }
}
