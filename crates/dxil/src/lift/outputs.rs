//! Output signatures. Their components are variables, which go to their ports at the end or with
//! a vertex.

use shaderd_direct3d::SystemValue;
use shaderd_direct3d::link::{Level, RegisterSet, Word};
use shaderd_guest::{Failure, Scalar, Stage};
use shaderd_ir::{BuiltIn, DepthBound, Op, Type};

use super::{Call, Lifted, Lifter};
use crate::decode::{Element, Operation, Semantic};

pub(super) fn system_value(semantic: Semantic) -> Option<SystemValue> {
    Some(match semantic {
        Semantic::Position => SystemValue::Position,
        Semantic::ClipDistance => SystemValue::ClipDistance,
        Semantic::CullDistance => SystemValue::CullDistance,
        Semantic::RenderTargetArrayIndex => SystemValue::RenderTargetArrayIndex,
        Semantic::ViewportArrayIndex => SystemValue::ViewportArrayIndex,
        Semantic::VertexId => SystemValue::VertexId,
        Semantic::PrimitiveId => SystemValue::PrimitiveId,
        Semantic::InstanceId => SystemValue::InstanceId,
        Semantic::IsFrontFace => SystemValue::IsFrontFace,
        Semantic::SampleIndex => SystemValue::SampleIndex,
        Semantic::ShadingRate => SystemValue::ShadingRate,
        _ => return None,
    })
}

/// One row of an element, as a container's signature has it. `None` if it has no register.
pub(super) fn row_of<'a>(element: &Element<'a>, row: u32) -> Option<shaderd_direct3d::Element<'a>> {
    let (&Element { name, scalar, stream, .. }, (register, column)) = (element, element.start?);
    Some(shaderd_direct3d::Element {
        name,
        semantic_index: element.indices[row as usize],
        scalar,
        system: system_value(element.semantic),
        stream,
        register: register + row,
        mask: ((1 << element.columns) - 1) << column,
    })
}

fn rows<'a>(signature: &[Element<'a>]) -> impl Iterator<Item = shaderd_direct3d::Element<'a>> {
    signature.iter().flat_map(|element| (0..element.rows).filter_map(|row| row_of(element, row)))
}

pub(super) fn registers(signature: &[Element], stream: u32) -> Lifted<RegisterSet> {
    let mut set = RegisterSet::default();
    let mut rows = rows(signature).filter(|row| row.stream == stream);
    rows.try_for_each(|row| set.declare(row.register, row.mask, row.system)).map(|()| set)
}

fn special_output(semantic: Semantic) -> Lifted<(BuiltIn, Option<DepthBound>)> {
    Ok(match semantic {
        Semantic::Depth => (BuiltIn::FragDepth, None),
        Semantic::DepthLessEqual => (BuiltIn::FragDepth, Some(DepthBound::LessOrEqual)),
        Semantic::DepthGreaterEqual => (BuiltIn::FragDepth, Some(DepthBound::GreaterOrEqual)),
        Semantic::Coverage => (BuiltIn::SampleMask, None),
        Semantic::StencilRef => (BuiltIn::FragStencilRef, None),
        _ => return Err(Failure::malformed(format!("an output of {semantic:?} has no register"))),
    })
}

