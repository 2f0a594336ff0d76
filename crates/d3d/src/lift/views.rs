//! The resources that a shader declares: `b`, `s`, `t`, `u` and `g` registers.

use hashbrown::HashMap;
use shaderd_direct3d::images::{Image, SamplePatterns};
use shaderd_direct3d::views::{
    Contents, MAX_RANGES, MAX_SHARED_BYTES, MAX_STRIDE, constants, counters, element,
};
use shaderd_guest::{Class, Count, Descriptor, Failure, Slot, Source, Stage};
use shaderd_ir::{Resource, ResourceId, Value};

use super::contents::{range, structured, texels};
use super::registers::undeclared;
use super::{Decoded, Lifted, Lifter};
use crate::decode::{Opcode, Operand, Register, ViewKind, bits};

#[derive(Default)]
pub(super) struct Views {
    /// Shader Model 5.1: a declaration is a range of registers, and its number only names it.
    pub has_ranges: bool,
    declared: HashMap<(Register, u32), View>,
    counters: HashMap<ResourceId, ResourceId>,
    shared_bytes: u32,
    pub patterns: SamplePatterns,
    /// Some UAV is rasteriser-ordered.
    pub ordered: bool,
    /// A barrier has ordered UAV accesses.
    pub fenced: bool,
}

#[derive(Clone, Copy)]
pub(super) struct View {
    pub id: ResourceId,
    pub contents: Contents,
    pub writable: bool,
}

fn name(register: Register, number: u32) -> String {
    let prefix = match register {
        Register::ConstantBuffer => "cb",
        Register::Sampler => "s",
        Register::Resource => "t",
        Register::Uav => "u",
        Register::SharedMemory => "g",
        other => return format!("{other:?}"),
    };
    format!("{prefix}{number}")
}

pub(super) fn wrong_kind(operand: &Operand) -> Failure {
    let name = name(operand.register, operand.indices[0].offset);
    Failure::malformed(format!("{name} is not of a kind that this instruction takes"))
}

impl Lifter<'_, '_> {
    pub fn declare_view(&mut self, i: &Decoded) -> Lifted {
        let operand = &i.operands[0];
        let mut rest = i.rest;
        let (class, slots) = match i.opcode {
            Opcode::DclConstantbuffer => (Class::ConstantBuffer, 16),
            Opcode::DclSampler => (Class::Sampler, 16),
            Opcode::DclUavTyped | Opcode::DclUavRaw | Opcode::DclUavStructured => {
                (Class::ReadWrite, 64)
            }
            _ => (Class::ReadOnly, 128),
        };
        let writable = class == Class::ReadWrite;
        let (contents, descriptor) = match i.opcode {
            Opcode::DclSampler => (Contents::Sampler, Descriptor::Sampler),
            Opcode::DclConstantbuffer => constants(if self.views.has_ranges {
                rest.read()?
            } else {
                operand.indices[1].offset
            }),
            Opcode::DclResourceRaw | Opcode::DclUavRaw => {
                (Contents::Raw, Descriptor::StorageBuffer)
            }
            Opcode::DclResourceStructured | Opcode::DclUavStructured => {
                (structured(rest.read()?, MAX_STRIDE)?, Descriptor::StorageBuffer)
            }
            _ => {
                let (dimension, return_type) =
                    (bits(i.token, 11, 5) as u8, bits(rest.read()?, 0, 4) as u8);
                texels(ViewKind { dimension, return_type, stride: 0 }, writable)?
            }
        };
        let (slot, count) = match self.views.has_ranges {
            true => range(class, operand, rest.read()?)?,
            false => (Slot::new(class, operand.number()?), Count::ONE),
        };
        if !self.views.has_ranges && slot.index >= slots {
            return Err(Failure::malformed(format!("there is no {slot}")));
        }
        let ordered = writable && i.flag(17);
        if ordered {
            self.only_in(Stage::Fragment)?;
            self.views.ordered = true;
        }
        let coherent = ordered || (writable && i.flag(16));
        let register = match class {
            Class::ConstantBuffer => Register::ConstantBuffer,
            Class::Sampler => Register::Sampler,
            Class::ReadOnly => Register::Resource,
            _ => Register::Uav,
        };
        self.add_view(
            operand,
            register,
            Resource::Bound { slot, source: Source::Slot(slot), descriptor, count, coherent },
            contents,
        )
    }

