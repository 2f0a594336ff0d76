//! Instructions that apply one rule to each component.

use shaderd_ir::{Builder, Value};

use super::registers::{Components, NO_COMPONENTS, Number};
use super::{Decoded, Lifted, Lifter};
use crate::decode::components;

/// How to compute one component of an instruction from that component of its sources.
#[derive(Clone, Copy)]
pub(super) struct Rule {
    /// How the sources' modifiers read them.
    pub sources: Number,
    pub compute: Compute,
}

#[derive(Clone, Copy)]
pub(super) enum Compute {
    One(fn(&mut Builder, &[Value]) -> Value),
    /// For instructions with two destinations.
    Two(fn(&mut Builder, &[Value]) -> [Value; 2]),
}

impl Lifter<'_, '_> {
    pub fn each_component(&mut self, i: &Decoded, rule: Rule) -> Lifted {
        let destination_count = if matches!(rule.compute, Compute::Two(_)) { 2 } else { 1 };
        let (destinations, sources) =
            i.operands[..i.opcode.operand_count()].split_at(destination_count);
        let mask = destinations.iter().fold(0, |mask, destination| mask | destination.mask);
        let mut inputs: [Components; 4] = [NO_COMPONENTS; 4];
        for (input, source) in inputs.iter_mut().zip(sources) {
            *input = self.read(source, mask, rule.sources)?;
        }

        let mut results = [NO_COMPONENTS; 2];
        for component in components(mask) {
            let arguments = [0, 1, 2, 3].map(|source| inputs[source][component]);
            let arguments = &arguments[..sources.len()];
            match rule.compute {
                Compute::One(compute) => results[0][component] = compute(&mut self.b, arguments),
                Compute::Two(compute) => {
                    [results[0][component], results[1][component]] = compute(&mut self.b, arguments)
                }
            }
        }
        match destinations {
            [first, second] => {
                // The first write must not move the second.
                let place = self.locate(second)?;
                self.write(i, first, results[0])?;
                self.write_at(i, second, place, results[1]);
                Ok(())
            }
            _ => self.write(i, &destinations[0], results[0]),
        }
    }
}
