//! What the corpus cannot run of Shader Model 6. The shaders are in `tests/corpus/dxil`.

mod lanes;
mod numbers;
mod resources;

use shaderd_guest::Features;
use shaderd_replay::corpus::{Topology, Usage, Work};
use shaderd_replay::guests::Resource;
use shaderd_replay::vulkan::{Gpu, Restrictions, Targets};

use super::{COVER, Scene, assemble, texels};
use crate::rig::case;

fn compiled(name: &str) -> Vec<u8> {
    std::fs::read(case(&format!("../dxil/{name}.dxil"))).unwrap()
}

fn words(longs: impl IntoIterator<Item = u64>) -> Vec<u32> {
    longs.into_iter().flat_map(|long| [long as u32, (long >> 32) as u32]).collect()
}

impl Scene {
    fn without(hidden: Features) -> Self {
        Self {
            gpu: Gpu::open(Restrictions { hidden, ..Restrictions::default() }).unwrap(),
            ..Self::new()
        }
    }

    fn dispatch_dxil(&mut self, name: &str) {
        self.add(vec![compiled(name)], Work::Compute { groups: [1; 3] }, Targets::default());
    }

    /// After a vertex shader in DXBC.
    fn cover_dxil(&mut self, name: &str, targets: Targets<'static>) {
        let work = Work::Graphics { vertices: 3, instances: 1, topology: Topology::Triangles };
        self.add(vec![assemble(COVER), compiled(name)], work, targets);
    }

    /// A buffer of zeros, named as the place that it is bound to.
    fn buffer(&mut self, name: &str, bytes: usize) {
        self.inputs.buffers.insert(name.into(), vec![0; bytes]);
        self.bind(
            name,
            Resource::Buffer { name: name.into(), range: 0..bytes as u64, format: None },
        );
    }

    /// Binds `t0`, whose three levels hold 10, 20 and 30.
    fn levels(&mut self) {
        self.image("t0", "R32_FLOAT", Usage::Texture, |image| {
            image.levels = 3;
            image.texels = texels([vec![10.0; 16], vec![20.0; 4], vec![30.0]].concat());
        });
    }
}
