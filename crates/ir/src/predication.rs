//! Writes that take effect only under a condition, as selects.

use smallvec::SmallVec;

use crate::{Builder, Op, Value, Variable};

/// Passes where the condition is as the flag says.
#[derive(Clone, Copy)]
pub struct Guard(pub Value, pub bool);

/// Reads and writes variables for a front end.
#[derive(Default)]
pub struct Predication {
    /// While this is set, a write keeps the old value unless it passes.
    pub guard: Option<Guard>,
    /// What guarded writes have gone to.
    selected: SmallVec<[Variable; 16]>,
}

impl Predication {
    /// Seeing through the selects of the same guard lets a run of guarded instructions fold as an
    /// unguarded one does.
    #[inline]
    pub fn read(&self, b: &mut Builder, variable: Variable) -> Value {
        match self.guard {
            None => b.read(variable),
            Some(guard) => read_under(b, variable, guard),
        }
    }

    #[inline]
    pub fn write(&mut self, b: &mut Builder, variable: Variable, value: Value) {
        let value = self.guard.map_or(value, |guard| self.select(b, variable, value, guard));
        b.write(variable, value);
    }

    fn select(&mut self, b: &mut Builder, variable: Variable, new: Value, guard: Guard) -> Value {
        let Guard(condition, wanted) = guard;
        let old = read_under(b, variable, Guard(condition, !wanted));
        self.selected.push(variable);
        if wanted { b.select(condition, new, old) } else { b.select(condition, old, new) }
    }

    /// At the start of a block, where no variable holds a select.
    pub fn forget(&mut self) {
        self.selected.clear();
    }

    /// Before a branch that has the same guard as earlier writes. Each of those variables takes its
    /// value for where the guard fails, and the values for where it passes are returned. A loop's
    /// counter then stays the same in all lanes where a select would hide that from the driver.
    pub fn split(&mut self, b: &mut Builder, guard: Guard) -> SmallVec<[(Variable, Value); 4]> {
        let (Guard(condition, wanted), mut taken) = (guard, SmallVec::new());
        self.selected.sort_unstable();
        self.selected.dedup();
        for variable in self.selected.drain(..) {
            let [passed, failed] =
                [wanted, !wanted].map(|side| read_under(b, variable, Guard(condition, side)));
            b.write(variable, failed);
            taken.extend((passed != failed).then_some((variable, passed)));
        }
        taken
    }
}

fn read_under(b: &mut Builder, variable: Variable, Guard(guard, wanted): Guard) -> Value {
    let value = b.read(variable);
    match (b.function[value].op, b.function.operands(value)) {
        (Op::Select, &[condition, if_true, if_false]) if condition == guard => {
            if wanted {
                if_true
            } else {
                if_false
            }
        }
        _ => value,
    }
}
