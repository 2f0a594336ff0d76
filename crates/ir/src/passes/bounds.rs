//! Range checks in the shader, for hosts that do not make them.

use shaderd_guest::{Descriptor, Dimension, Failure, Feature, Recorder};

use super::access;
use super::guard::guard_each;
use crate::{Builder, Function, Module, Op, Resource, Type, Value};

/// Returns whether the module changed, and should be optimised again.
pub fn check_bounds(module: &mut Module, recorder: &mut Recorder) -> Result<bool, Failure> {
    let Module { function, resources, .. } = module;
    let mut unprotected = |function: &Function, value: Value| {
        let (id, address) = access(function, value)?;
        let resource = &resources[id];
        let protection = protection_needed(resource, function.bits(address))?;
        (!recorder.has(protection)).then_some(resource)
    };
    if !function.placed().any(|value| unprotected(function, value).is_some()) {
        return Ok(false);
    }
    guard_each(function, |builder, value| {
        let resource = unprotected(builder.function, value)?;
        Some(in_range(builder, resource, value))
    })?;
    Ok(true)
}

fn protection_needed(resource: &Resource, constant_address: Option<u64>) -> Option<Feature> {
    match (resource.descriptor()?, resource.image_shape()) {
        // The client pads a short buffer to this size.
        (Descriptor::UniformBuffer { size }, _)
            if constant_address.is_some_and(|at| at < u64::from(size / 16)) =>
        {
            None
        }
        (_, Some(shape)) if shape.dimension != Dimension::Buffer => Some(Feature::RobustImages),
        _ => Some(Feature::RobustBuffers),
    }
}

fn in_range(b: &mut Builder, resource: &Resource, access: Value) -> Value {
    let operands = b.function.operands(access);
    let (handle, address) = (operands[0], operands[1]);
    let [level, sample] = match b.function[access].op {
        Op::Fetch => [operands[2], operands[3]],
        _ => [Value::ABSENT; 2],
    };
    if let Some(Descriptor::UniformBuffer { size }) = resource.descriptor() {
        return b.op_word(Op::ULt, address, size / 16);
    }

    let mut inside = b.bool(true);
    let mut require_below = |b: &mut Builder, index: Value, limit: Value| {
        let below = b.op(Op::ULt, &[index, limit]);
        inside = b.op(Op::BoolAnd, &[inside, below]);
    };
    let address_type = resource.address_type();
    let size = b.inst(Op::Size, address_type, 0, &[handle, level]);
    for axis in 0..address_type.components() {
        let [index, limit] = [address, size].map(|vector| b.extract(vector, axis));
        require_below(b, index, limit);
    }
    for (index, query) in [(level, Op::Levels), (sample, Op::Samples)] {
        if let Some(index) = index.present() {
            let limit = b.inst(query, Type::B32, 0, &[handle]);
            require_below(b, index, limit);
        }
    }
    inside
}
