//! The tessellator's modes, and the shape of a hull shader.

use shaderd_guest::{Failure, Stage, TessDomain, TessOutput, TessSpacing};
use shaderd_ir::{Barrier, Block, BuiltIn, Op, Primitives, Terminator, Type};

use super::Linker;

/// The setters take the numbers that the code has.
#[derive(Clone, Copy, Default)]
pub struct Tessellator {
    domain: Option<TessDomain>,
    spacing: Option<TessSpacing>,
    output: Option<TessOutput>,
}

/// The option with this number, counting from 1.
fn choice<T: Copy>(number: u32, options: &[T]) -> Result<Option<T>, Failure> {
    let option = options.get(number.wrapping_sub(1) as usize).copied();
    option.map(Some).ok_or_else(|| Failure::malformed(format!("unknown mode {number}")))
}

fn declared<T>(setting: Option<T>, name: &str) -> Result<T, Failure> {
    setting.ok_or_else(|| Failure::malformed(format!("the tessellator's {name} is not declared")))
}

impl Tessellator {
    pub fn set_domain(&mut self, number: u32) -> Result<(), Failure> {
        use TessDomain::*;
        self.domain = choice(number, &[Isolines, Triangles, Quads])?;
        Ok(())
    }

    /// The compiler's code rounds factors to powers of two.
    pub fn set_partitioning(&mut self, number: u32) -> Result<(), Failure> {
        use TessSpacing::*;
        self.spacing = choice(number, &[Equal, Equal, FractionalOdd, FractionalEven])?;
        Ok(())
    }

    pub fn set_output(&mut self, number: u32) -> Result<(), Failure> {
        use TessOutput::*;
        self.output = choice(number, &[Points, Lines, TrianglesCw, TrianglesCcw])?;
        Ok(())
    }

    /// The hull shader states all of the modes, as only it knows them.
    pub fn primitives(self, stage: Stage, output_points: u32) -> Result<Primitives, Failure> {
        let domain = declared(self.domain, "domain")?;
        Ok(match stage {
            Stage::TessEval => Primitives::Domain(domain),
            _ => Primitives::Hull {
                vertices: output_points.max(1),
                domain,
                spacing: declared(self.spacing, "partitioning")?,
                output: declared(self.output, "output primitive")?,
            },
        })
    }
}

impl Linker<'_, '_, '_> {
    /// Ends a hull shader. `head` is the open block after the control points, and the code from
    /// `first` to the current block computes the patch constants, which one invocation does.
    pub fn end_hull(&mut self, [head, first]: [Block; 2], reads_outputs: bool) {
        let end = self.b.function.add_block();
        self.store_outputs(0);
        self.b.jump(end);
        self.b.switch_to(head);
        if reads_outputs {
            let barrier = Barrier { wait: true, ..Barrier::default() };
            self.b.inst(Op::Barrier, Type::Void, barrier.to_immediate(), &[]);
        }
        let invocation = self.built_in(BuiltIn::InvocationId);
        let is_first = self.b.op_word(Op::IEq, invocation, 0);
        self.b.branch(is_first, first, end);
        self.b.switch_to(end);
        self.b.terminate(Terminator::Return);
    }
}
