//! The host and the layout.

use shaderd_client::Target;
use shaderd_guest::{
    BindPoint, BindingRange, Class, Feature, Host, Layout, Slot, SpirvVersion, Stage, SubgroupSizes,
};

use crate::enums::{Numbered, shaderd_feature, shaderd_slot_class, shaderd_stage};
use crate::error::Result;
use crate::input;

/// The Vulkan device that will run the output.
#[repr(C)]
pub struct shaderd_host {
    pub struct_size: usize,
    /// Those that you have enabled on it. One that only a newer library knows is ignored.
    pub features: *const shaderd_feature,
    pub feature_count: usize,
    /// The newest version of SPIR-V that it takes, as in a module's header: `0x10600` is 1.6. By
    /// default 1.3, as in Vulkan 1.1.
    pub spirv_version: u32,
    /// The subgroup sizes that you can make a pipeline with: equal, if you have no choice.
    pub min_subgroup_size: u32,
    pub max_subgroup_size: u32,
    pub reserved: u32,
}

/// Sends `count` consecutive slots of one stage to consecutive bindings.
#[repr(C)]
pub struct shaderd_binding_range {
    pub stage: shaderd_stage,
    pub slot_class: shaderd_slot_class,
    /// Direct3D 12's register space. Otherwise 0.
    pub space: u32,
    pub first_index: u32,
    pub count: u32,
    pub set: u32,
    pub first_binding: u32,
}

/// Where you want resources among your descriptor sets.
#[repr(C)]
pub struct shaderd_layout {
    pub struct_size: usize,
    /// The first that holds a slot decides. With none, everything is in set 0, where the recipe says.
    pub ranges: *const shaderd_binding_range,
    pub range_count: usize,
    /// Where shaderd's private data starts among the push constants, in bytes.
    pub private_data_offset: u32,
    pub reserved: u32,
}

/// Either may be null, for the default.
pub unsafe fn read(host: *const shaderd_host, layout: *const shaderd_layout) -> Result<Target> {
    // SAFETY: the pointers are the caller's.
    unsafe {
        let host = input::sized("host", host)?.map(|host| host.read()).transpose()?;
        let layout = input::sized("layout", layout)?.map(|layout| layout.read()).transpose()?;
        Ok(Target { host: host.unwrap_or_default(), layout: layout.unwrap_or_default() })
    }
}

impl shaderd_host {
    unsafe fn read(&self) -> Result<Host> {
        // SAFETY: the array is the caller's.
        let features = unsafe { input::array("features", self.features, self.feature_count) }?;
        let spirv_version = match self.spirv_version.to_be_bytes() {
            [0, 0, 0, 0] => SpirvVersion::VULKAN_1_1,
            [0, major, minor, 0] => SpirvVersion { major, minor },
            _ => return Err(input::invalid("spirv_version", "is not like 0x10600")),
        };
        Ok(Host {
            spirv_version,
            features: features.iter().copied().filter_map(Feature::from_number).collect(),
            subgroup_sizes: SubgroupSizes {
                min: self.min_subgroup_size,
                max: self.max_subgroup_size,
            },
        })
    }
}

impl shaderd_layout {
    unsafe fn read(&self) -> Result<Layout> {
        // SAFETY: the array is the caller's.
        let ranges = unsafe { input::array("ranges", self.ranges, self.range_count) }?;
        let ranges = ranges.iter().map(shaderd_binding_range::read).collect::<Result<_>>()?;
        Ok(Layout { ranges, private_data_offset: self.private_data_offset })
    }
}

impl shaderd_binding_range {
    fn read(&self) -> Result<BindingRange> {
        let class = Class::parse(self.slot_class)?;
        Ok(BindingRange {
            stage: Stage::parse(self.stage)?,
            first: Slot { class, space: self.space, index: self.first_index },
            count: self.count,
            target: BindPoint { set: self.set, binding: self.first_binding },
        })
    }
}
