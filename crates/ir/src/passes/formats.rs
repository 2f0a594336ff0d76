//! Gives a format to each storage image that cannot do without one.

use shaderd_guest::{Answer, Descriptor, Failure, Feature, Question, Recorder, TexelFormat};

use crate::{Module, Op, Resource};

/// A format that is needed and unknown is left as an open question of the recorder.
pub fn choose_formats(module: &mut Module, recorder: &mut Recorder) -> Result<(), Failure> {
    let Module { function, resources, .. } = module;
    let function = &*function;
    let uses = |wanted: Op| {
        let users = function.placed().filter(move |&value| function[value].op == wanted);
        users.map(|value| function.accessed(value))
    };
    let is_storage_image = |resource: &Resource| {
        matches!(resource.descriptor(), Some(Descriptor::StorageImage { .. }))
    };
    if !resources.iter().any(is_storage_image) {
        return Ok(());
    }

    let needs = [
        (Op::Atomic, None),
        (Op::Load, Some(Feature::ReadWithoutFormat)),
        (Op::Store, Some(Feature::WriteWithoutFormat)),
    ];
    for (op, exemption) in needs {
        for id in uses(op) {
            let Resource::Bound {
                slot,
                source,
                descriptor: Descriptor::StorageImage { shape, format: format @ None },
                ..
            } = &mut resources[id]
            else {
                continue;
            };
            match exemption {
                // Atomics work on no other format.
                None => *format = Some(TexelFormat::single(shape.scalar)),
                Some(feature) if recorder.has(feature) => {}
                Some(_) => match recorder.ask(Question::Format(source.clone())) {
                    Some(Answer::Format(known)) if known.scalar() == shape.scalar => {
                        *format = Some(*known)
                    }
                    Some(_) => {
                        return Err(Failure::unsupported(format!(
                            "the format of {slot} does not hold {} texels",
                            shape.scalar
                        )));
                    }
                    None => {}
                },
            }
        }
    }
    Ok(())
}