impl<'a> Lifter<'a, '_> {
    pub fn plan_outputs(&mut self) -> Lifted {
        let outputs = &self.entry.outputs;
        match self.module.stage {
            Stage::Compute => Ok(()),
            Stage::Fragment => {
                for element in outputs.iter().filter(|element| element.start.is_none()) {
                    self.plan_special_output(element.semantic)?;
                }
                self.linker()
                    .plan_colors(&registers(outputs, 0)?, &rows(outputs).collect::<Vec<_>>())
            }
            stage => {
                let last =
                    outputs.iter().map(|it| it.stream).max().filter(|_| stage == Stage::Geometry);
                let streams = (0..=last.unwrap_or(0)).map(|stream| registers(outputs, stream));
                let streams = streams.collect::<Lifted<Vec<_>>>()?;
                self.linker().plan_streams(&streams)
            }
        }
    }

    fn plan_special_output(&mut self, semantic: Semantic) -> Lifted {
        let (built_in, bound) = special_output(semantic)?;
        if self.interface.special_outputs.iter().any(|&(other, _)| other == built_in) {
            return Err(Failure::malformed(format!("{semantic:?} is declared twice")));
        }
        let variable = self.b.variable(Type::B32);
        self.interface.special_outputs.push((built_in, variable));
        self.module.modes.depth_bound = self.module.modes.depth_bound.or(bound);
        self.linker().export_built_in(built_in, [variable; 4]);
        Ok(())
    }

    /// Runs after the code, whose factors it keeps to their maximum.
    pub fn plan_patch_constants(&mut self, max_factor: f32) -> Lifted {
        let mut levels = Vec::new();
        for &Element { semantic, rows, start, .. } in &self.entry.patch_constants {
            let (built_in, most, (first, component)) = match (semantic, start) {
                (Semantic::TessFactor, Some(start)) => (BuiltIn::TessLevelOuter, 4, start),
                (Semantic::InsideTessFactor, Some(start)) => (BuiltIn::TessLevelInner, 2, start),
                _ => continue,
            };
            if rows > most {
                return Err(Failure::malformed(format!("a patch cannot have {rows} such factors")));
            }
            let (first, component) = (first as usize, component as usize);
            levels.extend((0..rows).map(|element| Level {
                register: first + element as usize,
                component,
                built_in,
                element,
            }));
        }
        // The tessellator itself stops at 64. A NaN must stay one, as it drops the patch.
        for level in levels.iter().filter(|_| max_factor < 64.0) {
            let variable = self.linker().variables(level.register)[level.component];
            let (factor, most) = (self.b.read(variable), self.b.float(max_factor));
            let exceeds = self.b.op(Op::FLt, &[most, factor]);
            let kept = self.b.select(exceeds, most, factor);
            self.b.write(variable, kept);
        }
        let constants = self.interface.files[Word::PatchConstant as usize].0;
        self.linker().plan_patch_constants(&constants, &levels);
        Ok(())
    }

    /// The element that a call's first argument names, and the column in its third.
    pub fn element(
        &self,
        signature: &'a [Element<'a>],
        c: &Call,
    ) -> Lifted<(&'a Element<'a>, usize)> {
        let (id, column) = (self.literal(c.arguments[0])?, self.literal(c.arguments[2])?);
        let element = signature.get(id as usize).filter(|element| column < element.columns);
        let missing =
            || Failure::malformed(format!("the signature has no column {column} of element {id}"));
        Ok((element.ok_or_else(missing)?, column as usize))
    }

    pub fn store_output(&mut self, c: &Call) -> Lifted {
        let is_constant = c.operation == Operation::StorePatchConstant;
        if is_constant != self.interface.in_patch_constants {
            return Err(self.out_of_place());
        }
        let signature = if is_constant { &self.entry.patch_constants } else { &self.entry.outputs };
        let ((element, column), row) = (self.element(signature, c)?, self.word(c.arguments[1])?);
        let word = self
            .number(c.arguments[3])
            .and_then(|x| self.component(x, element.scalar == Scalar::Sint))?;
        let Some((first, start)) = element.start else {
            let built_in = special_output(element.semantic)?.0;
            let planned =
                self.interface.special_outputs.iter().find(|&&(other, _)| other == built_in);
            self.b.write(planned.ok_or_else(|| self.out_of_place())?.1, word);
            return Ok(());
        };
        for candidate in self.reach(row, element.rows) {
            let variable =
                self.linker().variables((first + candidate) as usize)[start as usize + column];
            let is_named = self.b.op_word(Op::IEq, row, candidate);
            let old =
                if self.b.function.bits(is_named).is_some() { word } else { self.b.read(variable) };
            let new = self.b.select(is_named, word, old);
            self.b.write(variable, new);
        }
        Ok(())
    }
}
