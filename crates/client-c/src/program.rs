//! Programs, and the lookup at each draw.

use std::ffi::{c_char, c_void};
use std::task::Poll;

use ::shaderd_client::{Lookup, Priority, Program, Target};
use ::shaderd_guest::{Guest, Request, Shader, Stage};

use crate::client::{session, shaderd_client};
use crate::enums::{Numbered, shaderd_guest, shaderd_stage};
use crate::error::{Fault, Result, guard, shaderd_status};
use crate::input::{self, required, shaderd_bytes};
use crate::output::{self, free, hand_out};
use crate::question::{Asker, shaderd_answer_fn};
use crate::target::{self, shaderd_host, shaderd_layout};
use crate::translation::{OwnedTranslation, shaderd_translation};

/// Linked stages for one host and layout, with a table of the translations that draws have needed.
/// Make one where you first meet the code, and free it when the guest overwrites that.
pub struct shaderd_program(Program<OwnedTranslation>);

/// In the `flags` of a program or a collection: translate nothing, and give `SHADERD_MISS`.
pub const SHADERD_CACHE_ONLY: u64 = 2;
/// In `shaderd_program_info::flags`: no draw is waiting. Its translations yield to all others, and
/// have no deadline.
pub const SHADERD_BACKGROUND: u64 = 4;

#[repr(C)]
pub struct shaderd_shader {
    pub guest: shaderd_guest,
    pub stage: shaderd_stage,
    /// It may run past the shader's end. If it stops short, you are asked for more.
    pub code: shaderd_bytes,
}

#[repr(C)]
pub struct shaderd_program_info {
    pub struct_size: usize,
    pub flags: u64,
    /// Of one guest, in any order, each stage at most once. A compute stage stands alone.
    pub shaders: *const shaderd_shader,
    pub shader_count: usize,
    /// `NULL` is a desktop Vulkan 1.3 device with nearly every feature. To run the output, give yours.
    pub host: *const shaderd_host,
    /// `NULL` is the default layout.
    pub layout: *const shaderd_layout,
    /// The collection that it joins, such as the title's id. `NULL` is the default one.
    pub collection: *const c_char,
}

impl shaderd_program_info {
    unsafe fn read(&self) -> Result<Lookup> {
        let [cache_only, background] =
            input::flags(self.flags, [SHADERD_CACHE_ONLY, SHADERD_BACKGROUND])?;
        // SAFETY: the pointers are the caller's.
        let mut lookup = unsafe {
            let shaders = input::array("shaders", self.shaders, self.shader_count)?;
            let shaders = shaders.iter().map(|shader| shader.read()).collect::<Result<_>>()?;
            let Target { host, layout } = target::read(self.host, self.layout)?;
            let collection = input::text("collection", self.collection)?.unwrap_or_default();
            Lookup::new(Request { shaders, host, layout }).in_collection(collection)
        };
        lookup.cache_only = cache_only;
        lookup.priority = if background { Priority::Background } else { Priority::Live };
        Ok(lookup)
    }
}

impl shaderd_shader {
    unsafe fn read(&self) -> Result<Shader> {
        // SAFETY: the bytes are the caller's.
        let code = unsafe { self.code.copy("code") }?;
        Ok(Shader::new(Guest::parse(self.guest)?, Stage::parse(self.stage)?, code))
    }
}

/// It makes no call, and so succeeds without a daemon.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn shaderd_program_new(
    client: Option<&shaderd_client>,
    info: *const shaderd_program_info,
    out: Option<&mut *mut shaderd_program>,
) -> shaderd_status {
    let make = || {
        // SAFETY: the pointers are the caller's.
        let lookup = unsafe { required("info", input::sized("info", info)?)?.read() }?;
        Ok(shaderd_program(Program::new(session(client)?, lookup)?))
    };
    guard(|| hand_out(out, make))
}

/// Its translations stay valid until they are released.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn shaderd_program_free(program: *mut shaderd_program) {
    // SAFETY: it came from `shaderd_program_new`.
    unsafe { free(program) }
}

/// Gives the translation for the guest's present state. Call it at each draw, and release the result.
///
/// `answer` is called for each fact that matters, on this thread and before this returns. It may be
/// `NULL`, which answers nothing. If the program has met these answers before, it makes no call and
/// gives the same pointer, or the same `SHADERD_FAILED` or `SHADERD_UNANSWERED`.
///
/// Otherwise it asks the daemon and waits up to `wait_us` microseconds, which may be 0 or
/// `SHADERD_WAIT`. After `SHADERD_PENDING` the work goes on, and a later lookup with the same state
/// takes it up.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn shaderd_lookup(
    program: Option<&shaderd_program>,
    answer: shaderd_answer_fn,
    user: *mut c_void,
    wait_us: u32,
    out: Option<&mut *const shaderd_translation>,
) -> shaderd_status {
    guard(|| {
        let out = output::out(out)?;
        let program = &required("program", program)?.0;
        // SAFETY: the callback and its argument are the caller's.
        let mut asker = unsafe { Asker::new(answer, user) };
        let polled = program.poll(input::patience(wait_us), |stage, it| asker.ask(stage, it));
        asker.finish()?;
        let Poll::Ready(outcome) = polled else { return Err(Fault::pending()) };
        *out = outcome?.share();
        Ok(())
    })
}