    pub fn declare_shared(&mut self, i: &Decoded) -> Lifted {
        self.only_in(Stage::Compute)?;
        let mut rest = i.rest;
        let (contents, bytes) = match (i.opcode, rest.read()?) {
            (Opcode::DclTgsmRaw, bytes) => (Contents::Raw, bytes),
            (_, stride) => {
                (structured(stride, MAX_SHARED_BYTES)?, stride.saturating_mul(rest.read()?))
            }
        };
        self.views.shared_bytes = self.views.shared_bytes.saturating_add(bytes);
        if bytes == 0 || !bytes.is_multiple_of(4) || self.views.shared_bytes > MAX_SHARED_BYTES {
            return Err(Failure::malformed(format!(
                "shared memory must be whole words, up to {MAX_SHARED_BYTES} bytes in all"
            )));
        }
        self.add_view(
            &i.operands[0],
            Register::SharedMemory,
            Resource::Shared { words: bytes / 4 },
            contents,
        )
    }

    pub fn add_view(
        &mut self,
        operand: &Operand,
        register: Register,
        resource: Resource,
        contents: Contents,
    ) -> Lifted {
        if operand.register != register {
            return Err(wrong_kind(operand));
        } else if self.views.declared.len() >= MAX_RANGES && register != Register::SharedMemory {
            return Err(Failure::limit(format!(
                "the shader declares more than {MAX_RANGES} ranges"
            )));
        }
        let writable = matches!(register, Register::Uav | Register::SharedMemory);
        let view = View { id: self.module.resources.push(resource), contents, writable };
        let number = operand.number()?;
        match self.views.declared.insert((register, number), view) {
            Some(_) => {
                Err(Failure::malformed(format!("{} is declared twice", name(register, number))))
            }
            None => Ok(()),
        }
    }

    pub fn view(&self, operand: &Operand) -> Lifted<View> {
        let key = (operand.register, operand.number()?);
        self.views.declared.get(&key).copied().ok_or_else(|| undeclared(name(key.0, key.1)))
    }

    fn view_of(&self, operand: &Operand, contents: Contents) -> Lifted<ResourceId> {
        let view = self.view(operand)?;
        if view.contents == contents { Ok(view.id) } else { Err(wrong_kind(operand)) }
    }

    /// The descriptor that an operand names.
    pub fn handle(&mut self, id: ResourceId, operand: &Operand) -> Lifted<Value> {
        if !matches!(self.module.resources[id], Resource::Bound { count, .. } if count != Count::ONE)
        {
            return Ok(self.b.handle(id));
        }
        let register = self.index(operand, operand.indices[1])?;
        Ok(element(&mut self.b, &self.module, id, register, !operand.non_uniform))
    }

    pub fn constant_buffer(&self, operand: &Operand) -> Lifted<ResourceId> {
        self.view_of(operand, Contents::Constants)
    }

    pub fn sampler(&mut self, operand: &Operand) -> Lifted<Value> {
        self.handle(self.view_of(operand, Contents::Sampler)?, operand)
    }

    /// An image that the instruction `accepts`.
    pub fn image(&mut self, operand: &Operand, accepts: impl Fn(&Image) -> bool) -> Lifted<Image> {
        let View { id, contents: Contents::Texels(shape), writable } = self.view(operand)? else {
            return Err(wrong_kind(operand));
        };
        let address_length = self.module.resources[id].address_type().components();
        Some(Image { handle: self.handle(id, operand)?, shape, writable, address_length })
            .filter(accepts)
            .ok_or_else(|| wrong_kind(operand))
    }

    /// The hidden counter of a structured UAV: a buffer of one word.
    pub fn counter_of(&mut self, operand: &Operand) -> Lifted<Value> {
        let view = self.view(operand)?;
        let (Register::Uav, Contents::Structured { .. }, &Resource::Bound { slot, count, .. }) =
            (operand.register, view.contents, &self.module.resources[view.id])
        else {
            return Err(wrong_kind(operand));
        };
        let counter = counters(slot, count);
        let id = *self
            .views
            .counters
            .entry(view.id)
            .or_insert_with(|| self.module.resources.push(counter));
        self.handle(id, operand)
    }
}
