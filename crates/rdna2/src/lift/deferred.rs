use shaderd_ir::Value;

use super::{Lifted, Lifter};

impl Lifter<'_, '_> {
    pub fn lift_deferred(&mut self) -> Lifted {
        Ok(())
    }

    pub fn code_address(&mut self, offset: u32) -> [Value; 2] {
        [self.b.word(offset), self.b.word(0)]
    }
}
