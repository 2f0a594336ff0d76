//! Class linkage. The client binds the instances as a constant buffer, so they make no variants.

use hashbrown::HashMap;
use shaderd_direct3d::views::{Contents, constants};
use shaderd_guest::{Class, Count, Descriptor, Failure, Slot, Source};
use shaderd_ir::{Block, Op, Resource, ResourceId, Terminator, Type, Value};

use super::contents::read_only;
use super::registers::{Components, swizzle, undeclared};
use super::views::wrong_kind;
use super::{Decoded, Lifted, Lifter};
use crate::decode::{Index, Opcode, Operand, Register, Tokens, ViewKind, bits};

/// Two vectors for each interface slot: its `this` register, and then its function table in x.
const INSTANCES: Slot = Slot::new(Class::ConstantBuffer, 16);
const MAX_SLOTS: u32 = 253;

#[derive(Default)]
pub(super) struct Classes<'a> {
    /// The body for each call site.
    tables: HashMap<u32, Tokens<'a>>,
    /// The tables that each slot may hold.
    slots: Vec<Option<Tokens<'a>>>,
    instances: Option<ResourceId>,
    ranges: Vec<Contents>,
}

impl<'a> Lifter<'a, '_> {
    pub fn declare_class(&mut self, i: &Decoded<'a>) -> Lifted {
        let mut rest = i.rest;
        let (number, sites) = (rest.read()?, rest.read()?);
        if i.opcode == Opcode::DclFunctionTable {
            self.classes.tables.insert(number, rest.split_off(sites as usize)?);
            return Ok(());
        }
        let lengths = rest.read()?;
        let end = number.saturating_add(bits(lengths, 16, 16));
        if end > MAX_SLOTS {
            return Err(Failure::malformed(format!(
                "there are more than {MAX_SLOTS} interface slots"
            )));
        }
        self.spend(end as usize)?;
        let slots = &mut self.classes.slots;
        slots.resize(slots.len().max(end as usize), None);
        slots[number as usize..end as usize]
            .fill(Some(rest.split_off(bits(lengths, 0, 16) as usize)?));
        Ok(())
    }

    fn instance_vector(&mut self, slot: Value, which: u32) -> Lifted<Value> {
        let count = self.classes.slots.len() as u32;
        let last = count.checked_sub(1).ok_or_else(|| undeclared("an interface"))?;
        let buffer = Resource::at_slot(INSTANCES, Descriptor::UniformBuffer { size: 32 * count });
        let id = *self.classes.instances.get_or_insert_with(|| self.module.resources.push(buffer));
        let slot = self.b.op_word(Op::UMin, slot, last);
        let first = self.b.op_word(Op::IMul, slot, 2);
        let operands = [
            self.b.handle(id),
            self.b.op_word(Op::IAdd, first, which),
            Value::ABSENT,
            Value::ABSENT,
        ];
        Ok(self.b.inst(Op::Fetch, Type::Vec4, 0, &operands))
    }

    pub fn read_this(&mut self, source: &Operand, mask: u8) -> Lifted<Components> {
        let slot = self.index(source, source.indices[0])?;
        let this = self.instance_vector(slot, 0)?;
        Ok(swizzle(source, mask, |component| self.b.extract(this, component)))
    }

    /// `fcall`. A table that the interface does not list calls nothing.
    pub fn call_method(&mut self, i: &Decoded) -> Lifted {
        let interface = &i.operands[0];
        let first = interface.number()?;
        let tables = self.classes.slots.get(first as usize).copied().flatten();
        let tables = tables.ok_or_else(|| undeclared(format_args!("fp{first}")))?;
        self.spend(tables.len())?;
        let mut methods = Vec::new();
        for table in tables.iter() {
            let body = self
                .classes
                .tables
                .get(&table)
                .and_then(|bodies| bodies.peek(i.call_site as usize));
            methods.push((
                body.ok_or_else(|| undeclared(format_args!("entry {} of ft{table}", i.call_site)))?,
                table,
            ));
        }
        methods.sort_unstable();
        methods.dedup();

        let step = self.index(interface, interface.indices[1])?;
        let slot = self.b.op_word(Op::IAdd, step, first);
        let instance = self.instance_vector(slot, 1)?;
        let selector = self.b.extract(instance, 0);
        let (mut bodies, mut targets) = (Vec::new(), Vec::<Block>::new());
        for tables in methods.chunk_by(|a, b| a.0 == b.0) {
            let block = self.b.function.add_block();
            bodies.push((block, tables[0].0));
            targets.extend(tables.iter().map(|_| block));
        }
        let end = self.b.function.add_block();
        targets.push(end);
        let cases = methods.into_iter().map(|(_, table)| table).collect();
        self.b.terminate(Terminator::Switch { selector, cases, targets });
        self.call_each(bodies, end)
    }

    /// An operand such as `t[r0.x]` can name any register, declared or not. This makes it one of
    /// Shader Model 5.1, whose range has them all. There is a range for each kind of view.
    pub fn whole_range<'o>(
        &mut self,
        operand: &Operand<'o>,
        kind: ViewKind,
    ) -> Lifted<Operand<'o>> {
        let (class, count, view) = match operand.register {
            _ if self.views.has_ranges => return Err(wrong_kind(operand)),
            Register::ConstantBuffer => (Class::ConstantBuffer, 14, constants(0)),
            Register::Sampler => (Class::Sampler, 16, (Contents::Sampler, Descriptor::Sampler)),
            _ => (Class::ReadOnly, 128, read_only(kind)?),
        };
        let ranges = &mut self.classes.ranges;
        let known = ranges.iter().position(|&other| other == view.0);
        let ordinal = known.unwrap_or(ranges.len()) as u32;
        let mut range = *operand;
        range.indices =
            [Index::constant(u32::MAX - ordinal), operand.indices[0], operand.indices[1]];
        if known.is_none() {
            ranges.push(view.0);
            // A space of its own keeps the range apart from the declared registers' bindings.
            let first = Slot::new(class, 0);
            let resource = Resource::Bound {
                slot: Slot { space: 1 + ordinal, ..first },
                source: Source::Slot(first),
                descriptor: view.1,
                count: Count::Fixed(count),
                coherent: false,
            };
            self.add_view(&range, range.register, resource, view.0)?;
        }
        Ok(range)
    }

    /// Lifts an instruction whose resource or sampler may be a member of a class.
    pub fn access_member(&mut self, i: &Decoded<'a>) -> Lifted {
        let is_member = |operand: &Operand| {
            matches!(operand.register, Register::Resource | Register::Sampler)
                && operand.indices[0].is_relative()
        };
        if !i.operands.iter().any(is_member) {
            return self.access(i);
        }
        let mut ranged = *i;
        for operand in ranged.operands.iter_mut().filter(|operand| is_member(operand)) {
            *operand = self.whole_range(operand, i.view)?;
        }
        self.access(&ranged)
    }
}
