//! The resources that a shader declares: `b`, `s`, `t`, `u` and `g` registers.

use hashbrown::HashMap;
use shaderd_guest::{
    Class, Count, Descriptor, Dimension, Failure, ImageShape, Scalar, Slot, Source, Stage,
};
use shaderd_ir::{Resource, ResourceId, Value};

use super::registers::{MAX_VECTORS, undeclared};
use super::{Decoded, Lifted, Lifter};
use crate::decode::{Opcode, Operand, Register, bits};

const MAX_STRIDE: u32 = 2048;
const MAX_SHARED_BYTES: u32 = 32 << 10;

#[derive(Default)]
pub(super) struct Views {
    declared: HashMap<(Register, u32), View>,
    counters: HashMap<u32, ResourceId>,
    shared_bytes: u32,
    /// The tables behind `samplepos`, once it has been used.
    pub sample_positions: Option<[ResourceId; 2]>,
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

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Contents {
    Constants,
    Sampler,
    Texels(ImageShape),
    Raw,
    Structured { stride: u32 },
}

/// A texture, or a typed buffer.
#[derive(Clone, Copy)]
pub(super) struct Image {
    pub handle: Value,
    pub shape: ImageShape,
    pub writable: bool,
    /// The components of a texel's address, its layer included.
    pub address_length: usize,
}

impl Image {
    pub fn has_levels(&self) -> bool {
        !(self.writable || self.shape.multisampled || self.shape.dimension == Dimension::Buffer)
    }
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
        let slot = Slot::new(class, operand.number()?);
        if slot.index >= slots {
            return Err(Failure::malformed(format!("there is no {slot}")));
        }
        let writable = class == Class::ReadWrite;
        let (contents, descriptor) = match i.opcode {
            Opcode::DclSampler => (Contents::Sampler, Descriptor::Sampler),
            Opcode::DclConstantbuffer => {
                // A size of 0 means an unknown one.
                let vectors =
                    Some(operand.indices[1].offset).filter(|size| (1..MAX_VECTORS).contains(size));
                (
                    Contents::Constants,
                    Descriptor::UniformBuffer { size: 16 * vectors.unwrap_or(MAX_VECTORS) },
                )
            }
            Opcode::DclResourceRaw | Opcode::DclUavRaw => {
                (Contents::Raw, Descriptor::StorageBuffer)
            }
            Opcode::DclResourceStructured | Opcode::DclUavStructured => {
                (structured(rest.read()?, MAX_STRIDE)?, Descriptor::StorageBuffer)
            }
            _ => {
                let shape = image_shape(bits(i.token, 11, 5), bits(rest.read()?, 0, 4), writable)?;
                let descriptor = if writable {
                    Descriptor::StorageImage { shape, format: None }
                } else {
                    Descriptor::SampledImage { shape }
                };
                (Contents::Texels(shape), descriptor)
            }
        };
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
            Class::ReadWrite | Class::Counter => Register::Uav,
        };
        self.add_view(
            operand,
            register,
            Resource::Bound {
                slot,
                source: Source::Slot(slot),
                descriptor,
                count: Count::ONE,
                coherent,
            },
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

    fn add_view(
        &mut self,
        operand: &Operand,
        register: Register,
        resource: Resource,
        contents: Contents,
    ) -> Lifted {
        if operand.register != register {
            return Err(wrong_kind(operand));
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

    pub fn constant_buffer(&self, operand: &Operand) -> Lifted<ResourceId> {
        self.view_of(operand, Contents::Constants)
    }

    pub fn sampler(&mut self, operand: &Operand) -> Lifted<Value> {
        Ok(self.b.handle(self.view_of(operand, Contents::Sampler)?))
    }

    /// An image that the instruction `accepts`.
    pub fn image(&mut self, operand: &Operand, accepts: impl Fn(&Image) -> bool) -> Lifted<Image> {
        let View { id, contents: Contents::Texels(shape), writable } = self.view(operand)? else {
            return Err(wrong_kind(operand));
        };
        let address_length = self.module.resources[id].address_type().components();
        Some(Image { handle: self.b.handle(id), shape, writable, address_length })
            .filter(accepts)
            .ok_or_else(|| wrong_kind(operand))
    }

    /// The hidden counter of a structured UAV: a buffer of one word.
    pub fn counter_of(&mut self, operand: &Operand) -> Lifted<Value> {
        if operand.register != Register::Uav
            || !matches!(self.view(operand)?.contents, Contents::Structured { .. })
        {
            return Err(wrong_kind(operand));
        }
        let slot = Slot::new(Class::Counter, operand.number()?);
        let counter = Resource::at_slot(slot, Descriptor::StorageBuffer);
        let id = *self
            .views
            .counters
            .entry(slot.index)
            .or_insert_with(|| self.module.resources.push(counter));
        Ok(self.b.handle(id))
    }
}

fn structured(stride: u32, max: u32) -> Lifted<Contents> {
    if stride == 0 || stride > max || !stride.is_multiple_of(4) {
        return Err(Failure::malformed(format!(
            "the stride {stride} is not a multiple of 4 from 4 to {max}"
        )));
    }
    Ok(Contents::Structured { stride })
}

fn image_shape(dimension: u32, return_type: u32, writable: bool) -> Lifted<ImageShape> {
    let (dimension, arrayed, multisampled) = match dimension {
        1 => (Dimension::Buffer, false, false),
        2 | 7 => (Dimension::D1, dimension == 7, false),
        3 | 8 => (Dimension::D2, dimension == 8, false),
        5 => (Dimension::D3, false, false),
        4 | 9 if !writable => (Dimension::D2, dimension == 9, true),
        6 | 10 if !writable => (Dimension::Cube, dimension == 10, false),
        _ => {
            return Err(Failure::malformed(format!("this view cannot have dimension {dimension}")));
        }
    };
    let scalar = match return_type {
        1 | 2 | 5 => Scalar::Float,
        3 => Scalar::Sint,
        // Mixed and double texels are read as their bits.
        4 | 6 | 7 => Scalar::Uint,
        _ => return Err(Failure::malformed(format!("unknown return type {return_type}"))),
    };
    Ok(ImageShape { dimension, arrayed, multisampled, scalar })
}
