//! The resources that the client binds, and the words that it works out for the shader.

use hashbrown::HashMap;
use shaderd_guest::{Class, Descriptor, Failure, Slot, Source, Stage};
use shaderd_ir::trace::{Candidate, Id};
use shaderd_ir::{Op, Resource, ResourceId, Type, Value, passes};

use crate::lift::{Lifted, Lifter};

const MAX_RESOURCES: usize = 512;
/// In one uniform buffer, so that its expression stays within the limit on nodes.
const WORDS_IN_BUFFER: usize = 128;

#[derive(Default)]
pub(super) struct Bindings {
    resources: HashMap<(Candidate, Descriptor), ResourceId>,
    /// Where each is in `words`.
    places: HashMap<Id, usize>,
    words: Vec<Id>,
    word_buffers: Vec<ResourceId>,
}

/// Slots are numbered at the end, when it is known what is used and what is written.
const UNNUMBERED: Slot = Slot::new(Class::ReadOnly, 0);

impl Lifter<'_, '_> {
    /// The handle of what `words` stand for: a range of memory, if it is a storage buffer.
    pub(in crate::lift) fn bind(
        &mut self,
        words: &[Id],
        descriptor: Descriptor,
        is_coherent: bool,
    ) -> Lifted<Value> {
        let state = &mut self.descriptors;
        let key = (Candidate::from_slice(words), descriptor);
        let id = match state.bindings.resources.get(&key) {
            Some(&id) => id,
            None if state.bindings.resources.len() == MAX_RESOURCES => {
                return Err(Failure::limit(format!("more than {MAX_RESOURCES} descriptors")));
            }
            None => {
                let expression = state.terms.expression(words)?;
                let id = self.module.resources.push(Resource::at_slot(UNNUMBERED, descriptor));
                if let Resource::Bound { source, .. } = &mut self.module.resources[id] {
                    *source = match descriptor {
                        Descriptor::StorageBuffer => Source::Memory(expression),
                        _ => Source::Expression(expression),
                    };
                }
                *state.bindings.resources.entry(key).or_insert(id)
            }
        };
        if let Resource::Bound { coherent, .. } = &mut self.module.resources[id] {
            *coherent |= is_coherent;
        }
        Ok(self.b.handle(id))
    }

    /// Reads a term's value from a uniform buffer that the client fills.
    pub(in crate::lift) fn fetch_word(&mut self, term: Id) -> Value {
        let Bindings { places, words, word_buffers, .. } = &mut self.descriptors.bindings;
        let place = *places.entry(term).or_insert_with(|| {
            words.push(term);
            words.len() - 1
        });
        let (buffer, within) = (place / WORDS_IN_BUFFER, place % WORDS_IN_BUFFER);
        if buffer == word_buffers.len() {
            word_buffers.push(self.module.resources.push(Resource::Table(Vec::new())));
        }
        let b = &mut self.b;
        let operands = [
            b.handle(word_buffers[buffer]),
            b.word(within as u32 / 4),
            Value::ABSENT,
            Value::ABSENT,
        ];
        let four = b.inst(Op::Fetch, Type::Vec4, 0, &operands);
        b.extract(four, within % 4)
    }

    pub(in crate::lift) fn finish_bindings(&mut self) -> Lifted {
        self.number_slots();
        if self.module.stage == Stage::Compute {
            passes::narrow_fences(self.b.function, &self.module.resources);
        }
        let Bindings { words, word_buffers, .. } = &self.descriptors.bindings;
        for ((index, &id), words) in (0..).zip(word_buffers).zip(words.chunks(WORDS_IN_BUFFER)) {
            let (mut words, terms) = (words.to_vec(), &mut self.descriptors.terms);
            words.resize(words.len().next_multiple_of(4), terms.word(0));
            let descriptor = Descriptor::UniformBuffer { size: 4 * words.len() as u32 };
            let resource = &mut self.module.resources[id];
            *resource = Resource::at_slot(Slot::new(Class::ConstantBuffer, index), descriptor);
            if let Resource::Bound { source, .. } = resource {
                *source = Source::Words(terms.expression(&words)?);
            }
        }
        Ok(())
    }

    fn number_slots(&mut self) {
        let function = &*self.b.function;
        // For each that is used, whether it is loaded from and whether it is written.
        let mut uses = vec![None::<(bool, bool)>; self.module.resources.len()];
        for value in function.placed() {
            let (op, operands) = (function[value].op, function.operands(value).iter());
            for &handle in operands.take_while(|&&operand| function[operand].op == Op::Handle) {
                let (loaded, written) =
                    uses[function.resource(handle).index()].get_or_insert_default();
                *loaded |= op == Op::Load;
                *written |= matches!(op, Op::Store | Op::Atomic);
            }
        }
        let mut counts = HashMap::<Class, u32>::new();
        for (resource, used) in self.module.resources.iter_mut().zip(uses) {
            let (
                Resource::Bound { slot, source, descriptor, coherent, .. },
                Some((loaded, written)),
            ) = (resource, used)
            else {
                continue;
            };
            // Waves see each other's stores after a barrier, whatever their cache bits are.
            *coherent |= loaded && written;
            let class = match (source, descriptor) {
                (Source::Slot(_), _) => continue,
                (_, Descriptor::Sampler) => Class::Sampler,
                (_, Descriptor::StorageImage { .. }) => Class::ReadWrite,
                _ if written => Class::ReadWrite,
                _ => Class::ReadOnly,
            };
            let next = counts.entry(class).or_default();
            *slot = Slot::new(class, *next);
            *next += 1;
        }
    }
}
