//! Output registers. They are variables, which go to their ports at a return or a vertex.

use std::ops::Range;

use shaderd_direct3d::link::{RegisterSet, register_number};
use shaderd_guest::{Failure, Stage};
use shaderd_ir::{BuiltIn, DepthBound, Op, Type, Value, Variable};

use super::inputs::{IndexRanges, system_value};
use super::registers::{Components, Place, undeclared};
use super::{Decoded, Lifted, Lifter};
use crate::decode::{Element, Operand, Register, components};

pub(super) struct Outputs<'a> {
    pub signature: Vec<Element<'a>>,
    /// What each stream has. Only a geometry shader has more than one.
    pub streams: Vec<RegisterSet>,
    /// The stream that is being declared.
    pub stream: usize,
    /// Depth, coverage and stencil, which are register types of their own.
    special: Vec<(BuiltIn, Variable)>,
    pub ranges: IndexRanges,
}

impl<'a> Outputs<'a> {
    pub fn new(signature: Vec<Element<'a>>) -> Self {
        let streams = vec![RegisterSet::default()];
        Self { signature, streams, stream: 0, special: Vec::new(), ranges: IndexRanges::default() }
    }
}

fn special_output(register: Register) -> Lifted<BuiltIn> {
    match register {
        Register::Depth | Register::DepthGreaterEqual | Register::DepthLessEqual => {
            Ok(BuiltIn::FragDepth)
        }
        Register::OutputCoverage => Ok(BuiltIn::SampleMask),
        Register::StencilRef => Ok(BuiltIn::FragStencilRef),
        _ => Err(Failure::malformed(format!("a {register:?} register cannot be written"))),
    }
}

impl Lifter<'_, '_> {
    pub fn declare_output(&mut self, i: &Decoded) -> Lifted {
        let operand = &i.operands[0];
        if self.module.stage == Stage::Compute {
            return Err(self.out_of_place());
        }
        if operand.register == Register::Output {
            let stream = &mut self.outputs.streams[self.outputs.stream];
            stream.declare(operand.number()?, operand.mask, system_value(i))?;
            return self.declare_level(i);
        }

        self.only_in(Stage::Fragment)?;
        let built_in = special_output(operand.register)?;
        match operand.register {
            Register::DepthGreaterEqual => {
                self.module.modes.depth_bound = Some(DepthBound::GreaterOrEqual)
            }
            Register::DepthLessEqual => {
                self.module.modes.depth_bound = Some(DepthBound::LessOrEqual)
            }
            _ => {}
        }
        if !self.outputs.special.iter().any(|&(other, _)| other == built_in) {
            let variable = self.b.variable(Type::B32);
            self.outputs.special.push((built_in, variable));
            self.linker().export_built_in(built_in, [variable; 4]);
        }
        Ok(())
    }

    /// Decides which port each declared register goes to. A hull shader's phases do so themselves.
    pub fn plan_outputs(&mut self) -> Lifted {
        if matches!(self.module.stage, Stage::TessControl | Stage::Compute) {
            return Ok(());
        }
        let mut streams = std::mem::take(&mut self.outputs.streams);
        let signature = std::mem::take(&mut self.outputs.signature);
        if self.module.stage == Stage::Fragment {
            return self.linker().plan_colors(&streams[0], &signature);
        }
        (0..)
            .zip(&mut streams)
            .try_for_each(|(number, stream)| stream.include(&signature, number))?;
        self.linker().plan_streams(&streams)
    }

    pub fn locate_output(&mut self, destination: &Operand) -> Lifted<Place> {
        if destination.register != Register::Output {
            let built_in = special_output(destination.register)?;
            let declared = self.outputs.special.iter().find(|&&(other, _)| other == built_in);
            let &(_, variable) =
                declared.ok_or_else(|| undeclared(format_args!("{:?}", destination.register)))?;
            return Ok(Place::Variables([variable; 4]));
        }
        if destination.indices[0].is_relative() {
            let index = self.index(destination, destination.indices[0])?;
            return Ok(Place::AnyOutput(self.outputs.ranges.reach(self.b.function, index), index));
        }
        Ok(Place::Variables(self.linker().variables(register_number(destination.number()?)?)))
    }

    pub fn store_any_output(
        &mut self,
        registers: Range<u32>,
        index: Value,
        mask: u8,
        values: Components,
    ) {
        for register in registers {
            let is_named = self.b.op_word(Op::IEq, index, register);
            let variables = self.linker().variables(register as usize);
            for component in components(mask) {
                let old = self.b.read(variables[component]);
                let new = self.b.select(is_named, values[component], old);
                self.b.write(variables[component], new);
            }
        }
    }
}
