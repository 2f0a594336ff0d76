//! How the stages of Shader Model 4 and later meet. Nothing here knows how code is encoded.
//!
//! The rule is fixed, so that no stage reads anything of its neighbours: component `c` of register
//! `n` is a float at location `n`, component `c`. Integers travel as their bits. The position
//! travels as Vulkan's own, except from the hull to the domain shader.

mod captures;
mod exports;
mod geometry;
mod inputs;
mod patches;
mod tessellator;

use hashbrown::HashMap;
use shaderd_guest::{Failure, Recorder, Scalar};
use shaderd_ir::{
    Builder, BuiltIn, Interpolation, Module, Op, Port, PortId, PortKind, Sampling, Type, Value,
    Variable,
};

use self::exports::Export;
pub use self::geometry::{Emitter, Geometry};
pub use self::inputs::{interpolation_mode, pixel_centre, runtime_value, snapped_offset};
pub use self::patches::{Level, Word};
pub use self::tessellator::Tessellator;
use crate::{Element, SystemValue, components};

/// How many input or output registers a stage has.
pub const REGISTERS: u32 = 32;
const MAX_THREADS: u32 = 1024;

/// Which components of each register are in use, and what they mean to the pipeline.
#[derive(Clone, Copy, Default)]
pub struct RegisterSet {
    pub masks: [u8; REGISTERS as usize],
    pub system: [[Option<SystemValue>; 4]; REGISTERS as usize],
}

impl RegisterSet {
    pub fn declare(
        &mut self,
        register: u32,
        mask: u8,
        system: Option<SystemValue>,
    ) -> Result<(), Failure> {
        let register = register_number(register)?;
        self.masks[register] |= mask;
        for component in components(mask).filter(|_| system.is_some()) {
            self.system[register][component] = system;
        }
        Ok(())
    }

    /// Adds a signature's components, as plain values. The next stage may read them all.
    pub fn include(&mut self, signature: &[Element], stream: u32) -> Result<(), Failure> {
        let mut elements =
            signature.iter().filter(|it| it.stream == stream && it.register != u32::MAX);
        elements.try_for_each(|element| self.declare(element.register, element.mask, None))
    }

    pub fn contains(&self, register: usize, component: usize) -> bool {
        self.masks[register] >> component & 1 != 0
    }

    pub fn is_position(&self, register: usize) -> bool {
        self.system[register].contains(&Some(SystemValue::Position))
    }

    /// Each register and component.
    pub fn words(&self) -> impl Iterator<Item = (usize, usize)> + use<> {
        let registers = self.masks.into_iter().enumerate();
        registers.flat_map(|(register, mask)| {
            components(mask).map(move |component| (register, component))
        })
    }
}

pub fn register_number(number: u32) -> Result<usize, Failure> {
    if number < REGISTERS {
        Ok(number as usize)
    } else {
        Err(Failure::malformed(format!("there is no input or output register {number}")))
    }
}

pub fn count_up_to(count: u32, most: u32, what: &str) -> Result<u32, Failure> {
    if (1..=most).contains(&count) {
        Ok(count)
    } else {
        Err(Failure::malformed(format!("there must be 1 to {most} {what}, not {count}")))
    }
}

pub fn varying(
    register: usize,
    component: usize,
    is_output: bool,
    (interpolation, sampling): (Interpolation, Sampling),
) -> Port {
    let (location, component) = (register as u32, component as u32);
    word_port(PortKind::Varying { location, component, interpolation, sampling }, is_output)
}

fn word_port(kind: PortKind, is_output: bool) -> Port {
    Port { kind, is_output, ty: Type::B32, scalar: Scalar::Float, array_length: None }
}

/// A stage's output registers, and the ports that they go to.
#[derive(Default)]
pub struct Linkage {
    variables: [Option<[Variable; 4]>; REGISTERS as usize],
    exports: Vec<Export>,
    /// Vulkan's number for each stream that is rasterised or recorded.
    streams: [Option<u32>; 4],
    word_ports: HashMap<(Word, usize, usize), PortId>,
}

/// A [`Linkage`] at work.
pub struct Linker<'l, 'f, 'r> {
    pub linkage: &'l mut Linkage,
    pub b: &'l mut Builder<'f>,
    pub module: &'l mut Module,
    pub recorder: &'l mut Recorder<'r>,
}

impl Linker<'_, '_, '_> {
    /// What an output register holds until it is exported.
    pub fn variables(&mut self, register: usize) -> [Variable; 4] {
        *self.linkage.variables[register]
            .get_or_insert_with(|| [(); 4].map(|()| self.b.variable(Type::B32)))
    }

    pub fn built_in_port(&mut self, built_in: BuiltIn, is_output: bool) -> PortId {
        let port = Port::built_in(built_in, is_output);
        let ports = &mut self.module.ports;
        ports.position(|other| *other == port).unwrap_or_else(|| ports.push(port))
    }

    /// Reads an input that the stage has once.
    pub fn load(&mut self, id: PortId) -> Value {
        let port = &self.module.ports[id];
        let index = if port.array_length.is_some() { self.b.word(0) } else { Value::ABSENT };
        self.b.inst(Op::Input, port.ty, id.raw().into(), &[index])
    }

    pub fn set_thread_group(&mut self, size: [u32; 3]) -> Result<(), Failure> {
        if !(1..=MAX_THREADS).contains(&size.into_iter().fold(1, u32::saturating_mul)) {
            let message = format!("a thread group must have 1 to {MAX_THREADS} threads");
            return Err(Failure::malformed(message));
        }
        self.module.modes.workgroup_size = Some(size);
        Ok(())
    }

    pub fn built_in(&mut self, built_in: BuiltIn) -> Value {
        let port = self.built_in_port(built_in, false);
        self.load(port)
    }
}
