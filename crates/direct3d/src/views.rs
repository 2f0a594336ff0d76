//! What a view holds, and how its descriptor and its words are found.

use shaderd_guest::{Class, Count, Descriptor, Feature, ImageShape, Recorder, Slot, Source};
use shaderd_ir::{Atomic, Builder, Module, Op, Resource, ResourceId, Type, Value};

pub const MAX_RANGES: usize = 4096;
pub const MAX_STRIDE: u32 = 2048;
pub const MAX_SHARED_BYTES: u32 = 32 << 10;
/// Of a constant buffer.
const MAX_VECTORS: u32 = 4096;
/// No buffer reaches this far, and a structure that starts here still ends below 4 GiB.
const BEYOND_ANY_BUFFER: u32 = 0xffff_f000;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Contents {
    Constants,
    Sampler,
    Texels(ImageShape),
    Raw,
    Structured { stride: u32 },
}

/// A size of 0 means an unknown one.
pub fn constants(vectors: u32) -> (Contents, Descriptor) {
    let vectors = if (1..MAX_VECTORS).contains(&vectors) { vectors } else { MAX_VECTORS };
    (Contents::Constants, Descriptor::UniformBuffer { size: 16 * vectors })
}

pub fn texels(shape: ImageShape, writable: bool) -> (Contents, Descriptor) {
    let descriptor = match writable {
        true => Descriptor::StorageImage { shape, format: None },
        false => Descriptor::SampledImage { shape },
    };
    (Contents::Texels(shape), descriptor)
}

/// The descriptor of a register of a range. A register outside the range names its last.
pub fn element(
    b: &mut Builder,
    module: &Module,
    id: ResourceId,
    register: Value,
    is_uniform: bool,
) -> Value {
    let (first, count) = match module.resources[id] {
        Resource::Bound { slot, count, .. } if count != Count::ONE => (slot.index, count),
        _ => return b.handle(id),
    };
    let mut index = b.op_word(Op::IAdd, register, first.wrapping_neg());
    if let Count::Fixed(count) = count {
        index = b.op_word(Op::UMin, index, count - 1);
    }
    b.element(id, index, is_uniform)
}

/// Where to fetch a vector of a constant buffer, or `None` if no buffer has it.
///
/// What counts is the size of the buffer that is bound: games read past the size they declare.
pub fn constant_address(
    b: &mut Builder,
    recorder: &mut Recorder,
    buffer: &mut Resource,
    index: Value,
) -> Option<Value> {
    // The clamp keeps a huge index from wrapping round once it is in bytes.
    let index = b.op_word(Op::UMin, index, MAX_VECTORS);
    let reach = match b.function.bits(index).map(|index| index as u32) {
        Some(MAX_VECTORS) => return None,
        Some(index) => index + 1,
        None if recorder.has(Feature::RobustBuffers) => MAX_VECTORS,
        None => 0,
    };
    if let Resource::Bound { descriptor: Descriptor::UniformBuffer { size }, .. } = buffer {
        *size = (16 * reach).max(*size);
    }
    Some(index)
}

/// Keeps the index of a structure that is out of range from wrapping round into it.
pub fn confine_structure(b: &mut Builder, index: Value, stride: u32) -> Value {
    b.op_word(Op::UMin, index, BEYOND_ANY_BUFFER / stride)
}

/// The word at a byte offset of a structure, whose stride is whole words.
pub fn structure_word(b: &mut Builder, index: Value, stride: u32, offset: Value) -> Value {
    let parts = [b.op_word(Op::IMul, index, stride / 4), b.op_word(Op::UShr, offset, 2)];
    b.op(Op::IAdd, &parts)
}

/// A word of a raw or structured view, or of shared memory.
pub fn load_word(b: &mut Builder, handle: Value, address: Value, writable: bool) -> Value {
    match writable {
        true => b.op(Op::Load, &[handle, address]),
        false => b.op(Op::Fetch, &[handle, address, Value::ABSENT, Value::ABSENT]),
    }
}

/// `index` must be inside the table.
pub fn table_word(b: &mut Builder, module: &Module, table: ResourceId, index: Value) -> Value {
    if let Resource::Table(words) = &module.resources[table] {
        let entries = (0..).zip(words).filter(|&(_, &word)| word != 0);
        if let Some(index) = b.function.bits(index) {
            return b.word(words[index as usize]);
        } else if words.len() <= 16 && entries.clone().count() <= 2 {
            // FXC indexes a vector through an identity matrix. Comparing is quicker than memory.
            return entries.fold(b.word(0), |others, (place, &word)| {
                let (is_named, word) = (b.op_word(Op::IEq, index, place), b.word(word));
                b.select(is_named, word, others)
            });
        }
    }
    let handle = b.handle(table);
    load_word(b, handle, index, false)
}

/// The hidden counters of a range of structured UAVs: a buffer of one word each.
pub fn counters(first: Slot, count: Count) -> Resource {
    let slot = Slot { class: Class::Counter, ..first };
    let (source, descriptor) = (Source::Slot(slot), Descriptor::StorageBuffer);
    Resource::Bound { slot, source, descriptor, count, coherent: false }
}

/// Counting up gives the old value, and counting down the new one.
pub fn count(b: &mut Builder, counter: Value, upward: bool) -> Value {
    let [address, step] = [0, if upward { 1 } else { u32::MAX }].map(|word| b.word(word));
    let old =
        b.inst(Op::Atomic, Type::B32, Atomic::Add as u64, &[counter, address, step, Value::ABSENT]);
    if upward { old } else { b.op(Op::IAdd, &[old, step]) }
}

/// Direct3D makes every UAV coherent within a group. Vulkan does so only if it is asked.
pub fn make_coherent(module: &mut Module) {
    for resource in &mut module.resources {
        if let Resource::Bound { slot, coherent, .. } = resource {
            *coherent |= slot.class == Class::ReadWrite;
        }
    }
}
