//! Output registers. They are variables, which go to their ports when the shader returns.

use std::ops::Range;

use shaderd_guest::{Failure, Scalar, Stage};
use shaderd_ir::{BuiltIn, DepthBound, Op, Port, PortId, PortKind, Type, Value, Variable};

use super::inputs::{IndexRanges, REGISTERS, register_number, system_value, varying};
use super::registers::{Components, Place, undeclared};
use super::{Decoded, Lifted, Lifter};
use crate::decode::{Element, Operand, Register, SystemValue, components};

const RENDER_TARGETS: usize = 8;
const MAX_DISTANCES: usize = 8;

pub(super) struct Outputs<'a> {
    signature: Vec<Element<'a>>,
    registers: [OutputRegister; REGISTERS as usize],
    /// Depth, coverage and stencil, which are register types of their own.
    special: Vec<(BuiltIn, Variable)>,
    exports: Vec<Export>,
    pub ranges: IndexRanges,
}

#[derive(Clone, Copy, Default)]
struct OutputRegister {
    declared: u8,
    system: [Option<SystemValue>; 4],
    variables: Option<[Variable; 4]>,
}

/// One store at the shader's end. The port's type says how many of the variables count.
struct Export {
    port: PortId,
    element: Option<u32>,
    variables: [Variable; 4],
}

impl<'a> Outputs<'a> {
    pub fn new(signature: Vec<Element<'a>>) -> Self {
        Self {
            signature,
            registers: Default::default(),
            special: Vec::new(),
            exports: Vec::new(),
            ranges: IndexRanges::default(),
        }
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
            let register = &mut self.outputs.registers[register_number(operand.number()?)?];
            register.declared |= operand.mask;
            operand.components().for_each(|component| register.system[component] = system_value(i));
            return Ok(());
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
            self.export_built_in(built_in, [variable; 4]);
        }
        Ok(())
    }

    /// Decides which port each declared register goes to.
    pub fn plan_outputs(&mut self) -> Lifted {
        match self.module.stage {
            Stage::Fragment => self.plan_colors(),
            Stage::Vertex => self.plan_vertex(),
            _ => Ok(()),
        }
    }

    fn plan_colors(&mut self) -> Lifted {
        for register in 0..REGISTERS as usize {
            if self.outputs.registers[register].declared == 0 {
                continue;
            } else if register >= RENDER_TARGETS {
                return Err(Failure::malformed(format!("there is no render target {register}")));
            }
            let location = register as u32;
            let element =
                self.outputs.signature.iter().find(|element| element.register == location);
            let scalar = element.map_or(Scalar::Float, |element| element.scalar);
            let port = Port {
                kind: PortKind::Color { location },
                is_output: true,
                ty: Type::Vec4,
                scalar,
                array_length: None,
            };
            let variables = self.output_variables(register);
            self.export(port, variables);
        }
        Ok(())
    }

    fn plan_vertex(&mut self) -> Lifted {
        // The next stage may read all that the signature lists, written or not.
        for element in &self.outputs.signature {
            self.outputs.registers[register_number(element.register)?].declared |= element.mask;
        }
        let mut distances =
            [(BuiltIn::ClipDistance, Vec::new()), (BuiltIn::CullDistance, Vec::new())];
        for register in 0..REGISTERS as usize {
            let OutputRegister { declared, system, .. } = self.outputs.registers[register];
            if system.contains(&Some(SystemValue::Position)) {
                self.export_position(register);
                continue;
            }
            for component in components(declared) {
                let variable = self.output_variables(register)[component];
                match system[component] {
                    Some(SystemValue::ClipDistance) => distances[0].1.push(variable),
                    Some(SystemValue::CullDistance) => distances[1].1.push(variable),
                    Some(SystemValue::RenderTargetArrayIndex) => {
                        self.export_built_in(BuiltIn::Layer, [variable; 4])
                    }
                    Some(SystemValue::ViewportArrayIndex) => {
                        self.export_built_in(BuiltIn::ViewportIndex, [variable; 4])
                    }
                    _ => {}
                }
                // Distances too: the pixel shader finds them by register, not by their order.
                self.export(varying(register, component, true, Default::default()), [variable; 4]);
            }
        }

        if distances.iter().map(|(_, variables)| variables.len()).sum::<usize>() > MAX_DISTANCES {
            return Err(Failure::malformed(format!(
                "there are more than {MAX_DISTANCES} clip and cull distances"
            )));
        }
        for (built_in, variables) in
            distances.into_iter().filter(|(_, variables)| !variables.is_empty())
        {
            let port = self.module.ports.push(Port {
                array_length: Some(variables.len() as u32),
                ..Port::built_in(built_in, true)
            });
            let exports = (0..).zip(variables).map(|(element, variable)| Export {
                port,
                element: Some(element),
                variables: [variable; 4],
            });
            self.outputs.exports.extend(exports);
        }
        Ok(())
    }

    fn export_position(&mut self, register: usize) {
        let variables = self.output_variables(register);
        self.export_built_in(BuiltIn::Position, variables);
        self.module.modes.y_up = true;

        // Direct3D's points are one pixel wide. Vulkan's have no size unless it is written.
        let (size, one) = (self.b.variable(Type::B32), self.b.float(1.0));
        self.b.write(size, one);
        self.export_built_in(BuiltIn::PointSize, [size; 4]);
    }

    fn export(&mut self, port: Port, variables: [Variable; 4]) {
        self.outputs.exports.push(Export {
            port: self.module.ports.push(port),
            element: None,
            variables,
        });
    }

    fn export_built_in(&mut self, built_in: BuiltIn, variables: [Variable; 4]) {
        let port = self.built_in_port(built_in, true);
        let element = self.module.ports[port].array_length.map(|_| 0);
        self.outputs.exports.push(Export { port, element, variables });
    }

    /// Stores every output, before a return.
    pub fn store_outputs(&mut self) {
        for Export { port, element, variables } in &self.outputs.exports {
            let length = self.module.ports[*port].ty.components();
            let values = variables.map(|variable| self.b.read(variable));
            let data = self.b.vector(&values[..length]);
            let index = element.map_or(Value::ABSENT, |element| self.b.word(element));
            self.b.inst(Op::Output, Type::Void, port.raw().into(), &[index, data]);
        }
    }

    fn output_variables(&mut self, register: usize) -> [Variable; 4] {
        *self.outputs.registers[register]
            .variables
            .get_or_insert_with(|| [(); 4].map(|()| self.b.variable(Type::B32)))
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
            return Ok(Place::AnyOutput(
                self.outputs.ranges.span(),
                self.index(destination, destination.indices[0])?,
            ));
        }
        Ok(Place::Variables(self.output_variables(register_number(destination.number()?)?)))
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
            let variables = self.output_variables(register as usize);
            for component in components(mask) {
                let old = self.b.read(variables[component]);
                let new = self.b.select(is_named, values[component], old);
                self.b.write(variables[component], new);
            }
        }
    }
}
