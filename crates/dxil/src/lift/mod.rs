//! Instructions to IR, with Direct3D's rules spelled out. Each family has its own file.
//!
//! Bitcode is untrusted, so no type that it states is relied on: each operand is checked for what
//! it has turned out to be.

mod arrays;
mod buffers;
mod convert;
mod float;
mod flow;
mod groups;
mod handles;
mod inputs;
mod integer;
mod long;
mod memory;
mod number;
mod operand;
mod operations;
mod outputs;
mod packed;
mod quads;
mod queries;
mod stages;
mod survey;
mod system;
mod texture;
mod waves;

use shaderd_direct3d::Container;
use shaderd_direct3d::link::{Linkage, Linker};
use shaderd_guest::{Failure, Recorder, Stage};
use shaderd_ir::{Builder, Function, Module};

use self::number::{Halves, Number, Numeric};
use self::operand::Operand;
use self::operations::Call;
use crate::decode::{Bitcode, Entry, Instruction, Kind, Program};

/// Instructions and their operands, counting a function's at each call.
const MAX_STEPS: usize = 1 << 23;

type Lifted<T = ()> = Result<T, Failure>;

/// Lifts a shader, which must be of `stage`. The module's variables are not yet in SSA form.
pub fn lift(code: &[u8], stage: Stage, recorder: &mut Recorder) -> Result<Module, Failure> {
    let program = Program::of(&Container::parse(code)?)?;
    let (found, (major, minor)) = (program.version.stage, program.version.model);
    if found != stage {
        let message = format!("the code is a {found} shader, not a {stage} shader");
        return Err(Failure::malformed(message));
    } else if major != 6 || minor > 7 {
        return Err(Failure::unsupported(format!("Shader Model {major}.{minor}")));
    }
    let bitcode = program.read()?;
    let entry = Entry::of(&bitcode)?;
    let mut function = Function::default();
    let mut lifter = Lifter {
        b: Builder::new(&mut function),
        module: Module::new(stage),
        halves: Halves::new(&entry),
        survey: survey::Survey::of(&bitcode, program.version),
        recorder,
        bitcode: &bitcode,
        entry: &entry,
        frame: None,
        depth: 0,
        steps: 0,
        fields: Vec::new(),
        arrays: Default::default(),
        views: Default::default(),
        linkage: Default::default(),
        interface: Default::default(),
    };
    lifter.shader()?;
    let mut module = lifter.module;
    module.function = std::mem::take(lifter.b.function);
    Ok(module)
}

struct Lifter<'a, 'r> {
    b: Builder<'a>,
    /// All but its function, which the builder has.
    module: Module,
    recorder: &'a mut Recorder<'r>,
    bitcode: &'a Bitcode,
    entry: &'a Entry<'a>,
    survey: survey::Survey,
    halves: Halves,
    /// The function that is being lifted, and how many calls are open.
    frame: Option<operand::Frame<'a>>,
    depth: u32,
    steps: usize,
    /// The members of every struct that an operation has given.
    fields: Vec<Option<Number>>,
    arrays: arrays::Arrays,
    views: handles::Views,
    linkage: Linkage,
    interface: stages::Interface,
}

impl<'a, 'r> Lifter<'a, 'r> {
    /// Any but the last of a block. `None` if it gives no value.
    fn instruction(&mut self, i: &Instruction) -> Lifted<Option<Operand>> {
        // The decoder has seen to it that each kind has its operands.
        let operands = self.bitcode.numbers(i.operands);
        self.b.precise = i.precise || self.entry.flags & Entry::NO_REFACTORING != 0;
        Ok(Some(match i.kind {
            Kind::Binary(operator) => match self.alike(operands)? {
                [x, y] if x.ty.is_float() => self.float_operator(operator, x, y)?.into(),
                [x, y] => self.integer_operator(operator, x, y).into(),
            },
            Kind::Compare(test) => self.alike(operands).and_then(|x| self.compare(test, x))?.into(),
            Kind::Cast(cast, ty) => {
                self.operand(operands[0]).and_then(|x| self.cast(cast, x, ty))?
            }
            Kind::Select => {
                let choices = [self.operand(operands[0])?, self.operand(operands[1])?];
                self.truth(operands[2]).and_then(|condition| self.select(condition, choices))?
            }
            Kind::ExtractValue(index) => self.field(operands[0], index)?.into(),
            Kind::Phi(_) => self.phi(i)?,
            Kind::Alloca(ty) => self.allocate(ty, operands[0])?,
            Kind::GetElementPtr { source, in_bounds } => {
                self.address(source, operands, in_bounds, 0)?
            }
            Kind::Load(ty) => self.load(operands[0], ty)?.into(),
            Kind::Store => return self.store(operands[0], operands[1]).map(|()| None),
            Kind::AtomicRmw(update) => self.update(update, operands)?.into(),
            Kind::CmpXchg => self.compare_exchange(operands)?,
            Kind::Fence => {
                self.fence();
                return Ok(None);
            }
            Kind::Call(ty) => return self.call(i, ty, operands),
            Kind::Ret | Kind::Br | Kind::Switch | Kind::Unreachable => {
                unreachable!("it ends a block")
            }
        }))
    }

    fn spend(&mut self, steps: usize) -> Lifted {
        self.steps += steps;
        if self.steps > MAX_STEPS {
            return Err(Failure::limit(format!(
                "the shader has more than {MAX_STEPS} instructions and operands once its calls are expanded"
            )));
        }
        self.b.function.check_budget()
    }

    fn linker(&mut self) -> Linker<'_, 'a, 'r> {
        let Self { linkage, b, module, recorder, .. } = self;
        Linker { linkage, b, module, recorder }
    }

    fn out_of_place(&self) -> Failure {
        Failure::malformed(format!("this has no place in a {} shader", self.module.stage))
    }

    fn only_in(&self, stages: &[Stage]) -> Lifted {
        if stages.contains(&self.module.stage) { Ok(()) } else { Err(self.out_of_place()) }
    }
}

fn wrong_type() -> Failure {
    Failure::malformed("an operand or the result has the wrong type")
}

/// The option with this number.
fn choice<T: Copy>(number: u32, options: &[T]) -> Lifted<T> {
    let option = options.get(number as usize).copied();
    option.ok_or_else(|| Failure::malformed(format!("unknown mode {number}")))
}
