use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use proptest::test_runner::{Config, RngSeed};
use shaderd_guest::{Guest, Host, Recorder, Refusal, Request, Shader};
use shaderd_ir::Module;

pub fn corpus() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../../tests/corpus")
}

/// The same cases on every run. `PROPTEST_CASES` asks for more of them.
pub fn seeded(cases: u32) -> Config {
    let cases =
        if std::env::var_os("PROPTEST_CASES").is_some() { Config::default().cases } else { cases };
    Config { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}

pub fn d3d_request(code: Vec<u8>, host: Host) -> Result<Request, Refusal> {
    let stage = shaderd_translate::d3d_stage(&code)?;
    Ok(Request { host, ..Request::new(vec![Shader::new(Guest::D3d, stage, code)]) })
}

pub fn spirv_for(request: &Request) -> shaderd_guest::Module {
    shaderd_translate::translate(request, &request.shaders[0]).result.unwrap().remove(0)
}

/// The module as the front end gives it, and as the SPIR-V writer takes it.
pub fn before_and_after_passes(request: &Request) -> [Module; 2] {
    let shader = &request.shaders[0];
    let recorder = || Recorder::new(request.context(shader));
    let lifted = shaderd_d3d::lift(&shader.code, shader.stage, &mut recorder()).unwrap();
    [lifted, shaderd_translate::lower(shader, &mut recorder()).unwrap()]
}

fn spirv_tool(tool: &str, args: &[&str], spirv: &[u8]) -> Result<String, String> {
    let mut command = Command::new(tool);
    command.args(args).arg("-").stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut child =
        command.spawn().unwrap_or_else(|_| panic!("{tool} is missing: use scripts/test"));
    child.stdin.take().unwrap().write_all(spirv).unwrap();
    let output = child.wait_with_output().unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    if output.status.success() { Ok(text(output.stdout)) } else { Err(text(output.stderr)) }
}

pub fn validate_for(environment: &str, spirv: &[u8]) -> Result<(), String> {
    spirv_tool("spirv-val", &["--target-env", environment], spirv).map(drop)
}

pub fn validate(spirv: &[u8]) -> Result<(), String> {
    validate_for("vulkan1.3", spirv)
}

pub fn disassemble(spirv: &[u8]) -> String {
    spirv_tool("spirv-dis", &["--no-header", "--no-indent"], spirv).unwrap()
}
